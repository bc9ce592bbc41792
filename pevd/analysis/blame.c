/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An owner's share is its time on the critical path, which the recorder has noted.
 *
 * For the time that has no path there are only the owners' starts and ends. Owners overlap, so their
 * durations cannot be added. That time is cut wherever one starts or ends, and each piece is shared
 * equally by those with the strongest claim to it. All of it is in whole nanoseconds, which is why
 * the shares add up exactly.
 */
#include "analysis/blame.h"

#include "base/log.h"
#include "base/pool.h"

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
	Blamed row; /* of the result */
	const OnPath *path;
	Claim claim;
	int64_t start, end; /* within the split; equal if it has no part in it */
	struct Owner *loader; /* of a module */

	/* Of the piece at hand: what it holds, and how many of its modules will take that. */
	uint64_t held;
	size_t n_modules;
} Owner;

/* Of the part of a phase that has no path. */
typedef struct Split {
	Phase phase;
	int64_t start, end;
	Owner *owners;
	size_t n;
} Split;

static void split_clear(Split *s)
{
	free(s->owners);
}

static Owner *add_owner(Split *s, OwnerKind kind, const char *name, const Times *times,
			const OnPath *path, Claim claim)
{
	Owner *owner = &s->owners[s->n++];

	*owner = (Owner){
		.row = { kind, name, times, .slack = UNKNOWN, .critical = claim == CLAIM_CRITICAL },
		.path = path,
		.claim = claim,
	};
	if (known(times->start)) {
		int64_t end = known(times->duration) ? times->start + times->duration : s->end;

		owner->start = MAX(times->start, s->start);
		owner->end = MAX(MIN(end, s->end), owner->start);
	}

	return owner;
}

static int add_owners(Split *s, const Boot *boot)
{
	/* By the IDs of the units' names. */
	CLEANUP(freep)
	Owner **units = calloc(boot->units.n + boot->initcalls.n + 1, sizeof(*units));
	CLEANUP(pool_clear) Pool names = {};
	int id;

	pool_init(&names);
	if (!units)
		return -ENOMEM;

	FOR_EACH(unit, boot->units) {
		if (unit->phase != s->phase)
			continue;

		id = pool_add(&names, unit->name);
		if (id < 0)
			return id;
		units[id] = add_owner(s, OWNER_UNIT, unit->name, &unit->times, &unit->path,
				      unit->critical ? CLAIM_CRITICAL : CLAIM_UNIT);
	}

	FOR_EACH(call, boot->initcalls) {
		const char *module = boot_initcall_module(call);
		Owner *owner;

		if (call->phase != s->phase)
			continue;

		owner = module ? add_owner(s, OWNER_MODULE, module, &call->times, &call->path,
					   CLAIM_MODULE) :
				 add_owner(s, OWNER_INITCALL, call->name, &call->times, &call->path,
					   CLAIM_CRITICAL);
		owner->row.initcall = call;
		if (!module || !call->unit)
			continue;

		id = pool_add(&names, call->unit);
		if (id < 0)
			return id;
		owner->loader = units[id];
	}

	return 0;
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

		active[i]->row.share += part;
		if (part > 0 && loader->row.critical)
			active[i]->row.critical = true;
	}

	for (size_t i = 0; i < n; i++) {
		active[i]->row.share += active[i]->held;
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

/* Unknown if the record has no path in this phase. */
static int64_t find_path_since(const Boot *boot, const BootPhase *phase)
{
	const BootWaitSpan *span = &boot->wait_span;

	if (!boot->causes.items || !span->is_known || !known(span->since) ||
	    span->since >= phase->end)
		return UNKNOWN;

	return MAX(span->since, phase->start);
}

/* A record may claim more time than the phase has. */
static uint64_t take_time(uint64_t *left, int64_t time)
{
	uint64_t part = MIN(*left, (uint64_t)or_zero(time));

	*left -= part;
	return part;
}

static void share_path(Blame *blame, PhaseBlame *result, Split *s)
{
	static const Times no_times = { UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN };
	uint64_t left = result->duration;

	for (const Owner *owner = s->owners; owner < s->owners + s->n; owner++)
		left -= owner->row.share;

	for (Owner *owner = s->owners; owner < s->owners + s->n; owner++) {
		if (!owner->path->is_known)
			continue;

		owner->row.share += take_time(&left, owner->path->time);
		owner->row.slack = owner->path->slack;
		/* A unit's mark is in the record. */
		if (owner->row.initcall && owner->row.times->start >= result->path_since)
			owner->row.critical = owner->path->slack == 0;
	}

	FOR_EACH(cause, blame->boot->causes)
		if (cause->phase == s->phase && cause->unowned > 0)
			list_add(&blame->arena, &result->owners,
				 { OWNER_CAUSE, cause->name, &no_times, .cause = cause,
				   .share = take_time(&left, cause->unowned), .critical = true });
}

static int compare_weights(const Blamed *a, const Blamed *b)
{
	int order = COMPARE(b->share, a->share) ?: COMPARE(b->critical, a->critical);

	order = order ?: COMPARE(or_zero(b->times->running), or_zero(a->times->running));
	order = order ?: COMPARE(or_zero(b->times->duration), or_zero(a->times->duration));
	return order ?: COMPARE(or_zero(b->times->blocked), or_zero(a->times->blocked));
}

static int compare_rows(const void *left, const void *right)
{
	const Blamed *a = left, *b = right;

	return compare_weights(a, b) ?: strcmp(a->name, b->name) ?: COMPARE(a->cause, b->cause);
}

bool blamed_matters(const Blamed *owner)
{
	return compare_weights(owner, &(Blamed){ .times = &(Times){} }) != 0;
}

static int blame_phase(Blame *blame, const BootPhase *phase)
{
	const Boot *boot = blame->boot;
	int64_t duration = phase->end - phase->start;
	int64_t since = find_path_since(boot, phase);
	PhaseBlame result = { phase->phase, phase->start, duration, since, .remainder = duration };
	CLEANUP(split_clear)
	Split s = { phase->phase, phase->start, known(since) ? since : phase->end, NULL, 0 };
	int r;

	s.owners = calloc(boot->units.n + boot->initcalls.n + 1, sizeof(Owner));
	r = s.owners ? add_owners(&s, boot) ?: share_phase(&s) : -ENOMEM;
	if (r < 0)
		return r;

	if (known(since))
		share_path(blame, &result, &s);
	for (const Owner *owner = s.owners; owner < s.owners + s.n; owner++)
		list_add(&blame->arena, &result.owners, owner->row);
	FOR_EACH(owner, result.owners)
		result.remainder -= owner->share;

	list_sort(result.owners, compare_rows);
	list_add(&blame->arena, &blame->phases, result);
	return blame->arena.error;
}

int blame_boot(const Boot *boot, PhaseRange phases, Blame *out)
{
	*out = (Blame){ .boot = boot };

	FOR_EACH(phase, boot->phases) {
		int r = phase->phase >= phases.first && phase->phase <= phases.last ?
				blame_phase(out, phase) :
				0;

		if (r == -E2BIG)
			return log_error(
				r,
				"Too many owners overlap in the %s phase to share its time among them.",
				phase_name(phase->phase));
		if (r < 0)
			return log_oom();
	}

	return 0;
}

void blame_clear(Blame *blame)
{
	arena_clear(&blame->arena);
}

void blame_limit(PhaseBlame *phase, size_t limit)
{
	for (; phase->owners.n > limit; phase->n_rest++)
		phase->rest += phase->owners.items[--phase->owners.n].share;
}
