/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/table.h"

/* Strings, each kept once, with IDs that count up from 0. Adding one moves the others. */
typedef struct Pool {
	Buffer bytes;
	Table index;
} Pool;

void pool_init(Pool *p);
void pool_clear(Pool *p);

/* Returns the string's ID, or -ENOMEM. */
int pool_add(Pool *p, const char *s);
const char *pool_get(const Pool *p, uint32_t id);

/* Leaves it its first `n` strings. */
void pool_truncate(Pool *p, uint32_t n);

static inline uint32_t pool_size(const Pool *p)
{
	return p->index.n;
}

void pool_encode(const Pool *p, Buffer *out);
/* Into an empty pool. */
int pool_decode(Pool *p, Reader *in);
