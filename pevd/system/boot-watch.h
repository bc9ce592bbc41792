/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <systemd/sd-bus.h>

#include "base/macro.h"

/*
 * The daemon makes this file in its folder once it has logged the end of the boot. It is apart from
 * the checkpoint, so that not even the loss of that repeats the entry.
 */
#define BOOT_LOGGED_FILE "boot-logged"

/* `finished_ns` is systemd's own time for it, in CLOCK_MONOTONIC. */
typedef void (*BootHandler)(uint64_t finished_ns, void *userdata);

/* Finds out from systemd that the boot has finished, whether that is past or still to come. */
typedef struct BootWatch {
	BootHandler handler;
	void *userdata;
	sd_bus_slot *finished, *appeared;
} BootWatch;

/* For each new connection. The handler is called at most once for it. */
int boot_watch_start(BootWatch *watch, sd_bus *bus);
void boot_watch_stop(BootWatch *watch);

bool in_initrd(void);
