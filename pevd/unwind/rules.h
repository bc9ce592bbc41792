/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/pool.h"
#include "model/unwinding.h"
#include "unwind/code-file.h"

#define N_RECENT_RULES 512

/*
 * The rule for each place in a file that has been met. Stacks pass the same few thousand calls again
 * and again, so a file is opened only for a place that is new.
 */
typedef struct Rules {
	Pool keys; /* of the files, whose IDs these give */
	Table places;
	Buffer stored; /* each Rule up to its last term */
	Table open; /* the files that are, or that were not to be had in this request */
	UnwindProgress *progress; /* borrowed */

	/* Of the request. */
	Buffer files;
	uint64_t deadline;
	/* Saves most searches of `places`. A key has the file's position plus 1, above the offset. */
	struct RecentRule {
		uint64_t key, stored;
	} recent[N_RECENT_RULES];
	uint32_t pid; /* through whom a file can be looked for; the caller sets it */
} Rules;

void rules_init(Rules *r, UnwindProgress *progress);
void rules_clear(Rules *r);

/* `files` is that part of a request, and must last until the end. */
int rules_begin(Rules *r, Reader files);
/* Closes the files, so that none keeps a file system busy. During the boot the system's own stay. */
void rules_end(Rules *r, bool is_booting);

bool rules_is_vdso(const Rules *r, uint32_t file);

static inline uint64_t recent_key(uint32_t file, uint32_t offset)
{
	return ((uint64_t)file << 32 | offset) + (UINT64_C(1) << 32);
}

/* For rules_find(). */
const Rule *rules_search(Rules *r, uint32_t file, uint64_t offset, struct RecentRule *recent);

/* `file` is a position in the request. The result is good until the next call. */
static ALWAYS_INLINE const Rule *rules_find(Rules *r, uint32_t file, uint64_t offset)
{
	struct RecentRule *recent = &r->recent[offset % N_RECENT_RULES];

	return offset <= UINT32_MAX && file != UNWIND_NO_FILE &&
			       recent->key == recent_key(file, offset) ?
		       (const Rule *)(r->stored.data + recent->stored) :
		       rules_search(r, file, offset, recent);
}
