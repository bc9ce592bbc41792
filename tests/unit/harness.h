/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <setjmp.h>
#include <stdarg.h>

#include "base/macro.h"

#include <cmocka.h>

/* Defines a test case. A program runs them all, or those that its argument names. */
#define TEST(name)                                                \
	static void name(void **unused);                          \
	__attribute__((constructor)) static void add_##name(void) \
	{                                                         \
		harness_add(#name, name);                         \
	}                                                         \
	static void name(void **unused)

/* For calls that return a negative errno, or else an ID or a size. */
#define assert_ok(call) assert_int_equal(harness_error(call), 0)

static inline int64_t harness_error(int64_t result)
{
	return MIN(result, 0);
}

void harness_add(const char *name, CMUnitTestFunction function);

/* The same sequence in every run. */
uint32_t random_below(uint32_t n);

/* Opens a new, empty folder under $TMPDIR, which pytest removes. */
int scratch_dir(void);
