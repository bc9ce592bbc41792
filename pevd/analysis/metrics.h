/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "analysis/culprit.h"
#include "analysis/statistics.h"

/* The times of everything that can be to blame, in each of some boots. */

/* Several initcalls of one name are one owner. */
typedef struct Owner {
	OwnerKey key;
	bool in_baseline;
	double unseen; /* the longest that it ran before off_cpu began, in any boot */

	/* As in the last boot that had it. */
	Phase phase;
	int64_t start, end;
	uint32_t loader; /* a module's: the name of the unit that loaded it */
	uint32_t next; /* the owner that was listed after it */

	/* Of a cause, which has the start and end of its host, or else of its phase. */
	uint16_t boot, row; /* where it was last listed */
	int32_t host; /* the owner that it is part of, or -1 */
} Owner;

typedef struct Metrics {
	Sizes sizes;
	size_t room; /* for so many boots */
	Boot *boots[MAX_BOOTS]; /* borrowed: the baseline, and then the candidates */
	double lengths[MAX_BOOTS];
	bool missed_initcalls[MAX_BOOTS], missed_initrd_units[MAX_BOOTS];
	bool has_causes[MAX_BOOTS];

	Pool names;
	Table owners;
	uint32_t last_owner;
	Buffer series; /* by owner and measure; 0 in a boot that did not have the owner */
	/* By phase: how many times as long as usual most things took in each boot. */
	double pace[N_BOOT_PHASES][MAX_BOOTS];
} Metrics;

/*
 * These log why they fail. The first `baseline` boots are the baseline, or all if there are fewer. A
 * boot needs its owners to be added, and is needed afterwards only by a judge.
 */
int metrics_begin(size_t room, size_t baseline, Metrics **out);
int metrics_add(Metrics *m, Boot *boot);
void metrics_finish(Metrics *m);

Metrics *metrics_free(Metrics *m);
DEFINE_CLEANUP(Metrics *, metrics_free)

static inline Owner *metrics_owner(const Metrics *m, uint32_t id)
{
	return (Owner *)m->owners.items.data + id;
}

static inline const char *metrics_name(const Metrics *m, uint32_t id)
{
	return pool_get(&m->names, metrics_owner(m, id)->key.name);
}

static inline double *metrics_series(const Metrics *m, uint32_t id, Measure measure)
{
	return (double *)m->series.data + (id * N_MEASURES + measure) * m->room;
}

static inline Boot *metrics_latest(const Metrics *m)
{
	return m->boots[m->sizes.boots - 1];
}

/* An owner as a culprit, with no change and no text. It borrows its strings. */
Culprit metrics_culprit(const Metrics *m, uint32_t id, Measure measure);

/* These return the owner's ID, -ENOENT or -ENOMEM. The phase counts only for a unit or a cause. */
int metrics_find_culprit(Metrics *m, const Culprit *culprit);

static inline int metrics_find(Metrics *m, OwnerKind kind, const char *name, Phase phase)
{
	return metrics_find_culprit(m, &(Culprit){ kind, name, phase, .cause_kind = "" });
}

/* Of a usual boot of the baseline. It is never 0. */
double metrics_length(const Metrics *m);

/* Medians of the two sides; NAN if unknown. */
double metrics_baseline(const Metrics *m, uint32_t id, Measure measure);
double metrics_candidate(const Metrics *m, uint32_t id, Measure measure);

/* NAN if it is unknown. */
double metrics_count(const Metrics *m, size_t boot, const char *event, PhaseRange phases);
