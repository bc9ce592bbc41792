/* SPDX-License-Identifier: GPL-2.0 */
#include "analysis/diff.h"

#include <math.h>

#include "analysis/culprit.h"
#include "base/log.h"
#include "model/task-times.h"

/* All that has one name in one boot: initcalls can share a name, and modules can load again. */
typedef struct Side {
	bool present, timed;
	int64_t duration; /* a cause's is its time on the path */
	int64_t running, asleep;
	int64_t unfinished; /* how long it had been starting when its phase ended */
} Side;

typedef struct Pair {
	OwnerKey key;
	Culprit owner; /* its strings are borrowed from the last boot that had it */
	Side sides[N_DIFF_SIDES]; /* the medians */
} Pair;

typedef struct Pairs {
	Pool names;
	Table table;
	Buffer boots; /* of Side, by pair and boot */
	size_t room; /* for so many boots */
} Pairs;

const char *diff_status_name(DiffStatus status)
{
	static const char *const names[] = { "changed", "new", "gone", "unfinished" };

	return names[status];
}

static void pairs_clear(Pairs *p)
{
	pool_clear(&p->names);
	table_clear(&p->table);
	buffer_clear(&p->boots);
}

static int64_t change_of(int64_t before, int64_t after)
{
	return known(before) && known(after) ? after - before : UNKNOWN;
}

static void add_amount(int64_t *total, int64_t amount)
{
	if (!known(*total) || !known(amount) || __builtin_add_overflow(*total, amount, total))
		*total = UNKNOWN;
}

/* Of those that are known. One alone is kept exact, which a double may not be. */
static int64_t median_of(const int64_t *amounts, size_t n)
{
	double values[MAX_SIDE], middle;

	if (n == 1)
		return amounts[0];

	for (size_t i = 0; i < n; i++)
		values[i] = known(amounts[i]) ? (double)amounts[i] : NAN;
	middle = median(values, n);
	return isnan(middle) ? UNKNOWN : llround(middle);
}

static Side *boots_of(const Pairs *p, uint32_t id)
{
	return (Side *)p->boots.data + id * p->room;
}

static Side *side_of(Pairs *p, size_t boot, Culprit owner)
{
	size_t size = p->room * sizeof(Side);
	OwnerKey key;
	int id = culprit_key(&owner, &p->names, &key) ?: table_add(&p->table, &key);

	if (id < 0)
		return NULL;

	if (p->boots.size == id * size) {
		void *room = buffer_extend(&p->boots, size);

		if (!room)
			return NULL;
		memset(room, 0, size);
	}

	((Pair *)table_at(&p->table, id))->owner = owner;
	boots_of(p, id)[boot].present = true;
	return &boots_of(p, id)[boot];
}

static int add_times(Side *side, const BootPhase *phase, const Times *times)
{
	if (!side)
		return -ENOMEM;

	side->timed = true;
	add_amount(&side->duration, times->duration);
	add_amount(&side->running, times->running);
	if (known(times->start) && !known(times->duration))
		side->unfinished = MAX((phase ? phase->end : 0) - times->start, 1);
	return 0;
}

static int add_causes(Pairs *p, size_t which, const Boot *boot)
{
	FOR_EACH(cause, boot->causes) {
		Side *side = side_of(p, which,
				     (Culprit){ OWNER_CAUSE, cause->name, cause->phase,
						.cause_kind = cause->kind, .unit = cause->unit,
						.text = cause->text });

		if (!side)
			return -ENOMEM;

		add_amount(&side->duration, cause->time);
		add_amount(&side->asleep, cause->asleep);
	}

	return 0;
}

static int add_boot(Pairs *p, size_t which, const Boot *boot, OwnerKind kind)
{
	int r = 0;

	if (kind == OWNER_CAUSE)
		return add_causes(p, which, boot);

	if (kind == OWNER_UNIT) {
		FOR_EACH(unit, boot->units) {
			Side *side = side_of(p, which,
					     (Culprit){ kind, unit->name, .phase = unit->phase });
			TaskTimes tasks =
				task_times_of_unit(boot, unit->phase, unit->name, &unit->times);

			r = r ?: add_times(side, boot_phase(boot, unit->phase), &tasks.times);
		}
		return r;
	}

	FOR_EACH(call, boot->initcalls) {
		const char *module = boot_initcall_module(call);

		if (r == 0 && !module == (kind == OWNER_INITCALL))
			r = add_times(side_of(p, which,
					      (Culprit){ kind, .name = module ?: call->name }),
				      boot_phase(boot, call->phase), &call->times);
	}

	/* A module need not have an init. */
	FOR_EACH(module, boot->modules)
		if (kind == OWNER_MODULE &&
		    !side_of(p, which, (Culprit){ kind, .name = module->name }))
			return -ENOMEM;

	return r;
}

