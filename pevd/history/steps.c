/* SPDX-License-Identifier: GPL-2.0 */
#include "history/steps.h"

#include "history/index.h"

HistorySteps history_steps(const History *h, Arena *arena)
{
	Numbers offsets = {}; /* by boot */
	HistorySteps steps = {};

	for (size_t i = 0; i < h->boots.n; i++)
		list_add(arena, &offsets, UNKNOWN);

	FOR_EACH(b, h->blocks)
		for (uint32_t i = 0; i < b->n_clocks && b->from < b->to && !arena->error; i++) {
			const HistoryClock *clock = &h->clocks.items[b->first_clock + i];
			int64_t *offset = &offsets.items[b->boot];
			int64_t uptime = MAX(clock->since, b->header.start);

			/* A block that takes up an open minute repeats that minute's clocks. */
			if (i + 1 < b->n_clocks && steps.n > 0 &&
			    streq(list_last(steps)->boot_id, h->boots.items[b->boot].id) &&
			    clock[1].since <= list_last(steps)->uptime)
				continue;

			if (known(*offset) &&
			    llabs(clock->offset - *offset) >= (int64_t)NSEC_PER_SEC)
				list_add(arena, &steps,
					 { arena_copy(arena, h->boots.items[b->boot].id), uptime,
					   uptime + *offset, uptime + clock->offset });
			*offset = clock->offset;
		}

	return steps;
}
