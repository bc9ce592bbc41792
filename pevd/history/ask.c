/* SPDX-License-Identifier: GPL-2.0 */

/* Reads the blocks that a question needs. One that is damaged is counted, and the others are read. */

#include "base/progress.h"
#include "history/answer.h"
#include "history/counts.h"
#include "history/dates.h"
#include "history/gather.h"

/* The result's ID for the event whose samples are wanted. */
#define EVENT_ID 1
/* A hit's own time can lie a little outside its block. */
#define HIT_MARGIN ((int64_t)NSEC_PER_MINUTE)
/* As for a boot's record: what the stacks may take once each is written out in full. */
#define MAX_SPELT_BYTES (1 << 30)
/* Of samples on the disk. So many never fit whole if they are kept apart by bucket. */
#define CROWDED_BYTES (4 << 20)

typedef struct Asker {
	const History *history;
	const HistoryQuestion *question;
	HistoryAnswer *answer;
	Answerer answerer;
	Gatherer gatherer;

	bool *is_damaged; /* by block */
	Buffer bytes;
	SliceFate *fates;
} Asker;

static void asker_clear(Asker *a)
{
	answerer_clear(&a->answerer);
	gatherer_clear(&a->gatherer);
	free(a->is_damaged);
	buffer_clear(&a->bytes);
	free(a->fates);
}

static bool is_near(const Asker *a, const Block *b, int64_t margin)
{
	HistorySpan span = a->question->span, own = { NULL, b->header.start, b->header.end };

	if (b->from >= b->to ||
	    (span.boot_id && !streq(span.boot_id, a->history->segments.items[b->segment].boot_id)))
		return false;
	if (!span.boot_id)
		own = dates_of_block(a->history, b);

	return own.from < own.to && own.from - margin < span.to && own.to + margin > span.from;
}

static int note_damage(Asker *a, const Block *b, int r)
{
	bool *is_damaged = &a->is_damaged[b - a->history->blocks.items];

	if (r != -EBADMSG)
		return r;

	a->answer->n_damaged += !*is_damaged;
	*is_damaged = true;
	return 0;
}

static int add_samples(Asker *a, const HistoryChunk *c, Reader part)
{
	uint16_t events[HISTORY_MAX_EVENTS];

	for (size_t i = 0; i < c->events.n; i++)
		events[i] = streq(c->events.items[i].name, a->question->event) ? EVENT_ID : 0;

	return gatherer_add(&a->gatherer, part,
			    &(SampleChoice){ events, a->fates, c->events.n, c->slices.n,
					     a->question->detail, &a->answer->query });
}

static int read_block(Asker *a, int fd, const Block *b)
{
	bool wants_stacks = a->question->detail > HISTORY_TASKS, is_wanted = is_near(a, b, 0);
	CLEANUP(history_chunk_freep) HistoryChunk *c = NULL;
	Reader parts[N_BLOCK_PARTS];
	int r;

	if (!is_wanted && !wants_stacks)
		return 0;

	r = index_read(fd, b, &a->bytes, parts);
	if (r == 0 && wants_stacks)
		r = note_damage(a, b, stacks_unpack(&a->gatherer.stacks, parts[BLOCK_STACKS]));
	if (r != 0 || !is_wanted)
		return r;

	r = index_unpack(a->history, b, parts, &c) ?:
		    answerer_add_counts(&a->answerer, b, c, a->fates);
	if (r != 0 || a->question->detail == HISTORY_NO_SAMPLES)
		return r;

	return add_samples(a, c, parts[BLOCK_SAMPLES]);
}

/* A block needs the stacks of those before it, so they are read up to the last that is wanted. */
static int read_segment(Asker *a, const Segment *s)
{
	CLEANUP(closep) int fd = -1;
	uint32_t n = s->n_blocks;
	int r;

	while (n > 0 && !is_near(a, &a->history->blocks.items[s->first_block + n - 1], 0))
		n--;
	if (n == 0)
		return 0;

	r = fd = index_open(a->history, s);
	for (uint32_t i = 0; i < n && r >= 0; i++) {
		const Block *b = &a->history->blocks.items[s->first_block + i];

		r = note_damage(a, b, read_block(a, fd, b));
	}

	return r < 0 || !a->answer->profile ? MIN(r, 0) : gatherer_next_file(&a->gatherer);
}

static int read_hits(Asker *a, const Block *b)
{
	CLEANUP(closep) int fd = index_open(a->history, &a->history->segments.items[b->segment]);
	CLEANUP(history_chunk_freep) HistoryChunk *c = NULL;
	Reader parts[N_BLOCK_PARTS];
	int r = fd < 0 ? fd : index_read(fd, b, &a->bytes, parts);

	r = r ?: index_unpack(a->history, b, parts, &c);
	return r ?: hits_unpack(parts[BLOCK_HITS], c) ?: answerer_add_hits(&a->answerer, b, c);
}

/* What has no header has no time either. It lies between the blocks that were written around its file. */
static bool may_be_in_span(const Asker *a, const Segment *s)
{
	const History *h = a->history;
	size_t next = s->first_block + s->n_blocks;
	HistorySpan span = a->question->span;
	int64_t from = INT64_MIN, to = INT64_MAX;

	if (span.boot_id)
		return streq(span.boot_id, s->boot_id);

	if (s->first_block > 0)
		from = dates_of_block(h, &h->blocks.items[s->first_block - 1]).from;
	if (next < h->blocks.n)
		to = dates_of_block(h, &h->blocks.items[next]).to;
	for (size_t i = s->first_block; i < next; i++)
		if (is_near(a, &h->blocks.items[i], 0))
			return true;

	return from >= to || (from < span.to && to > span.from);
}

