/* SPDX-License-Identifier: GPL-2.0 */
#include "export/boot.h"

#include "base/text.h"
#include "export/selection.h"

/* A row of "samples", in its order. */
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
} Writer;

static void writer_clear(Writer *w)
{
	pool_clear(&w->names);
	table_clear(&w->calls);
	table_clear(&w->rows);
}

/* `copies` has each call's position plus 1, or 0. This returns the same, or -ENOMEM. */
static int copy_call(Writer *w, const Selection *s, uint32_t id, uint32_t *copies)
{
	CLEANUP(buffer_clear) Buffer path = {};

	for (uint32_t i = id; i != CALL_ROOT && !copies[i]; i = selection_call(s, i)->key.caller)
		buffer_put(&path, &i, sizeof(i));

	for (size_t n = path.size / sizeof(id); n-- > 0;) {
		uint32_t next = ((const uint32_t *)path.data)[n];
		const Call *call = selection_call(s, next);
		int name = pool_add(&w->names, pool_get(s->names, call->key.name));
		int copy = name < 0 ?
				   name :
				   table_add(&w->calls,
					     &(struct CallKey){ copies[call->key.caller], name });

		if (copy < 0)
			return copy;
		((Call *)table_at(&w->calls, copy))->kernel = call->kernel;
		copies[next] = copy + 1;
	}

	return path.error ?: (int)copies[id];
}

static int add_sample(Writer *w, const Selection *s, const Sample *sample, int event,
		      uint32_t *copies)
{
	const struct EntryKey *entry = &sample->entry->key;
	CLEANUP(freep) char *unit = text_escape(profile_string(s->profile, entry->unit));
	struct RowKey key = {
		.event = event,
		.phase = entry->phase,
		.call = copy_call(w, s, sample->call, copies) - 1,
		.task = pool_add(&w->names, pool_get(&s->tasks, sample->task)),
		.unit = unit ? pool_add(&w->names, unit) : -ENOMEM,
		.cpu = entry->cpu == CPU_FOLDED ? -1 : entry->cpu,
		.initcall = (int32_t)entry->initcall - 1,
	};
	int position = key.call < 0 || key.task < 0 || key.unit < 0 ? -ENOMEM :
								      table_add(&w->rows, &key);
	Row *row;

	if (position < 0)
		return position;

	row = table_at(&w->rows, position);
	row->weight += sample->entry->weight;
	row->samples += sample->entry->samples;
	return 0;
}

static int add_event(Writer *w, const Profile *p, Query query, int event, Namer *namer)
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

static json_object *numbers(const int32_t *values, size_t n)
{
	json_object *array = json_object_new_array_ext((int)n + 2);

	for (size_t i = 0; i < n; i++)
		json_append(array, json_object_new_int(values[i]));

	return array;
}

static void put_tables(json_object *to, const Writer *w)
{
	json_object *names = json_set(to, "names", json_object_new_array());
	json_object *calls = json_set(to, "calls", json_object_new_array());
	json_object *samples = json_set(to, "samples", json_object_new_array());

	for (uint32_t i = 0; i < pool_size(&w->names); i++)
		json_append(names, json_object_new_string(pool_get(&w->names, i)));

	for (uint32_t i = 0; i < w->calls.n; i++) {
		const Call *call = table_at(&w->calls, i);
		int32_t values[] = { (int32_t)call->key.caller - 1, call->key.name, call->kernel };

		json_append(calls, numbers(values, ELEMENTSOF(values)));
	}

	for (uint32_t i = 0; i < w->rows.n; i++) {
		const Row *row = table_at(&w->rows, i);
		const struct RowKey *key = &row->key;
		int32_t values[] = { key->event, key->phase, key->call,	   key->task,
				     key->unit,	 key->cpu,   key->initcall };
		json_object *item = json_append(samples, numbers(values, ELEMENTSOF(values)));

		json_append(item, json_object_new_uint64(row->weight));
		json_append(item, json_object_new_uint64(row->samples));
	}
}

int export_boot_profile(json_object *to, const Profile *p, const Query *queries, size_t n,
			Namer *namer)
{
	CLEANUP(writer_clear) Writer w = { .calls = TABLE_OF(Call), .rows = TABLE_OF(Row) };
	json_object *profile = json_set(to, "profile", json_object_new_object());
	json_object *events = json_set(profile, "events", json_object_new_array());

	pool_init(&w.names);
	for (size_t i = 0; i < n; i++) {
		int r = add_event(&w, p, queries[i], (int)i, namer);

		if (r < 0)
			return r;
		json_append(events, json_object_new_string(queries[i].event_name));
	}

	put_tables(profile, &w);
	return 0;
}
