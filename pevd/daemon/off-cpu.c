/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/off-cpu.h"

#include "base/clock.h"
#include "base/log.h"
#include "daemon/timer.h"

#define EXPIRY_MARGIN (60 * NSEC_PER_SEC)

struct OffCpuSwitch {
	Core *core;
	Drain *drain;
	sd_event_source *source, *copies_source, *timer;
	char error[160]; /* why it could not be started */
};

static int on_deadline(sd_event_source *source, uint64_t usec, void *userdata)
{
	off_cpu_switch_update(userdata);
	return 0;
}

static bool is_wanted(OffCpuSwitch *s)
{
	uint64_t now = clock_now(CLOCK_MONOTONIC), end = core_boot_overdue(s->core);

	if (s->core->settings.off_cpu != OFF_CPU_BOOT)
		return s->core->settings.off_cpu == OFF_CPU_ALWAYS;
	if (!core_is_booting(s->core) || now >= end)
		return false;

	return timer_set(s->core->loop, &s->timer, (end - now) / 1000 + 1, on_deadline, s) >= 0;
}

static int watch(OffCpuSwitch *s, OffCpu *source)
{
	const CopyRing *copies = off_cpu_copies(source);
	int r = drain_watch_ring(s->drain, off_cpu_ring(source)->fd, &s->source);

	return r == 0 && copies->id ? drain_watch_ring(s->drain, copies->fd, &s->copies_source) : r;
}

static int start(OffCpuSwitch *s)
{
	const char *step;
	OffCpu *source;
	int r = off_cpu_new(&source, &step);

	if (r == 0)
		return collector_start_off_cpu(s->core->collector, source) ?: watch(s, source);

	snprintf(s->error, sizeof(s->error), "cannot %s: %s", step, strerror(-r));
	log_warning("Units' waiting times and " OFF_CPU_EVENT " are not collected: %s.", s->error);
	return 0;
}

static int stop(OffCpuSwitch *s)
{
	s->source = sd_event_source_disable_unref(s->source);
	s->copies_source = sd_event_source_disable_unref(s->copies_source);
	return collector_stop_off_cpu(s->core->collector);
}

/* What has fallen silent has lost track of the tasks, and cannot be woken. */
static bool has_expired(const OffCpu *source)
{
	return off_cpu_expiry(source) - 1 < clock_now(CLOCK_MONOTONIC);
}

void off_cpu_switch_update(OffCpuSwitch *s)
{
	bool wanted;
	int r = 0;

	if (!s->core->collector || s->core->failed)
		return;

	s->timer = sd_event_source_disable_unref(s->timer);
	wanted = is_wanted(s);

	/* What an earlier process has left running is taken over even to be stopped. */
	if (!s->core->collector->off_cpu && off_cpu_is_pinned())
		r = start(s);
	if (r == 0 && s->core->collector->off_cpu &&
	    (!wanted || has_expired(s->core->collector->off_cpu)))
		r = stop(s);
	if (r == 0 && !s->core->collector->off_cpu && wanted)
		r = start(s);

	/* The programs outlast us by a little, so that it is we who end them, with a last flush. */
	if (r == 0 && s->core->collector->off_cpu)
		r = off_cpu_set_expiry(s->core->collector->off_cpu,
				       s->core->settings.off_cpu == OFF_CPU_ALWAYS ?
					       0 :
					       core_boot_overdue(s->core) + EXPIRY_MARGIN);
	else if (r == 0)
		off_cpu_unpin();

	if (r < 0)
		core_fail(s->core, r);
}

int off_cpu_switch_catch_up(OffCpuSwitch *s)
{
	if (!s->core->collector->off_cpu)
		return 0;

	return off_cpu_flush(s->core->collector->off_cpu) ?: drain_now(s->drain);
}

const char *off_cpu_switch_unavailable(const OffCpuSwitch *s)
{
	if (s->core->collector->state->off_cpu.since != 0)
		return NULL;
	if (s->error[0])
		return s->error;
	if (s->core->settings.off_cpu == OFF_CPU_NEVER)
		return "the settings say OffCpu=no";

	return "it is collected during the boot, and pevd has nothing from then";
}

const char *off_cpu_switch_fault(const OffCpuSwitch *s)
{
	return s->error[0] ? off_cpu_switch_unavailable(s) : NULL;
}

int off_cpu_switch_new(Core *core, Drain *drain, OffCpuSwitch **out)
{
	OffCpuSwitch *s = malloc(sizeof(*s));

	if (!s)
		return -ENOMEM;

	*s = (OffCpuSwitch){ .core = core, .drain = drain };
	*out = s;
	return 0;
}

OffCpuSwitch *off_cpu_switch_free(OffCpuSwitch *s)
{
	if (!s)
		return NULL;

	sd_event_source_disable_unref(s->timer);
	sd_event_source_disable_unref(s->source);
	sd_event_source_disable_unref(s->copies_source);
	free(s);
	return NULL;
}
