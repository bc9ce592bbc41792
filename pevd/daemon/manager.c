/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/manager.h"

#include "base/log.h"
#include "config/parameters.h"
#include "daemon/announce.h"
#include "daemon/boot.h"
#include "daemon/bus.h"
#include "daemon/drain.h"
#include "daemon/finder.h"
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
	int r = sources_new(m->dir_fd, m->boot_id.bytes, &m->settings, &m->sources);

	if (r < 0)
		return r;

	m->mode = !m->sources->own ? MODE_OFF : m->sources->pmu ? MODE_PERSISTENT : MODE_STOCK;
	if (m->mode == MODE_OFF)
		return 0;

	r = collector_new(m->sources, m->dir_fd, m->boot_id.bytes, &m->collector);
	return r ?: manager_configure(m);
}

int manager_configure(Manager *m)
{
	Sources *s = m->sources;
	uint32_t before = s->n_running;
	int r = m->collector ? sources_configure(s, &m->settings) : 0;

	if (r == 0 && m->collector)
		r = state_add_events(m->collector->state, s->events, s->n_events);
	if (r < 0)
		return manager_fail(m, r);

	for (uint32_t id = before; id < s->n_running; id++) {
		const LedgerEvent *own = sources_own_event(s, manager_event(m, id));

		if (own->fallback[0])
			log_info("%s is %s by perf, and so has gaps: %s.", own->event.name,
				 own->by_bpf ? "sampled" : "counted", own->fallback);
	}

	return 0;
}

/* An event that runs keeps its definition, or its count would be of two things. */
static void warn_of_changes(const Manager *m)
{
	for (size_t i = 0; i < m->settings.n_events; i++) {
		const PmuEvent *event = sources_find_event(m->sources, m->settings.events[i].name);
		CLEANUP(buffer_clear) Buffer wanted = {};

		parameter_define(&m->settings.events[i], &wanted);
		if (event && event->id != 0 && !wanted.error &&
		    sources_own_event(m->sources, event) &&
		    !streq(event->definition, (const char *)wanted.data))
			log_warning("%s goes on as %s until the next boot.", event->name,
				    event->definition);
	}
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

	warn_of_changes(m);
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
	if (manager_configure(m) < 0 || drain_now(m) < 0)
		return;

	warn_of_changes(m);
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
	finder_stop(m);
	collector_free(m->collector);
	sources_free(m->sources);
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
