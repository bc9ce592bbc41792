/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "symbols/elffile.h"

/*
 * Copies in memory of programs that have just been executed, and may be gone before anyone knows whether
 * they were sampled. They push nothing out of the store, and the oldest give way to new ones.
 */

#define EARLY_MAX_COPIES 64
#define EARLY_MAX_BYTES (4 << 20)

typedef struct EarlyCopy {
	char *path;
	uint32_t pid; /* of the last process that has executed it */
	uint64_t bytes;
	ElfFile file, debug; /* the second may be ELF_FILE_NONE */
} EarlyCopy;

typedef struct EarlyCopies {
	EarlyCopy all[EARLY_MAX_COPIES]; /* oldest first */
	size_t n;
} EarlyCopies;

void early_copies_clear(EarlyCopies *e);

/* The copy of this very file, or NULL. */
EarlyCopy *early_copies_find(EarlyCopies *e, const char *path, const ElfFile *file);
/* `debug` may be ELF_FILE_NONE. Returns -ENOSPC for a file that is too large. */
int early_copies_add(EarlyCopies *e, uint32_t pid, const char *path, const ElfFile *file,
		     const ElfFile *debug);
void early_copies_remove(EarlyCopies *e, size_t position);
