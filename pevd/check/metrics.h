/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "check/comparison.h"
#include "check/statistics.h"

/* The times of everything that can be to blame, in each boot of a comparison. */

typedef enum OwnerKind {
	OWNER_INITCALL, /* built in; several of one name are one */
	OWNER_MODULE,
	OWNER_UNIT, /* in one phase */
	OWNER_PHASE,
} OwnerKind;

typedef enum Measure {
	MEASURE_TIME, /* from its start to its end */
	MEASURE_RUNNING,
	MEASURE_WAITING, /* for a CPU */
	N_MEASURES,
} Measure;

typedef struct Owner {
	struct OwnerKey {
		uint32_t name;
		uint16_t kind, unit_phase;
	} key;
	bool in_baseline;
	double unseen; /* the longest that it ran before off_cpu began, in any boot */

	/* As in the last boot that had it. */
	Phase phase;
	int64_t start, end;
	uint32_t loader; /* a module's: the name of the unit that loaded it */
} Owner;

typedef struct Metrics {
	Sizes sizes;
	size_t room; /* for so many boots */
	BootRecord **records; /* the baseline, and then the candidates */
	double lengths[MAX_BOOTS];
	bool missed_initcalls[MAX_BOOTS], missed_initrd_units[MAX_BOOTS];

	Pool names;
	Table owners;
	Buffer series; /* by owner and measure; 0 in a boot that did not have the owner */
	/* By phase: how many times as long as usual most things took in each boot. */
	double pace[N_BOOT_PHASES][MAX_BOOTS];
} Metrics;

/* The records stay the comparison's. It logs why it fails. */
int metrics_new(const Comparison *c, Metrics **out);
/*
 * The same in steps. The first `baseline` boots are the baseline, or all if there are fewer. A record
 * is needed afterwards only for its counts, its stacks and the deadline.
 */
int metrics_begin(size_t room, size_t baseline, Metrics **out);
int metrics_add(Metrics *m, BootRecord *record);
void metrics_finish(Metrics *m);

Metrics *metrics_free(Metrics *m);
DEFINE_CLEANUP(Metrics *, metrics_free)

static inline Owner *metrics_owner(const Metrics *m, uint32_t id)
{
	return table_at(&m->owners, id);
}

static inline const char *metrics_name(const Metrics *m, uint32_t id)
{
	return pool_get(&m->names, metrics_owner(m, id)->key.name);
}

static inline double *metrics_series(const Metrics *m, uint32_t id, Measure measure)
{
	return (double *)m->series.data + (id * N_MEASURES + measure) * m->room;
}

/* "initcall", "module", "unit" or "phase". */
const char *owner_kind_name(OwnerKind kind);
/* By the strings of a finding. Returns the owner's ID, -ENOENT or -ENOMEM. */
int metrics_find(Metrics *m, const char *kind, const char *name, const char *phase);

/* A finding's kind is "phase" also where its culprit is "everything". */
static inline const char *finding_owner_name(json_object *finding)
{
	return json_string(finding,
			   streq(json_string(finding, "kind"), "phase") ? "phase" : "culprit");
}

/* Of a usual boot of the baseline. It is never 0. */
double metrics_length(const Metrics *m);

/* Medians of the two sides; NAN if unknown. */
double metrics_baseline(const Metrics *m, uint32_t id, Measure measure);
double metrics_candidate(const Metrics *m, uint32_t id, Measure measure);

/* NAN if the event did not run. */
double metrics_count(const Metrics *m, size_t boot, const char *event, PhaseRange phases);