/* In a boot that did not have it, it took no time. */
static Side typical_of(const Side *boots, size_t n)
{
	int64_t duration[MAX_SIDE], running[MAX_SIDE], asleep[MAX_SIDE], unfinished[MAX_SIDE];
	bool present = false, timed = false;

	for (size_t i = 0; i < n; i++) {
		present |= boots[i].present;
		timed |= boots[i].timed;
		duration[i] = boots[i].duration;
		running[i] = boots[i].running;
		asleep[i] = boots[i].asleep;
		unfinished[i] = boots[i].unfinished;
	}

	return (Side){ present,
		       timed,
		       median_of(duration, n),
		       median_of(running, n),
		       median_of(asleep, n),
		       median_of(unfinished, n) };
}

static DiffStatus status_of(const Pair *pair)
{
	const Side *before = &pair->sides[BEFORE], *after = &pair->sides[AFTER];

	/* A cause that never sleeps has a row only while it is on the path. */
	if (pair->key.kind == OWNER_CAUSE && before->asleep == 0 && after->asleep == 0)
		return DIFF_CHANGED;
	if (!before->present || !after->present)
		return after->present ? DIFF_NEW : DIFF_GONE;

	return before->unfinished || after->unfinished ? DIFF_UNFINISHED : DIFF_CHANGED;
}

/* What is new has risen from zero, and what is gone has fallen to it. */
static int64_t running_change(const Pair *pair)
{
	return change_of(pair->sides[BEFORE].running, pair->sides[AFTER].running);
}

static int64_t asleep_change(const Pair *pair)
{
	return change_of(pair->sides[BEFORE].asleep, pair->sides[AFTER].asleep);
}

/* A Type=simple unit starts at once, and so can change only in its running time. */
static int64_t size_of(const Pair *pair)
{
	const Side *before = &pair->sides[BEFORE], *after = &pair->sides[AFTER];
	int64_t size = llabs(or_zero(change_of(before->unfinished ?: before->duration,
					       after->unfinished ?: after->duration)));

	if (pair->key.kind == OWNER_CAUSE)
		return MAX(size, llabs(or_zero(asleep_change(pair))));

	return pair->key.phase != PHASE_KERNEL ? MAX(size, llabs(or_zero(running_change(pair)))) :
						 size;
}

static int compare_pairs(const void *left, const void *right)
{
	const Pair *a = left, *b = right;
	int order = COMPARE(size_of(b), size_of(a));

	order = order ?: strcmp(a->owner.name, b->owner.name);
	order = order ?: COMPARE(a->key.phase, b->key.phase);
	return order					 ?:
		       COMPARE(a->key.unit, b->key.unit) ?:
		       COMPARE(a->key.cause_kind, b->key.cause_kind);
}

static DiffRow row_of(const Pair *pair)
{
	const Side *before = &pair->sides[BEFORE], *after = &pair->sides[AFTER];
	bool is_cause = pair->key.kind == OWNER_CAUSE;
	bool timed = is_cause || before->timed || after->timed;

	return (DiffRow){
		.name = pair->owner.name,
		.before = is_cause || before->timed ? before->duration : UNKNOWN,
		.after = is_cause || after->timed ? after->duration : UNKNOWN,
		.change = timed ? change_of(before->duration, after->duration) : UNKNOWN,
		.status = status_of(pair),
		.phase = pair->key.phase,
		.running_change = timed ? running_change(pair) : UNKNOWN,
		.unit = pair->owner.unit,
		.cause_kind = pair->owner.cause_kind,
		.text = pair->owner.text,
		.asleep_before = before->asleep,
		.asleep_after = after->asleep,
		.asleep_change = asleep_change(pair),
	};
}

/* A boot without any has not watched them, which is not the same as all of them being gone. */
static bool knows(const Boot *boot, OwnerKind kind)
{
	if (kind == OWNER_CAUSE)
		return boot->causes.items;
	if (kind == OWNER_UNIT)
		return boot->units.n > 0;
	if (kind == OWNER_MODULE)
		return boot->initcalls.n > 0 || boot->modules.n > 0;

	FOR_EACH(call, boot->initcalls)
		if (!boot_initcall_module(call))
			return true;

	return false;
}

static int diff_owners(Diff *d, OwnerKind kind, DiffOwners *out)
{
	const DiffSide *sides = d->sides->of;
	CLEANUP(pairs_clear)
	Pairs p = { .table = TABLE_OF(Pair), .room = sides[BEFORE].boots.n + sides[AFTER].boots.n };
	size_t n[N_DIFF_SIDES] = {};

	pool_init(&p.names);
	for (int side = 0; side < N_DIFF_SIDES; side++)
		FOR_EACH(boot, sides[side].boots) {
			if (!knows(*boot, kind))
				continue;
			if (add_boot(&p, n[BEFORE] + n[AFTER], *boot, kind) < 0)
				return -ENOMEM;
			n[side]++;
		}

	out->is_known = n[BEFORE] > 0 && n[AFTER] > 0;
	if (!out->is_known || p.table.n == 0)
		return 0;

	for (uint32_t i = 0; i < p.table.n; i++) {
		Pair *pair = table_at(&p.table, i);

		pair->sides[BEFORE] = typical_of(boots_of(&p, i), n[BEFORE]);
		pair->sides[AFTER] = typical_of(boots_of(&p, i) + n[BEFORE], n[AFTER]);
	}

	/* Nothing is looked up from here on. */
	qsort(table_at(&p.table, 0), p.table.n, sizeof(Pair), compare_pairs);
	for (uint32_t i = 0; i < p.table.n; i++) {
		const Pair *pair = table_at(&p.table, i);

		if (size_of(pair) > 0 || status_of(pair) != DIFF_CHANGED)
			list_add(&d->arena, &out->rows, row_of(pair));
	}

	return 0;
}

