/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/boot-id.h"
#include "system/systemd.h"

/*
 * Which boot is running: the kernel's own, or one of its soft reboots. /run outlasts a soft reboot, and
 * only systemd can tell that there has been one. So the daemon asks it when it starts again, and leaves
 * the answer in a file for all others. Times are CLOCK_BOOTTIME.
 */

/* It has one line, which begins with the ID. The first daemon on the real root makes it. */
#define RUNNING_BOOT_FILE PEVD_RUNTIME_DIR "/boot"

typedef struct RunningBoot {
	char id[BOOT_ID_SIZE];

	/* All 0 for the kernel's own boot. */
	uint32_t number; /* of soft reboots so far */
	uint64_t ordered; /* when the boot before began to shut down; 0 if that is unknown */
	uint64_t start;
	uint64_t suspended; /* what to add to a time of CLOCK_MONOTONIC, such as systemd's */
	/* systemd 254 and 255 keep the times of the kernel's boot. This one ends with default.target. */
	bool is_untimed;
} RunningBoot;

/* From RUNNING_BOOT_FILE, or a copy. After a failure it is zeroed. */
int running_boot_read(const char *path, RunningBoot *out);
/* Makes the file for the kernel's own boot. */
int running_boot_begin(RunningBoot *out);
/* Asks systemd, and waits for that for a limited time. After a failure it is as the file has it. */
int running_boot_update(RunningBoot *out);
/* Just before a soft reboot, in case systemd will not count it. */
int running_boot_announce(void);

/* As systemd_boot_marks(), but right for a soft reboot too. That has no initramfs. */
int running_boot_marks(sd_bus *bus, BootMarks *out);
