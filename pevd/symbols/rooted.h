/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <sys/stat.h>

#include "symbols/elffile.h"

/* Files as another process sees them, in its mount namespace and below its root. */

/* The ID of a thread of the process that has not ended, which need not be its first; or 0. */
uint32_t rooted_find_thread(uint32_t pid);

/*
 * Returns an O_PATH descriptor. Neither a link nor ".." leads out of the thread's root. With
 * O_NOFOLLOW in `flags`, a link at the end of the path is not followed.
 */
int rooted_open_path(uint32_t tid, const char *path, int flags);
/* The same below any folder. */
int rooted_walk(int root_fd, const char *path, int flags);

/* As elf_file_open(). */
int rooted_open_elf(uint32_t tid, const char *path, ElfFile *out);

/* A quick look, which may follow a link out of the root. It only tells whether a walk is needed. */
bool rooted_glance(uint32_t tid, const char *path, struct stat *out);

static inline bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}
