/* SPDX-License-Identifier: GPL-2.0 */
#include "model/boot.h"

#define HEX_DIGITS "0123456789abcdef"
#define MAX_BUILD_ID 128

const char *const boot_end_names[] = {
	[END_FINISHED] = "finished", [END_DEADLINE] = "deadline", [END_EARLY] = "early",
	[END_UNKNOWN] = "unknown",   [END_DIED] = "died",
};

const char *const boot_stop_names[] = {
	[STOP_UNKNOWN] = "unknown", [STOP_SHUTDOWN] = "shutdown",	[STOP_PANIC] = "panic",
	[STOP_UNCLEAN] = "unclean", [STOP_SOFT_REBOOT] = "soft-reboot",
};

const char *const shutdown_seen_names[] = {
	[SEEN_PART] = "part",
	[SEEN_UNTIL_UNMOUNT] = "unmount",
	[SEEN_UNTIL_KILL] = "kill",
};

const char *const outer_phase_names[] = { "firmware", "loader", "shutdown" };

const char *const actor_kind_names[] = {
	[ACTOR_THREAD] = "thread", [ACTOR_PROGRAM] = "program", [ACTOR_INITCALL] = "initcall",
	[ACTOR_WORK] = "work",	   [ACTOR_ASYNC] = "async",	[ACTOR_PROBE] = "probe",
};

Boot *boot_new(void)
{
	Boot *boot = malloc(sizeof(*boot));

	if (boot)
		*boot = (Boot){
			.number = UNKNOWN,
			.realtime = UNKNOWN,
			.log_offset = UNKNOWN,
			.soft_reboot = { .number = UNKNOWN, .ordered = UNKNOWN, .start = UNKNOWN },
			.firmware = UNKNOWN,
			.loader = UNKNOWN,
			.shutdown = { .start = UNKNOWN, .end = UNKNOWN },
			.death = DEATH_NONE,
			.system = { .cpus = UNKNOWN, .memory_bytes = UNKNOWN },
			.off_cpu = { false, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN },
			.wait_span = { false, UNKNOWN, UNKNOWN, UNKNOWN },
			.faults = { UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN },
		};
	return boot;
}

Boot *boot_free(Boot *boot)
{
	for (BootPart part = 0; boot && part < N_PARTS; part++)
		arena_clear(&boot->arenas[part]);

	free(boot);
	return NULL;
}

int boot_error(const Boot *boot)
{
	for (BootPart part = 0; part < N_PARTS; part++)
		if (boot->arenas[part].error)
			return boot->arenas[part].error;

	return 0;
}

int64_t boot_date(const Boot *boot)
{
	int64_t date;

	return !known(boot->realtime) ||
			       __builtin_add_overflow(boot->realtime,
						      or_zero(boot->soft_reboot.start), &date) ?
		       UNKNOWN :
		       date;
}

BootProfile boot_last_profile(const Boot *boot, int64_t since, Arena *arena)
{
	BootProfile profile = boot->last.profile;

	FOR_EACH(s, boot->last.samples)
		if (s->time >= since)
			list_add(arena, &profile.samples,
				 { s->event, s->phase, s->call, s->task, s->unit, s->cpu, -1,
				   s->weight, 1 });
	return profile;
}

const BootPhase *boot_phase(const Boot *boot, Phase phase)
{
	FOR_EACH(item, boot->phases)
		if (item->phase == phase)
			return item;

	return NULL;
}

const BootEvent *boot_event(const Boot *boot, const char *name)
{
	FOR_EACH(event, boot->events)
		if (streq(event->name, name))
			return event;

	return NULL;
}

const char *boot_unavailable(const Boot *boot, const char *name)
{
	FOR_EACH(item, boot->unavailable)
		if (streq(item->name, name))
			return item->reason;

	return NULL;
}

const char *boot_initcall_module(const BootInitcall *call)
{
	/* Once init runs there are only modules' initcalls, even if the load itself was missed. */
	return call->module ?: call->phase == PHASE_KERNEL ? NULL : call->name;
}

