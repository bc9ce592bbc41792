/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "check/scores.h"

/*
 * Follows a history boot by boot, to tell which boots were part of a regression. Those never enter a
 * baseline, so a regression cannot become the usual by lasting. Nothing is stored: the same records
 * always have the same course, whether or not they were checked at the time.
 */

/* The first good boots, which drift is measured from. */
#define REFERENCE_BOOTS 10
/* The latest boots are tested together in runs of these lengths. */
#define SHORTEST_RUN 3
#define LONGEST_RUN 8

/* What stands out most in some boots. */
typedef struct Rise {
	uint32_t owner;
	Measure measure;
	Spread spread;
	double score; /* 0 if nothing does */
} Rise;

typedef struct Course {
	const Metrics *metrics;
	size_t baseline_boots;
	size_t first_gap; /* the first boot whose predecessors have been removed, or 0 */
	bool slow[MAX_BOOTS]; /* it came while a regression lasted */
	bool lucky[MAX_BOOTS]; /* it did not have that regression, though the next may */

	/* The regression that has not ended, if `rise` has a score. */
	Rise rise;
	size_t start;
	bool is_from_reference;

	size_t n_doubtful; /* so many of the last boots are plainly slow, but too few to be sure */
} Course;

/* The metrics have all boots as their baseline, oldest first. It fails only for memory. */
int course_follow(Course *c, const Metrics *m, size_t baseline_boots, size_t first_gap);

/* Whether the last boot has a regression. */
static inline bool course_is_slow(const Course *c)
{
	size_t n = c->metrics->sizes.boots;

	return n > 0 && c->slow[n - 1];
}

/* The boots from `first` on, and those to hold them against. */
void course_choose(const Course *c, size_t first, Choice *out);
/* The same for the last `n` boots or, in a regression, for up to so many that have it. */
void course_choose_run(const Course *c, size_t n, Choice *out);
/* The last good boots, and the first. These choices have no candidates. */
void course_choose_recent(const Course *c, Choice *out);
void course_choose_reference(const Course *c, Choice *out);

typedef struct Onset {
	size_t boot; /* the first that was slower */
	bool is_gradual;
} Onset;

/* When a time began to rise above that of the choice's baseline. */
Onset course_onset(const Course *c, const Choice *choice, uint32_t owner, Measure measure);
