/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "unwind/copies.h"

/*
 * A sleep's stack is copied when it begins, and asked for when it ends. Meanwhile the copy lies here, so
 * that it does not hold up its ring. The memory is locked, and so never reaches the swap space.
 */
typedef struct Sleepers {
	Table index; /* by thread */
	uint8_t *room;
	size_t used, alive; /* in bytes */
	uint64_t rescued; /* since it last looked for threads that are gone */
} Sleepers;

void sleepers_init(Sleepers *s);
/* Leaves it empty and usable. */
void sleepers_clear(Sleepers *s);

/* Takes in all copies before `position` that may yet be asked for, as far as there is room. */
void sleepers_rescue(Sleepers *s, const Copies *ring, uint64_t position);
/* The result is good until the next rescue. */
const StackCopy *sleepers_find(const Sleepers *s, uint64_t key, uint32_t tid);
void sleepers_forget(Sleepers *s, uint32_t tid);
