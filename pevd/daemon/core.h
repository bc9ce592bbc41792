/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <systemd/sd-event.h>
#include <systemd/sd-id128.h>

#include "collect/collector.h"
#include "config/settings.h"
#include "system/running-boot.h"

typedef enum Mode {
	MODE_PERSISTENT,
	MODE_STOCK, /* a kernel without the patches */
	MODE_OFF,
} Mode;

/* What is collected, and by which settings. Every part of the daemon works on it; it knows of none. */
typedef struct Core {
	sd_event *loop;
	sd_id128_t boot_id; /* the kernel's */
	RunningBoot running; /* zeroed in the initramfs */
	bool is_in_soft_reboot; /* it has yet to finish */
	int dir_fd; /* PEVD_RUNTIME_DIR; borrowed */
	Settings settings;

	Mode mode;
	Sources *sources;
	Collector *collector; /* NULL in MODE_OFF */
	bool failed; /* the collector is unusable, and the loop is ending */
} Core;

/* Logs why it fails. */
int core_new(sd_event *loop, int dir_fd, Core **out);
Core *core_free(Core *core);
DEFINE_CLEANUP(Core *, core_free)

/* Starts the configured events that do not run yet. */
int core_configure(Core *core);
/* Reads the settings again, and starts their new events. Logs why it fails. */
int core_reload(Core *core);

/* Give up after an error from the collector. The next process starts from the checkpoint. */
int core_fail(Core *core, int error);

/*
 * When, by CLOCK_MONOTONIC, a boot that does not finish has had its record. In the initramfs it moves
 * on with the time. It needs the collector.
 */
uint64_t core_boot_overdue(const Core *core);

/* Whether the kernel's boot, or a soft reboot, has yet to finish. */
static inline bool core_is_booting(const Core *core)
{
	return core->sources->status.phase != PHASE_RUNTIME || core->is_in_soft_reboot;
}

const char *mode_name(Mode mode);

/* The events that run:  for (uint32_t i = 0; (event = core_event(core, i)); i++)  */
static inline const PmuEvent *core_event(const Core *core, uint32_t i)
{
	const Tally *tally = core->collector ? state_tally(core->collector->state, i + 1) : NULL;

	return tally ? tally->event : NULL;
}
