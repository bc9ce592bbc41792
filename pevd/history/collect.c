/* SPDX-License-Identifier: GPL-2.0 */
#include "history/collect.h"

#include "history/named.h"
#include "history/pack.h"
#include "model/hit-fields.h"

typedef struct Collector {
	Profile *profile;
	const FrameNamer *namer;
	HistoryChunk *chunk;
	Buffer bytes; /* of the milestones, aligned */
	LIST(const Milestone *) ends; /* slice i lies between these at i and i + 1 */
} Collector;

static void collector_clear(Collector *c)
{
	history_chunk_free(c->chunk);
	buffer_clear(&c->bytes);
}

static int add_slices(Collector *c, Reader in)
{
	HistoryChunk *chunk = c->chunk;

	for (const Milestone *m; (m = milestone_next(&in));) {
		const Milestone *last = c->ends.n > 0 ? *list_last(c->ends) : NULL;

		if (chunk->clocks.n == 0 || list_last(chunk->clocks)->offset != m->offset) {
			chunk->clocks.n -= chunk->clocks.n == HISTORY_MAX_CLOCKS;
			list_add(&chunk->arena, &chunk->clocks, { (int64_t)m->time, m->offset });
		}
		if (m->kind == MILESTONE_CLOCK || (last && m->time <= last->time))
			continue;

		if (last)
			list_add(&chunk->arena, &chunk->slices,
				 { (int64_t)last->time, (int64_t)m->time, m->phase,
				   m->kind == MILESTONE_RESUME });
		list_add(&chunk->arena, &c->ends, m);
		chunk->is_open = m->kind == MILESTONE_OPEN;
	}

	return in.error ?: chunk->arena.error;
}

/* A number falls only when pevd has lost the file that had it. */
static int64_t rise(uint64_t then, uint64_t now)
{
	return now > then ? (int64_t)MIN(now - then, HISTORY_MAX_NUMBER) : 0;
}

static HistoryTally tally_between(Arena *arena, const Milestone *a, const Milestone *b,
				  uint32_t event)
{
	static const MilestoneEvent nothing;
	const MilestoneEvent *then = milestone_event(a, event) ?: &nothing;
	const MilestoneEvent *now = milestone_event(b, event);
	uint64_t stopped = rise(a->time, now->since) + rise(now->until, b->time);
	HistoryTally t = {
		.count = event == 0    ? UNKNOWN :
			 b->n_cpus > 0 ? 0 :
					 rise(then->count, now->count),
		.lost = rise(then->lost, now->lost),
		.unwatched = rise(then->unwatched, now->unwatched + stopped * MAX(b->n_cpus, 1U)),
	};

	for (uint32_t cpu = 0; event > 0 && cpu < b->n_cpus; cpu++) {
		bool had_it = then != &nothing && cpu < a->n_cpus;
		int64_t n = rise(had_it ? ((const uint64_t *)(then + 1))[cpu] : 0,
				 ((const uint64_t *)(now + 1))[cpu]);

		list_add(arena, &t.per_cpu, n);
		t.count = history_add(t.count, n);
	}

	return t;
}

/* A built-in initcall gets its `symbol`, as `pevctl events` gives it. */
static int name_function(Collector *c, BootHit *hit)
{
	const BootField *func = boot_hit_field(hit, "func");
	int id;

	if (!func || !func->value.is_number)
		return 0;

	id = profile_add_frame(c->profile, STACK_ROOT, OBJECT_KERNEL,
			       strtoull(func->value.text, NULL, 10));
	id = id < 0 ? id : c->namer->name(c->namer->userdata, id);
	if (id >= 0 && !strstr(pool_get(c->namer->names, id), "+0x"))
		list_add(
			&c->chunk->arena, &hit->fields,
			{ "symbol",
			  { arena_copy(&c->chunk->arena, pool_get(c->namer->names, id)), false } });
	return MIN(id, 0);
}

