/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "cli/arguments.h"
#include "cli/json.h"

/* Calls to pevd with a command's arguments. Each logs why it fails. */

/* A method that takes options: they are those of `args` that have a key on the bus. */
int ask(const char *method, const Arguments *args, sd_bus_message **reply);
int ask_json(const char *method, const Arguments *args, json_object **out);

/* Each event's counts by CPU in --phase. It fails for a phase or a --cpu that pevd does not have. */
int ask_counts(const Arguments *args, json_object **out);
int ask_snapshot(json_object **out);
/* Fails, with the reason, unless this event runs. */
int ask_check_event(json_object *snapshot, const char *name);