const BootField *boot_hit_field(const BootHit *hit, const char *name)
{
	FOR_EACH(field, hit->fields)
		if (streq(field->name, name))
			return field;

	return NULL;
}

bool is_build_id(const char *text)
{
	size_t n = strspn(text, HEX_DIGITS);

	return n > 0 && n % 2 == 0 && n <= MAX_BUILD_ID && !text[n];
}

BootMapping mapping_copy(Arena *arena, const BootMapping *mapping)
{
	return (BootMapping){ arena_copy(arena, mapping->name),
			      arena_copy(arena, mapping->build_id), mapping->offset,
			      mapping->address, mapping->size };
}

int64_t mapping_kept_offset(const BootMapping *mapping, uint64_t offset)
{
	return (mapping->build_id || known(mapping->address)) && offset <= MAPPING_MAX_NUMBER ?
		       (int64_t)offset :
		       -1;
}

int unnamed_frame_file(const char *name)
{
	const char *plus = strrchr(name, '+'), *digits = plus ? startswith(plus, "+0x") : NULL;

	return digits && digits[0] && !digits[strspn(digits, HEX_DIGITS)] ? (int)(plus - name) : -1;
}

int boot_sampled_event(const Boot *boot, const char *name)
{
	for (size_t i = 0; i < boot->profile.events.n; i++)
		if (streq(boot->profile.events.items[i], name))
			return (int)i;

	return -1;
}

BootSpan boot_outer_phase(const Boot *boot, OuterPhase phase)
{
	int64_t loader = or_zero(boot->loader);

	if (phase == OUTER_FIRMWARE && known(boot->firmware))
		return (BootSpan){ -loader - boot->firmware, -loader };
	if (phase == OUTER_LOADER && known(boot->loader))
		return (BootSpan){ -loader, 0 };
	if (phase == OUTER_SHUTDOWN && boot->shutdown.is_known)
		return (BootSpan){ boot->shutdown.start, boot->shutdown.end };

	return (BootSpan){ UNKNOWN, UNKNOWN };
}

int64_t boot_outer_length(const Boot *boot, OuterPhase phase)
{
	BootSpan span = boot_outer_phase(boot, phase);

	return !known(span.start) || (phase == OUTER_SHUTDOWN && boot->shutdown.seen == SEEN_PART) ?
		       UNKNOWN :
		       span.end - span.start;
}

int64_t boot_end_time(const Boot *boot)
{
	return boot->phases.n > 0 ? boot->phases.items[boot->phases.n - 1].end : 0;
}

int64_t boot_duration(const Boot *boot)
{
	return boot->phases.n > 0 ? boot_end_time(boot) - boot->phases.items->start : 0;
}

int64_t boot_startup_time(const Boot *boot)
{
	if (boot->soft_reboot.is_known)
		return boot->end == END_FINISHED && known(boot->soft_reboot.ordered) ?
			       boot_end_time(boot) - boot->soft_reboot.ordered :
			       UNKNOWN;

	return boot->end == END_FINISHED ?
		       or_zero(boot->firmware) + or_zero(boot->loader) + boot_end_time(boot) :
		       UNKNOWN;
}

int64_t boot_event_count(const BootEvent *event, PhaseRange phases)
{
	int64_t total = UNKNOWN;

	for (Phase phase = phases.first; event && phase <= MIN(phases.last, PHASE_USERSPACE);
	     phase++) {
		if (event->counts[phase].items)
			total = or_zero(total);
		FOR_EACH(count, event->counts[phase])
			total += *count;
	}

	return total;
}

int64_t boot_event_whole_count(const BootEvent *event, PhaseRange phases)
{
	return share_is_partial(boot_event_share(event, phases)) ? UNKNOWN :
								   boot_event_count(event, phases);
}

Share boot_event_share(const BootEvent *event, PhaseRange phases)
{
	Share sum = {};

	for (Phase phase = phases.first; event && phase <= MIN(phases.last, PHASE_USERSPACE);
	     phase++) {
		sum.enabled += or_zero(event->shares.phases[phase].enabled);
		sum.running += or_zero(event->shares.phases[phase].running);
	}

	return sum;
}
