/* SPDX-License-Identifier: GPL-2.0 */
#include "flight/recover.h"

#include "kernel/pmu.h"
#include "record/sampled.h"

/* So that the counts of all CPUs and phases can be added up. It is 19 hours of a clock. */
#define MAX_COUNT (UINT64_C(1) << 46)

static int64_t time_of(const Flight *f, uint64_t time)
{
	return (int64_t)time - f->boot_offset;
}

static const char *text_of(Arena *arena, const char *bytes)
{
	return bytes[0] ? arena_escape(arena, bytes) : NULL;
}

static void add_system(const Flight *f, Boot *boot)
{
	Arena *arena = &boot->arenas[PART_SUMMARY];

	boot->end = END_DIED;
	boot->mode = "persistent";
	boot->pevd_version = PEVD_VERSION;
	boot->realtime = known(f->realtime) ? f->realtime : boot->realtime;
	boot->log_offset = f->boot_offset;
	boot->system.architecture = text_of(arena, f->machine);
	boot->system.kernel = text_of(arena, f->release);
	boot->system.kernel_build = text_of(arena, f->version);
	boot->system.cmdline = text_of(arena, f->cmdline);
}

/* Up to the first whose end is lost. Returns where the last one ends. */
static uint64_t add_phases(const Flight *f, Boot *boot)
{
	uint64_t start = f->kernel->start;

	for (Phase phase = 0; phase <= MIN(f->phase, PHASE_USERSPACE); phase++) {
		uint64_t end = phase < f->phase ? f->phase_end[phase] : f->end;

		if (end == 0 || end < start)
			break;
		if (phase == PHASE_INITRD && phase < f->phase && end - start <= MIN_INITRD_NS)
			continue;

		list_add(&boot->arenas[PART_SUMMARY], &boot->phases,
			 { phase, time_of(f, start), time_of(f, end), time_of(f, end) });
		start = end;
	}

	return start;
}

/*
 * A CPU that has no record of a phase's end had not come up by then, unless memory is damaged. The last
 * phase ends with the last that is known.
 */
static int64_t count_at_end(const Flight *f, const FlightLane *lane, const FlightEvent *event,
			    Phase phase)
{
	const FlightRecord *record = phase < f->phase ? NULL : flight_last_counts(lane, event);
	const FlightCount *count;

	FOR_EACH(item, lane->phases.records) {
		if ((*item)->detail == phase)
			record = *item;
		else if ((*item)->detail < phase && !record &&
			 item == list_last(lane->phases.records))
			return UNKNOWN;
	}

	count = flight_count(record, event);
	if (!record)
		return f->damaged ? UNKNOWN : 0;
	return count && count->value < MAX_COUNT ? (int64_t)count->value : UNKNOWN;
}

/* After a panic each CPU has its counts as of then, so older ones must not stand in for those. */
static bool has_last_counts(const Flight *f, const FlightLane *lane, const FlightEvent *event)
{
	const FlightRecord *record = flight_last_counts(lane, event);

	return f->stopped != STOP_PANIC || (record && f->panic.records.n > 0 &&
					    record->time >= f->panic.records.items[0]->time);
}

/* They are unknown unless every CPU's are known. */
static Numbers counts_in(const Flight *f, const FlightEvent *event, Phase phase, Arena *arena)
{
	uint32_t n = f->kernel->n_cpus;
	Numbers counts = { arena_take_numbers(arena, n), n };

	if (!counts.items || !f->state || f->state->cpus_missed > 0 || f->lanes.n == 0 ||
	    (f->damaged && f->lanes.n < f->header->n_lanes))
		return (Numbers){};

	memset(counts.items, 0, n * sizeof(*counts.items));
	FOR_EACH(lane, f->lanes) {
		int64_t before = phase > PHASE_KERNEL ? count_at_end(f, lane, event, phase - 1) : 0;
		int64_t after = count_at_end(f, lane, event, phase);

		if (lane->cpu >= n || !known(before) || after < before ||
		    (phase == f->phase && !has_last_counts(f, lane, event)))
			return (Numbers){};
		counts.items[lane->cpu] = after - before;
	}

	return counts;
}

