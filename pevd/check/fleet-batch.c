/* SPDX-License-Identifier: GPL-2.0 */

/*
 * A batch is the boots that together say what is usual. A machine with enough of its own is one.
 * The others of a group share batches, so that each record is read once however many machines there
 * are.
 */

#include "check/fleet-parts.h"
#include "history/skim.h"
#include "history/unwatched.h"

#define FULL_BATCH 64

typedef struct Screen {
	Fleet *fleet;
	const Settings *settings;
	Group *group;
	size_t next_retired; /* the members before it have no boots left to give */
} Screen;

static void batch_clear(Batch *batch)
{
	for (size_t i = 0; i < batch->n; i++)
		boot_record_free(batch->records[i]);
	*batch = (Batch){ .group = batch->group, .is_pooled = batch->is_pooled };
}

static bool add_boot(Screen *s, Batch *batch, FleetBoot *boot, bool is_new)
{
	if (boot->damaged || boot_record_skim(boot->entry->path, BOOT_RECORD_OWNERS,
					      &batch->records[batch->n]) < 0) {
		fleet_skip(s->fleet, boot);
		return false;
	}

	budget_uses_note(&s->fleet->budget_uses, batch->records[batch->n], is_new);
	batch->is_new[batch->n++] = is_new;
	batch->n_new += is_new;
	return true;
}

static void add_seat(Screen *s, Batch *batch, Member *member)
{
	Seat seat = { .member = member, .first = batch->n };

	for (size_t i = 0; i < member->n_before; i++)
		seat.n_before += add_boot(s, batch, &member->boots[i], false);
	for (size_t i = member->n_before; i < member_length(member); i++)
		seat.n_after += add_boot(s, batch, &member->boots[i], true);

	if (seat.n_after > 0)
		batch->seats[batch->n_seats++] = seat;
}

/* The next machine that is only in the baseline. */
static Member *find_retired(Screen *s)
{
	for (; s->next_retired < s->group->n_members; s->next_retired++)
		if (s->group->members[s->next_retired].n_after == 0)
			return &s->group->members[s->next_retired];

	return NULL;
}

static bool has_boot(const Batch *batch, const FleetBoot *boot)
{
	for (size_t i = 0; i < batch->n; i++)
		if (streq(batch->records[i]->path, boot->entry->path))
			return true;

	return false;
}

/* How many of its boots say what is usual. */
static size_t count_usual(const Batch *batch)
{
	return batch->is_pooled ? batch->n - batch->n_new : batch->n;
}

static void fill_up(Screen *s, Batch *batch)
{
	FleetBoot *peers[MAX_BEFORE];
	Member *retired;
	size_t n;

	while (batch->is_pooled && count_usual(batch) < USUAL_BEFORE &&
	       (retired = find_retired(s))) {
		add_seat(s, batch, retired);
		s->next_retired++;
	}
	if (count_usual(batch) >= (batch->is_pooled ? ENOUGH_BOOTS : USUAL_BEFORE))
		return;

	n = fleet_peers(s->fleet, s->group, NULL, NULL, peers, ELEMENTSOF(peers));
	for (size_t i = 0; i < n && batch->n_lent < USUAL_BEFORE; i++)
		if (!has_boot(batch, peers[i]))
			batch->n_lent += add_boot(s, batch, peers[i], false);
}

static void note_gaps(Fleet *fleet, const Batch *batch)
{
	for (size_t i = 0; i < batch->n; i++)
		if (!batch->is_new[i])
			unwatched_add(fleet->gaps, batch->records[i], false, NULL);

	for (const Seat *seat = batch->seats; seat < batch->seats + batch->n_seats; seat++)
		for (size_t i = 0; i < seat->n_after; i++)
			unwatched_add(fleet->gaps, batch->records[seat->first + seat->n_before + i],
				      true, seat->member->json);
}

static int finish(Screen *s, Batch *batch)
{
	int r = 0;

	note_gaps(s->fleet, batch);
	if (batch->n_seats > 0)
		r = fleet_check_budgets(s->fleet, batch, s->settings);
	if (r == 0 && batch->n_seats > 0 && count_usual(batch) - !batch->is_pooled >= MIN_BASELINE)
		r = fleet_score(s->fleet, batch);

	batch_clear(batch);
	return r;
}

/* Against a baseline, a batch is tested once it has both sides, and so it is kept small. */
static bool is_full(Screen *s, const Batch *batch)
{
	return batch->n >= FULL_BATCH || (batch->is_pooled && batch->n_new >= MAX_AFTER &&
					  (count_usual(batch) >= ENOUGH_BOOTS || find_retired(s)));
}

int fleet_screen(Fleet *fleet, uint32_t group, const Settings *settings)
{
	Screen s = { fleet, settings, ITEMS(fleet->groups, Group) + group, 0 };
	CLEANUP(batch_clear) Batch own = { .group = group, .is_pooled = fleet->has_baseline };
	CLEANUP(batch_clear) Batch shared = own;
	int r = 0;

	for (size_t i = 0; i < s.group->n_members && r == 0; i++) {
		Member *member = &s.group->members[i];

		if (member->n_after == 0)
			continue;

		if (member->n_before >= ENOUGH_BOOTS) {
			add_seat(&s, &own, member);
			r = finish(&s, &own);
			continue;
		}

		add_seat(&s, &shared, member);
		if (is_full(&s, &shared)) {
			fill_up(&s, &shared);
			r = finish(&s, &shared);
		}
	}

	if (r == 0 && shared.n_seats > 0)
		fill_up(&s, &shared);
	return r ?: finish(&s, &shared);
}
