/* SPDX-License-Identifier: GPL-2.0 */
#include "analysis/diff-spans.h"

void span_table_init(SpanTable *t)
{
	*t = (SpanTable){};
	pool_init(&t->names);
}

void span_table_clear(SpanTable *t)
{
	pool_clear(&t->names);
	arena_clear(&t->arena);
}

/* `absent` is the rate of a side that does not have the row. */
static int add(SpanTable *t, int side, const char *name, double amount, const HistorySum *sum,
	       double absent)
{
	bool is_ns = sum->event.flags & HISTORY_EVENT_NS;
	int id = pool_add(&t->names, name);

	if (id >= 0 && (size_t)id == t->rows.n)
		list_add(&t->arena, &t->rows,
			 { arena_copy(&t->arena, name), is_ns, { absent, absent } });
	if (id < 0 || t->arena.error)
		return -ENOMEM;

	/* Hits do not compare with time, should the name have got another meaning. */
	t->rows.items[id].rates[side] =
		t->rows.items[id].is_ns == is_ns ? rate_of(amount, sum->covered, &sum->event) : NAN;
	return 0;
}

int span_table_add_counts(SpanTable *t, int side, const Excerpt *e)
{
	int r = 0;

	FOR_EACH(sum, e->answer.sums) {
		const Numbers *per_cpu = &sum->tally.per_cpu;
		int32_t cpu = e->question.cpu;
		int64_t count = cpu < 0			 ? sum->tally.count :
				(size_t)cpu < per_cpu->n ? per_cpu->items[cpu] :
							   UNKNOWN;

		if (known(count) && sum->covered > 0)
			r = r ?: add(t, side, sum->event.name, (double)count, sum, NAN);
	}

	return r;
}

int span_table_add_ranking(SpanTable *t, int side, const Excerpt *e, const Ranking *ranking)
{
	int r = 0;

	for (uint32_t i = 0; i < ranking_size(ranking) && r == 0; i++)
		r = add(t, side, ranking_name(ranking, i), (double)ranking_weight(ranking, i),
			e->sampled, 0);

	return r;
}

static double size_of_change(const SpanRow *row)
{
	return isnan(span_row_change(row)) ? -1 : fabs(span_row_change(row));
}

static int compare_rows(const void *left, const void *right)
{
	const SpanRow *a = left, *b = right;

	return COMPARE(size_of_change(b), size_of_change(a)) ?: strcmp(a->name, b->name);
}

void span_table_sort(SpanTable *t)
{
	list_sort(t->rows, compare_rows);
}
