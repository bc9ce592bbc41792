/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "history/block.h"

/* The two parts of a block that need no other block. What reads one returns -EBADMSG or -ENOMEM. */

/* The events, the slices and the counts. */
int counts_pack(const HistoryChunk *c, Buffer *out);
/* Makes a chunk that has only those. */
int counts_unpack(Reader part, const BlockHeader *header, const char *boot_id, HistoryChunk **out);

int hits_pack(const HistoryChunk *c, Buffer *out);
/* Into the chunk of that block's counts. */
int hits_unpack(Reader part, HistoryChunk *c);
