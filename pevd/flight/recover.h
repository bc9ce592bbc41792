/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "flight/replay.h"
#include "history/chunk.h"

/* What a flight gives to its boot's record. These fail only for memory. */

/* last.c: how it died, and its last seconds. */
int flight_add_death(Replay *r, Boot *boot);
/* whole.c: for a boot that has no more than a stub, all that a record of its own would have had. */
int flight_add_boot(Replay *r, Boot *boot);
/*
 * minutes.c: what follows the end of the boot's history. `*out` stays NULL if that is nothing, or if damage
 * has made holes in it.
 */
int flight_make_chunk(Replay *r, const BootDeath *death, int64_t stored_until, HistoryChunk **out);
