/* SPDX-License-Identifier: GPL-2.0 */
#include "record/sampled.h"

#include "base/text.h"

typedef struct Row {
	struct RowKey {
		int32_t event, phase, call, task, unit, cpu, initcall, padding;
	} key;
	uint64_t weight, samples;
} Row;

typedef struct Writer {
	Pool names;
	Table calls; /* of Call, with a name from `names` */
	Table rows;
	Buffer path;
	/* The positions in `names`, plus 1, of the profile's strings and of the frames' names. */
	Buffer units, frames;
} Writer;

static void writer_clear(Writer *w)
{
	pool_clear(&w->names);
	table_clear(&w->calls);
	table_clear(&w->rows);
	buffer_clear(&w->path);
	buffer_clear(&w->units);
	buffer_clear(&w->frames);
}

/* Returns the name's position. Each is escaped and looked up only once. */
static int copy_name(Writer *w, Buffer *copies, uint32_t id, const char *bytes)
{
	CLEANUP(freep) char *text = NULL;
	int32_t *copy;

	while (copies->size <= id * sizeof(*copy) && !copies->error)
		buffer_put(copies, (int32_t[256]){}, 256 * sizeof(*copy));
	if (copies->error)
		return copies->error;

	copy = (int32_t *)copies->data + id;
	if (*copy <= 0) {
		text = text_is_escaped(bytes) ? strdup(bytes) : text_escape(bytes);
		*copy = text ? pool_add(&w->names, text) + 1 : 0;
	}

	return *copy > 0 ? *copy - 1 : -ENOMEM;
}

/* `copies` has each call's position plus 1, or 0. This returns the same, or -ENOMEM. */
static int copy_call(Writer *w, const Selection *s, uint32_t id, uint32_t *copies)
{
	w->path.size = 0;
	for (uint32_t i = id; i != CALL_ROOT && !copies[i]; i = selection_call(s, i)->key.caller)
		buffer_put(&w->path, &i, sizeof(i));

	for (size_t n = w->path.size / sizeof(id); n-- > 0;) {
		uint32_t next = ((const uint32_t *)w->path.data)[n];
		const Call *call = selection_call(s, next);
		int name = copy_name(w, &w->frames, call->key.name,
				     pool_get(s->names, call->key.name));
		struct CallKey key = { copies[call->key.caller], name };
		int copy = name < 0 ? name : TABLE_ADD(&w->calls, Call, &key);

		if (copy < 0)
			return copy;
		((Call *)table_at(&w->calls, copy))->kernel = call->kernel;
		copies[next] = copy + 1;
	}

	return w->path.error ?: (int)copies[id];
}

static int add_sample(Writer *w, const Selection *s, const Sample *sample, int event,
		      uint32_t *copies)
{
	const struct EntryKey *entry = &sample->entry->key;
	struct RowKey key = {
		.event = event,
		.phase = entry->phase,
		.call = copy_call(w, s, sample->call, copies) - 1,
		.task = pool_add(&w->names, pool_get(&s->tasks, sample->task)),
		.unit = copy_name(w, &w->units, entry->unit,
				  profile_string(s->profile, entry->unit)),
		.cpu = entry->cpu == CPU_FOLDED ? -1 : entry->cpu,
		.initcall = (int32_t)entry->initcall - 1,
	};
	int position = key.call < 0 || key.task < 0 || key.unit < 0 ?
			       -ENOMEM :
			       TABLE_ADD(&w->rows, Row, &key);
	Row *row;

	if (position < 0)
		return position;

	row = table_at(&w->rows, position);
	row->weight += sample->entry->weight;
	row->samples += sample->entry->samples;
	return 0;
}

static int add_event(Writer *w, const Profile *p, Query query, int event, const FrameNamer *namer)
{
	CLEANUP(selection_clear) Selection s = {};
	CLEANUP(freep) uint32_t *copies = NULL;
	int r;

	query.phases.last = PHASE_USERSPACE;
	r = selection_init(&s, p, &query, namer);
	if (r < 0)
		return r;

	copies = calloc(s.calls.n, sizeof(*copies));
	if (!copies)
		return -ENOMEM;

	for (uint32_t i = 0; i < s.n_samples && r == 0; i++)
		r = add_sample(w, &s, &s.samples[i], event, copies);

	return r;
}

static void hand_over(const Writer *w, Arena *arena, BootProfile *out)
{
	for (uint32_t i = 0; i < pool_size(&w->names); i++)
		list_add(arena, &out->names, arena_copy(arena, pool_get(&w->names, i)));

	out->calls.items = arena_reserve(arena, NULL, w->calls.n, sizeof(BootCall));
	for (; out->calls.items && out->calls.n < w->calls.n; out->calls.n++) {
		const Call *call = table_at(&w->calls, out->calls.n);

		out->calls.items[out->calls.n] = (BootCall){ (int32_t)call->key.caller - 1,
							     (int32_t)call->key.name,
							     call->kernel };
	}

	out->samples.items = arena_reserve(arena, NULL, w->rows.n, sizeof(BootSample));
	for (; out->samples.items && out->samples.n < w->rows.n; out->samples.n++) {
		const Row *row = table_at(&w->rows, out->samples.n);
		const struct RowKey *key = &row->key;

		out->samples.items[out->samples.n] = (BootSample){ key->event,
								   key->phase,
								   key->call,
								   key->task,
								   key->unit,
								   key->cpu,
								   key->initcall,
								   (int64_t)row->weight,
								   (int64_t)row->samples };
	}
}

int boot_add_samples(Boot *boot, const Profile *p, const Query *queries, size_t n,
		     const FrameNamer *namer)
{
	CLEANUP(writer_clear) Writer w = { .calls = TABLE_OF(Call), .rows = TABLE_OF(Row) };
	Arena *arena = &boot->arenas[PART_PROFILE];

	pool_init(&w.names);
	for (size_t i = 0; i < n; i++) {
		int r = add_event(&w, p, queries[i], (int)i, namer);

		if (r < 0)
			return r;
		list_add(arena, &boot->profile.events, arena_escape(arena, queries[i].event_name));
	}

	hand_over(&w, arena, &boot->profile);
	return arena->error;
}
