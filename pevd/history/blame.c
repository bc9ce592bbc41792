/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Owners overlap, so their durations cannot be added. The phase is cut wherever one starts or ends,
 * and each piece is shared equally by those with the strongest claim to it. All of it is in whole
 * nanoseconds, which is why the shares add up exactly.
 */
#include "history/blame.h"

#include "base/log.h"

/* Each owner takes a step for each piece that it spans. This is a second or two. */
#define MAX_STEPS (UINT64_C(1) << 28)

typedef enum Claim {
	CLAIM_NONE,
	/* Such as one that udev loads while the boot has nothing to do but wait for a device. */
	CLAIM_MODULE,
	CLAIM_UNIT,
	CLAIM_CRITICAL, /* also each built-in initcall, since init runs them one by one */
} Claim;

typedef struct Owner {
	json_object *json; /* its row of the result */
	Claim claim;
	int64_t start, end; /* within the phase; equal if it has no part in it */
	struct Owner *loader; /* of a module */
	uint64_t share;
	bool critical;

	/* Of the piece at hand: what it holds, and how many of its modules will take that. */
	uint64_t held;
	size_t n_modules;
} Owner;

typedef struct Split {
	const char *phase;
	int64_t start, end;
	json_object *rows;
	Owner *owners;
	size_t n;
} Split;

static void split_clear(Split *s)
{
	free(s->owners);
}

/* Unlike json_share(), it spells out what is unknown. */
static void copy_key(json_object *to, const char *key, json_object *from, const char *from_key)
{
	json_set(to, key, json_object_get(json_get(from, from_key)));
}

static Owner *add_owner(Split *s, json_object *item, const char *kind, const char *name,
			Claim claim)
{
	static const char *const times[] = { "start_ns", "duration_ns", "running_ns", "waiting_ns",
					     "blocked_ns" };
	json_object *row = json_append(s->rows, json_object_new_object());
	Owner *owner = &s->owners[s->n++];

	json_set_string(row, "kind", kind);
	json_set_string(row, "name", name);
	json_set_number(row, "share_ns", 0);
	for (size_t i = 0; i < ELEMENTSOF(times); i++)
		copy_key(row, times[i], item, times[i]);

	*owner = (Owner){ .json = row, .claim = claim, .critical = claim == CLAIM_CRITICAL };
	if (json_get(item, "start_ns")) {
		int64_t start = json_signed(item, "start_ns");
		int64_t end = json_get(item, "duration_ns") ?
				      start + json_signed(item, "duration_ns") :
				      s->end;

		owner->start = MAX(start, s->start);
		owner->end = MAX(MIN(end, s->end), owner->start);
	}

	return owner;
}

static void add_owners(Split *s, json_object *units, json_object *initcalls)
{
	CLEANUP(json_object_putp) json_object *positions = json_object_new_object();

	for (size_t i = 0; i < json_length(units); i++) {
		json_object *unit = json_at(units, i);
		bool critical = json_object_get_boolean(json_get(unit, "critical"));

		if (!streq(json_string(unit, "phase"), s->phase))
			continue;

		json_set_number(positions, json_string(unit, "name"), s->n);
		add_owner(s, unit, "unit", json_string(unit, "name"),
			  critical ? CLAIM_CRITICAL : CLAIM_UNIT);
	}

	for (size_t i = 0; i < json_length(initcalls); i++) {
		json_object *call = json_at(initcalls, i);
		const char *module = boot_record_module_of(call);
		Owner *owner;

		if (!streq(json_string(call, "phase"), s->phase))
			continue;
		if (!module) {
			add_owner(s, call, "initcall", json_string(call, "name"), CLAIM_CRITICAL);
			continue;
		}

		owner = add_owner(s, call, "module", module, CLAIM_MODULE);
		copy_key(owner->json, "initcall", call, "name");
		copy_key(owner->json, "unit", call, "unit");
		if (json_get(positions, json_string(call, "unit")))
			owner->loader =
				&s->owners[json_number(positions, json_string(call, "unit"))];
	}
}

/* One of `n` equal parts, such that the last takes all that is left. */
static uint64_t take_part(uint64_t *left, size_t *n)
{
	uint64_t part = *left / MAX(*n, 1);

	*left -= part;
	--*n;
	return part;
}

static void share_piece(Owner *const *active, size_t n, uint64_t length)
{
	Claim best = CLAIM_NONE;
	size_t n_best = 0;

	for (size_t i = 0; i < n; i++)
		best = MAX(best, active[i]->claim);
	for (size_t i = 0; i < n; i++) {
		n_best += active[i]->claim == best;
		if (active[i]->loader)
			active[i]->loader->n_modules++;
	}

	for (size_t i = 0; i < n; i++)
		if (active[i]->claim == best)
			active[i]->held = take_part(&length, &n_best);

	for (size_t i = 0; i < n; i++) {
		Owner *loader = active[i]->loader;
		uint64_t part = loader ? take_part(&loader->held, &loader->n_modules) : 0;

		active[i]->share += part;
		if (part > 0 && loader->critical)
			active[i]->critical = true;
	}

	for (size_t i = 0; i < n; i++) {
		active[i]->share += active[i]->held;
		active[i]->held = 0;
	}
}

