/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "check/course.h"

/* The boots of a history that can be compared with some candidates, and their course. */

typedef struct Past {
	CatalogEntry
		*entries[MAX_BOOTS]; /* of the first boots of `metrics`; the candidates follow */
	size_t n;
	bool is_cut; /* it was too long, and its middle is left out */
	Metrics *metrics; /* it has no records */
	Course course;

	const CatalogEntry *accepted; /* the boot that it begins with, or NULL */
	CatalogEntry *unlike; /* the last of those, or NULL */
	size_t n_unlike, n_unfinished;
} Past;

/* Some entries of one catalog, oldest first. */
typedef struct History {
	Catalog *catalog;
	CatalogEntry **entries;
	size_t n;
} History;

/* Has all of the catalog's. It logs why it fails. */
int history_of(Catalog *catalog, History *out);
void history_clear(History *history);
/* Leaves out what came before the last boot that was accepted. The result owns nothing. */
History history_since_accepted(History history);

/* `kind` is as from kind_of_boot(), and `candidates` may be empty. It logs why it fails. */
int past_read(History history, const char *kind, const Boots *candidates, size_t baseline_boots,
	      Past **out);
Past *past_free(Past *past);
DEFINE_CLEANUP(Past *, past_free)

/* Adds "since" and "drift" to a finding, unless the rise began with a candidate. */
void past_add_onset(const Past *past, const Choice *choice, uint32_t owner, Measure measure,
		    json_object *finding);

/*
 * past-store.c: as boots_store(), but of the retired boots only those stay that a later check can
 * need. It logs why it fails.
 */
int past_store(const char *directory, json_object *record, const Settings *settings);
