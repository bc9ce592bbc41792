/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "check/budget-uses.h"
#include "check/findings.h"
#include "check/fleet.h"

/*
 * The steps of a fleet's check. No more than a batch of records is in memory at a time. What a
 * batch has shown is kept as a few numbers, from which it is decided for the whole fleet what is
 * more than chance. Only then are stacks read, of one machine for each cause.
 */

/* A machine with so many earlier boots is its own baseline, and a group with fewer cannot pass. */
#define ENOUGH_BOOTS 10
/* Of one machine, or of its like machines. */
#define MAX_BEFORE 40
#define MAX_AFTER 16
#define USUAL_BEFORE 20
/* A rise lasts if it is in so many boots in a row. */
#define TRIO (LOOK_BACK + 1)

typedef struct FleetBoot {
	CatalogEntry *entry;
	uint32_t kind, machine; /* in the fleet's pools */
	uint32_t position; /* it rises with the age of a machine's boots */
	bool is_new, finished;
	bool damaged; /* as it turned out later */

	/* Of a machine's latest boot, if its own history has a regression. */
	json_object *onset; /* has "since" and "drift" */
	uint32_t cause;
	Measure measure;
	double proven; /* the rise, if it is so large and long that no fleet has it by chance; or 0 */
} FleetBoot;

/* A machine's boots of one kind, oldest first. Those after are judged, and may be none. */
typedef struct Member {
	FleetBoot *boots;
	size_t n_before, n_after;
	struct Hit *hits;
	size_t n_hits;
	json_object *json; /* how a finding names it */
} Member;

/* An owner, as check/metrics.h has it, in any machine. */
typedef struct Cause {
	struct OwnerKey key;
} Cause;

typedef enum Proof {
	PROOF_NONE,
	PROOF_SUSPECT,
	PROOF_SHARED, /* too many machines have it */
	PROOF_OWN, /* it lasts, is over a budget, or did not finish */
} Proof;

/* A time that stands out in a member's latest boot. */
typedef struct Hit {
	Member *member;
	uint32_t group, cause;
	Measure measure;
	uint32_t n_boots; /* in a row, up to TRIO */
	double size, noise;
	double ordinary; /* the largest rise of that time in its batch that was not far out */
	double share; /* of the boot's length: the rise in the least of those boots */
	double budget; /* NAN if it is within any */
	double stuck; /* as in a Finding */
	bool far_out, unfinished;
	bool always; /* in each of several boots of the machine */

	uint32_t trial; /* counted from 1, if the machine's own test finds it */
	double score; /* in that test */

	Proof proof;
	double p_value;
	bool explained;
} Hit;

/* Boots that would be alike if nothing had changed, and how many are far out in one time. */
typedef struct Lot {
	const Member *member; /* NULL if they are of several */
	uint32_t group, cause;
	uint8_t measure;
	bool lasting; /* it is of the test in which a machine's last three boots are the new ones */
	uint8_t n, n_after, n_far, n_far_after;
} Lot;

/* One of the highest scores of any three boots in a trial, and that choice's chance. */
typedef struct Rival {
	uint32_t trial;
	double score, chance;
} Rival;

/* Whose boots a finding's figures come from. */
typedef struct Source {
	json_object *finding;
	uint32_t cause;
	Member *member;
	size_t n_boots;
} Source;

typedef struct Group {
	uint32_t kind;
	Member *members;
	size_t n_members, n_machines, n_before, n_after, n_unfinished;
	Lot *lots;
	size_t n_lots;

	json_object *findings, *unconfirmed;
	json_object *budgets; /* by kind and name */
	Buffer sources;
} Group;

struct Fleet {
	bool has_baseline;
	Catalog old, new; /* without a baseline, all are in the first */
	Pool ids, kinds, machines, names;
	BudgetUses budget_uses;
	Buffer boots, members, groups;
	size_t n_unlike, n_unreadable;
	json_object *gaps; /* by event */
	json_object *onsets; /* owns those of the boots */

	Table causes;
	Buffer hits, lots, rivals;
	uint32_t n_trials;
	size_t n_shared_tests;
	/* By whether it is a phase's and whether it lasted: the largest `share` in earlier boots. */
	double usual[2][2];
	size_t n_explained;
};

#define ITEMS(buffer, type) ((type *)(buffer).data)
#define N_ITEMS(buffer, type) ((buffer).size / sizeof(type))

static inline Catalog *fleet_catalog(Fleet *fleet, const FleetBoot *boot)
{
	return boot->is_new && fleet->has_baseline ? &fleet->new : &fleet->old;
}

static inline size_t member_length(const Member *member)
{
	return member->n_before + member->n_after;
}

static inline const struct OwnerKey *fleet_cause(const Fleet *fleet, uint32_t cause)
{
	return table_at(&fleet->causes, cause);
}

/*
 * fleet-past.c: of one machine's boots, oldest first, makes the latest new, and leaves out those that
 * are no baseline for it. Returns how many are left.
 */
int fleet_follow_machine(Fleet *fleet, FleetBoot *boots, size_t n, size_t baseline_boots);

/* Adds a hit for each member whose regression is proven. */
int fleet_add_proven(Fleet *fleet, uint32_t group);

/* fleet-groups.c: sorts the boots into members and groups, the largest first. */
int fleet_make_groups(Fleet *fleet, size_t baseline_boots);
/* Up to `n` earlier boots of as many members as there are, but for those from `first` to `last`. */
size_t fleet_peers(const Fleet *fleet, const Group *group, const Member *first, const Member *last,
		   FleetBoot **out, size_t n);
/* Names the file in a warning, once, and counts it. */
void fleet_skip(Fleet *fleet, FleetBoot *boot);

/* fleet-batch.c: reads a group's records, notes their gaps, and hands batches to the next two. */
int fleet_screen(Fleet *fleet, uint32_t group, const Settings *settings);

#define MAX_BATCH 160

typedef struct Seat {
	Member *member;
	size_t first, n_before, n_after; /* of the boots that could be read */
} Seat;

typedef struct Batch {
	uint32_t group;
	BootRecord *records[MAX_BATCH];
	bool is_new[MAX_BATCH];
	size_t n, n_new;
	Seat seats[MAX_BATCH];
	size_t n_seats;
	size_t n_lent; /* the last boots, if they are of machines that other batches have too */
	bool is_pooled; /* all its new boots are held against all its others */
} Batch;

/* fleet-scores.c: adds hits, lots and rivals. */
int fleet_score(Fleet *fleet, const Batch *batch);
/* Returns the owner's ID among the causes, or -ENOMEM. */
int fleet_cause_of(Fleet *fleet, const Metrics *m, uint32_t owner);
/* Returns a new hit, with nothing known but these, or NULL. */
Hit *fleet_add_hit(Fleet *fleet, uint32_t group, Member *member, const Metrics *m, uint32_t owner,
		   Measure measure);

/* fleet-budgets.c: adds hits, and the group's budgets. */
int fleet_check_budgets(Fleet *fleet, const Batch *batch, const Settings *settings);

/* fleet-proof.c: gives each hit its proof. */
int fleet_prove(Fleet *fleet);
/* Whether too many members have the cause even without those in which it is explained. */
bool fleet_is_still_shared(const Fleet *fleet, const Group *group, uint32_t cause);

/* fleet-findings.c: makes a group's findings of its hits. */
int fleet_explain(Fleet *fleet, Group *group);
/* The member's last `n` boots, and those to hold them against. */
int fleet_read_member(Fleet *fleet, const Group *group, Member *member, size_t n, bool stacks,
		      Comparison *out);
