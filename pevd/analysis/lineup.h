/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "analysis/subject.h"

/* Which boots a check is about: the subjects that the user's arguments name. */

typedef struct CheckRequest {
	char *const *boots; /* BOOTs and folders, ending in NULL */
	const char *directory, *baseline; /* may be NULL */
	bool budgets_only;
} CheckRequest;

/* The subjects of one kind. */
typedef struct Group {
	const char *kind;
	LIST(Subject) subjects;
	size_t n_machines;
	Entries compared; /* in a fleet: all that are judged, or could be held against those */
} Group;

typedef struct Lineup {
	Arena arena;
	Catalog named; /* the candidates, unless they are the latest of `earlier` */
	Catalog earlier; /* the history, or the baseline */
	const char *directory; /* of the history; NULL for BOOTS_DIR */

	/* Unless it is a fleet, there is one group of one subject. */
	bool is_fleet;
	LIST(Group) groups; /* largest first */
	size_t n_unlike, n_unfinished; /* left out of a fleet's groups */
} Lineup;

/* BOOTS_DIR is one even before it has been made. */
bool is_folder(const char *path);

/* It logs why it fails. Clear the lineup even then. */
int lineup_open(Lineup *l, const CheckRequest *request);
void lineup_clear(Lineup *l);