/* Of the phase or the event of that name; UNKNOWN if the boot has none. */
typedef int64_t Total(const Boot *boot, const char *name);

static int64_t length_of(const Boot *boot, const char *name)
{
	FOR_EACH(phase, boot->phases)
		if (streq(phase_name(phase->phase), name))
			return phase->end - phase->start;
	for (OuterPhase phase = 0; phase < N_OUTER_PHASES; phase++)
		if (streq(outer_phase_names[phase], name))
			return boot_outer_length(boot, phase);

	return streq(name, "boot") ? boot_duration(boot) : UNKNOWN;
}

static int64_t count_of(const Boot *boot, const char *name)
{
	return boot_event_whole_count(boot_event(boot, name), PHASE_RANGE_ALL);
}

static Numbers totals_of(const DiffSide *side, Total *total, const char *name,
			 int64_t room[MAX_SIDE])
{
	for (size_t i = 0; i < side->boots.n; i++)
		room[i] = total(side->boots.items[i], name);
	return (Numbers){ room, side->boots.n };
}

static DiffRow compare_totals(const Diff *d, Total *total, const char *name, const char *unit)
{
	int64_t room[MAX_SIDE] = {}, medians[N_DIFF_SIDES];

	for (int side = 0; side < N_DIFF_SIDES; side++)
		medians[side] =
			median_of(room, totals_of(&d->sides->of[side], total, name, room).n);

	return (DiffRow){ name, medians[BEFORE], medians[AFTER],
			  change_of(medians[BEFORE], medians[AFTER]), .unit = unit };
}

static void diff_phases(Diff *d)
{
	for (Phase phase = 0; phase < N_BOOT_PHASES; phase++) {
		DiffRow row = compare_totals(d, length_of, phase_name(phase), NULL);

		if (known(row.before) || known(row.after))
			list_add(&d->arena, &d->phases, row);
	}

	list_add(&d->arena, &d->phases, compare_totals(d, length_of, "boot", NULL));

	for (OuterPhase phase = 0; phase < N_OUTER_PHASES; phase++) {
		DiffRow row = compare_totals(d, length_of, outer_phase_names[phase], NULL);

		if (known(row.before) || known(row.after))
			list_add(&d->arena, &d->outer_phases, row);
	}
}

static void diff_counts(Diff *d, const Boot *before, const Boot *after)
{
	FOR_EACH(event, after->events)
		list_add(&d->arena, &d->counts,
			 compare_totals(d, count_of, event->name, event->unit));
	FOR_EACH(event, before->events)
		if (!boot_event(after, event->name))
			list_add(&d->arena, &d->counts,
				 compare_totals(d, count_of, event->name, event->unit));
}

static int find_shift(Diff *d)
{
	int64_t before[MAX_SIDE], after[MAX_SIDE];

	return shift_find(totals_of(&d->sides->of[BEFORE], length_of, "boot", before),
			  totals_of(&d->sides->of[AFTER], length_of, "boot", after), &d->shift);
}

int diff_sides(const Sides *sides, Diff *out)
{
	const Boot *before = side_latest(&sides->of[BEFORE]),
		   *after = side_latest(&sides->of[AFTER]);
	int r;

	*out = (Diff){ .sides = sides };
	out->changes = changes_between(&out->arena, before, after);
	diff_phases(out);
	diff_counts(out, before, after);

	for (int side = 0; side < N_DIFF_SIDES; side++)
		FOR_EACH(boot, sides->of[side].boots)
			unwatched_add_boot(&out->arena, &out->gaps, *boot, side == AFTER);

	r = find_shift(out) ?: diff_owners(out, OWNER_CAUSE, &out->causes);
	for (OwnerKind kind = 0; kind < N_DIFF_KINDS && r == 0; kind++)
		r = diff_owners(out, kind, &out->owners[kind]);

	return r < 0 || out->arena.error ? log_oom() : 0;
}

void diff_clear(Diff *diff)
{
	arena_clear(&diff->arena);
}

static void limit_owners(DiffOwners *owners, size_t limit, bool keeps_unusual)
{
	DiffRow *rows = owners->rows.items;
	size_t n = 0;

	for (size_t i = 0; i < owners->rows.n; i++)
		if (i < limit || (keeps_unusual && rows[i].status != DIFF_CHANGED))
			rows[n++] = rows[i];

	owners->n_omitted += owners->rows.n - n;
	owners->rows.n = n;
}

void diff_limit(Diff *diff, size_t limit, bool keeps_unusual)
{
	for (OwnerKind kind = 0; kind < N_DIFF_KINDS; kind++)
		limit_owners(&diff->owners[kind], limit, keeps_unusual);

	/* Short sleeps come and go in every boot. */
	limit_owners(&diff->causes, limit, false);
}
