/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <systemd/sd-bus.h>
#include <systemd/sd-event.h>

#include "collect/collector.h"
#include "config/settings.h"
#include "system/boot-watch.h"

typedef enum Mode {
	MODE_PERSISTENT,
	MODE_STOCK, /* a kernel without the patches */
	MODE_OFF,
} Mode;

typedef struct Announcer Announcer;
typedef struct Job Job;
typedef struct Keeper Keeper;
typedef struct Summary Summary;

typedef struct Manager {
	sd_event *loop;
	sd_id128_t boot_id;
	int dir_fd; /* PEVD_RUNTIME_DIR */
	Settings settings;

	Mode mode;
	Sources *sources;
	Collector *collector; /* NULL in MODE_OFF */
	bool failed; /* the collector is unusable, and the loop is ending */

	/* drain.c */
	sd_event_source *ring_sources[N_RING_KINDS], *own_sources[N_RING_KINDS], *drain_timer;
	sd_event_source *sampler_sources[N_SAMPLER_RINGS], *resume_source;
	bool busy;
	uint64_t next_sync;
	/* off-cpu.c */
	sd_event_source *off_cpu_source, *off_cpu_timer;
	char off_cpu_error[160];
	/* summary.c */
	Summary *summary;
	/* announce.c */
	Announcer *announcer;
	/* keeper.c */
	Keeper *keeper;
	uint64_t next_keeper_start;
	/* finder.c */
	sd_event_source *finder;
	/* jobs.c */
	Job *jobs;
	/* bus.c */
	sd_bus *bus;
	sd_event_source *bus_timer, *cpu_source;
	bool has_name;
	/* private.c */
	sd_event_source *private_source;
	sd_bus *peers[256];
	/* boot.c */
	BootWatch boot_watch;
	sd_event_source *boot_timer;
	uint64_t boot_finished_ns;
	bool began_in_initrd;
} Manager;

/* Logs why it fails. */
int manager_new(sd_event *loop, int dir_fd, Manager **out);
Manager *manager_free(Manager *m);
DEFINE_CLEANUP(Manager *, manager_free)

/* Starts the configured events that do not run yet. */
int manager_configure(Manager *m);
/* Reads the settings again. */
void manager_reload(Manager *m);

const char *mode_name(Mode mode);

/* Give up after an error from the collector. The next process starts from the checkpoint. */
int manager_fail(Manager *m, int error);

/* Call `handler` once, after `usec`. The source is made on first use, and moved on later ones. */
int manager_set_timer(Manager *m, sd_event_source **timer, uint64_t usec,
		      sd_event_time_handler_t handler);

/* The events that run:  for (uint32_t i = 0; (event = manager_event(m, i)); i++)  */
static inline const PmuEvent *manager_event(const Manager *m, uint32_t i)
{
	const Tally *tally = m->collector ? state_tally(m->collector->state, i + 1) : NULL;

	return tally ? tally->event : NULL;
}