static int begin_samples(Asker *a, bool is_thrifty)
{
	HistoryAnswer *out = a->answer;
	int r = profile_new(&out->profile) ?: query_set_unit(&out->query, a->question->unit);

	a->gatherer = (Gatherer){ .result = out->profile, .is_thrifty = is_thrifty };
	FOR_EACH(b, a->history->blocks)
		if (is_near(a, b, 0))
			a->gatherer.bytes_left += b->header.sizes[BLOCK_SAMPLES];

	a->gatherer.is_thrifty |= a->question->bucket_ns > 0 &&
				  a->question->detail == HISTORY_STACKS && !a->question->unit[0] &&
				  a->gatherer.bytes_left > CROWDED_BYTES;
	return r ?: gatherer_next_file(&a->gatherer);
}

static bool lacks_detail(const Profile *p, const struct EntryKey *key, HistoryDetail detail)
{
	if (detail == HISTORY_TASKS)
		return key->task == STRING_FOLDED;
	if (detail == HISTORY_LEAVES)
		return profile_frame(p, key->stack).object == OBJECT_FOLDED;

	return profile_stack_is_folded(p, key->stack);
}

static int check_spelt_size(const Profile *p)
{
	CLEANUP(freep) uint64_t *sizes = calloc(p->stacks.n, sizeof(*sizes));
	uint64_t total = 0;

	if (!sizes)
		return -ENOMEM;

	for (uint32_t id = STACK_ROOT + 1; id < p->stacks.n; id++) {
		Frame frame = profile_frame(p, id);

		sizes[id] = sizes[frame.caller] + 1 +
			    strlen(profile_string(p, profile_object(p, frame.object)->key.name));
	}
	for (uint32_t i = 0; i < p->entries.n; i++)
		total += sizes[profile_entry(p, i).key.stack];

	return total > MAX_SPELT_BYTES ? -E2BIG : 0;
}

static int finish_samples(Asker *a)
{
	HistoryAnswer *out = a->answer;
	const HistorySum *sum = history_sum(out, a->question->event);

	out->query.counts_ns = sum && sum->event.flags & HISTORY_EVENT_NS;
	for (uint32_t i = 0; i < out->profile->entries.n; i++) {
		Entry e = profile_entry(out->profile, i);

		if (!query_matches(&out->query, out->profile, &e))
			continue;

		out->weight += e.weight;
		out->samples += e.samples;
		out->folded_weight +=
			lacks_detail(out->profile, &e.key, a->question->detail) ? e.weight : 0;
	}

	table_drop_index(&out->profile->entries);
	table_drop_index(&out->profile->stacks);
	named_frames_init(&out->frames, out->profile);
	return check_spelt_size(out->profile);
}

static int ask(const History *h, const HistoryQuestion *q, bool is_thrifty, HistoryAnswer *out)
{
	CLEANUP(asker_clear) Asker a = { .history = h, .question = q, .answer = out };
	int r;

	*out = (HistoryAnswer){ .query = query_of_event(EVENT_ID) };
	out->query.event_name = q->event;
	out->query.phases = q->phases;
	out->query.cpu = q->cpu;

	a.is_damaged = calloc(h->blocks.n + 1, sizeof(*a.is_damaged));
	a.fates = calloc(HISTORY_MAX_SLICES, sizeof(*a.fates));
	r = a.is_damaged && a.fates ? answerer_init(&a.answerer, h, q, out) : -ENOMEM;
	if (r == 0 && q->detail != HISTORY_NO_SAMPLES)
		r = begin_samples(&a, is_thrifty);

	FOR_EACH(s, h->segments) {
		if (s->n_damaged + s->n_newer > 0 && may_be_in_span(&a, s)) {
			out->n_damaged += s->n_damaged;
			out->n_newer += s->n_newer;
		}
		r = r ?: read_segment(&a, s);
	}

	for (size_t i = h->blocks.n; q->wants_hits && r == 0 && i-- > 0;) {
		const Block *b = &h->blocks.items[i];

		if (b->header.sizes[BLOCK_HITS] > 0 && is_near(&a, b, HIT_MARGIN))
			r = note_damage(&a, b, read_hits(&a, b));
	}
	if (r < 0)
		return r;

	answerer_finish(&a.answerer);
	return out->profile ? finish_samples(&a) : 0;
}

int history_ask(History *h, const HistoryQuestion *question, HistoryAnswer *out)
{
	CLEANUP(progress_end) Progress progress = {};
	bool is_thrifty = false;

	progress_begin(&progress, "Reading the history", 0);
	for (int tries = 0;; history_answer_clear(out)) {
		int r = ask(h, question, is_thrifty, out);

		if (r == -ENOBUFS && !is_thrifty) {
			is_thrifty = true;
			continue;
		}
		if (r != -ESTALE || ++tries == INDEX_MAX_TRIES)
			return r;

		r = index_scan(h);
		if (r < 0)
			return r;
	}
}

void history_answer_clear(HistoryAnswer *a)
{
	named_frames_clear(&a->frames);
	profile_free(a->profile);
	arena_clear(&a->arena);
	*a = (HistoryAnswer){};
}

HistoryQuestion history_question(HistorySpan span)
{
	return (HistoryQuestion){
		.span = span,
		.phases = PHASE_RANGE_ALL,
		.cpu = -1,
		.event = "",
		.unit = "",
	};
}
