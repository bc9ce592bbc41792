/* SPDX-License-Identifier: GPL-2.0 */
#include "history/samples.h"

#include "base/text.h"
#include "history/columns.h"

enum {
	SAMPLES_GROUPS, /* and their names */
	SAMPLES_STACKS,
	SAMPLES_ROWS,
	SAMPLES_SLICES,
	SAMPLES_SAMPLES,
	SAMPLES_WEIGHTS,
};

/* Stands for all the units that a filter does not select. */
#define OTHER_UNITS "[other]"

static int compare_groups(const Entry *a, const Entry *b)
{
	return COMPARE(a->key.event, b->key.event)	 ?:
		       COMPARE(a->key.unit, b->key.unit) ?:
		       COMPARE(a->key.task, b->key.task) ?:
							   COMPARE(a->key.cpu, b->key.cpu);
}

static int compare_entries(const void *left, const void *right)
{
	const Entry *a = left, *b = right;

	return compare_groups(a, b)			   ?:
		       COMPARE(a->key.stack, b->key.stack) ?:
							     COMPARE(a->key.minute, b->key.minute);
}

/* The weight of a sample that most of these have, so that most weights need not be stored. */
static uint64_t usual_period(const Entry *entries, const Entry *end)
{
	uint64_t period = 0;
	size_t lead = 0;

	for (const Entry *e = entries; e < end; e++) {
		uint64_t own = e->samples > 0 ? e->weight / e->samples : 0;

		period = lead == 0 ? own : period;
		lead += own == period ? 1 : -1;
	}

	return period;
}

/* The name, if it is not that of the group before. */
static void put_name(Buffer *out, const Profile *p, uint32_t id, uint32_t *last)
{
	column_put(out, id != *last);
	if (id != *last)
		column_put_text(out, profile_string(p, id));
	*last = id;
}

static void put_stacks(Columns *c, const Entry *e, const Entry *end, uint64_t period)
{
	for (uint32_t stack = STACK_ROOT; e < end;) {
		const Entry *last = e;

		while (last + 1 < end && last[1].key.stack == e->key.stack)
			last++;

		column_put(&c->at[SAMPLES_STACKS], e->key.stack - stack);
		column_put(&c->at[SAMPLES_ROWS], last - e);
		stack = e->key.stack;

		for (uint32_t minute = 0; e <= last; minute = e++->key.minute) {
			column_put(&c->at[SAMPLES_SLICES], e->key.minute - minute - 1);
			column_put(&c->at[SAMPLES_SAMPLES], e->samples);
			column_put_signed(&c->at[SAMPLES_WEIGHTS],
					  (int64_t)(e->weight - e->samples * period));
		}
	}

	column_put(&c->at[SAMPLES_STACKS], 0);
}

int samples_pack(const Profile *p, Buffer *out)
{
	CLEANUP(freep) Entry *entries = NULL;
	CLEANUP(columns_clear) Columns c = {};
	uint32_t unit = STRING_EMPTY, task = STRING_EMPTY;
	Buffer *groups = &c.at[SAMPLES_GROUPS];

	out->size = 0;
	if (p->entries.n == 0 || p->entries.n > SAMPLES_MAX_ROWS)
		return p->entries.n == 0 ? 0 : -E2BIG;

	entries = calloc(p->entries.n, sizeof(*entries));
	if (!entries)
		return -ENOMEM;

	for (uint32_t i = 0; i < p->entries.n; i++)
		entries[i] = profile_entry(p, i);
	qsort(entries, p->entries.n, sizeof(*entries), compare_entries);

	for (const Entry *e = entries, *end = e; e < entries + p->entries.n; e = end) {
		bool is_total = event_is_cpu_total(e->key.event);
		uint64_t period;

		while (end < entries + p->entries.n && compare_groups(e, end) == 0)
			end++;

		period = usual_period(e, end);
		column_put(groups, (is_total ? event_cpu_total(e->key.event) : e->key.event) - 1);
		column_put(groups, is_total);
		column_put(groups, (uint16_t)(e->key.cpu + 1));
		column_put(groups, period);
		put_name(groups, p, e->key.unit, &unit);
		put_name(groups, p, e->key.task, &task);
		put_stacks(&c, e, end, period);
	}

	return columns_pack(&c, out);
}

typedef struct Unpacker {
	ColumnReaders in;
	const SampleChoice *choice;
	Stacks *stacks;
	uint64_t total;
	size_t rows_left;

	/* Of the group. */
	const char *unit, *task;
	uint64_t period;
	struct EntryKey key; /* its event is 0 if it is left out */
	HistoryDetail detail;
	bool has_minutes;
} Unpacker;

static void unpacker_clear(Unpacker *u)
{
	column_readers_clear(&u->in);
}

static int add_stack(Unpacker *u, uint32_t number)
{
	Profile *p = u->stacks->profile;
	int stack = u->detail == HISTORY_TASKS ? 0 : stacks_find(u->stacks, number), folded;
	uint32_t leaf;

	if (stack < 0 || u->detail == HISTORY_STACKS)
		return stack;

	leaf = stack > 0 ? profile_frame(p, stack).object : OBJECT_FOLDED;
	folded = named_add_folded(p);
	return folded < 0 || leaf == OBJECT_FOLDED ? folded : profile_add_frame(p, folded, leaf, 0);
}

