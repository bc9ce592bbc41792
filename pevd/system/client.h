/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <systemd/sd-bus.h>

#include "model/boot.h"

/* Calls to pevd, on one connection. Each logs why it fails. */

/* Those of docs/dbus.md. What is NULL is not sent. */
typedef struct ClientOptions {
	const char *event, *phase, *unit, *by, *format;
	const uint64_t *last_ns;
	const uint32_t *cpu, *limit;
} ClientOptions;

/* From now on root calls pevd without the bus. It waits so long for pevd to be there. */
int client_connect_private(uint64_t patience_ns);
void client_disconnect(void);

/* `options` is NULL for a method that takes none. */
int client_call(const char *method, const ClientOptions *options, sd_bus_message **reply);
/* Tells pevd that the finished boot has been stored. The causes are the first few. */
int client_report_record(const BootCause *causes, size_t n);
/*
 * Snapshot, on the system bus. Unlike the other calls it does not start a pevd that was stopped on
 * purpose, and it soon gives up on one that hangs.
 */
int client_probe(sd_bus_message **reply);
