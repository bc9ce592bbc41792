/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/off-cpu.h"

#include "base/clock.h"
#include "base/log.h"
#include "daemon/drain.h"

/* For the record of a boot that does not finish to be taken first. */
#define DEADLINE_MARGIN (60 * NSEC_PER_SEC)

static int on_deadline(sd_event_source *source, uint64_t usec, void *userdata)
{
	off_cpu_update(userdata);
	return 0;
}

/* It runs from the end of the initramfs. Until then it is put off each time that it comes. */
static uint64_t deadline_of(const Manager *m)
{
	uint64_t from = m->sources->status.phase > PHASE_INITRD ?
				m->sources->clocks.phase_end[PHASE_INITRD].boottime :
				clock_now(CLOCK_MONOTONIC);

	return from + m->settings.deadline_ns + DEADLINE_MARGIN;
}

static bool is_wanted(Manager *m)
{
	uint64_t now = clock_now(CLOCK_MONOTONIC), end = deadline_of(m);

	if (m->settings.off_cpu != OFF_CPU_BOOT)
		return m->settings.off_cpu == OFF_CPU_ALWAYS;
	if (m->sources->status.phase == PHASE_RUNTIME || now >= end)
		return false;

	return manager_set_timer(m, &m->off_cpu_timer, (end - now) / 1000 + 1, on_deadline) >= 0;
}

static int start(Manager *m)
{
	const char *step;
	OffCpu *source;
	int r = off_cpu_new(&source, &step);

	if (r == 0)
		return collector_start_off_cpu(m->collector, source) ?: drain_watch_off_cpu(m);

	snprintf(m->off_cpu_error, sizeof(m->off_cpu_error), "cannot %s: %s", step, strerror(-r));
	log_warning("Units' waiting times and " OFF_CPU_EVENT " are not collected: %s.",
		    m->off_cpu_error);
	return 0;
}

static int stop(Manager *m)
{
	m->off_cpu_source = sd_event_source_disable_unref(m->off_cpu_source);
	return collector_stop_off_cpu(m->collector);
}

/* What has fallen silent has lost track of the tasks, and cannot be woken. */
static bool has_expired(const OffCpu *source)
{
	return off_cpu_expiry(source) - 1 < clock_now(CLOCK_MONOTONIC);
}

void off_cpu_update(Manager *m)
{
	bool wanted;
	int r = 0;

	if (!m->collector || m->failed)
		return;

	m->off_cpu_timer = sd_event_source_disable_unref(m->off_cpu_timer);
	wanted = is_wanted(m);

	/* What an earlier process has left running is taken over even to be stopped. */
	if (!m->collector->off_cpu && off_cpu_is_pinned())
		r = start(m);
	if (r == 0 && m->collector->off_cpu && (!wanted || has_expired(m->collector->off_cpu)))
		r = stop(m);
	if (r == 0 && !m->collector->off_cpu && wanted)
		r = start(m);

	/* The programs outlast us by a little, so that it is we who end them, with a last flush. */
	if (r == 0 && m->collector->off_cpu)
		r = off_cpu_set_expiry(m->collector->off_cpu,
				       m->settings.off_cpu == OFF_CPU_ALWAYS ?
					       0 :
					       deadline_of(m) + DEADLINE_MARGIN);
	else if (r == 0)
		off_cpu_unpin();

	if (r < 0)
		manager_fail(m, r);
}

void off_cpu_release(Manager *m)
{
	sd_event_source_disable_unref(m->off_cpu_timer);
	sd_event_source_disable_unref(m->off_cpu_source);
}

int off_cpu_catch_up(Manager *m)
{
	if (!m->collector->off_cpu)
		return 0;

	return off_cpu_flush(m->collector->off_cpu) ?: drain_now(m);
}

const char *off_cpu_unavailable(const Manager *m)
{
	if (m->collector->state->off_cpu.since != 0)
		return NULL;
	if (m->off_cpu_error[0])
		return m->off_cpu_error;
	if (m->settings.off_cpu == OFF_CPU_NEVER)
		return "the settings say OffCpu=no";

	return "it is collected during the boot, and pevd has nothing from then";
}
