/* SPDX-License-Identifier: GPL-2.0 */
#include "history/diff.h"

#include "base/log.h"
#include "history/changes.h"
#include "history/unwatched.h"

/* Amounts are not negative, and a change can be. */
#define UNKNOWN INT64_MIN

enum {
	BEFORE,
	AFTER,
	N_SIDES
};

typedef enum Kind {
	KIND_INITCALL,
	KIND_MODULE,
	KIND_UNIT,
	N_KINDS,
} Kind;

/* All that has one name in one boot: initcalls can share a name, and modules can load again. */
typedef struct Side {
	bool present, timed;
	int64_t duration, running;
	int64_t unfinished; /* how long it had been starting when its phase ended */
} Side;

typedef struct Pair {
	struct PairKey {
		uint32_t name, phase;
	} key;
	Side sides[N_SIDES];
	const char *name, *phase; /* borrowed from a record; only a unit has a phase */
} Pair;

typedef struct Pairs {
	Pool strings;
	Table table;
} Pairs;

static void pairs_clear(Pairs *p)
{
	pool_clear(&p->strings);
	table_clear(&p->table);
}

static void set_amount(json_object *row, const char *key, int64_t amount)
{
	json_set(row, key, amount == UNKNOWN ? NULL : json_object_new_int64(amount));
}

static int64_t change_of(int64_t before, int64_t after)
{
	return before == UNKNOWN || after == UNKNOWN ? UNKNOWN : after - before;
}

static void add_amount(int64_t *total, json_object *item, const char *key)
{
	if (*total == UNKNOWN || !json_get(item, key) ||
	    __builtin_add_overflow(*total, json_signed(item, key), total))
		*total = UNKNOWN;
}

static Side *side_of(Pairs *p, int side, const char *name, const char *phase)
{
	int name_id = pool_add(&p->strings, name), phase_id = pool_add(&p->strings, phase ?: "");
	int id = name_id < 0 || phase_id < 0 ?
			 -ENOMEM :
			 table_add(&p->table, &(struct PairKey){ name_id, phase_id });
	Pair *pair;

	if (id < 0)
		return NULL;

	pair = table_at(&p->table, id);
	pair->name = name;
	pair->phase = phase;
	pair->sides[side].present = true;
	return &pair->sides[side];
}

static void add_times(Side *side, const BootRecord *record, json_object *item)
{
	PhaseRange range;

	side->timed = true;
	add_amount(&side->duration, item, "duration_ns");
	add_amount(&side->running, item, "running_ns");

	if (json_get(item, "start_ns") && !json_get(item, "duration_ns") &&
	    phase_range_parse(json_string(item, "phase"), &range) == 0)
		side->unfinished =
			MAX(json_signed(boot_record_phase(record, range.first), "end_ns") -
				    json_signed(item, "start_ns"),
			    1);
}

static int add_record(Pairs *p, int which, const BootRecord *record, Kind kind)
{
	json_object *items = json_get(record->json, kind == KIND_UNIT ? "units" : "initcalls");
	json_object *loads = kind == KIND_MODULE ? json_get(record->json, "modules") : NULL;

	for (size_t i = 0; i < json_length(items); i++) {
		json_object *item = json_at(items, i);
		const char *module = kind == KIND_UNIT ? NULL : boot_record_module_of(item);
		Side *side;

		if (!module == (kind == KIND_MODULE))
			continue;

		side = side_of(p, which, module ?: json_string(item, "name"),
			       kind == KIND_UNIT ? json_string(item, "phase") : NULL);
		if (!side)
			return -ENOMEM;
		add_times(side, record, item);
	}

	/* A module need not have an init. */
	for (size_t i = 0; i < json_length(loads); i++)
		if (!side_of(p, which, json_string(json_at(loads, i), "name"), NULL))
			return -ENOMEM;

	return 0;
}

static const char *status_of(const Pair *pair)
{
	const Side *before = &pair->sides[BEFORE], *after = &pair->sides[AFTER];

	if (!before->present || !after->present)
		return after->present ? "new" : "gone";

	return before->unfinished || after->unfinished ? "unfinished" : "changed";
}

/* What is new has risen from zero, and what is gone has fallen to it. */
static int64_t duration_change(const Pair *pair)
{
	return change_of(pair->sides[BEFORE].duration, pair->sides[AFTER].duration);
}

static int64_t running_change(const Pair *pair)
{
	return change_of(pair->sides[BEFORE].running, pair->sides[AFTER].running);
}

static int64_t magnitude(int64_t change)
{
	return change == UNKNOWN ? 0 : llabs(change);
}

/* A Type=simple unit starts at once, and so can change only in its running time. */
static int64_t size_of(const Pair *pair)
{
	const Side *before = &pair->sides[BEFORE], *after = &pair->sides[AFTER];
	int64_t size = magnitude(change_of(before->unfinished ?: before->duration,
					   after->unfinished ?: after->duration));

	return pair->phase ? MAX(size, magnitude(running_change(pair))) : size;
}

static int compare_pairs(const void *left, const void *right)
{
	const Pair *a = left, *b = right;

	return COMPARE(size_of(b), size_of(a))	?:
		       strcmp(a->name, b->name) ?:
						  strcmp(a->phase ?: "", b->phase ?: "");
}

