/* SPDX-License-Identifier: GPL-2.0 */
#include "analysis/course.h"

#include <math.h>

/* A regression has ended after so many good boots; more, if it has missed some from the start. */
#define BOOTS_TO_END 2
#define BOOTS_TO_END_FITFUL 6
/* A regression that misses some boots takes a baseline of this size to be told from chance. */
#define FITFUL_BASELINE 20
/* How much faster its slowest boot must be, for a stretch to be a second reference. */
#define BEST_SHARE 0.9

static void add_boot(Choice *choice, size_t boot)
{
	choice->boots[choice->sizes.boots++] = boot;
}

/* Up to `n` good boots between the two, as a baseline. Returns where it has stopped. */
static size_t choose_good(const Course *c, size_t boot, size_t end, size_t n, Choice *out)
{
	for (out->sizes = (Sizes){}; boot < end && out->sizes.boots < n; boot++)
		if (!c->slow[boot])
			add_boot(out, boot);

	out->sizes.baseline = out->sizes.boots;
	return boot;
}

static void choose_last(const Course *c, size_t end, size_t n, Choice *out)
{
	size_t first = end;

	for (size_t found = 0; first > 0 && found < n;)
		found += !c->slow[--first];
	choose_good(c, first, end, n, out);
}

void course_choose_recent(const Course *c, size_t end, Choice *out)
{
	choose_last(c, end, c->baseline_boots, out);
}

static void choose_for_fitful(const Course *c, size_t end, Choice *out)
{
	choose_last(c, end, MAX(c->baseline_boots, (size_t)FITFUL_BASELINE), out);
}

void course_choose_reference(const Course *c, size_t end, Choice *out)
{
	choose_good(c, 0, end, REFERENCE_BOOTS, out);
}

static double slowest_of(const Course *c, const Choice *choice)
{
	double slowest = 0;

	for (size_t i = 0; i < choice->sizes.boots; i++)
		slowest = fmax(slowest, c->metrics->lengths[choice->boots[i]]);
	return slowest;
}

void course_choose_best(const Course *c, size_t end, Choice *out)
{
	Choice stretch;
	size_t next = choose_good(c, 0, end, REFERENCE_BOOTS, &stretch);
	double bar = BEST_SHARE * slowest_of(c, &stretch);

	for (out->sizes = (Sizes){}; next < end;) {
		next = choose_good(c, next, end, REFERENCE_BOOTS, &stretch);
		if (stretch.sizes.boots == REFERENCE_BOOTS && slowest_of(c, &stretch) < bar) {
			bar = slowest_of(c, &stretch);
			*out = stretch;
		}
	}
}

/* The open regression's. */
static void choose_frozen(const Course *c, size_t end, Choice *out)
{
	out->sizes = (Sizes){};
	for (size_t i = 0; i < c->opening.sizes.baseline && c->opening.boots[i] < end; i++)
		add_boot(out, c->opening.boots[i]);
	out->sizes.baseline = out->sizes.boots;
}

static void choose(const Course *c, CourseBaseline *baseline, size_t first, size_t end, Choice *out)
{
	baseline(c, first, out);
	while (first < end)
		add_boot(out, first++);
}

void course_choose(const Course *c, size_t first, Choice *out)
{
	choose(c, course_is_slow(c) ? choose_frozen : course_choose_recent, first,
	       c->metrics->sizes.boots, out);
}

void course_choose_run(const Course *c, size_t n, Choice *out)
{
	size_t end = c->metrics->sizes.boots, first = end;

	while (first > choice_first(&c->opening) && n > 0)
		n -= !c->lucky[--first];

	choose_frozen(c, first, out);
	for (; first < end; first++)
		if (!c->lucky[first])
			add_boot(out, first);
	out->sizes.n_needed = sizes_candidates(out->sizes);
}

static bool has_rise(const Course *c, const Rise *rise, size_t boot)
{
	return scores_at(c->metrics, rise->owner, rise->measure, rise->spread, boot) >= rise->bar;
}

