/* SPDX-License-Identifier: GPL-2.0 */
#include "cli/stored-last.h"

#include <inttypes.h>

#include "analysis/window.h"
#include "base/log.h"
#include "cli/explain.h"
#include "model/format.h"
#include "render/json.h"

static void note_damage(const Boot *boot, json_object *notes)
{
	if (boot->death.damaged > 0)
		explain_add_shortfall(
			notes, "The flight recorder's memory was damaged, so more may be missing.");
	if (boot->death.cpus_missed > 0)
		explain_add_shortfall(notes,
				      "The flight recorder had no room for some of the CPUs.");
}

int stored_last_choose(Arguments *args, char room[PATH_MAX])
{
	WindowRequest request = { args->directory, args->boot, args->since, args->until,
				  args->last_ns };
	int r;

	if (!streq(args->command, "top") && !streq(args->command, "profile") &&
	    !streq(args->command, "events"))
		return 0;

	r = window_find_last_seconds(&request, room);
	args->wants_last_seconds = r == 0 && room[0];
	if (args->wants_last_seconds)
		args->boot = room;
	return r;
}

static int64_t wall_of(const Boot *boot, int64_t time)
{
	return known(boot->realtime) && !__builtin_add_overflow(boot->realtime, time, &time) ?
		       time :
		       UNKNOWN;
}

int64_t stored_last_since(const Arguments *args, const Boot *boot, int64_t reach,
			  json_object *notes)
{
	int64_t end = boot->death.time, held = known(reach) ? MAX(end - reach, 0) : 0;
	int64_t covered = (int64_t)MIN(args->last_ns, (uint64_t)held);
	json_object *span = json_set(notes, KEY_SPAN, json_object_new_object());
	char text[160], time[AMOUNT_SIZE], most[AMOUNT_SIZE];

	snprintf(text, sizeof(text),
		 "the last %s of a boot that died, from a flight recorder that reaches back %s",
		 format_ns(time, covered), format_ns(most, held));
	json_set_amount(span, "from_ns", wall_of(boot, end - covered));
	json_set_amount(span, "to_ns", wall_of(boot, end));
	json_set_amount(span, "covered_ns", covered);
	json_set_amount(span, "reach_ns", held);
	json_set_string(span, KEY_COVER, text);

	if (args->last_ns > (uint64_t)held && reach > 0 &&
	    (boot->phases.n == 0 || reach > boot->phases.items->start)) {
		snprintf(
			text, sizeof(text),
			"The flight recorder has only the last %s. --since asks the history for more.",
			most);
		explain_add_shortfall(notes, text);
	}
	note_damage(boot, notes);
	return end - covered;
}

/* An idle CPU's ring reaches back further than a busy one's, which would skew the answer. */
static int64_t find_reach(const Arguments *args, const Boot *boot, const char *name)
{
	const BootEvent *event = boot_event(boot, name);
	const char *source = event ? event->definition ?: "" : "";
	bool is_clock = startswith(source, "cpu-clock") || startswith(source, "task-clock");
	int64_t reach = UNKNOWN;

	FOR_EACH(cpu, boot->last.cpus)
		if (!(args->given & ARG_CPU) || cpu->cpu == args->cpu)
			reach = MAX(reach, is_clock ? cpu->clock_since : cpu->samples_since);

	return reach;
}

int stored_last_take_profile(const Arguments *args, Boot *boot, const char *event, int64_t *since,
			     json_object *notes)
{
	Arena *arena = &boot->arenas[PART_PROFILE];
	int64_t reach = find_reach(args, boot, event);

	if (!known(reach) && args->given & ARG_CPU)
		return log_error(-EINVAL, "The flight recorder has nothing of CPU %" PRIu32 ".",
				 args->cpu);

	/* Names that come late are added to the profile's lists, in the profile's arena. */
	arena_clear(arena);
	*arena = boot->arenas[PART_LAST];
	boot->arenas[PART_LAST] = (Arena){};
	*since = stored_last_since(args, boot, reach, notes);
	boot->profile = boot_last_profile(boot, *since, arena);
	if (arena->error)
		return log_oom();

	return boot_sampled_event(boot, event) >= 0 ?
		       0 :
		       log_error(
			       -ENOENT,
			       "The flight recorder has no samples of %s. It keeps those of the kernel's persistent events that are not rare.",
			       event);
}

void stored_last_note_counts(const Boot *boot, PhaseRange phases, json_object *notes)
{
	const BootPhase *last = list_last(boot->phases);

	if (boot->end == END_DIED && boot->stopped != STOP_PANIC && last &&
	    last->phase <= phases.last && last->end == boot->death.time)
		explain_add_shortfall(
			notes,
			"That boot died without a panic, so these are lower bounds: each CPU's are as it last saved them. pevctl show has the times, in last_counts.");
}

void stored_last_note_samples(const Boot *boot, int64_t from, json_object *notes)
{
	char text[160], time[AMOUNT_SIZE];

	if (boot->end != END_DIED || boot->phases.n == 0)
		return;

	if (boot->death.samples_since > MAX(from, boot->phases.items->start)) {
		snprintf(
			text, sizeof(text),
			"The flight recorder has all samples only from %s after the kernel's start.",
			format_ns(time, MAX(boot->death.samples_since, 0)));
		explain_add_shortfall(notes, text);
	}
	note_damage(boot, notes);
}