static json_object *row_of(const Pair *pair)
{
	const Side *before = &pair->sides[BEFORE], *after = &pair->sides[AFTER];
	json_object *row = json_object_new_object();
	bool timed = before->timed || after->timed;

	json_set_string(row, "name", pair->name);
	if (pair->phase)
		json_set_string(row, "phase", pair->phase);
	json_set_string(row, "status", status_of(pair));
	set_amount(row, "before_ns", before->timed ? before->duration : UNKNOWN);
	set_amount(row, "after_ns", after->timed ? after->duration : UNKNOWN);
	set_amount(row, "change_ns", timed ? duration_change(pair) : UNKNOWN);
	set_amount(row, "running_change_ns", timed ? running_change(pair) : UNKNOWN);
	return row;
}

static int diff_owners(const BootRecord *before, const BootRecord *after, Kind kind,
		       json_object *rows)
{
	CLEANUP(pairs_clear) Pairs p = { .table = TABLE_OF(Pair) };
	int r;

	pool_init(&p.strings);
	r = add_record(&p, BEFORE, before, kind) ?: add_record(&p, AFTER, after, kind);
	if (r < 0 || p.table.n == 0)
		return r;

	/* Nothing is looked up from here on. */
	qsort(table_at(&p.table, 0), p.table.n, sizeof(Pair), compare_pairs);
	for (uint32_t i = 0; i < p.table.n; i++) {
		const Pair *pair = table_at(&p.table, i);

		if (size_of(pair) > 0 || !streq(status_of(pair), "changed"))
			json_append(rows, row_of(pair));
	}

	return 0;
}

/* A record without any has not watched them, which is not the same as all of them being gone. */
static bool knows(const BootRecord *record, Kind kind)
{
	json_object *initcalls = json_get(record->json, "initcalls");

	if (kind == KIND_UNIT)
		return json_length(json_get(record->json, "units")) > 0;

	for (size_t i = 0; i < json_length(initcalls); i++)
		if (kind == KIND_MODULE || !boot_record_module_of(json_at(initcalls, i)))
			return true;

	return kind == KIND_MODULE && json_length(json_get(record->json, "modules")) > 0;
}

static int64_t phase_duration(const BootRecord *record, Phase phase)
{
	json_object *item = boot_record_phase(record, phase);

	return item ? json_signed(item, "end_ns") - json_signed(item, "start_ns") : UNKNOWN;
}

static void add_phase(json_object *rows, const char *name, int64_t before, int64_t after)
{
	json_object *row;

	if (before == UNKNOWN && after == UNKNOWN)
		return;

	row = json_append(rows, json_object_new_object());
	json_set_string(row, "name", name);
	set_amount(row, "before_ns", before);
	set_amount(row, "after_ns", after);
	set_amount(row, "change_ns", change_of(before, after));
}

static int64_t count_of(const BootRecord *record, const char *event)
{
	int64_t count = boot_record_count(record, event, PHASE_RANGE_ALL);

	if (count < 0 || share_is_partial(boot_record_share(record, event, PHASE_RANGE_ALL)))
		return UNKNOWN;

	return count;
}

static void add_count(json_object *rows, const char *name, json_object *event, int64_t before,
		      int64_t after)
{
	json_object *row = json_append(rows, json_object_new_object());

	json_set_string(row, "name", name);
	json_share(row, "unit", json_get(event, "unit"));
	set_amount(row, "before", before);
	set_amount(row, "after", after);
	set_amount(row, "change", change_of(before, after));
}

static void diff_counts(const BootRecord *before, const BootRecord *after, json_object *rows)
{
	json_object *events = json_get(after->json, "events");

	json_object_object_foreach(events, name, event)
		add_count(rows, name, event, count_of(before, name), count_of(after, name));

	json_object_object_foreach(json_get(before->json, "events"), old_name, old_event)
		if (!json_get(events, old_name))
			add_count(rows, old_name, old_event, count_of(before, old_name), UNKNOWN);
}

static json_object *identity_of(const BootRecord *record)
{
	json_object *identity = json_object_new_object();

	json_share(identity, "boot_id", json_get(record->json, "boot_id"));
	json_share(identity, "end", json_get(record->json, "end"));
	return identity;
}

int diff_boots(const BootRecord *before, const BootRecord *after, json_object **out)
{
	static const char *const keys[N_KINDS] = { "initcalls", "modules", "units" };
	CLEANUP(json_object_putp) json_object *result = json_object_new_object();
	json_object *rows;

	json_set(result, "before", identity_of(before));
	json_set(result, "after", identity_of(after));
	json_set(result, "changes", changes_between(before, after));

	rows = json_set(result, "phases", json_object_new_array());
	for (Phase phase = 0; phase < N_BOOT_PHASES; phase++)
		add_phase(rows, phase_name(phase), phase_duration(before, phase),
			  phase_duration(after, phase));
	add_phase(rows, "boot", boot_record_duration(before), boot_record_duration(after));

	diff_counts(before, after, json_set(result, "counts", json_object_new_array()));
	json_set(result, "gaps", unwatched_in((const BootRecord *[]){ before, after }, N_SIDES, 1));

	for (Kind kind = 0; kind < N_KINDS; kind++) {
		bool known = knows(before, kind) && knows(after, kind);

		rows = json_set(result, keys[kind], known ? json_object_new_array() : NULL);
		if (rows && diff_owners(before, after, kind, rows) < 0)
			return log_error(-ENOMEM, "Out of memory.");
	}

	*out = TAKE_PTR(result);
	return 0;
}
