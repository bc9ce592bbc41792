/* SPDX-License-Identifier: GPL-2.0 */
#include "record/validate.h"

/* So that the difference of two totals fits too, also after rounding to a double. */
#define MAX_TOTAL (INT64_C(1) << 61)
/* What fits in a record of perf's. */
#define MAX_STACK_DEPTH 8192
/*
 * Stacks share their callers, so a small record can stand for a vast profile. These bound it as it
 * would be with each sample's stack written out.
 */
#define MAX_SPELT_FRAMES (16 << 20)
#define MAX_SPELT_BYTES (1 << 30)

static int check_phases(const Boot *boot, Why *why)
{
	for (size_t i = 0; i < boot->phases.n; i++) {
		const BootPhase *phase = &boot->phases.items[i];

		if (phase->end < phase->start)
			return why_set(why, -EBADMSG, "phases[%zu] ends before it starts", i);
		if (i > 0 && (phase->phase <= phase[-1].phase || phase->start != phase[-1].end))
			return why_set(why, -EBADMSG, "phases[%zu] does not follow the last", i);
	}

	if (boot->soft_reboot.is_known &&
	    (!boot->soft_reboot.kernel_id || !known(boot->soft_reboot.number) ||
	     !known(boot->soft_reboot.start)))
		return why_set(why, -EBADMSG,
			       "its soft reboot lacks the kernel's boot ID, a number or a start");
	if (boot->death.is_known && !known(boot->death.time))
		return why_set(why, -EBADMSG, "its death lacks a time");
	if (boot->shutdown.is_known &&
	    (!known(boot->shutdown.start) || boot->shutdown.end < boot->shutdown.start))
		return why_set(why, -EBADMSG,
			       "its shutdown lacks a time, or ends before it starts");

	return 0;
}

static bool add_overflows(int64_t *total, int64_t n)
{
	return __builtin_add_overflow(*total, n, total) || *total > MAX_TOTAL;
}

static int check_counts(const Boot *boot, Why *why)
{
	FOR_EACH(event, boot->events) {
		int64_t total = 0;

		for (Phase phase = 0; phase < N_BOOT_PHASES; phase++)
			FOR_EACH(count, event->counts[phase])
				if (add_overflows(&total, *count))
					return why_set(why, -EBADMSG,
						       "the counts of %.48s overflow", event->name);
	}

	return 0;
}

/* Those of one name are added up, and one that has not ended lasts until the boot does. */
static inline bool times_overflow(Times *total, const Times *times, int64_t end)
{
	int64_t duration = known(times->duration) ? times->duration :
			   known(times->start)	  ? llabs(end - times->start) :
						    0;

	return add_overflows(&total->duration, duration) ||
	       add_overflows(&total->running, or_zero(times->running)) ||
	       add_overflows(&total->waiting, or_zero(times->waiting));
}

static int check_owners(const Boot *boot, Why *why)
{
	int64_t end = boot_end_time(boot);
	Times initcalls = {}, units = {};

	FOR_EACH(call, boot->initcalls)
		if (times_overflow(&initcalls, &call->times, end))
			return why_set(why, -EBADMSG, "the times of its initcalls overflow");
	FOR_EACH(unit, boot->units)
		if (times_overflow(&units, &unit->times, end))
			return why_set(why, -EBADMSG, "the times of its units overflow");

	return 0;
}

typedef struct Extent {
	uint32_t frames, bytes;
} Extent;

/* Sets stacks[i + 1] to the extent of call i with its callers. */
static int check_calls(const BootProfile *p, const uint32_t *lengths, Extent *stacks,
		       uint64_t *bytes, Why *why)
{
	for (size_t i = 0; i < p->calls.n; i++) {
		const BootCall *call = &p->calls.items[i];

		if (call->caller >= (int64_t)i || (size_t)call->name >= p->names.n)
			return why_set(why, -EBADMSG, "profile.calls[%zu] refers to nothing", i);

		*bytes += lengths[call->name];
		stacks[i + 1] = (Extent){ stacks[call->caller + 1].frames + 1,
					  stacks[call->caller + 1].bytes + lengths[call->name] };
		if (stacks[i + 1].frames > MAX_STACK_DEPTH)
			return why_set(why, -EBADMSG, "it has a stack of more than %d frames",
				       MAX_STACK_DEPTH);
	}

	return 0;
}