static int add_sum(Unpacker *u, uint32_t number, Entry *sum)
{
	int r = sum->key.stack ? (int)sum->key.stack : add_stack(u, number);

	sum->key.stack = r;
	if (r >= 0)
		r = profile_add_entry(u->stacks->profile, &sum->key, sum->weight, sum->samples);
	sum->weight = sum->samples = 0;
	return MIN(r, 0);
}

static int get_rows(Unpacker *u, uint32_t number)
{
	const SampleChoice *choice = u->choice;
	size_t n = column_get_position(&u->in.at[SAMPLES_ROWS], u->rows_left) + 1;
	Entry sum = { .key = u->key };
	bool has_sum = false;

	if (u->in.at[SAMPLES_ROWS].error)
		return -EBADMSG;

	u->rows_left -= n;
	for (size_t slice = 0; n > 0; n--, slice++) {
		uint64_t samples = column_get(&u->in.at[SAMPLES_SAMPLES], HISTORY_MAX_NUMBER);
		uint64_t weight =
			samples * u->period + column_get_signed(&u->in.at[SAMPLES_WEIGHTS]);
		SliceFate fate;

		slice += column_get(&u->in.at[SAMPLES_SLICES], HISTORY_MAX_SLICES);
		if (slice >= choice->n_slices || weight > INT64_MAX)
			return -EBADMSG;

		fate = choice->slices[slice];
		if (!fate.is_wanted || u->key.event == 0)
			continue;
		if (weight + samples > INT64_MAX - u->total)
			return -EBADMSG;

		fate.minute = u->has_minutes ? fate.minute : 0;
		if (has_sum && (sum.key.minute != fate.minute || sum.key.phase != fate.phase) &&
		    add_sum(u, number, &sum) < 0)
			return -ENOMEM;

		has_sum = true;
		sum.key.minute = fate.minute;
		sum.key.phase = fate.phase;
		sum.weight += weight;
		sum.samples += samples;
		u->total += weight + samples;
	}

	return has_sum ? add_sum(u, number, &sum) : 0;
}

/* Gives the group its key, by the choice. */
static int choose(Unpacker *u, uint16_t event, bool is_total, uint16_t cpu)
{
	const Query *filter = u->choice->filter;
	Pool *strings = &u->stacks->profile->strings;
	bool any_cpu = filter && filter->cpu < 0;
	bool is_unit, is_selected;
	int unit, task;

	u->key = (struct EntryKey){};
	if (event == 0 || (is_total && any_cpu))
		return 0;

	is_unit = !filter || query_matches_unit(filter, u->unit);
	is_selected = is_unit && (!filter || any_cpu || filter->cpu == cpu);
	unit = pool_add(strings, is_unit || streq(u->unit, pool_get(strings, STRING_FOLDED)) ?
					 u->unit :
					 OTHER_UNITS);
	task = is_selected ? pool_add(strings, u->task) : STRING_FOLDED;
	if (unit < 0 || task < 0)
		return -ENOMEM;

	u->key = (struct EntryKey){
		.task = task,
		.unit = unit,
		.event = is_total ? event_cpu_total(event) : event,
		.cpu = any_cpu ? CPU_FOLDED : cpu,
	};
	u->detail = is_selected ? u->choice->detail : HISTORY_TASKS;
	u->has_minutes = is_selected;
	return 0;
}

static int get_group(Unpacker *u)
{
	Reader *groups = &u->in.at[SAMPLES_GROUPS];
	uint32_t event = column_get_position(groups, u->choice->n_events);
	bool is_total = column_get(groups, 1);
	uint16_t cpu = column_get(groups, UINT16_MAX) - 1;
	uint32_t number = STACK_ROOT, step;
	int r;

	u->period = column_get(groups, INT64_MAX);
	u->unit = column_get(groups, 1) ? column_get_text(groups) : u->unit;
	u->task = column_get(groups, 1) ? column_get_text(groups) : u->task;
	if (groups->error || strlen(u->unit) > TEXT_SIZE(NAME_MAX) ||
	    strlen(u->task) > TEXT_SIZE(NAME_MAX))
		return -EBADMSG;

	r = choose(u, u->choice->events[event], is_total, cpu);
	while (r == 0 &&
	       (step = column_get(&u->in.at[SAMPLES_STACKS], STACKS_MAX_FRAMES - number))) {
		number += step;
		r = get_rows(u, number);
	}

	return r ?: number == STACK_ROOT ? -EBADMSG : column_readers_error(&u->in);
}

int samples_unpack(Reader part, const SampleChoice *choice, Stacks *stacks, uint64_t *total)
{
	CLEANUP(unpacker_clear)
	Unpacker u = {
		.choice = choice,
		.stacks = stacks,
		.total = *total,
		.rows_left = SAMPLES_MAX_ROWS,
		.unit = "",
		.task = "",
	};
	int r = part.left > 0 ? columns_unpack(part, &u.in) : 0;

	while (r == 0 && u.in.at[SAMPLES_GROUPS].left > 0)
		r = get_group(&u);

	*total = u.total;
	return r;
}
