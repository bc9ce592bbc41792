/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <sys/stat.h>

#include "symbols/store.h"

/* The writer's picture of the folder, and its choice of what has to go when there is no room. */

typedef struct StoreCopy {
	uint64_t key; /* its inode */
	uint64_t bytes;
	uint64_t time; /* its mtime, which orders the copies by age */
	uint32_t owner;
	uint32_t n_identities, n_listed; /* its names of either kind */
	uint32_t pid; /* of a process that was sampled in it, or 0 */
} StoreCopy;

typedef struct StoreName {
	char key[(BUILD_ID_SIZE + 7) / 8 * 8];
	uint64_t inode;
	bool is_needed;
} StoreName;

/* A copy has its owner at this offset, in the padding of the ELF header. Older copies have 0 there. */
#define STORE_OWNER_OFFSET EI_PAD

/* These return NULL for a name that is not there. */
StoreName *store_find_name(const Store *s, const char *name);
StoreCopy *store_find_copy(const Store *s, const char *name);

/* Takes note of a name in the folder. */
int store_index_name(Store *s, const char *name);
/* For a copy that has been written to. It may itself have to go. */
int store_note_growth(Store *s, const char *name);
/* Adds an empty file. */
int store_add_empty(Store *s, const char *name);
/* Removes a name, and a copy that has no further use, and does not report them. */
void store_remove_name(Store *s, const char *name);

uint32_t store_read_owner(int fd);
/* Whom a file of this user counts against. */
uint32_t store_owner_of(uid_t uid);
/* These two return -ENOSPC, and have removed nothing, if it is the newcomer that has to yield. */
int store_make_room(Store *s, uint32_t owner, uint64_t bytes, bool only_ask);
int store_make_room_for_link(Store *s, uint64_t inode);
