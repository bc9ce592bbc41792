/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/core.h"

#include "base/clock.h"
#include "base/log.h"
#include "config/parameters.h"
#include "daemon/resident.h"

/* For the recorder to do its work. */
#define DEADLINE_MARGIN (60 * NSEC_PER_SEC)

uint64_t core_boot_overdue(const Core *core)
{
	uint64_t from = core->sources->status.phase > PHASE_INITRD ?
				core->sources->clocks.phase_end[PHASE_INITRD].boottime :
				clock_now(CLOCK_MONOTONIC);

	if (core->running.number > 0)
		from = core->running.start - core->running.suspended;

	return from + core->settings.deadline_ns + DEADLINE_MARGIN;
}

const char *mode_name(Mode mode)
{
	static const char *const names[] = { "persistent", "stock", "off" };

	return names[mode];
}

static int open_kernel(Core *core)
{
	int r = sources_new(core->dir_fd, core->boot_id.bytes, &core->settings, &core->sources);

	if (r < 0)
		return r;

	core->mode = !core->sources->own ? MODE_OFF :
		     core->sources->pmu	 ? MODE_PERSISTENT :
					   MODE_STOCK;
	if (core->mode == MODE_OFF)
		return 0;

	/* After the boot the checkpoint can be large, and its replay can fold. */
	if (core->sources->status.phase == PHASE_RUNTIME)
		resident_shed();

	r = collector_new(core->sources, core->dir_fd, core->boot_id.bytes, &core->collector);
	return r ?: core_configure(core);
}

int core_configure(Core *core)
{
	Sources *s = core->sources;
	uint32_t before = s->n_running;
	int r = core->collector ? sources_configure(s, &core->settings) : 0;

	if (r == 0 && core->collector)
		r = state_add_events(core->collector->state, s->events, s->n_events);
	if (r < 0)
		return core_fail(core, r);

	for (uint32_t id = before; id < s->n_running; id++) {
		const LedgerEvent *own = sources_own_event(s, core_event(core, id));

		if (own->fallback[0])
			log_info("%s is %s by perf, and so has gaps: %s.", own->event.name,
				 own->by_bpf ? "sampled" : "counted", own->fallback);
	}

	return 0;
}

/* An event that runs keeps its definition, or its count would be of two things. */
static void warn_of_changes(const Core *core)
{
	for (size_t i = 0; i < core->settings.n_events; i++) {
		const PmuEvent *event =
			sources_find_event(core->sources, core->settings.events[i].name);
		CLEANUP(buffer_clear) Buffer wanted = {};

		parameter_define(&core->settings.events[i], &wanted);
		if (event && event->id != 0 && !wanted.error &&
		    sources_own_event(core->sources, event) &&
		    !streq(event->definition, (const char *)wanted.data))
			log_warning("%s goes on as %s until the next boot.", event->name,
				    event->definition);
	}
}

int core_new(sd_event *loop, int dir_fd, Core **out)
{
	CLEANUP(core_freep) Core *core = calloc(1, sizeof(*core));
	int r;

	if (!core)
		return log_error(-ENOMEM, "Out of memory.");

	core->loop = sd_event_ref(loop);
	core->dir_fd = dir_fd;

	r = sd_id128_get_boot(&core->boot_id);
	if (r < 0)
		return log_error_errno(r, "Cannot read the boot ID");

	r = settings_load(&core->settings);
	if (r < 0)
		return log_error_errno(r, "Cannot read the settings");

	r = open_kernel(core);
	if (r < 0)
		return r;

	warn_of_changes(core);
	*out = TAKE_PTR(core);
	return 0;
}

int core_reload(Core *core)
{
	Settings fresh = {};
	int r = settings_load(&fresh);

	if (r < 0) {
		log_warning_errno(r, "Cannot read the settings, so the old ones hold");
		settings_clear(&fresh);
		return r;
	}

	settings_clear(&core->settings);
	core->settings = fresh;
	r = core_configure(core);
	if (r == 0)
		warn_of_changes(core);
	return r;
}

Core *core_free(Core *core)
{
	if (!core)
		return NULL;

	collector_free(core->collector);
	sources_free(core->sources);
	settings_clear(&core->settings);
	sd_event_unref(core->loop);
	free(core);
	return NULL;
}

int core_fail(Core *core, int error)
{
	core->failed = true;
	sd_event_exit(core->loop, EXIT_FAILURE);
	return log_error_errno(error, "Cannot go on collecting");
}
