/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <systemd/sd-bus.h>
#include <systemd/sd-event.h>

#include "system/running-boot.h"

/* The daemon makes this file in its folder once it has heard of the end of the boot. */
#define BOOT_ENDED_FILE "boot-ended"

/*
 * Finds out from systemd that the boot has finished, whether that is past or still to come, and then
 * starts the recorder. It also starts it when the boot is overdue, and at the deadline. It never waits
 * for systemd, and never polls it.
 */
typedef struct BootWatch BootWatch;

/* Each is called at most once. */
typedef struct BootHandlers {
	/* With systemd's own time for it, in CLOCK_MONOTONIC. Returns whether to record the boot. */
	bool (*finished)(uint64_t finished_ns, void *userdata);
	/* The finished boot has been handed to the recorder, or will never be. */
	void (*done)(bool is_recording, void *userdata);
	void *userdata;
} BootHandlers;

int boot_watch_new(sd_event *loop, const RunningBoot *boot, uint64_t deadline_ns,
		   const BootHandlers *handlers, BootWatch **out);
BootWatch *boot_watch_free(BootWatch *w);
DEFINE_CLEANUP(BootWatch *, boot_watch_free)

int boot_watch_set_deadline(BootWatch *w, uint64_t deadline_ns);

/* For each connection to the system bus. It does without one, too. */
int boot_watch_connect(BootWatch *w, sd_bus *bus);
void boot_watch_disconnect(BootWatch *w);

bool in_initrd(void);
