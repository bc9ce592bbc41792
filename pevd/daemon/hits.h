/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "daemon/core.h"
#include "kernel/decoder.h"

/* The recorded hits of the rare events, as one list. */

typedef struct ListedHit {
	const PmuEvent *event;
	RareHit hit;
} ListedHit;

/* Fills `out` with those of one event, or with NULL of all, oldest first. Returns how many. */
size_t hits_list(const Core *core, const PmuEvent *only, Buffer *out);

/* For the worker: its time, its CPU and its fields; see model/boot-request.h. */
void hits_put(const Decoder *decoder, const RareHit *hit, Buffer *out);
