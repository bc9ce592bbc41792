/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "analysis/course.h"
#include "analysis/subject.h"
#include "analysis/verdict.h"

/* The earlier boots of a subject that can be compared with its candidates, and a history's course. */
typedef struct Past {
	/* By position: those, and then the candidates. */
	CatalogEntry *entries[MAX_BOOTS];
	Boot *boots[MAX_BOOTS]; /* NULL while it is not in memory */
	size_t n, n_all; /* without the candidates, and with them */
	size_t n_lent; /* as in the subject */
	bool is_cut; /* it was too long, and its middle is left out */

	Metrics *metrics; /* of all, without their boots; NULL unless it is a history */
	Course course;

	const CatalogEntry *unlike; /* the last of those, or NULL */
	size_t n_unlike, n_unfinished;
} Past;

/* The subject may have no candidates. It logs why it fails. */
int past_read(const Subject *s, size_t baseline_boots, Past **out);
Past *past_free(Past *past);
DEFINE_CLEANUP(Past *, past_free)

/* A boot's record has turned out to be damaged, so the past has to be read again without it. */
#define PAST_HAS_CHANGED 1

/* The metrics of some of its boots, which are read if need be. It logs why it fails. */
int past_measure(Past *past, const Choice *choice, Metrics **out);
/* Frees the boots that are not in the choice. */
void past_narrow(Past *past, const Choice *choice);

/* It is unknown if the rise began with a candidate. */
Since past_find_onset(const Past *past, const Choice *choice, uint32_t owner, Measure measure,
		      Arena *arena);
