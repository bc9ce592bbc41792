/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "history/named.h"

/*
 * The blocks of one file share their functions and stacks: each adds those that it is the first to use.
 * That is what lets a write be small, for a machine runs much the same code in every minute. Each block
 * says at which numbers it goes on, so the loss of one costs the others only the frames that it had.
 */

#define STACKS_MAX_FRAMES (512 << 10)
#define STACKS_MAX_NAME_BYTES (8 << 20)
#define STACKS_MAX_DEPTH 8192
#define DAMAGED_FRAME_NAME "[damaged]"

typedef struct Stacks {
	Profile *profile; /* as named.h has it. Its entries are for whoever uses it */
	/* These are for reading. By the file's number: an object; a frame, which joins the profile when it is asked for. */
	Buffer objects, frames;
} Stacks;

int stacks_init(Stacks *s);
void stacks_clear(Stacks *s);

/* Returns -EBADMSG or -ENOMEM. */
int stacks_unpack(Stacks *s, Reader part);
/* The ID in the profile, or -ENOMEM. One that no block has given is DAMAGED_FRAME_NAME. */
int stacks_find(Stacks *s, uint32_t number);
/* The same for the object of its innermost frame. */
int stacks_find_leaf(Stacks *s, uint32_t number);
/* Whether the profile's IDs are the file's numbers, so that a writer can go on with it. */
bool stacks_are_whole(Stacks *s);

/* How much a profile has. */
typedef struct StacksMark {
	uint32_t n_strings, n_objects, n_frames;
} StacksMark;

static inline StacksMark stacks_mark(const Profile *p)
{
	return (StacksMark){ pool_size(&p->strings), p->objects.n, p->stacks.n };
}

/* What the profile has gained since. Returns -E2BIG past a limit. */
int stacks_pack(const Profile *p, StacksMark since, Buffer *out);
/* Takes that away again, with all entries. */
void stacks_undo(Profile *p, StacksMark since);
