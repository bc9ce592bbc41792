/* SPDX-License-Identifier: GPL-2.0 */
#include "history/dates.h"

/*
 * A machine without a real-time clock starts in 1970, on the day when its systemd was built, or where it
 * last stopped. On such a machine, a step forward sets the clock if it comes soon or is a leap. A leap
 * from a date when there was no pevd does so on any.
 */
#define SOON (60 * (int64_t)NSEC_PER_MINUTE)
#define LEAP (INT64_C(31) * 86400 * (int64_t)NSEC_PER_SEC)

/* Of the clocks that follow in a boot. */
typedef struct Later {
	bool is_known;
	HistoryClock next;
	int64_t lowest; /* offset; a step that is taken back has set nothing */
} Later;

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

static bool was_unset(const Block *b, HistoryClock clock, const Later *later)
{
	int64_t step = later->lowest - clock.offset;

	if (step > LEAP)
		return b->header.lacks_rtc || clock.since + clock.offset < HISTORY_EARLIEST;

	return step > (int64_t)NSEC_PER_SEC && b->header.lacks_rtc && later->next.since < SOON;
}

static void correct_block(History *h, const Block *b, Later *later)
{
	for (uint32_t i = b->header.n_clocks; i-- > 0;) {
		HistoryClock *clock = &h->clocks.items[b->first_clock + i];
		HistoryClock shown = { MAX(clock->since, b->header.start), clock->offset };

		if (later->is_known && was_unset(b, shown, later))
			clock->offset = later->next.offset;
		else
			*later = (Later){ true, shown,
					  later->is_known ? MIN(later->lowest, shown.offset) :
							    shown.offset };
	}
}

int dates_settle(History *h)
{
	CLEANUP(freep) Later *later = calloc(h->boots.n + 1, sizeof(*later));

	if (!later)
		return -ENOMEM;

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
