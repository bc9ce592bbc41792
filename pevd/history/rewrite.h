/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "history/index.h"

/* Reads a file's blocks back into chunks, whole. What is damaged is left out. */

/* The chunk lasts for the call. An error ends the walk. */
typedef int (*ChunkHandler)(HistoryChunk *chunk, void *userdata);

/* As they are, but for the slices that another block has too. */
int segment_walk(const History *h, const Segment *s, ChunkHandler handler, void *userdata);
/* Makes a file with the same totals, in longer slices and far fewer bytes. */
int segment_coarsen(const History *h, const Segment *s, Buffer *out);
