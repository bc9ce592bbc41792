/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/pool.h"
#include "model/boot.h"
#include "model/owner.h"

/* A time that has risen. */
typedef struct Culprit {
	OwnerKind kind;
	const char *name;
	Phase phase;
	Measure measure;
	int64_t change;
	const char *cause_kind, *unit, *text; /* of a cause; the last two may be NULL */
} Culprit;

/* The same, with strings of its own. */
Culprit culprit_copy(Arena *arena, Culprit culprit);

/* As in "unit_cpu_time". */
const char *culprit_metric(const Culprit *culprit);

/*
 * Where a person is to look: the initcall, module or unit that a cause is part of. For a cause that
 * has none, and for all else, it is the culprit itself.
 */
Culprit culprit_host(const Culprit *culprit);

/* What tells one owner from another. The strings are IDs in a pool, and the last two only a cause's. */
typedef struct OwnerKey {
	uint32_t name;
	uint16_t kind, phase;
	uint32_t cause_kind, unit;
} OwnerKey;

/* It fails only for memory. */
int culprit_key(const Culprit *culprit, Pool *names, OwnerKey *out);
