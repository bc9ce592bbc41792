/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <systemd/sd-bus.h>

#include "base/json.h"

/* A reply that is only passed on is turned into JSON, and both kinds of output are made from that. */

/* The message's next value. A dictionary becomes an object, and a struct an array. */
int json_from_message(sd_bus_message *message, json_object **out);

/* An array of arrays as an array of objects, whose `keys` end in NULL. */
json_object *json_name_columns(json_object *rows, const char *const *keys);

void json_print(json_object *value);
/* The same, but it takes the value over. Returns 0. */
int json_print_new(json_object *value);