static int check_mappings(const BootProfile *p, Why *why)
{
	for (size_t i = 0; i < p->mappings.n; i++) {
		const BootMapping *m = &p->mappings.items[i];

		if (m->build_id && !is_build_id(m->build_id))
			return why_set(
				why, -EBADMSG,
				"profile.mappings[%zu].build_id is not a build ID in lower case",
				i);
		if (known(m->offset) != known(m->address) || known(m->offset) != known(m->size))
			return why_set(
				why, -EBADMSG,
				"profile.mappings[%zu] has only some of offset, address and size",
				i);
	}

	return 0;
}

static int check_places(const BootProfile *p, Why *why)
{
	if (p->places.n > 0 && p->places.n != p->calls.n)
		return why_set(why, -EBADMSG, "profile.places has not one item for each call");

	for (size_t i = 0; i < p->places.n; i++) {
		const BootPlace *place = &p->places.items[i];
		const BootMapping *m;

		if ((size_t)place->mapping >= p->mappings.n)
			return why_set(why, -EBADMSG, "profile.places[%zu] refers to nothing", i);

		m = &p->mappings.items[place->mapping];
		if (place->offset >= 0 && known(m->offset) &&
		    (place->offset < m->offset || place->offset - m->offset >= m->size))
			return why_set(why, -EBADMSG, "profile.places[%zu] is outside its mapping",
				       i);
	}

	return 0;
}

static bool refers_to_nothing(const Boot *boot, const BootProfile *p, const BootSample *sample)
{
	return (size_t)sample->event >= p->events.n || (size_t)sample->call >= p->calls.n ||
	       (size_t)sample->task >= p->names.n || (size_t)sample->unit >= p->names.n ||
	       sample->initcall >= (int64_t)boot->initcalls.n;
}

static int check_profile(const Boot *boot, const BootProfile *p, Why *why)
{
	CLEANUP(freep) Extent *stacks = calloc(p->calls.n + 1, sizeof(*stacks));
	CLEANUP(freep) uint32_t *lengths = calloc(p->names.n + 1, sizeof(*lengths));
	uint64_t frames = 0, bytes = 0;
	int64_t weight = 0, n = 0;
	int r;

	if (!stacks || !lengths)
		return why_set_errno(why, -ENOMEM);

	for (size_t i = 0; i < p->names.n; i++)
		lengths[i] = strlen(p->names.items[i]);
	r = check_calls(p, lengths, stacks, &bytes, why) ?:
		    check_mappings(p, why)		 ?:
							   check_places(p, why);
	if (r < 0)
		return r;

	FOR_EACH(sample, p->samples) {
		if (refers_to_nothing(boot, p, sample))
			return why_set(why, -EBADMSG, "profile.samples[%td] refers to nothing",
				       sample - p->samples.items);
		if (add_overflows(&weight, sample->weight) || add_overflows(&n, sample->samples))
			return why_set(why, -EBADMSG, "the weights of its profile overflow");

		frames += stacks[sample->call + 1].frames;
		bytes += stacks[sample->call + 1].bytes;
		bytes += lengths[sample->task] + lengths[sample->unit];
	}

	if (frames > MAX_SPELT_FRAMES || bytes > MAX_SPELT_BYTES)
		return why_set(why, -EFBIG, "its stacks add up to more than %d frames or %d MiB",
			       MAX_SPELT_FRAMES, MAX_SPELT_BYTES >> 20);
	return 0;
}

static int check_last(const Boot *boot, Why *why)
{
	CLEANUP(arena_clear) Arena arena = {};
	BootProfile profile = boot_last_profile(boot, INT64_MIN, &arena);
	Why inner;
	int r = arena.error ? why_set_errno(&inner, arena.error) :
			      check_profile(boot, &profile, &inner);

	return r < 0 ? why_set(why, r, "in its last seconds, %.256s", inner.text) : 0;
}

