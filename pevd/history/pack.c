/* SPDX-License-Identifier: GPL-2.0 */
#include "history/pack.h"

#include "history/counts.h"
#include "history/samples.h"
#include "history/stacks.h"
#include "history/thin.h"

/* Of the search for the thinning that just fits. Where nothing has fitted by then, it goes on. */
#define TRIES 4

typedef struct Parts {
	Buffer at[N_BLOCK_PARTS];
} Parts;

static void parts_clear(Parts *p)
{
	for (BlockPart part = 0; part < N_BLOCK_PARTS; part++)
		buffer_clear(&p->at[part]);
}

/* The position plus 1 of the count that a hit is part of, or 0 without memory. */
static size_t count_of(HistoryChunk *c, const HistoryChunkHit *hit)
{
	for (size_t i = 0; i < c->counts.n; i++)
		if (c->counts.items[i].slice == hit->slice &&
		    c->counts.items[i].event == hit->event)
			return i + 1;

	list_add(&c->arena, &c->counts, { hit->slice, hit->event, { .count = UNKNOWN } });
	return c->arena.error ? 0 : c->counts.n;
}

/* Each event keeps its first hits, so a storm of one costs no other's. Returns the most that any has. */
static size_t limit_hits(HistoryChunk *c, size_t limit)
{
	struct {
		size_t n;
		uint32_t slice;
		size_t count; /* the position plus 1 of that slice's */
	} seen[HISTORY_MAX_EVENTS] = {};
	size_t n = 0, most = 0;

	for (size_t i = 0; i < c->hits.n; i++) {
		HistoryChunkHit hit = c->hits.items[i];
		__typeof__(seen[0]) *event = &seen[hit.event];

		if (event->n < limit) {
			c->hits.items[n++] = hit;
			event->n++;
			most = MAX(most, event->n);
			continue;
		}

		if (event->count == 0 || event->slice != hit.slice) {
			event->slice = hit.slice;
			event->count = count_of(c, &hit);
		}
		if (event->count > 0)
			c->counts.items[event->count - 1].tally.unlisted++;
	}

	c->hits.n = n;
	return most;
}

static int fit_hits(HistoryChunk *c, size_t budget, Buffer *out)
{
	for (size_t limit = HISTORY_MAX_CHUNK_HITS;; limit = limit * 3 / 4) {
		int r;

		limit = limit_hits(c, limit);
		r = c->hits.n > HISTORY_MAX_CHUNK_HITS ? -E2BIG : hits_pack(c, out);
		if (c->arena.error || (r != -E2BIG && (r < 0 || out->size <= budget)))
			return c->arena.error ?: r;
	}
}

/* Returns the size of the two parts, which is SSIZE_MAX past a limit of the format. */
static ssize_t try_samples(const Profile *from, Profile *shared, StacksMark mark, size_t effort,
			   Parts *parts)
{
	CLEANUP(named_copier_clear) NamedCopier copier = { .from = from, .to = shared };
	int r;

	stacks_undo(shared, mark);
	r = thin_copy(&copier, effort)					?:
		    stacks_pack(shared, mark, &parts->at[BLOCK_STACKS]) ?:
		    samples_pack(shared, &parts->at[BLOCK_SAMPLES]);
	if (r < 0)
		return r == -E2BIG ? SSIZE_MAX : r;

	return (ssize_t)(parts->at[BLOCK_STACKS].size + parts->at[BLOCK_SAMPLES].size);
}

/* thin_size() is only a guess at what zstd makes of it, so it is corrected by each try. */
static int fit_thinned(const Profile *from, Profile *shared, StacksMark mark, size_t budget,
		       Parts *parts)
{
	size_t effort = budget, best = 0;
	ssize_t size;

	for (int tries = 1; effort > best; tries++) {
		size = try_samples(from, shared, mark, effort, parts);
		if (size < 0)
			return (int)size;
		if ((size_t)size <= budget && (tries >= TRIES || (size_t)size >= budget / 10 * 9))
			return 0;
		if ((size_t)size <= budget)
			best = effort;
		else if (tries >= TRIES && best > 0)
			break;

		effort = size == SSIZE_MAX ?
				 effort / 2 :
				 (uint64_t)effort * (budget / 20 * 19) /
					 MAX((size_t)size, budget / 4) / (tries > TRIES ? 2 : 1);
	}

	size = try_samples(from, shared, mark, best, parts);
	return size == SSIZE_MAX ? -E2BIG : (int)MIN(size, 0);
}

