/* SPDX-License-Identifier: GPL-2.0 */
/* Lists the gaps of one of pevd's own events. */
#include "sources/own.h"

static void put_gap(Buffer *out, const Gap *gap, GapTotal *total)
{
	buffer_put(out, gap, sizeof(*gap));
	total->n++;
	total->time += gap->end - gap->start;
}

GapTotal own_read_gaps(const Own *o, uint32_t position, uint64_t now, Buffer *out)
{
	const Joins *joins = ledger_joins(&o->ledger, position);
	const Gap *gaps = (const Gap *)o->ledger.gaps.data;
	GapTotal total = { .n = joins->n };

	for (size_t i = 0; i < o->ledger.gaps.size / sizeof(*gaps); i++)
		if (gaps[i].event == position)
			put_gap(out, &gaps[i], &total);

	for (uint32_t cpu = 0; cpu < o->ledger.head.n_cpus; cpu++) {
		Gap gap = { position, cpu, ledger_count(&o->ledger, position, cpu)->watched, now };

		if (own_is_open(o, position, cpu) ? o->cpus[cpu]->events[position].is_throttled :
						    gap.start < o->synced)
			put_gap(out, &gap, &total);
	}

	total.time -= MIN(total.time, joins->watched);
	return total;
}
