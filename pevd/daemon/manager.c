/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/manager.h"

#include "base/log.h"
#include "daemon/bus.h"
#include "daemon/hotplug.h"
#include "daemon/private.h"
#include "daemon/summary.h"

struct Manager {
	Core *core;
	Recovery *recovery;
	Announcer *announcer;
	Finder *finder;
	Keeper *keeper;
	Unwinding *unwinding;
	Jobs *jobs, *explainers;
	Waits *waits;
	Drain *drain;
	OffCpuSwitch *off_cpu;
	Summary *summary;
	Hotplug *hotplug;
	Boot *boot;
	Minutes *minutes;
	BusObject object;
	Bus *bus;
	Private *private;
};

/* None of these does anything yet. */
static int make_parts(Manager *m)
{
	int r = announcer_new(m->core, &m->announcer);

	r = r ?: finder_new(m->core, &m->finder);
	r = r ?: keeper_new(m->core, &m->keeper);
	r = r ?: unwinding_new(m->core, &m->unwinding);
	r = r ?: jobs_new(m->core, &m->jobs);
	r = r ?: jobs_new(m->core, &m->explainers);
	r = r ?: waits_new(m->core, &m->waits);
	r = r ?: drain_new(m->core, m->announcer, m->finder, m->keeper, m->unwinding, &m->drain);
	r = r ?: off_cpu_switch_new(m->core, m->drain, &m->off_cpu);
	r = r ?: boot_new(m->core, m->off_cpu, m->waits, &m->boot);
	r = r ?: minutes_new(m->core, m->announcer, m->drain, m->off_cpu, m->jobs, &m->minutes);

	m->object = (BusObject){
		.core = m->core,
		.announcer = m->announcer,
		.keeper = m->keeper,
		.unwinding = m->unwinding,
		.jobs = m->jobs,
		.explainers = m->explainers,
		.drain = m->drain,
		.off_cpu = m->off_cpu,
		.waits = m->waits,
		.boot = m->boot,
		.recovery = m->recovery,
		.minutes = m->minutes,
	};
	return r;
}

static int start(Manager *m)
{
	int r = boot_start(m->boot);

	if (r < 0)
		return log_error_errno(r, "Cannot watch for the end of the boot");

	minutes_configure(m->minutes);
	waits_update(m->waits);
	off_cpu_switch_update(m->off_cpu);

	r = drain_start(m->drain);
	if (r < 0)
		return log_error_errno(r, "Cannot start draining");

	r = m->core->collector ? summary_new(m->core, m->drain, &m->summary) : 0;
	if (r < 0)
		return log_error_errno(r, "Cannot set up the summaries");

	r = hotplug_new(m->core, m->drain, m->announcer, &m->hotplug);
	if (r < 0)
		log_warning_errno(r,
				  "Cannot watch the CPUs, so there will be no CpusChanged signal");

	r = bus_new(m->core->loop, &m->object, m->announcer, m->boot, &m->bus);
	if (r < 0)
		return log_error_errno(r, "Cannot set up the bus connection");

	r = private_new(m->core->loop, m->core->boot_id, &m->object, &m->private);
	if (r < 0)
		log_warning_errno(r, "Cannot listen on the private socket");

	return 0;
}

int manager_new(sd_event *loop, int dir_fd, Manager **out)
{
	CLEANUP(manager_freep) Manager *m = calloc(1, sizeof(*m));
	int r;

	if (!m)
		return log_error(-ENOMEM, "Out of memory.");

	r = core_new(loop, dir_fd, &m->core);
	if (r < 0)
		return r;
	if (recovery_new(m->core, &m->recovery) < 0 || make_parts(m) < 0)
		return log_error(-ENOMEM, "Out of memory.");

	r = start(m);
	if (r < 0)
		return r;

	*out = TAKE_PTR(m);
	return 0;
}

Manager *manager_free(Manager *m)
{
	if (!m)
		return NULL;

	private_free(m->private);
	bus_free(m->bus);
	minutes_free(m->minutes);
	boot_free(m->boot);
	hotplug_free(m->hotplug);
	summary_free(m->summary);
	off_cpu_switch_free(m->off_cpu);
	drain_free(m->drain);
	waits_free(m->waits);
	jobs_free(m->explainers);
	jobs_free(m->jobs);
	unwinding_free(m->unwinding);
	keeper_free(m->keeper);
	finder_free(m->finder);
	announcer_free(m->announcer);
	recovery_free(m->recovery);
	core_free(m->core);
	free(m);
	return NULL;
}

void manager_reload(Manager *m)
{
	if (core_reload(m->core) < 0 || drain_now(m->drain) < 0)
		return;

	waits_update(m->waits);
	off_cpu_switch_update(m->off_cpu);
	boot_reload(m->boot);
	minutes_configure(m->minutes);
	if (m->summary)
		summary_reschedule(m->summary);
	log_info("The settings have been read again.");
}

void manager_leave(Manager *m)
{
	if (!m->core->collector || m->core->failed)
		return;

	waits_save(m->waits);
	boot_leave(m->boot);
	drain_last(m->drain);
}
