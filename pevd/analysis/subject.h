/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "analysis/unwatched.h"
#include "store/catalog.h"

/* Boots that are judged together, and those that they may be held against. Each list is oldest first. */
typedef struct Subject {
	const char *kind; /* of the first candidate */
	Entries candidates;
	Entries earlier; /* of any kind: the history before them, or a baseline that the user has given */
	bool has_baseline;
	bool budgets_only; /* nothing else makes a regression */

	/* Of a history. */
	bool looks_back; /* the candidates are so few that the boots before them may be drawn in */
	bool has_lost_latest; /* the record that should have been the candidate cannot be read */
	const CatalogEntry *accepted; /* the boot that it begins with, or NULL */

	/* In a fleet. */
	size_t n_lent; /* the first of `earlier`, which are of like machines */
	Machines machines; /* more than one only if `is_pooled` */
	bool is_pooled; /* its machines, which have few boots each, are also subjects of their own */
	bool are_strangers; /* none of those has a boot in the baseline */
} Subject;

/* Gives a subject that has its candidates what came before them in a history. */
void subject_place(Subject *s, Entries history);
