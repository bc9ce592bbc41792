/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "collect/ingest.h"
#include "model/unwinding.h"

/* The user frames that the kernel found for a sample or a sleep, whichever kind of item that is. */
typedef struct UserChain {
	UnwindJob job; /* without its regions */
	uint64_t *frames; /* in the item */
	uint64_t time;
	const SamplerPlace *place; /* of the first; may be NULL */
} UserChain;

/* Returns false if the item has none, or is of an event without stacks. */
bool user_chain_of(const Ingest *in, UserChain *out);
