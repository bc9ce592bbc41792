/* SPDX-License-Identifier: GPL-2.0 */

/*
 * The fleet's tests look at a machine's last boots. If a regression has lasted, they are given the
 * boots from before it in place of those, and so see it as they did on its third boot.
 */

#include <math.h>

#include "base/log.h"
#include "check/fleet-parts.h"
#include "check/past.h"

static void find_wanted(const Past *past, bool lasts, bool wanted[MAX_BOOTS])
{
	const Course *course = &past->course;
	Choice choice;

	for (size_t boot = 0; boot < past->n; boot++)
		wanted[boot] = !lasts && !course->slow[boot];
	if (!lasts)
		return;

	course_choose_run(course, SHORTEST_RUN, &choice);
	for (size_t i = 0; i < choice.sizes.boots; i++)
		wanted[choice.boots[i]] = true;
}

static int note_regression(Fleet *fleet, const Past *past, FleetBoot *latest)
{
	const Rise *rise = &past->course.rise;
	int cause = fleet_cause_of(fleet, past->metrics, rise->owner);
	double length;
	Choice choice;

	if (cause < 0)
		return log_error(cause, "Out of memory.");

	course_choose_run(&past->course, LONG_RUN, &choice);
	length = choice_length(past->metrics, &choice);
	latest->cause = cause;
	latest->measure = rise->measure;
	latest->onset = json_append(fleet->onsets, json_object_new_object());
	past_add_onset(past, &choice, rise->owner, rise->measure, latest->onset);

	if (sizes_candidates(choice.sizes) == LONG_RUN &&
	    (scores_is_plain(rise->spread, rise->score, length) ||
	     scores_is_gross(rise->measure, rise->spread, rise->score, length)))
		latest->proven = spread_rise(rise->spread, rise->score);
	return 0;
}

int fleet_add_proven(Fleet *fleet, uint32_t group)
{
	const Group *g = ITEMS(fleet->groups, Group) + group;

	for (Member *member = g->members; member < g->members + g->n_members; member++) {
		const FleetBoot *latest = &member->boots[member_length(member) - 1];

		if (latest->proven > 0 && !latest->damaged)
			buffer_put(&fleet->hits,
				   &(Hit){ .member = member,
					   .group = group,
					   .cause = latest->cause,
					   .measure = latest->measure,
					   .n_boots = TRIO,
					   .size = latest->proven,
					   .budget = NAN,
					   .p_value = NAN,
					   .proof = PROOF_OWN },
				   sizeof(Hit));
	}

	return fleet->hits.error ? log_error(-ENOMEM, "Out of memory.") : 0;
}

int fleet_follow_machine(Fleet *fleet, FleetBoot *boots, size_t n, size_t baseline_boots)
{
	CLEANUP(history_clear)
	History history = { &fleet->old, calloc(n, sizeof(*history.entries)), n };
	CLEANUP(past_freep) Past *past = NULL;
	size_t first, at = 0, n_left = 0;
	FleetBoot *latest = &boots[n - 1];
	bool wanted[MAX_BOOTS] = {};

	if (!history.entries)
		return log_error(-ENOMEM, "Out of memory.");

	latest->is_new = true;
	for (size_t i = 0; i < n; i++)
		history.entries[i] = boots[i].entry;
	first = n - history_since_accepted(history).n;

	if (n - first >= MIN_BASELINE + SHORTEST_RUN) {
		int r = past_read(history, pool_get(&fleet->kinds, latest->kind), &(Boots){},
				  baseline_boots, &past);
		bool lasts = r == 0 && course_is_slow(&past->course) &&
			     past->entries[past->n - 1] == latest->entry;

		if (lasts)
			r = note_regression(fleet, past, latest);
		if (r != 0)
			return r;
		find_wanted(past, lasts, wanted);
	}

	for (FleetBoot *boot = boots + first; boot <= latest; boot++) {
		bool is_wanted = !past || boot->kind != latest->kind || !boot->finished;

		if (past && at < past->n && past->entries[at] == boot->entry)
			is_wanted = wanted[at++];
		boot->damaged = boot->entry->is_damaged;
		if (is_wanted || boot == latest)
			boots[n_left++] = *boot;
	}

	return (int)n_left;
}