static void add_event(const Replay *r, const FlightEvent *from, Boot *boot)
{
	Arena *arena = &boot->arenas[PART_SUMMARY];
	const Flight *f = r->flight;
	BootEvent event = {
		.name = arena_escape(arena, from->is.name),
		.unit = from->is.flags & PMU_EVENT_NS ? "ns" : "hits",
		.source = "persistent",
		.definition = arena_escape(arena, from->is.definition),
		.since = from->is.since ? MAX(time_of(f, from->is.since), 0) : 0,
		.samples = UNKNOWN,
		.lost = from->is.sample_type ? (int64_t)flight_total(f, from).lost : UNKNOWN,
		.unlisted = UNKNOWN,
	};

	if (from->is.id == 0) {
		list_add(arena, &boot->unavailable,
			 { event.name, text_of(arena, from->is.error) ?: "it did not run" });
		return;
	}

	if (from->is.flags & PMU_EVENT_HARDWARE)
		event.lost = UNKNOWN;
	else if (f->kernel)
		FOR_EACH(phase, boot->phases)
			event.counts[phase->phase] = counts_in(f, from, phase->phase, arena);

	FOR_EACH(lane, f->lanes)
		if (flight_is_spared(lane, &from->is))
			list_add(arena, &event.gaps, { lane->cpu, 0, MAX(time_of(f, f->end), 0) });

	if (pmu_event_is_recorded(&from->is)) {
		event.samples = 0;
		FOR_EACH(hit, boot->recorded)
			event.samples += streq(hit->name, event.name);
		event.unlisted = MAX(or_zero(boot_event_count(&event, PHASE_RANGE_ALL)) -
					     or_zero(event.lost) - event.samples,
				     0);
	}

	list_add(arena, &boot->events, event);
}

static void add_hits(const Replay *r, uint64_t end, Boot *boot)
{
	Arena *arena = &boot->arenas[PART_RECORDED], *owners = &boot->arenas[PART_OWNERS];

	FOR_EACH(from, r->hits.list) {
		const BootField *module = boot_hit_field(&from->is, "name");

		if ((uint64_t)from->is.time > end)
			continue;

		list_add(arena, &boot->recorded,
			 flight_hit_copy(from, r->flight->boot_offset, arena));
		if (module && streq(from->is.name, "module_load"))
			list_add(owners, &boot->modules,
				 { arena_copy(owners, module->value.text),
				   time_of(r->flight, from->is.time) });
	}
}

/* From when every CPU has all of its samples of the clock, or UINT64_MAX. */
static uint64_t find_clock_reach(const Replay *r)
{
	const Flight *f = r->flight;
	const PmuEvent *clock = NULL;
	uint64_t since = 0;

	FOR_EACH(query, r->queries)
		if (streq(query->event_name, PMU_CLOCK_EVENT))
			clock = &f->by_id[query->event]->is;
	if (!clock)
		return UINT64_MAX;

	FOR_EACH(lane, f->lanes) {
		if (lane->clock.damaged || flight_is_spared(lane, clock))
			return UINT64_MAX;
		since = MAX(since, flight_reach(f, &lane->clock));
	}

	return since;
}

/* Those of the boot come first, so each keeps its position. */
static void add_initcalls(Replay *r, Boot *boot)
{
	Arena *arena = &boot->arenas[PART_OWNERS];
	const Flight *f = r->flight;
	uint64_t clock_since = find_clock_reach(r);

	for (uint32_t i = 0; i < timeline_n_initcalls(&r->timeline); i++) {
		const Initcall *from = timeline_initcall(&r->timeline, i);
		const struct ObjectKey object = profile_object(r->profile, from->object)->key;
		BootInitcall call = { .phase = from->phase,
				      .times = TIMES_UNKNOWN,
				      .result = UNKNOWN };

		if (from->phase == PHASE_RUNTIME)
			return;

		call.name = replay_initcall_name(r, from, arena);
		call.times.start = time_of(f, from->start);
		/* One that never returned may have kept the clock's interrupt out. */
		if (from->state == INITCALL_RETURNED) {
			call.times.duration = (int64_t)(from->end - from->start);
			call.result = from->result;
			if (from->start >= clock_since)
				call.times.running =
					MIN((int64_t)from->running, call.times.duration);
		}
		if (object.kind != OBJECT_KERNEL) {
			call.module = arena_escape(arena, profile_string(r->profile, object.name));
			call.unit = arena_escape(arena, profile_string(r->profile, from->unit));
		}

		list_add(arena, &boot->initcalls, call);
	}
}

static int add_profile(Replay *r, Boot *boot)
{
	int error = boot_add_samples(boot, r->profile, r->queries.items, r->queries.n, &r->frames);
	int64_t n[FLIGHT_MAX_EVENT_ID + 1] = {};

	FOR_EACH(sample, boot->profile.samples) {
		n[sample->event] += sample->samples;
		if (sample->initcall >= (int64_t)boot->initcalls.n)
			sample->initcall = -1;
	}

	FOR_EACH(event, boot->events)
		if (boot_sampled_event(boot, event->name) >= 0)
			event->samples = n[boot_sampled_event(boot, event->name)];

	return error;
}

int flight_add_boot(Replay *r, Boot *boot)
{
	const Flight *f = r->flight;
	int64_t n_started;

	add_system(f, boot);
	if (f->kernel) {
		add_hits(r, add_phases(f, boot), boot);
		add_initcalls(r, boot);
	}

	FOR_EACH(event, f->events)
		add_event(r, event, boot);

	n_started = boot_event_count(boot_event(boot, "initcall_start"), PHASE_RANGE_ALL);
	if (known(n_started))
		boot->faults.initcalls_missed = MAX(n_started - (int64_t)boot->initcalls.n, 0);

	return (f->kernel ? add_profile(r, boot) : 0) ?: boot_error(boot);
}
