/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <err.h>

#include "base/macro.h"

/* Ends a test program, and says where and with which errno. */
#define CHECK(condition)                                                   \
	do {                                                               \
		if (!(condition))                                          \
			err(EXIT_FAILURE, "%d: %s", __LINE__, #condition); \
	} while (0)

static inline long number(const char *text)
{
	return strtol(text, NULL, 0);
}

/* srandom() gives the seed. */
static inline long below(long n)
{
	return random() % n;
}
