/* SPDX-License-Identifier: GPL-2.0 */
#include "history/samples.h"

#include "history/columns.h"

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

static bool has_odd_weights(const Entry *entries, const Entry *end, uint64_t period)
{
	for (const Entry *e = entries; e < end; e++)
		if (e->weight != e->samples * period)
			return true;

	return false;
}

/* Into that column and the next. */
static void put_amount(Buffer *columns, uint64_t samples, uint64_t weight, uint64_t period,
		       unsigned int flags)
{
	column_put(&columns[0], samples);
	if (flags & SAMPLES_HAVE_WEIGHTS)
		column_put_signed(&columns[1], (int64_t)(weight - samples * period));
}

/* A stack's last row is what the others leave of its sum. */
static void put_stacks(Columns *c, const Entry *e, const Entry *end, uint64_t period,
		       unsigned int flags)
{
	for (uint32_t stack = STACK_ROOT; e < end;) {
		uint64_t samples = 0, weight = 0;
		const Entry *first = e;

		column_put(&c->at[SAMPLES_STACKS], e->key.stack - stack);
		stack = e->key.stack;

		for (uint32_t minute = 0; e < end && e->key.stack == stack;
		     minute = e++->key.minute) {
			column_put(&c->at[SAMPLES_ROW_SLICES], e->key.minute - minute - 1);
			if (e + 1 < end && e[1].key.stack == stack)
				put_amount(&c->at[SAMPLES_ROW_SAMPLES], e->samples, e->weight,
					   period, flags);
			samples += e->samples;
			weight += e->weight;
		}

		column_put(&c->at[SAMPLES_ROWS], e - first - 1);
		put_amount(&c->at[SAMPLES_SAMPLES], samples, weight, period, flags);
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
		unsigned int flags = is_total ? SAMPLES_ARE_CPU_TOTALS : 0;
		uint64_t period;

		while (end < entries + p->entries.n && compare_groups(e, end) == 0)
			end++;

		period = usual_period(e, end);
		flags |= has_odd_weights(e, end, period) ? SAMPLES_HAVE_WEIGHTS : 0;
		column_put(groups, (is_total ? event_cpu_total(e->key.event) : e->key.event) - 1);
		column_put(groups, flags);
		column_put(groups, (uint16_t)(e->key.cpu + 1));
		column_put(groups, period);
		put_name(groups, p, e->key.unit, &unit);
		put_name(groups, p, e->key.task, &task);
		put_stacks(&c, e, end, period, flags);
	}

	return columns_pack(&c, out);
}
