/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/digest.h"

#include <inttypes.h>

#include "model/format.h"
#include "system/bus-names.h"

#define MAX_COUNTS 8
#define MAX_TROUBLES 4
#define MAX_RANKED_EVENTS 3
#define MAX_RANKS 3

/* A list in a sentence, which is cut short. */
typedef struct Clause {
	Buffer *out;
	const char *lead;
	size_t limit, n;
} Clause;

/* Returns whether there is room for the item, which the caller then appends. */
static bool clause_add(Clause *c, const char *name)
{
	if (++c->n <= c->limit)
		buffer_printf(c->out, "%s%s ", c->n == 1 ? c->lead : ", ", name);
	return c->n <= c->limit;
}

static void clause_end(const Clause *c)
{
	if (c->n > c->limit)
		buffer_printf(c->out, " and %zu more", c->n - c->limit);
	if (c->n > 0)
		buffer_printf(c->out, ".");
}

static bool is_clock(const Figures *f)
{
	return streq(f->event->name, PEVD_DEFAULT_EVENT);
}

/* Those of the default events that say little to a person, or have entries of their own. */
static bool is_minor(const Figures *f, bool has_clock)
{
	static const char *const names[] = {
		"sched_process_fork", "sched_process_exec", "irq_handler_entry", "softirq_entry",
		"module_load",	      "initcall_start",	    "initcall_finish",
	};

	for (size_t i = 0; i < ELEMENTSOF(names); i++)
		if (streq(f->event->name, names[i]))
			return true;

	return has_clock && streq(f->event->name, "sched_stat_runtime");
}

static void put_amount(Buffer *out, const Figures *f, uint64_t amount)
{
	bool is_ns = f->event->flags & PMU_EVENT_NS;
	char text[AMOUNT_SIZE];

	if (f->seconds > 0)
		buffer_printf(out, "%s%s",
			      format_rate(text, (double)amount / (is_ns ? 1e9 : 1) / f->seconds,
					  is_ns),
			      is_ns ? "" : "/s");
	else if (is_ns)
		buffer_printf(out, "%s", format_ns(text, amount));
	else
		buffer_printf(out, "%" PRIu64, amount);
}

static void put_count(Clause *c, const Figures *f)
{
	if (!clause_add(c, f->event->name))
		return;

	put_amount(c->out, f, f->count);
	if (is_clock(f) && f->seconds > 0)
		buffer_printf(c->out, " of a CPU");
	if (share_is_partial(f->share))
		buffer_printf(c->out, " (counted %.2f%% of the time%s)", share_percent(f->share),
			      f->seconds > 0 ? " since boot" : "");
}

static void put_counts(const Figures *figures, size_t n, bool has_clock, Buffer *out)
{
	Clause usual = { out, " ", MAX_COUNTS, 0 },
	       rare = { out, " Rare events: ", MAX_TROUBLES, 0 };

	for (const Figures *f = figures; f < figures + n; f++)
		if (is_clock(f))
			put_count(&usual, f);
	for (const Figures *f = figures; f < figures + n; f++)
		if (f->count > 0 && !is_clock(f) && !is_minor(f, has_clock) &&
		    !(f->event->flags & PMU_EVENT_RARE))
			put_count(&usual, f);
	clause_end(&usual);
	if (usual.n == 0)
		buffer_printf(out, " nothing of note.");

	for (const Figures *f = figures; f < figures + n; f++)
		if (f->count > 0 && f->event->flags & PMU_EVENT_RARE && !is_minor(f, has_clock) &&
		    clause_add(&rare, f->event->name))
			buffer_printf(out, "%" PRIu64, f->count);
	clause_end(&rare);
}

static void put_ranks(const Figures *f, const Ranking *ranking, const char *what, Buffer *out)
{
	char lead[96];
	Clause c = { out, lead, MAX_RANKS, 0 };

	snprintf(lead, sizeof(lead), " Top %s by %s: ", what, f->event->name);
	/* What is folded has only moved there, and may be from long before. */
	for (uint32_t i = 0; i < ranking_size(ranking) && c.n < c.limit; i++)
		if (!streq(ranking_name(ranking, i), "[folded]") &&
		    clause_add(&c, ranking_name(ranking, i)))
			put_amount(out, f, ranking_weight(ranking, i));
	clause_end(&c);
}

static void put_troubles(const Figures *figures, size_t n, Buffer *out)
{
	Clause lost = { out, " Samples lost: ", MAX_TROUBLES, 0 };
	Clause gaps = { out, " CPU time not watched: ", MAX_TROUBLES, 0 };
	char text[AMOUNT_SIZE];

	for (const Figures *f = figures; f < figures + n; f++)
		if (f->lost > 0 && clause_add(&lost, f->event->name))
			buffer_printf(out, "%" PRIu64, f->lost);
	clause_end(&lost);

	for (const Figures *f = figures; f < figures + n; f++)
		if (f->unwatched_ns > 0 && clause_add(&gaps, f->event->name))
			buffer_printf(out, "%s", format_length(text, f->unwatched_ns));
	clause_end(&gaps);
}

void digest_put(const Figures *figures, size_t n, Buffer *out)
{
	bool has_clock = false;
	size_t n_ranked = 0;

	for (const Figures *f = figures; f < figures + n; f++)
		has_clock |= is_clock(f);

	put_counts(figures, n, has_clock, out);
	for (const Figures *f = figures; f < figures + n; f++)
		if (ranking_size(&f->tasks) > 0 && !is_minor(f, has_clock) &&
		    (is_clock(f) || ++n_ranked + has_clock <= MAX_RANKED_EVENTS)) {
			put_ranks(f, &f->units, "units", out);
			put_ranks(f, &f->tasks, "tasks", out);
		}
	put_troubles(figures, n, out);
}
