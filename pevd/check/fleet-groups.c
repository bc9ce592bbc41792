/* SPDX-License-Identifier: GPL-2.0 */
#include "base/log.h"
#include "check/fleet-parts.h"

void fleet_skip(Fleet *fleet, FleetBoot *boot)
{
	if (!boot->damaged) {
		boot_record_warn_of(boot->entry->path);
		fleet->n_unreadable++;
	}
	boot->damaged = true;
}

static int compare_machines(const void *left, const void *right)
{
	const FleetBoot *a = left, *b = right;

	return COMPARE(a->machine, b->machine) ?: COMPARE(a->position, b->position);
}

static int compare_boots(const void *left, const void *right)
{
	const FleetBoot *a = left, *b = right;

	if (a->kind != b->kind)
		return COMPARE(a->kind, b->kind);
	if (a->machine != b->machine)
		return COMPARE(a->machine, b->machine);
	if (a->is_new != b->is_new)
		return COMPARE(a->is_new, b->is_new);

	/* An unfinished boot is in no baseline, so those are set aside at the front. */
	return COMPARE(a->finished || a->is_new, b->finished || b->is_new) ?:
		       COMPARE(a->position, b->position);
}

static json_object *name_machine(Fleet *fleet, const FleetBoot *boot)
{
	const char *hostname = catalog_name(fleet_catalog(fleet, boot), boot->entry->hostname);
	const char *machine = pool_get(&fleet->machines, boot->machine);
	json_object *json = json_object_new_object();

	json_set(json, "hostname", hostname[0] ? json_object_new_string(hostname) : NULL);
	json_set(json, "machine_id",
		 streq(machine, hostname) ? NULL : json_object_new_string(machine));
	return json;
}

static void add_member(Fleet *fleet, Group *group, FleetBoot *boots, size_t n, size_t max_before)
{
	size_t n_unfinished = 0, n_old = 0;
	Member member = {};

	for (size_t i = 0; i < n; i++) {
		n_old += !boots[i].is_new;
		n_unfinished += !boots[i].is_new && !boots[i].finished;
	}

	member.n_before = MIN(n_old - n_unfinished, max_before);
	member.n_after = MIN(n - n_old, MAX_AFTER);
	member.boots = boots + n_old - member.n_before;
	for (size_t i = 0; i < member.n_after; i++) {
		FleetBoot *from = &boots[n - member.n_after + i], boot = boots[n_old + i];

		boots[n_old + i] = *from;
		*from = boot;
	}

	group->n_unfinished += n_unfinished;
	if (member_length(&member) == 0)
		return;

	if (member.n_after > 0)
		member.json = name_machine(fleet, &member.boots[member_length(&member) - 1]);
	group->members[group->n_members++] = member;
	group->n_machines += member.n_after > 0;
	group->n_before += member.n_before;
	group->n_after += member.n_after;
	fleet->members.size += sizeof(member);
}

static void add_group(Fleet *fleet, FleetBoot *boots, size_t n, size_t max_before)
{
	Group group = { .kind = boots->kind,
			.members =
				ITEMS(fleet->members, Member) + N_ITEMS(fleet->members, Member) };

	for (size_t i = 0, end = 0; i < n; i = end) {
		while (end < n && boots[end].machine == boots[i].machine)
			end++;
		add_member(fleet, &group, boots + i, end - i, max_before);
	}

	if (group.n_machines == 0)
		fleet->n_unlike += n;
	else
		buffer_put(&fleet->groups, &group, sizeof(group));
}

static int compare_groups(const void *left, const void *right, void *kinds)
{
	const Group *a = left, *b = right;

	return COMPARE(b->n_machines, a->n_machines) ?:
		       strcmp(pool_get(kinds, a->kind), pool_get(kinds, b->kind));
}

static int follow_machines(Fleet *fleet, size_t baseline_boots)
{
	FleetBoot *boots = ITEMS(fleet->boots, FleetBoot);
	size_t n = N_ITEMS(fleet->boots, FleetBoot), n_left = 0;

	qsort(boots, n, sizeof(*boots), compare_machines);
	for (size_t i = 0, end = 0; i < n; i = end) {
		size_t n_shown;
		int r;

		while (end < n && boots[end].machine == boots[i].machine)
			end++;
		for (n_shown = end - i; n_shown > 0 && boots[i + n_shown - 1].entry->is_kept;)
			n_shown--;

		r = n_shown > 0 ? fleet_follow_machine(fleet, boots + i, n_shown, baseline_boots) :
				  0;
		if (r < 0)
			return r;

		memmove(boots + n_left, boots + i, r * sizeof(*boots));
		n_left += r;
	}

	fleet->boots.size = n_left * sizeof(*boots);
	return 0;
}

int fleet_make_groups(Fleet *fleet, size_t baseline_boots)
{
	/* As for one machine, the boots just before the latest are part of its baseline. */
	size_t max_before = MIN(baseline_boots + LOOK_BACK, MAX_BEFORE), n;
	FleetBoot *boots = ITEMS(fleet->boots, FleetBoot);
	int r = fleet->has_baseline ? 0 : follow_machines(fleet, max_before - LOOK_BACK);

	if (r < 0)
		return r;

	n = N_ITEMS(fleet->boots, FleetBoot);
	qsort(boots, n, sizeof(*boots), compare_boots);

	/* With room for all, the members never move. */
	if (!buffer_extend(&fleet->members, n * sizeof(Member)))
		return log_error(-ENOMEM, "Out of memory.");
	fleet->members.size = 0;

	for (size_t i = 0, end = 0; i < n; i = end) {
		while (end < n && boots[end].kind == boots[i].kind)
			end++;
		add_group(fleet, boots + i, end - i, max_before);
	}
	if (fleet->groups.error)
		return log_error(-ENOMEM, "Out of memory.");

	qsort_r(fleet->groups.data, N_ITEMS(fleet->groups, Group), sizeof(Group), compare_groups,
		&fleet->kinds);
	return 0;
}

/* The member's boot that is `depth` before its latest. With no baseline, that itself comes last. */
static FleetBoot *peer_at(const Fleet *fleet, const Member *member, size_t depth)
{
	if (depth == MAX_BEFORE && !fleet->has_baseline && member->n_after > 0)
		return &member->boots[member->n_before];

	return depth < member->n_before ? &member->boots[member->n_before - 1 - depth] : NULL;
}

size_t fleet_peers(const Fleet *fleet, const Group *group, const Member *first, const Member *last,
		   FleetBoot **out, size_t n)
{
	size_t found = 0;

	for (size_t depth = group->n_before > 0 ? 0 : MAX_BEFORE; depth <= MAX_BEFORE; depth++)
		for (size_t i = 0; i < group->n_members && found < n; i++) {
			const Member *member = &group->members[i];
			FleetBoot *boot = peer_at(fleet, member, depth);

			if (boot && boot->finished && !boot->damaged &&
			    (member < first || member > last))
				out[found++] = boot;
		}

	return found;
}