static int fit_samples(Profile *from, Profile *shared, size_t budget, Parts *parts)
{
	StacksMark mark = stacks_mark(shared);

	for (int tries = 0; tries < 2; tries++) {
		ssize_t size = tries > 0 ? thin_drop_cpus(from) : 0;

		/* A row takes some bits at the least. */
		if (size == 0 && from->entries.n / 4 > budget)
			continue;

		size = size ?: try_samples(from, shared, mark, THIN_NO_LIMIT, parts);
		if (size <= (ssize_t)budget)
			return (int)MIN(size, 0);
	}

	return fit_thinned(from, shared, mark, budget, parts);
}

int chunk_pack(HistoryChunk *c, Profile *shared, size_t budget, bool is_coarse, Buffer *out)
{
	CLEANUP(parts_clear) Parts parts = {};
	BlockHeader header = block_header_of(c);
	int r = fit_hits(c, budget / 4, &parts.at[BLOCK_HITS]) ?:
			counts_pack(c, &parts.at[BLOCK_COUNTS]);
	size_t used = block_header_size(&header) + parts.at[BLOCK_HITS].size +
		      parts.at[BLOCK_COUNTS].size;

	r = r	  ?:
		    fit_samples(c->profile, shared,
				MAX(budget, block_round_up(used + budget / 4)) - used, &parts);
	profile_drop_entries(shared);
	if (r < 0)
		return r;

	block_put(out, c, is_coarse, parts.at);
	return out->error;
}

static bool is_number(int64_t number)
{
	return number >= 0 && number <= HISTORY_MAX_NUMBER;
}

static bool tally_is_valid(const HistoryTally *t)
{
	uint64_t sum = 0;

	FOR_EACH(count, t->per_cpu) {
		if (!is_number(*count) || !is_number((int64_t)(sum += *count)))
			return false;
	}

	return is_number(or_zero(t->count)) && (t->per_cpu.n == 0 || t->count == (int64_t)sum) &&
	       is_number(t->lost) && is_number(t->unlisted) && is_number(t->unwatched);
}

static bool times_are_valid(const HistoryChunk *c)
{
	int64_t time = 0;

	FOR_EACH(slice, c->slices) {
		if (slice->start < time || slice->end <= slice->start || !is_number(slice->end) ||
		    slice->phase > PHASE_RUNTIME)
			return false;
		time = slice->end;
	}

	FOR_EACH(clock, c->clocks)
		if (!is_number(clock->since) || clock->offset > BLOCK_MAX_OFFSET ||
		    clock->offset < -HISTORY_MAX_NUMBER)
			return false;

	return c->slices.n <= HISTORY_MAX_SLICES;
}

int chunk_check(const HistoryChunk *c)
{
	bool ok = !c->arena.error && c->events.n <= HISTORY_MAX_EVENTS && times_are_valid(c);

	FOR_EACH(event, c->events)
		ok &= is_number(or_zero(event->total));
	FOR_EACH(count, c->counts)
		ok &= count->slice < c->slices.n && count->event < c->events.n &&
		      tally_is_valid(&count->tally);
	FOR_EACH(item, c->hits)
		ok &= item->slice < c->slices.n && item->event < c->events.n &&
		      is_number(item->hit.time) && (uint64_t)item->hit.cpu <= UINT32_MAX;

	for (uint32_t i = 0; i < c->profile->entries.n; i++) {
		Entry e = profile_entry(c->profile, i);
		uint16_t event = event_is_cpu_total(e.key.event) ? event_cpu_total(e.key.event) :
								   e.key.event;

		ok &= event - 1U < c->events.n && e.key.minute - 1 < c->slices.n &&
		      e.key.stack != STACK_ROOT && e.weight <= HISTORY_MAX_NUMBER &&
		      e.samples <= HISTORY_MAX_NUMBER;
	}

	return ok ? 0 : -EINVAL;
}