/* Notes which boots from `first` on have the rise. All since it was opened are then slow. */
static void mark(Course *c, size_t first, size_t end)
{
	for (size_t boot = first; boot < end; boot++) {
		c->lucky[boot] = !has_rise(c, &c->rise, boot);
		c->n_lucky = c->lucky[boot] ? c->n_lucky + 1 : 0;
	}

	for (size_t boot = choice_first(&c->opening); boot + c->n_lucky < end; boot++)
		c->slow[boot] = true;
}

/* A boot that is faster than those before it may still be slow, or be slow in another way. */
static int go_on(Course *c, Examiner *e, size_t end)
{
	Evidence evidence;
	Choice choice;
	int r;

	mark(c, end - 1, end);
	if (c->n_lucky == 0)
		return 0;

	choose(c, choose_frozen, end - SHORTEST_RUN, end, &choice);
	choice.sizes.n_needed = SHORTEST_RUN;
	r = examiner_examine(e, &choice, true, &evidence);
	if (evidence.rise.score > 0) {
		c->rise = evidence.rise;
		mark(c, end - SHORTEST_RUN, end);
	} else if (c->n_lucky >=
		   (sizes_is_fitful(c->opening.sizes) ? BOOTS_TO_END_FITFUL : BOOTS_TO_END)) {
		c->rise = (Rise){};
	}

	return r;
}

typedef struct Test {
	CourseBaseline *baseline;
	size_t n_boots, n_needed;
} Test;

static int try_run(Course *c, Examiner *e, size_t end, Test test)
{
	size_t first = end - test.n_boots;
	Evidence evidence;
	Choice choice;
	int r;

	if (c->rise.score > 0 || test.n_boots > end)
		return 0;
	/* Or else the boots after the gap could take the last of the reference with them. */
	if (first < MIN(c->first_gap, (size_t)REFERENCE_BOOTS) && end > c->first_gap)
		return 0;

	choose(c, test.baseline, first, end, &choice);
	choice.sizes.n_needed = test.n_needed;
	r = examiner_examine(e, &choice, false, &evidence);
	if (evidence.rise.score > 0 && has_rise(c, &evidence.rise, end - 1)) {
		c->rise = evidence.rise;
		c->opening = choice;
		mark(c, first, end);
	} else if (evidence.is_doubtful && test.baseline == course_choose_recent &&
		   c->doubt.sizes.boots == 0) {
		c->doubt = choice;
	}

	return r;
}

static int follow_boot(Course *c, Examiner *e, size_t end)
{
	static const Test later[] = {
		{ course_choose_reference, LONG_RUN, LONG_RUN },
		{ course_choose_best, LONG_RUN, LONG_RUN },
		{ choose_for_fitful, 12, 8 },
		{ choose_for_fitful, LONGEST_RUN, LONGEST_RUN / 2 },
	};
	int r = c->rise.score > 0 ? go_on(c, e, end) : 0;

	/* Only a longer run can make up for the few boots before a change that came early. */
	c->doubt.sizes = (Sizes){};
	for (size_t n = SHORTEST_RUN; n <= LONGEST_RUN && r == 0; n++)
		if (n <= LONG_RUN || end < n + LONG_RUN)
			r = try_run(c, e, end, (Test){ course_choose_recent, n, n });
	for (size_t i = 0; i < ELEMENTSOF(later) && r == 0; i++)
		r = try_run(c, e, end, later[i]);

	return r;
}

int course_follow(Course *c, const Metrics *m, size_t baseline_boots, size_t first_gap)
{
	CLEANUP(examiner_clear) Examiner e = {};
	int r = examiner_init(&e, m);

	*c = (Course){ .metrics = m,
		       .baseline_boots = MIN(baseline_boots, MAX_SIDE),
		       .first_gap = first_gap };
	for (size_t end = 1; end <= m->sizes.boots && r == 0; end++)
		r = follow_boot(c, &e, end);

	return r;
}