static bool is_longer(const char *text, size_t limit)
{
	return text && strnlen(text, limit + 1) > limit;
}

static int refuse_long(const char *key, size_t position, int limit, Why *why)
{
	return why_set(why, -EFBIG, "%s[%zu] has a string of more than %d bytes", key, position,
		       limit);
}

static int check_lengths(const char *key, const Names *names, int limit, Why *why)
{
	for (size_t i = 0; i < names->n; i++)
		if (is_longer(names->items[i], limit))
			return refuse_long(key, i, limit, why);

	return 0;
}

static int check_jobs(const BootJobs *jobs, Why *why)
{
	for (size_t i = 0; i < jobs->n; i++)
		if (is_longer(jobs->items[i].name, WAITS_MAX_NAME))
			return refuse_long("jobs", i, WAITS_MAX_NAME, why);

	return 0;
}

static int check_waits(const BootWaits *waits, int64_t since, Why *why)
{
	for (size_t i = 0; i < waits->actors.n; i++) {
		const BootActor *actor = &waits->actors.items[i];

		if (actor->parent >= (int64_t)i ||
		    (actor->parent < 0 && actor->kind != ACTOR_THREAD))
			return why_set(why, -EBADMSG, "actors[%zu] refers to nothing", i);
		if (is_longer(actor->name, WAITS_MAX_NAME) ||
		    is_longer(actor->unit, WAITS_MAX_NAME) ||
		    is_longer(actor->file, WAITS_MAX_NAME) ||
		    is_longer(actor->device, WAITS_MAX_NAME))
			return refuse_long("actors", i, WAITS_MAX_NAME, why);
	}

	for (size_t i = 0; i < waits->gaps.n; i++) {
		const BootSpan *gap = &waits->gaps.items[i];

		if (gap->end < gap->start || gap->start < (i > 0 ? gap[-1].end : since))
			return why_set(why, -EBADMSG, "wait_gaps[%zu] is out of order", i);
	}

	return check_lengths("wait_stacks", &waits->stacks, WAITS_MAX_STACK, why) ?:
		       check_lengths("wait_origins", &waits->origins, WAITS_MAX_NAME, why);
}

static int check_stops(const BootStops *stops, Why *why)
{
	for (size_t i = 0; i < stops->jobs.n; i++) {
		const StopJob *job = &stops->jobs.items[i];

		if (known(job->end) && (!known(job->start) || job->end < job->start))
			return why_set(why, -EBADMSG, "stop_jobs[%zu] ends before it starts", i);
		if (is_longer(job->name, WAITS_MAX_NAME) || is_longer(job->manager, WAITS_MAX_NAME))
			return refuse_long("stop_jobs", i, WAITS_MAX_NAME, why);
	}

	for (size_t i = 0; i < stops->stages.n; i++) {
		const StopStage *stage = &stops->stages.items[i];

		if ((size_t)stage->job >= stops->jobs.n)
			return why_set(why, -EBADMSG, "stop_stages[%zu] refers to nothing", i);
		if (i > 0 && (COMPARE(stage->job, stage[-1].job) ?:
				      COMPARE(stage->start, stage[-1].start)) < 0)
			return why_set(why, -EBADMSG, "stop_stages[%zu] is out of order", i);
	}

	return 0;
}

int boot_validate(const Boot *boot, BootParts parts, Why *why)
{
	int r = check_phases(boot, why) ?: check_counts(boot, why);

	if (r == 0 && parts & 1 << PART_OWNERS)
		r = check_owners(boot, why);
	if (r == 0 && parts & 1 << PART_PROFILE)
		r = check_profile(boot, &boot->profile, why);
	if (r == 0 && parts & 1 << PART_JOBS)
		r = check_jobs(&boot->jobs, why);
	if (r == 0 && parts & 1 << PART_WAITS)
		r = check_waits(&boot->waits, boot->wait_span.since, why);
	if (r == 0 && parts & 1 << PART_SHUTDOWN)
		r = check_stops(&boot->stops, why);
	if (r == 0 && parts & 1 << PART_LAST)
		r = check_last(boot, why);

	return r;
}