/* Takes the hits before `end`. Returns how many of those were from `first` on. */
static int64_t add_hits(Collector *c, Reader *in, HistoryChunkHit item, uint64_t first,
			uint64_t end)
{
	HistoryChunk *chunk = c->chunk;
	int64_t n = 0;

	for (Reader next = *in; next.left > 0; *in = next) {
		uint64_t sequence = reader_u64(&next);

		if (sequence >= end)
			break;

		item.hit = (BootHit){ .name = chunk->events.items[item.event].name };
		item.hit.time = (int64_t)reader_u64(&next);
		item.hit.cpu = (int64_t)reader_u64(&next);
		hit_read_fields(&next, &chunk->arena, &item.hit);
		if (next.error)
			return next.error;
		if (sequence < first)
			continue;

		if (chunk->slices.items[item.slice].phase == PHASE_KERNEL &&
		    name_function(c, &item.hit) < 0)
			return -ENOMEM;
		list_add(&chunk->arena, &chunk->hits, item);
		n++;
	}

	return n;
}

static int add_counts(Collector *c, uint32_t position, uint32_t event, Reader hits)
{
	HistoryChunk *chunk = c->chunk;

	for (uint32_t slice = 0; slice < chunk->slices.n; slice++) {
		const Milestone *a = c->ends.items[slice], *b = c->ends.items[slice + 1];
		const MilestoneEvent *then = milestone_event(a, position);
		const MilestoneEvent *now = milestone_event(b, position);
		uint64_t first = then && now && then->hits <= now->hits ? then->hits : 0;
		HistoryTally t;
		int64_t n;

		if (!now || now->since >= b->time || now->until <= a->time ||
		    b->kind == MILESTONE_RESUME)
			continue;

		n = add_hits(c, &hits, (HistoryChunkHit){ .slice = slice, .event = event }, first,
			     now->hits);
		if (n < 0)
			return (int)n;

		t = tally_between(&chunk->arena, a, b, position);
		t.unlisted = rise(first + n, now->hits);
		list_add(&chunk->arena, &chunk->counts, { slice, event, t });
	}

	return chunk->arena.error;
}

static bool is_after(const struct EntryKey *key, const Milestone *m)
{
	return key->phase != m->next_phase ? key->phase > m->next_phase :
					     key->minute >= m->next_minute;
}

static int slice_of(const Entry *entry, void *userdata)
{
	const Collector *c = userdata;
	size_t n = 0;

	while (n < c->ends.n && is_after(&entry->key, c->ends.items[n]))
		n++;
	return n < c->ends.n ? (int)n - 1 : -1;
}

static int add_event(Collector *c, Reader *in, uint32_t position)
{
	const MilestoneEvent *last = milestone_event(c->ends.items[c->ends.n - 1], position);
	const Milestone *first = c->ends.items[0];
	HistoryEvent event = { .total = last && position > 0 ? rise(0, last->count) : UNKNOWN };
	Query query;
	Reader hits;
	int r = query_decode(in, &query);

	event.name = query.event_name;
	event.definition = reader_string(in);
	event.flags = reader_u64(in);
	hits = reader_blob(in);
	if (r < 0 || in->error)
		return r ?: in->error;
	if (!last || (position == 0 && last->until <= first->time))
		return 0;

	r = history_chunk_add_event(c->chunk, &event);
	if (r < 0)
		return r;

	query.phases.first = first->next_phase;
	query.first_minute = first->next_minute;
	return add_counts(c, position, r, hits) ?:
		       event.flags & HISTORY_EVENT_SAMPLED ?
		       history_chunk_add_samples(c->chunk, r, c->profile, &query, c->namer,
						 slice_of, c) :
		       0;
}

int history_collect(Profile *p, Reader *request, const FrameNamer *namer, Buffer *out)
{
	CLEANUP(collector_clear) Collector c = { .profile = p, .namer = namer };
	CLEANUP(profile_freep) Profile *shared = NULL;
	const char *boot_id = reader_string(request);
	size_t budget = reader_u64(request);
	bool lacks_rtc = reader_u64(request);
	Reader milestones = reader_blob(request);
	int r;

	buffer_put(&c.bytes, milestones.data, milestones.left);
	r = request->error ?: c.bytes.error ?: history_chunk_new(boot_id, &c.chunk);
	r = r ?: add_slices(&c, reader_of(c.bytes.data, c.bytes.size));
	if (r != 0 || c.chunk->slices.n == 0)
		return r;

	c.chunk->lacks_rtc = lacks_rtc;
	for (uint32_t position = 0; request->left > 0 && r == 0; position++)
		r = add_event(&c, request, position);

	r = r ?: chunk_check(c.chunk) ?: profile_new(&shared);
	return r ?: chunk_pack(c.chunk, shared, budget, false, out);
}
