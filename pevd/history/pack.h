/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "history/chunk.h"

/*
 * Appends the chunk as one block of about `budget` bytes at most. The counts are never cut, and if they
 * leave under a quarter, the block is larger. Hits that do not fit are counted as unlisted, and samples are
 * thinned; the chunk is changed to that end.
 *
 * `shared` has the stacks of the earlier blocks of the same file, and gains those of this one.
 */
int chunk_pack(HistoryChunk *c, Profile *shared, size_t budget, bool is_coarse, Buffer *out);

/* -EINVAL if it breaks a rule of chunk.h. */
int chunk_check(const HistoryChunk *c);
