/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/manager.h"

#include "base/log.h"
#include "daemon/announce.h"
#include "daemon/boot.h"
#include "daemon/bus.h"
#include "daemon/drain.h"
#include "daemon/jobs.h"
#include "daemon/keeper.h"
#include "daemon/off-cpu.h"
#include "daemon/private.h"
#include "daemon/summary.h"

const char *mode_name(Mode mode)
{
	static const char *const names[] = { "persistent", "stock", "off" };

	return names[mode];
}

static int open_kernel(Manager *m)
{
	int r = pmu_new(&m->pmu);

	if (r == -EOPNOTSUPP) {
		log_info("This kernel has no persistent events, so there is nothing to collect.");
		m->mode = MODE_STOCK;
		return 0;
	}
	if (r < 0)
		return log_error_errno(r, "Cannot open the persistent PMU");

	if (m->pmu->status.flags & PMU_STATUS_OFF) {
		m->mode = MODE_OFF;
		return 0;
	}

	m->mode = MODE_PERSISTENT;
	return collector_new(m->pmu, m->dir_fd, m->boot_id.bytes, &m->collector);
}

int manager_new(sd_event *loop, int dir_fd, Manager **out)
{
	CLEANUP(manager_freep) Manager *m = calloc(1, sizeof(*m));
	int r;

	if (!m)
		return log_error(-ENOMEM, "Out of memory.");

	m->loop = sd_event_ref(loop);
	m->dir_fd = dir_fd;

	r = sd_id128_get_boot(&m->boot_id);
	if (r < 0)
		return log_error_errno(r, "Cannot read the boot ID");

	r = settings_load(&m->settings);
	if (r < 0)
		return log_error_errno(r, "Cannot read the settings");

	r = open_kernel(m);
	if (r < 0)
		return r;

	boot_start(m);
	off_cpu_update(m);

	r = m->collector ? announce_start(m) ?: drain_start(m) : 0;
	if (r < 0)
		return log_error_errno(r, "Cannot start draining");

	r = summary_start(m);
	if (r < 0)
		return log_error_errno(r, "Cannot set up the summaries");

	r = bus_start(m);
	if (r < 0)
		return log_error_errno(r, "Cannot set up the bus connection");

	r = private_start(m);
	if (r < 0)
		log_warning_errno(r, "Cannot listen on the private socket");

	*out = TAKE_PTR(m);
	return 0;
}

void manager_reload(Manager *m)
{
	Settings fresh = {};
	int r = settings_load(&fresh);

	if (r < 0) {
		log_warning_errno(r, "Cannot read the settings, so the old ones hold");
		settings_clear(&fresh);
		return;
	}

	settings_clear(&m->settings);
	m->settings = fresh;
	off_cpu_update(m);
	summary_reschedule(m);
	log_info("The settings have been read again.");
}

Manager *manager_free(Manager *m)
{
	if (!m)
		return NULL;

	jobs_stop(m);
	boot_stop(m);
	bus_stop(m);
	private_stop(m);
	off_cpu_release(m);
	summary_stop(m);
	drain_stop(m);
	announce_stop(m);
	keeper_stop(m);
	collector_free(m->collector);
	pmu_free(m->pmu);
	settings_clear(&m->settings);
	sd_event_unref(m->loop);
	free(m);
	return NULL;
}

int manager_fail(Manager *m, int error)
{
	m->failed = true;
	sd_event_exit(m->loop, EXIT_FAILURE);
	return log_error_errno(error, "Cannot go on collecting");
}

int manager_set_timer(Manager *m, sd_event_source **timer, uint64_t usec,
		      sd_event_time_handler_t handler)
{
	int r;

	if (!*timer)
		return sd_event_add_time_relative(m->loop, timer, CLOCK_MONOTONIC, usec,
						  50 * USEC_PER_MSEC, handler, m);

	r = sd_event_source_set_time_relative(*timer, usec);
	return r < 0 ? r : sd_event_source_set_enabled(*timer, SD_EVENT_ONESHOT);
}
