/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/boot.h"
#include "model/owner.h"

/* Splits each phase's wall time among its owners; docs/records.md has the rule. */

typedef struct Blamed {
	OwnerKind kind; /* an initcall, a module, a unit, or a cause that is part of none */
	const char *name;
	const Times *times;
	const BootInitcall *initcall; /* of an initcall or a module */
	const BootCause *cause; /* of a cause */
	uint64_t share;
	int64_t slack; /* unknown if nothing was seen to wait for it */
	bool critical;
} Blamed;

/* The shares, the rest and the remainder add up to its duration. */
typedef struct PhaseBlame {
	Phase phase;
	int64_t start, duration;
	int64_t path_since; /* from when on the shares are the path's; unknown if none are */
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
