/* SPDX-License-Identifier: GPL-2.0 */
#include "history/steps.h"

#include "history/index.h"

/* `last` is the latest clock of the block's boot so far. */
static void add_steps(const History *h, const Block *b, HistoryClock *last, Arena *arena,
		      HistorySteps *steps)
{
	for (uint32_t i = 0; i < b->n_clocks; i++) {
		const HistoryClock *clock = &h->clocks.items[b->first_clock + i];
		int64_t uptime = MAX(clock->since, b->header.start);

		/* A block that takes up an open minute repeats that minute's clocks. */
		if (i + 1 < b->n_clocks && clock[1].since <= last->since)
			continue;

		if (known(last->offset) &&
		    llabs(clock->offset - last->offset) >= (int64_t)NSEC_PER_SEC)
			list_add(arena, steps,
				 { arena_copy(arena, h->boots.items[b->boot].id), uptime,
				   uptime + last->offset, uptime + clock->offset });
		*last = (HistoryClock){ uptime, clock->offset };
	}
}

HistorySteps history_steps(const History *h, Arena *arena)
{
	HistoryClock *lasts = arena_reserve(arena, NULL, h->boots.n + 1, sizeof(*lasts));
	HistorySteps steps = {};

	if (!lasts)
		return steps;

	for (size_t i = 0; i < h->boots.n; i++)
		lasts[i] = (HistoryClock){ UNKNOWN, UNKNOWN };
	FOR_EACH(b, h->blocks)
		if (b->from < b->to)
			add_steps(h, b, &lasts[b->boot], arena, &steps);

	return steps;
}
