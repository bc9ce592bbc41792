/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "fuzz.h"
#include "unwind/unwinder.h"

/* Whatever file the unwinder looks for, it finds this one. */
#define CODE_FILE "code"

/* A result has room for its callers, and each is an address of code. */
void require_callers(const UnwindResult *result, const uint64_t *callers, const Region *regions,
		     size_t n_regions);
