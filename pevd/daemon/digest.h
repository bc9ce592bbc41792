/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/buffer.h"
#include "kernel/abi.h"
#include "model/ranking.h"

/* The part of a journal entry's MESSAGE that is about events. It is for people, and so is selective. */

/* What an event did in the boot, or in a summary's span. */
typedef struct Figures {
	const PmuEvent *event;
	uint64_t count, lost, unwatched_ns;
	double seconds; /* for rates; with 0 it gives totals */
	Share share;
	Ranking units, tasks; /* sorted, and only for rates */
} Figures;

/* Appends the counts, which go on from a colon, and then a sentence for all else worth telling. */
void digest_put(const Figures *figures, size_t n, Buffer *out);
