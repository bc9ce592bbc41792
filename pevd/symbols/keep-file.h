/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "symbols/early-copies.h"
#include "symbols/roots.h"
#include "symbols/store.h"

/* Finds a sampled file wherever it still is, and has it kept, with a debug file that only it can see. */
typedef struct FileKeeper {
	Store *store;
	Roots roots;
	EarlyCopies early;
	uint32_t plain_tid; /* the last thread that was found to have no debug folder of its own */
	Table seen; /* hashes of what has been dealt with */
	uint64_t seen_removals; /* the store's `n_removals` when that was empty */
} FileKeeper;

void file_keeper_init(FileKeeper *k, Store *store);
void file_keeper_clear(FileKeeper *k);

/* For a file that this process has mapped, or had. It can be asked again for each other process. */
void file_keeper_keep(FileKeeper *k, uint32_t pid, const char *identity, const char *path);
/* For a process that has just executed a program, which may yet be sampled. */
void file_keeper_note_exec(FileKeeper *k, uint32_t pid);
