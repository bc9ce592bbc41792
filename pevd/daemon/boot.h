/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <systemd/sd-bus.h>

#include "daemon/off-cpu.h"
#include "daemon/waits.h"

/*
 * Tells the kernel when the phases of the boot end, and the journal what the boot counted. Then it has
 * the boot recorded.
 */
typedef struct Boot Boot;

int boot_new(Core *core, OffCpuSwitch *off_cpu, Waits *waits, Boot **out);
Boot *boot_free(Boot *b);

/* Before the first drain, and before the last. */
int boot_start(Boot *b);
void boot_leave(Boot *b);

/* After the settings have been read again. */
void boot_reload(Boot *b);

/* For each connection to the bus. */
int boot_connect(Boot *b, sd_bus *bus);
void boot_disconnect(Boot *b);

/* The recorder has stored the finished boot. The message has its first causes. */
int boot_recorded(Boot *b, sd_bus_message *causes);
