/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "record/record.h"

typedef struct Pruned {
	int n_retired, n_left;
} Pruned;

/*
 * Stores a boot in place of any record of it, and gives it its number. The parts that it lacks come
 * from `record`. Then it converts the folder's records of version 1, and retires the oldest, as
 * store/kept.h has it, until the folder is within both limits. The new record stays whatever they are.
 *
 * It makes the folder if need be, which with NULL is BOOTS_DIR. It logs why it fails.
 */
int boots_store(const char *directory, Boot *boot, Record *record, uint32_t max_records,
		uint64_t max_bytes, Pruned *out);
