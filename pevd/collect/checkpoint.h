/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "collect/state.h"

/*
 * The state on disk, from which the next process goes on: one image of the whole, followed by the
 * batches since. A commit is an append, so its cost is that of what changed. Once the batches
 * outweigh the image, a new file with a new image takes its place. docs/architecture.md has the
 * format.
 *
 * It has to survive the death of a process but not of the machine, so nothing is synced.
 */

#define CHECKPOINT_FILE "checkpoint"
#define CHECKPOINT_VERSION 6
#define CHECKPOINT_OLDEST_VERSION 3
#define CHECKPOINT_MAX_SIZE (256 << 20)

typedef struct Checkpoint {
	int dir_fd; /* borrowed */
	uint8_t boot_id[16];
	int fd; /* -1 while the file lags behind the state */
	size_t image_size, size;
} Checkpoint;

void checkpoint_init(Checkpoint *c, int dir_fd, const uint8_t boot_id[16]);
void checkpoint_clear(Checkpoint *c);

/*
 * Into a new state, which must be discarded after an error:
 *   -ENOENT           there is none
 *   -ESTALE           it is from another boot
 *   -EPROTONOSUPPORT  it is in a newer format
 *   -EBADMSG          it is damaged
 *   -EFBIG            it is larger than pevd ever makes it
 * A last batch that was cut short is no error: the rings still hold its records.
 */
int checkpoint_load(Checkpoint *c, State *state);

/* Store `state`, to which `batch` has just been applied. */
int checkpoint_commit(Checkpoint *c, const State *state, const Buffer *batch);
/* For a process that ends: the next one reads an image faster than it replays batches. */
int checkpoint_compact(Checkpoint *c, const State *state);

uint32_t checkpoint_checksum(const void *data, size_t size);
