/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "system/systemd.h"

/* How a program that may block waits for the end of the boot. The daemon has boot-watch.h. */

#define BOOT_WAIT_FOREVER UINT64_MAX
/* For systemd or pevd to be back from a restart. */
#define BOOT_WAIT_PATIENCE_NS (10 * NSEC_PER_SEC)

/* The boot as pevd sees it. Under another init, that is all there is to go by. */
typedef struct BootProgress {
	bool is_in_boot;
	uint64_t initrd_end; /* 0 if it is unknown */
} BootProgress;

typedef struct BootWait {
	/* It logs why it fails. */
	int (*ask_pevd)(void *userdata, BootProgress *out);
	void *userdata;

	/* Filled in; the caller closes it. Under another init these stay NULL and 0. */
	sd_bus *systemd;
	BootMarks marks;

	uint64_t passed_ns; /* since the real root started, if the boot has not finished */
} BootWait;

/*
 * Returns 1 once the boot has finished, and 0 if it has not `deadline_ns` after the real root started.
 * With a deadline of 0 it does not wait. It logs why it fails.
 */
int boot_wait(BootWait *w, uint64_t deadline_ns);

/* Whether pevd has heard of the end of the boot. That costs systemd nothing. */
bool boot_wait_has_news(void);

/* Asks pevd one last time. After a boot that has finished, it gives pevd a moment to hear of that. */
int boot_wait_for_pevd(BootWait *w);
