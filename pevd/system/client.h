/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <systemd/sd-bus.h>

#include "model/boot.h"

/*
 * Calls to pevd, on one connection. Root takes pevd's private socket where there is one, and so needs
 * no system bus. Each logs why it fails.
 */

/* Those of docs/dbus.md. What is NULL is not sent. */
typedef struct ClientOptions {
	const char *event, *phase, *unit, *by, *format;
	const uint64_t *last_ns;
	const uint32_t *cpu, *limit;
} ClientOptions;

/* Each call does this. It leads to the start of a pevd that is stopped. */
int client_connect(void);
/* In place of that, root waits so long for pevd to be there. */
int client_connect_private(uint64_t patience_ns);
void client_disconnect(void);
/* Until it listens on its own socket, which it does last as it starts. It logs nothing. */
void client_await_daemon(uint64_t patience_ns);

/* `options` is NULL for a method that takes none. */
int client_call(const char *method, const ClientOptions *options, sd_bus_message **reply);
/* Tells pevd that the finished boot has been stored. The causes are the first few. */
int client_report_record(const BootCause *causes, size_t n);
/*
 * Snapshot. Unlike the other calls it does not start a pevd that was stopped on purpose, and it soon
 * gives up on one that hangs.
 */
int client_probe(sd_bus_message **reply);
