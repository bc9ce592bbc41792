/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/boot.h"
#include "model/owner.h"

/* Splits each phase's wall time among its owners; docs/records.md has the rule. */

typedef struct Blamed {
	OwnerKind kind; /* an initcall, a module or a unit */
	const char *name;
	const Times *times;
	const BootInitcall *initcall; /* NULL for a unit */
	uint64_t share;
	bool critical;
} Blamed;

/* The shares, the rest and the remainder add up to its duration. */
typedef struct PhaseBlame {
	Phase phase;
	int64_t start, duration;
	LIST(Blamed) owners; /* the largest share first */
	size_t n_rest; /* owners that blame_limit() has left out */
	uint64_t rest, remainder;
} PhaseBlame;

typedef struct Blame {
	const Boot *boot;
	Arena arena;
	LIST(PhaseBlame) phases;
} Blame;

/* The boot needs its owners, and is borrowed. A phase that it lacks is left out. It logs failures. */
int blame_boot(const Boot *boot, PhaseRange phases, Blame *out);
void blame_clear(Blame *blame);

/* Keeps a phase's first owners. */
void blame_limit(PhaseBlame *phase, size_t limit);

/* Whether it has any time at all, or is critical. */
bool blamed_matters(const Blamed *owner);
