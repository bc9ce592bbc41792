/* SPDX-License-Identifier: GPL-2.0 */
#include "model/task-times.h"

/* Where in the boot an interruption or a loss fell is not recorded, so any unit may lack some. */
static bool was_unwatched(const BootOffCpu *watch, const BootPhase *phase, const Times *times)
{
	int64_t start = known(times->start) ? times->start : phase->start;

	return start < watch->since || (known(watch->until) && watch->until < phase->end) ||
	       watch->gap > 0 || watch->lost > 0;
}

/*
 * A unit is listed in the phase in which systemd started it, but its tasks are counted in the phase
 * in which they ran, and pevd draws that line a little apart from systemd. So most or all of
 * initrd-switch-root.service is counted in the userspace phase.
 */
static bool is_counted_elsewhere(const Boot *boot, const BootPhase *phase, const Times *times)
{
	int64_t until = known(phase->counted_until) ? phase->counted_until : phase->end;

	if (!known(times->start))
		return false;

	/* A sleep is counted when it ends, and a unit that is still starting may be in one. */
	return !known(times->duration) || times->start + times->duration > until ||
	       (phase > boot->phases.items && times->start < phase[-1].counted_until);
}

/* A target or a slice has no tasks and takes no time, so its zeros are true. */
static bool had_no_task_seen(const char *name, const Times *times)
{
	return times->running == 0 && times->waiting == 0 && times->blocked == 0 &&
	       (times->duration != 0 || streq(strrchr(name, '.') ?: "", ".service"));
}

static int64_t unless_zero(int64_t ns)
{
	return ns == 0 ? UNKNOWN : ns;
}

TaskTimes task_times_of_unit(const Boot *boot, Phase phase, const char *name, const Times *stored)
{
	const BootPhase *span = boot_phase(boot, phase);
	TaskTimes t = { .times = *stored };

	t.is_partial = boot->off_cpu.is_known && span &&
		       (was_unwatched(&boot->off_cpu, span, stored) ||
			is_counted_elsewhere(boot, span, stored));
	if (t.is_partial || had_no_task_seen(name, stored)) {
		t.times.running = unless_zero(stored->running);
		t.times.waiting = unless_zero(stored->waiting);
		t.times.blocked = unless_zero(stored->blocked);
	}

	return t;
}
