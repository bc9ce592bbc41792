/* SPDX-License-Identifier: GPL-2.0 */
#include "analysis/functions.h"

#include "base/pool.h"

/*
 * Static functions can share a name, and then each has a row in every phase. They are kept apart by
 * how often the name has come up in the phase. An item's position is that of its sum.
 */
typedef struct Namesake {
	struct NamesakeKey {
		uint32_t name, nth;
	} key;
} Namesake;

typedef struct Summer {
	Pool names;
	Table namesakes;
	Buffer next; /* by name: the first `nth` that has not come up in this phase */
} Summer;

static void summer_clear(Summer *s)
{
	pool_clear(&s->names);
	table_clear(&s->namesakes);
	buffer_clear(&s->next);
}

static int position_of(Summer *s, const char *name)
{
	int id = pool_add(&s->names, name);

	while (id >= 0 && s->next.size <= id * sizeof(uint32_t) && !s->next.error)
		buffer_put(&s->next, &(uint32_t){ 0 }, sizeof(uint32_t));
	if (id < 0 || s->next.error)
		return -ENOMEM;

	return table_add(&s->namesakes,
			 &(struct NamesakeKey){ id, ((uint32_t *)s->next.data)[id]++ });
}

BootFunctions functions_in(Arena *arena, const Boot *boot, PhaseRange phases)
{
	CLEANUP(summer_clear) Summer s = { .namesakes = TABLE_OF(Namesake) };
	BootFunctions sums = {};

	pool_init(&s.names);
	for (Phase phase = 0; phase < N_BOOT_PHASES; phase++, s.next.size = 0)
		FOR_EACH(function, boot->functions[phase]) {
			int i = position_of(&s, function->name);

			arena->error = arena->error ?: MIN(i, 0);
			if ((size_t)i == sums.n)
				list_add(arena, &sums,
					 { .name = arena_copy(arena, function->name) });
			if (arena->error || (size_t)i >= sums.n || phase < phases.first ||
			    phase > phases.last)
				continue;

			sums.items[i].calls += function->calls;
			sums.items[i].total += function->total;
			sums.items[i].self += function->self;
			sums.items[i].sleep += function->sleep;
		}

	return sums;
}

static int compare_totals(const void *left, const void *right)
{
	const BootFunction *a = left, *b = right;

	return COMPARE(b->total, a->total) ?: strcmp(a->name, b->name);
}

void functions_sort(BootFunctions functions)
{
	list_sort(functions, compare_totals);
}
