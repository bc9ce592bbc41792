/* SPDX-License-Identifier: GPL-2.0 */
#include "history/dates.h"

/*
 * A machine without a real-time clock starts in 1970, or on the day when its systemd was built. A clock
 * counts as not set if it is before 2026, when there was no pevd, and later leaps by over a month.
 */
#define EARLIEST (INT64_C(1767225600) * (int64_t)NSEC_PER_SEC)
#define LEAP (INT64_C(31) * 86400 * (int64_t)NSEC_PER_SEC)

/* The part of a time in which the block's clock at this position held. It may be empty. */
static HistorySpan under_clock(const History *h, const Block *b, uint32_t i, int64_t start,
			       int64_t end)
{
	const HistoryClock *clocks = h->clocks.items + b->first_clock;

	return (HistorySpan){ .from = i > 0 ? MAX(start, clocks[i].since) : start,
			      .to = i + 1 < b->n_clocks ? MIN(end, clocks[i + 1].since) : end };
}

HistorySpan dates_of_block(const History *h, const Block *b)
{
	HistorySpan all = { .from = INT64_MAX, .to = INT64_MIN };

	for (uint32_t i = 0; i < b->n_clocks; i++) {
		HistorySpan part = under_clock(h, b, i, b->header.start, b->header.end);
		int64_t offset = h->clocks.items[b->first_clock + i].offset;

		if (part.from < part.to) {
			all.from = MIN(all.from, part.from + offset);
			all.to = MAX(all.to, part.to + offset);
		}
	}

	return all;
}

int64_t dates_offset_at(const History *h, const Block *b, int64_t time)
{
	int64_t offset = UNKNOWN;

	for (uint32_t i = 0; i < b->n_clocks; i++)
		if (i == 0 || h->clocks.items[b->first_clock + i].since <= time)
			offset = h->clocks.items[b->first_clock + i].offset;

	return offset;
}

int64_t dates_offset_in(const History *h, const Block *b, const HistorySlice *slice,
			HistorySpan span)
{
	int64_t best = UNKNOWN, longest = 0;

	for (uint32_t i = 0; i < b->n_clocks; i++) {
		HistorySpan part = under_clock(h, b, i, slice->start, slice->end);
		int64_t offset = h->clocks.items[b->first_clock + i].offset;
		int64_t from = MAX(part.from + offset, span.from),
			to = MIN(part.to + offset, span.to);

		if (from < to && to - from > longest) {
			longest = to - from;
			best = offset;
		}
	}

	return best;
}

/* `later` has, by boot, the offset that follows. */
static void correct_block(History *h, const Block *b, int64_t *later)
{
	for (uint32_t i = b->header.n_clocks; i-- > 0;) {
		HistoryClock *clock = &h->clocks.items[b->first_clock + i];

		if (known(*later) &&
		    MAX(clock->since, b->header.start) +
			    clock->offset<EARLIEST && * later - clock->offset> LEAP)
			clock->offset = *later;
		*later = clock->offset;
	}
}

int dates_settle(History *h)
{
	CLEANUP(freep) int64_t *later = calloc(h->boots.n + 1, sizeof(*later));

	if (!later)
		return -ENOMEM;

	for (size_t i = 0; i < h->boots.n; i++)
		later[i] = UNKNOWN;
	for (size_t i = h->blocks.n; i-- > 0;)
		correct_block(h, &h->blocks.items[i], &later[h->blocks.items[i].boot]);

	FOR_EACH(b, h->blocks) {
		HistoryBoot *boot = &h->boots.items[b->boot];
		HistorySpan wall = dates_of_block(h, b);

		if (wall.from < wall.to) {
			boot->wall_start = known(boot->wall_start) ?
						   MIN(boot->wall_start, wall.from) :
						   wall.from;
			boot->wall_end = MAX(boot->wall_end, wall.to);
		}
	}

	return 0;
}
