/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <systemd/sd-bus.h>

#include "base/macro.h"

/* PID 1's own, for root. It is there also while the system bus is not. */
#define SYSTEMD_SOCKET "/run/systemd/private"

#define SYSTEMD "org.freedesktop.systemd1"
#define SYSTEMD_PATH "/org/freedesktop/systemd1"
#define DEFAULT_TARGET_PATH SYSTEMD_PATH "/unit/default_2etarget"
#define SYSTEMD_MANAGER SYSTEMD ".Manager"
#define SYSTEMD_UNIT SYSTEMD ".Unit"
#define SYSTEMD_SERVICE SYSTEMD ".Service"

/* Its job begins early in the boot, and waits for the others before its main process runs. */
#define GATE_UNIT "pevd-gate.service"

/* Calls that wait for systemd, which the daemon must not make. Times are CLOCK_MONOTONIC, in ns. */

/* Through its own socket for root, and through the system bus for others. */
int systemd_connect(sd_bus **out);

/* Each is 0 if it has not happened. */
typedef struct BootMarks {
	uint64_t initrd, userspace, finish;
} BootMarks;

int systemd_boot_marks(sd_bus *bus, BootMarks *out);
/* How long before the time 0 the firmware and the loader began. Each is 0 if it is unknown. */
int systemd_power_on(sd_bus *bus, uint64_t *firmware, uint64_t *loader);
/* Returns its major version, or 0 if that is no number. */
int systemd_version(sd_bus *bus);
/* Returns how many there have been. That is 0 before systemd 256, which does not count them. */
int systemd_soft_reboots(sd_bus *bus);
/* When the last one was ordered, and when systemd began anew. */
int systemd_soft_reboot_marks(sd_bus *bus, uint64_t *ordered, uint64_t *start);
