/* SPDX-License-Identifier: GPL-2.0 */

/*
 * The fleet's tests look at a machine's last boots. If a regression has lasted, they are given the
 * boots from before it in place of those, and so see it as they did on its third boot.
 */

#include "base/log.h"
#include "check/fleet-parts.h"
#include "check/past.h"

static void find_wanted(const Past *past, bool is_last_in_it, bool wanted[MAX_BOOTS])
{
	const Course *course = &past->course;
	bool lasts = is_last_in_it && course_is_slow(course);
	Choice choice;

	for (size_t boot = 0; boot < past->n; boot++)
		wanted[boot] = !lasts && !course->slow[boot];
	if (!lasts)
		return;

	course_choose_run(course, SHORTEST_RUN, &choice);
	for (size_t i = 0; i < choice.sizes.boots; i++)
		wanted[choice.boots[i]] = true;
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

		if (r < 0)
			return r;
		find_wanted(past, past->n > 0 && past->entries[past->n - 1] == latest->entry,
			    wanted);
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
