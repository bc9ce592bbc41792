/* SPDX-License-Identifier: GPL-2.0 */
#include <json-c/json.h>

#include "tool.h"

static json_object *of_number(int64_t number)
{
	return known(number) ? json_object_new_int64(number) : NULL;
}

static void set(json_object *object, const char *key, int64_t number)
{
	json_object_object_add(object, key, of_number(number));
}

static void set_text(json_object *object, const char *key, const char *text)
{
	json_object_object_add(object, key, json_object_new_string(text));
}

/* Under that key, or with NULL at the end of an array. Returns it. */
static json_object *add(json_object *to, const char *key, json_object *item)
{
	if (key)
		json_object_object_add(to, key, item);
	else
		json_object_array_add(to, item);
	return item;
}

static void add_stretches(json_object *list, const HistoryAnswer *a)
{
	FOR_EACH(s, a->stretches) {
		json_object *item = add(list, NULL, json_object_new_object());

		set_text(item, "boot", s->boot_id);
		set(item, "start", s->start);
		set(item, "end", s->end);
		set(item, "offset", s->offset);
		set(item, "grain", s->grain);
		set(item, "suspended", s->is_suspended);
		set(item, "pending", s->is_pending);
	}
}

static void add_sums(json_object *sums, const HistoryAnswer *a)
{
	FOR_EACH(s, a->sums) {
		json_object *item = add(sums, s->event.name, json_object_new_object());
		json_object *cpus = add(item, "per_cpu", json_object_new_array());

		FOR_EACH(n, s->tally.per_cpu)
			add(cpus, NULL, of_number(*n));
		set(item, "covered", s->covered);
		set(item, "count", s->tally.count);
		set(item, "lost", s->tally.lost);
		set(item, "unlisted", s->tally.unlisted);
		set(item, "unwatched", s->tally.unwatched);
		set(item, "redefined", s->is_redefined);
	}
}

static void add_buckets(json_object *list, const HistoryAnswer *a)
{
	FOR_EACH(b, a->buckets) {
		json_object *item = add(list, NULL, json_object_new_object());
		json_object *counts = add(item, "counts", json_object_new_object());

		set(item, "covered", b->covered);
		for (size_t i = 0; i < b->rates.n; i++)
			if (b->rates.items[i].covered > 0)
				set(counts, a->sums.items[i].event.name, b->rates.items[i].count);
	}
}

static void add_hits(json_object *list, const HistoryAnswer *a)
{
	FOR_EACH(h, a->hits) {
		json_object *item = add(list, NULL, json_object_new_object());
		json_object *fields = add(item, "fields", json_object_new_object());

		set_text(item, "name", h->hit.name);
		set(item, "time", h->hit.time);
		set(item, "wall", h->wall);
		set(item, "cpu", h->hit.cpu);
		FOR_EACH(f, h->hit.fields)
			add(fields, f->name,
			    f->value.is_number ? json_object_new_double_s(0, f->value.text) :
						 json_object_new_string(f->value.text));
	}
}

static void spell(const FrameNamer *namer, const Profile *p, uint32_t stack, Buffer *out)
{
	uint32_t caller = profile_frame(p, stack).caller;

	if (caller != STACK_ROOT)
		spell(namer, p, caller, out);
	buffer_printf(out, "%s%s", caller != STACK_ROOT ? ";" : "",
		      pool_get(namer->names, namer->name(namer->userdata, stack)));
}

static void add_entries(json_object *units, json_object *list, const HistoryAnswer *a)
{
	for (uint32_t i = 0; i < a->profile->entries.n; i++) {
		CLEANUP(buffer_clear) Buffer stack = {};
		Entry e = profile_entry(a->profile, i);
		const char *unit = profile_string(a->profile, e.key.unit);
		json_object *item;

		if (!query_matches(&a->query, a->profile, &e))
			continue;

		set(units, unit,
		    json_object_get_int64(json_object_object_get(units, unit)) + (int64_t)e.weight);
		if (!list)
			continue;

		item = add(list, NULL, json_object_new_object());
		spell(&a->frames.namer, a->profile, e.key.stack, &stack);
		set_text(item, "stack", (const char *)stack.data);
		set_text(item, "unit", unit);
		set_text(item, "task", profile_string(a->profile, e.key.task));
		set(item, "bucket", (int64_t)e.key.minute - 1);
		set(item, "weight", (int64_t)e.weight);
	}
}

static int read_question(char **words, HistoryQuestion *q)
{
	static const char *const details[] = { "none", "tasks", "leaves", "stacks" };
	const char *from = option(words, "from", NULL), *to = option(words, "to", NULL);
	const char *phase = option(words, "phase", NULL);

	*q = history_question((HistorySpan){ option(words, "boot", NULL),
					     from ? to_ns(from) : INT64_MIN,
					     to ? to_ns(to) : INT64_MAX });
	q->cpu = (int32_t)strtol(option(words, "cpu", "-1"), NULL, 10);
	q->event = option(words, "event", "cpu_clock");
	q->unit = option(words, "unit", "");
	q->wants_hits = option(words, "hits", NULL);
	q->bucket_ns = to_ns(option(words, "bucket", "0"));
	for (size_t i = 0; i < ELEMENTSOF(details); i++)
		if (streq(details[i], option(words, "detail", "none")))
			q->detail = i;

	return phase ? phase_range_parse(phase, &q->phases) : 0;
}

int print_answer(const char *folder, char **words)
{
	CLEANUP(history_answer_clear) HistoryAnswer a = {};
	CLEANUP(history_freep) History *h = NULL;
	HistoryQuestion q;
	json_object *out;
	int r = streq(folder, "running") ? history_open_running(&h) : history_open(folder, &h);

	r = r ?: read_question(words, &q) ?: history_ask(h, &q, &a);
	if (r != 0)
		return r;

	out = json_object_new_object();
	set(out, "covered", a.covered);
	set(out, "damaged", a.n_damaged);
	set(out, "newer", a.n_newer);
	set(out, "weight", (int64_t)a.weight);
	set(out, "samples", (int64_t)a.samples);
	set(out, "folded", (int64_t)a.folded_weight);
	add_stretches(add(out, "stretches", json_object_new_array()), &a);
	add_sums(add(out, "sums", json_object_new_object()), &a);
	add_buckets(add(out, "buckets", json_object_new_array()), &a);
	add_hits(add(out, "hits", json_object_new_array()), &a);
	if (a.profile)
		add_entries(add(out, "units", json_object_new_object()),
			    option(words, "entries", NULL) ?
				    NULL :
				    add(out, "entries", json_object_new_array()),
			    &a);

	puts(json_object_to_json_string(out));
	json_object_put(out);
	return 0;
}
