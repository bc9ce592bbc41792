/* SPDX-License-Identifier: GPL-2.0 */
#include "analysis/diff.h"

#include "base/log.h"
#include "base/pool.h"

enum {
	BEFORE,
	AFTER,
	N_SIDES
};

/* All that has one name in one boot: initcalls can share a name, and modules can load again. */
typedef struct Side {
	bool present, timed;
	int64_t duration, running;
	int64_t unfinished; /* how long it had been starting when its phase ended */
} Side;

typedef struct Pair {
	struct PairKey {
		uint32_t name, phase; /* PHASE_KERNEL for all but a unit */
	} key;
	Side sides[N_SIDES];
	const char *name; /* borrowed from a boot */
} Pair;

typedef struct Pairs {
	Pool names;
	Table table;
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

static Side *side_of(Pairs *p, int side, const char *name, Phase phase)
{
	int id = pool_add(&p->names, name);
	Pair *pair;

	id = id < 0 ? id : table_add(&p->table, &(struct PairKey){ id, phase });
	if (id < 0)
		return NULL;

	pair = table_at(&p->table, id);
	pair->name = name;
	pair->sides[side].present = true;
	return &pair->sides[side];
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

static int add_boot(Pairs *p, int which, const Boot *boot, OwnerKind kind)
{
	int r = 0;

	if (kind == OWNER_UNIT) {
		FOR_EACH(unit, boot->units)
			r = r	  ?:
				    add_times(side_of(p, which, unit->name, unit->phase),
					      boot_phase(boot, unit->phase), &unit->times);
		return r;
	}

	FOR_EACH(call, boot->initcalls) {
		const char *module = boot_initcall_module(call);

		if (r == 0 && !module == (kind == OWNER_INITCALL))
			r = add_times(side_of(p, which, module ?: call->name, PHASE_KERNEL),
				      boot_phase(boot, call->phase), &call->times);
	}

	/* A module need not have an init. */
	FOR_EACH(module, boot->modules)
		if (kind == OWNER_MODULE && !side_of(p, which, module->name, PHASE_KERNEL))
			return -ENOMEM;

	return r;
}

static DiffStatus status_of(const Pair *pair)
{
	const Side *before = &pair->sides[BEFORE], *after = &pair->sides[AFTER];

	if (!before->present || !after->present)
		return after->present ? DIFF_NEW : DIFF_GONE;

	return before->unfinished || after->unfinished ? DIFF_UNFINISHED : DIFF_CHANGED;
}

/* What is new has risen from zero, and what is gone has fallen to it. */
static int64_t running_change(const Pair *pair)
{
	return change_of(pair->sides[BEFORE].running, pair->sides[AFTER].running);
}

/* A Type=simple unit starts at once, and so can change only in its running time. */
static int64_t size_of(const Pair *pair)
{
	const Side *before = &pair->sides[BEFORE], *after = &pair->sides[AFTER];
	int64_t size = llabs(or_zero(change_of(before->unfinished ?: before->duration,
					       after->unfinished ?: after->duration)));

	return pair->key.phase != PHASE_KERNEL ? MAX(size, llabs(or_zero(running_change(pair)))) :
						 size;
}

static int compare_pairs(const void *left, const void *right)
{
	const Pair *a = left, *b = right;
	int order = COMPARE(size_of(b), size_of(a));

	return order ?: strcmp(a->name, b->name) ?: COMPARE(a->key.phase, b->key.phase);
}

static DiffRow row_of(const Pair *pair)
{
	const Side *before = &pair->sides[BEFORE], *after = &pair->sides[AFTER];
	bool timed = before->timed || after->timed;

	return (DiffRow){
		.name = pair->name,
		.before = before->timed ? before->duration : UNKNOWN,
		.after = after->timed ? after->duration : UNKNOWN,
		.change = timed ? change_of(before->duration, after->duration) : UNKNOWN,
		.status = status_of(pair),
		.phase = pair->key.phase,
		.running_change = timed ? running_change(pair) : UNKNOWN,
	};
}

static int diff_owners(Diff *d, OwnerKind kind)
{
	CLEANUP(pairs_clear) Pairs p = { .table = TABLE_OF(Pair) };
	int r;

	pool_init(&p.names);
	r = add_boot(&p, BEFORE, d->before, kind) ?: add_boot(&p, AFTER, d->after, kind);
	if (r < 0 || p.table.n == 0)
		return r;

	/* Nothing is looked up from here on. */
	qsort(table_at(&p.table, 0), p.table.n, sizeof(Pair), compare_pairs);
	for (uint32_t i = 0; i < p.table.n; i++) {
		const Pair *pair = table_at(&p.table, i);

		if (size_of(pair) > 0 || status_of(pair) != DIFF_CHANGED)
			list_add(&d->arena, &d->owners[kind].rows, row_of(pair));
	}

	return 0;
}

/* A boot without any has not watched them, which is not the same as all of them being gone. */
static bool knows(const Boot *boot, OwnerKind kind)
{
	if (kind == OWNER_UNIT)
		return boot->units.n > 0;
	if (kind == OWNER_MODULE)
		return boot->initcalls.n > 0 || boot->modules.n > 0;

	FOR_EACH(call, boot->initcalls)
		if (!boot_initcall_module(call))
			return true;

	return false;
}

static DiffRow total_of(const char *name, const char *unit, int64_t before, int64_t after)
{
	return (DiffRow){ name, before, after, change_of(before, after), .unit = unit };
}

static int64_t duration_of(const BootPhase *phase)
{
	return phase ? phase->end - phase->start : UNKNOWN;
}

static void diff_phases(Diff *d)
{
	for (Phase phase = 0; phase < N_BOOT_PHASES; phase++) {
		const BootPhase *a = boot_phase(d->before, phase), *b = boot_phase(d->after, phase);

		if (a || b)
			list_add(&d->arena, &d->phases,
				 total_of(phase_name(phase), NULL, duration_of(a), duration_of(b)));
	}

	list_add(&d->arena, &d->phases,
		 total_of("boot", NULL, boot_duration(d->before), boot_duration(d->after)));
}

static void add_count(Diff *d, const BootEvent *before, const BootEvent *after)
{
	const BootEvent *event = after ?: before;

	list_add(&d->arena, &d->counts,
		 total_of(event->name, event->unit, boot_event_whole_count(before, PHASE_RANGE_ALL),
			  boot_event_whole_count(after, PHASE_RANGE_ALL)));
}

int diff_boots(const Boot *before, const Boot *after, Diff *out)
{
	*out = (Diff){ .before = before, .after = after };
	out->changes = changes_between(&out->arena, before, after);
	diff_phases(out);

	FOR_EACH(event, after->events)
		add_count(out, boot_event(before, event->name), event);
	FOR_EACH(event, before->events)
		if (!boot_event(after, event->name))
			add_count(out, event, NULL);

	unwatched_add_boot(&out->arena, &out->gaps, before, false);
	unwatched_add_boot(&out->arena, &out->gaps, after, true);

	for (OwnerKind kind = 0; kind < N_DIFF_KINDS; kind++) {
		out->owners[kind].is_known = knows(before, kind) && knows(after, kind);
		if (out->owners[kind].is_known && diff_owners(out, kind) < 0)
			return log_oom();
	}

	return out->arena.error ? log_oom() : 0;
}

void diff_clear(Diff *diff)
{
	arena_clear(&diff->arena);
}

void diff_limit(Diff *diff, size_t limit, bool keeps_unusual)
{
	for (DiffOwners *owners = diff->owners; owners < diff->owners + N_DIFF_KINDS; owners++) {
		DiffRow *rows = owners->rows.items;
		size_t n = 0;

		for (size_t i = 0; i < owners->rows.n; i++)
			if (i < limit || (keeps_unusual && rows[i].status != DIFF_CHANGED))
				rows[n++] = rows[i];

		owners->n_omitted += owners->rows.n - n;
		owners->rows.n = n;
	}
}
