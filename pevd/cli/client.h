/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "cli/arguments.h"
#include "cli/json.h"

/* Calls to pevd. Each logs why it fails. */

/* From now on root calls pevd without the bus. It waits so long for pevd to be there. */
int client_connect_private(uint64_t patience_ns);
void client_disconnect(void);

int client_snapshot(json_object **out);
/* Fails, with the reason, unless this event runs. */
int client_check_event(json_object *snapshot, const char *name);

/* A method that takes options: they are those of `args` that have a key on the bus. */
int client_call(const char *method, const Arguments *args, sd_bus_message **reply);
int client_call_json(const char *method, const Arguments *args, json_object **out);
