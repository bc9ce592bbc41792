/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "analysis/evidence.h"

/*
 * Follows a history boot by boot, to tell which boots were part of a regression. Those never enter a
 * baseline, so a regression cannot become the usual by lasting. Nothing is stored: the same records
 * always have the same course, whether or not they were checked at the time.
 */

/* Drift is measured from so many good boots. */
#define REFERENCE_BOOTS 10
/* The latest boots are tested together in runs of these lengths, and some up to the third. */
#define SHORTEST_RUN 3
#define LONG_RUN 8
#define LONGEST_RUN 24

typedef struct Course {
	const Metrics *metrics;
	size_t baseline_boots;
	size_t first_gap; /* the first boot whose predecessors have been removed, or 0 */
	bool slow[MAX_BOOTS]; /* it came while a regression lasted */
	bool lucky[MAX_BOOTS]; /* it did not have that regression, though the next may */

	/* The regression that has not ended, if `rise` has a score. */
	Rise rise;
	Choice opening; /* the boots that showed it */
	size_t n_lucky; /* in a row, up to the last boot */

	Choice doubt; /* last boots that must not pass, though they are too few to be sure; or empty */
} Course;

/* The metrics have all boots as their baseline, oldest first. It fails only for memory. */
int course_follow(Course *c, const Metrics *m, size_t baseline_boots, size_t first_gap);

/* Whether the last boot has a regression. */
static inline bool course_is_slow(const Course *c)
{
	return c->rise.score > 0 && c->n_lucky == 0;
}

/* The boots from `first` on, and those to hold them against. */
void course_choose(const Course *c, size_t first, Choice *out);
/* Up to `n` of the last boots that have the last boot's regression, and its baseline. */
void course_choose_run(const Course *c, size_t n, Choice *out);

/* The baselines that the boots from `end` on are tested against. They have no candidates. */
typedef void CourseBaseline(const Course *c, size_t end, Choice *out);

/* The last good boots. */
CourseBaseline course_choose_recent;
/* The first. */
CourseBaseline course_choose_reference;
/* The fastest stretch of them. It is empty unless that was clearly faster than the first. */
CourseBaseline course_choose_best;

typedef struct Onset {
	size_t boot; /* the first that was slower */
	bool is_gradual;
} Onset;

/* onset.c: when a time began to rise above that of the choice's baseline. */
Onset course_onset(const Course *c, const Choice *choice, uint32_t owner, Measure measure);
