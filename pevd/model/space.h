/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/buffer.h"

/* The executable part of an address space: which object lies where. */

typedef struct Region {
	uint64_t start, end;
	uint64_t offset; /* of `start`, in the object */
	uint32_t object;
	uint32_t is_open_ended; /* the object lies here, but where it ends is not known */
} Region;

typedef struct Space {
	Buffer regions; /* sorted, and disjoint */
	uint64_t version; /* 0 after each change, until the memo gives it a new one */
} Space;

static inline size_t space_size(const Space *space)
{
	return space->regions.size / sizeof(Region);
}

static inline Region *space_at(const Space *space, size_t position)
{
	return (Region *)space->regions.data + position;
}

void space_clear(Space *space);
const Region *space_find(const Space *space, uint64_t address);

/* It replaces whatever it overlaps. */
int space_map(Space *space, const Region *region);
int space_unmap(Space *space, uint64_t start, uint64_t end);

void space_encode(const Space *space, Buffer *out);
/* Into an empty space. */
int space_decode(Space *space, Reader *in, uint32_t n_objects);