static int compare_starts(const void *left, const void *right)
{
	const Owner *a = *(Owner *const *)left, *b = *(Owner *const *)right;

	return COMPARE(a->start, b->start) ?: COMPARE(a, b);
}

static int share_phase(Split *s)
{
	/* By start. The active ones are gathered at its front, in places that have been passed. */
	CLEANUP(freep) Owner **queue = calloc(s->n + 1, sizeof(*queue));
	size_t next = 0, n_active = 0;
	uint64_t steps = 0;

	if (!queue)
		return -ENOMEM;

	for (size_t i = 0; i < s->n; i++)
		queue[i] = &s->owners[i];
	qsort(queue, s->n, sizeof(*queue), compare_starts);

	for (int64_t now = s->start, until; now < s->end; now = until) {
		size_t kept = 0;

		while (next < s->n && queue[next]->start <= now)
			queue[n_active++] = queue[next++];

		until = next < s->n ? MIN(queue[next]->start, s->end) : s->end;
		for (size_t i = 0; i < n_active; i++) {
			if (queue[i]->end <= now)
				continue;
			until = MIN(until, queue[i]->end);
			queue[kept++] = queue[i];
		}

		n_active = kept;
		steps += n_active;
		if (steps > MAX_STEPS)
			return -E2BIG;
		share_piece(queue, n_active, until - now);
	}

	return 0;
}

static int compare_rows(const void *left, const void *right)
{
	static const char *const keys[] = { "share_ns", "critical", "running_ns", "duration_ns",
					    "blocked_ns" };
	json_object *a = *(json_object *const *)left, *b = *(json_object *const *)right;

	for (size_t i = 0; i < ELEMENTSOF(keys); i++)
		if (json_number(a, keys[i]) != json_number(b, keys[i]))
			return COMPARE(json_number(b, keys[i]), json_number(a, keys[i]));

	return strcmp(json_string(a, "name"), json_string(b, "name"));
}

static int blame_phase(const BootRecord *record, json_object *phase, json_object *out)
{
	json_object *units = json_get(record->json, "units");
	json_object *initcalls = json_get(record->json, "initcalls");
	CLEANUP(split_clear)
	Split s = {
		.phase = json_string(phase, "name"),
		.start = json_signed(phase, "start_ns"),
		.end = json_signed(phase, "end_ns"),
		.owners = calloc(json_length(units) + json_length(initcalls) + 1, sizeof(Owner)),
	};
	uint64_t remainder = s.end - s.start;
	int r;

	if (!s.owners)
		return -ENOMEM;

	json_set_string(out, "name", s.phase);
	json_set_signed(out, "start_ns", s.start);
	json_set_number(out, "duration_ns", s.end - s.start);
	s.rows = json_set(out, "owners", json_object_new_array());

	add_owners(&s, units, initcalls);
	r = share_phase(&s);
	if (r < 0)
		return r;

	for (const Owner *owner = s.owners; owner < s.owners + s.n; owner++) {
		json_set_number(owner->json, "share_ns", owner->share);
		json_set(owner->json, "critical", json_object_new_boolean(owner->critical));
		remainder -= owner->share;
	}

	json_object_array_sort(s.rows, compare_rows);
	json_set_number(out, "remainder_ns", remainder);
	return 0;
}

int blame_boot(const BootRecord *record, PhaseRange phases, json_object **out)
{
	CLEANUP(json_object_putp) json_object *result = json_object_new_object();
	json_object *list;

	copy_key(result, "boot_id", record->json, "boot_id");
	copy_key(result, "end", record->json, "end");
	list = json_set(result, "phases", json_object_new_array());

	for (Phase p = phases.first; p <= phases.last; p++) {
		json_object *phase = boot_record_phase(record, p);
		int r = phase ? blame_phase(record, phase,
					    json_append(list, json_object_new_object())) :
				0;

		if (r == -E2BIG)
			return log_error(
				r,
				"Too many owners overlap in the %s phase to share its time among them.",
				phase_name(p));
		if (r < 0)
			return log_error(r, "Out of memory.");
	}

	*out = TAKE_PTR(result);
	return 0;
}

void blame_limit(json_object *phase, size_t limit)
{
	json_object *rows = json_get(phase, "owners"), *rest;
	size_t n = json_length(rows);
	uint64_t share = 0;
	char name[32];

	if (n <= limit)
		return;

	for (size_t i = limit; i < n; i++)
		share += json_number(json_at(rows, i), "share_ns");
	json_object_array_del_idx(rows, limit, n - limit);

	snprintf(name, sizeof(name), "[%zu more]", n - limit);
	rest = json_append(rows, json_object_new_object());
	json_set_string(rest, "kind", "rest");
	json_set_string(rest, "name", name);
	json_set_number(rest, "share_ns", share);
	json_set_number(rest, "count", n - limit);
}
