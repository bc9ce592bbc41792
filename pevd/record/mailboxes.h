/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/table.h"
#include "model/slices.h"

/* What has been sent to each socket or work item, and not yet been taken, as the input of a slice. */
typedef struct Mailboxes {
	Table boxes;
	Buffer letters;
	uint32_t spare; /* the first of the letters that can be used again, counted from 1 */
} Mailboxes;

void mailboxes_init(Mailboxes *m);
/* Leaves them empty and usable. */
void mailboxes_clear(Mailboxes *m);

int mailboxes_post(Mailboxes *m, uint64_t address, Slice input);
/*
 * Gives the oldest. One read can take several, which the log does not tell. But a reader that has
 * slept had read all there was, so of those from before `slept` only the last can count.
 */
bool mailboxes_take(Mailboxes *m, uint64_t address, uint32_t slept, Slice *out);
