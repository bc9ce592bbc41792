/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "harness.h"
#include "shots.h"
#include "stack-ring.h"
#include "unwind/unwinder.h"
#include "unwind/walk.h"

/* The daemon's side of a request, about this process. */
typedef struct Asking {
	Unwinder unwinder;
	UnwindProgress progress;
	StackRing rings[N_COPY_SOURCES];
	Space space;
	Buffer files;
	uint32_t n_files;
} Asking;

#define ASKING_RING_SIZE (256 << 10)

/* With the mappings that the process has now. */
Asking *asking_new(void);
void asking_freep(Asking **a);
void asking_map(Asking *a, uint64_t start, uint64_t end, uint64_t offset, const char *name);

/* In BPF's layout, or in perf's for the kernel's ring. */
void asking_put(Asking *a, UnwindJob job, const Shot *shot);
/* The result is good until the next call. */
const Unwound *asking_ask(Asking *a, UnwindJob job, const uint64_t *chain, size_t n);
/* As at the end of a drain. */
void asking_release(Asking *a, CopySource source);
/* All three. */
const Unwound *asking_unwind(Asking *a, CopySource source, const Shot *shot);

/* The innermost `n` of the shot's true callers, and no more. */
void assert_cut(const Unwound *unwound, const Shot *shot, size_t n);
void assert_whole(const Unwound *unwound, const Shot *shot);
