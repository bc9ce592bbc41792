/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/table.h"

/* The different roots that processes have, where the file of one that has ended may still be. */

#define ROOTS_MAX 256

typedef struct Root {
	struct RootKey {
		uint64_t mount, inode;
	} key;
	uint32_t tid; /* of a thread that has it */
} Root;

typedef struct Roots {
	Table table;
	uint64_t listed; /* CLOCK_MONOTONIC */
} Roots;

#define ROOTS_NONE ((Roots){ .table = TABLE_OF(Root) })

/* Lists them anew, unless it has just done so. It holds nothing open. */
void roots_update(Roots *roots);
void roots_clear(Roots *roots);
