/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "unwind/rules.h"
#include "unwind/sleepers.h"

/* Answers the requests of model/unwinding.h. */
typedef struct Unwinder {
	Rules rules;
	Copies rings[N_COPY_SOURCES];
	Sleepers sleepers;
	bool was_booting;
} Unwinder;

void unwinder_init(Unwinder *u, UnwindProgress *progress);
void unwinder_clear(Unwinder *u);

/* `fds` has one for each of the request's rings that exists, and stays the caller's. */
int unwinder_set_rings(Unwinder *u, const UnwindRequest *request, const int *fds, size_t n_fds);
/* `body` is what follows the request, aligned to 8 bytes. Appends the results. */
int unwinder_answer(Unwinder *u, const UnwindRequest *request, Reader body, Buffer *out);
