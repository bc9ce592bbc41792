/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "check/fleet.h"

/* Append the items of a fleet's page. Its findings need their headlines. It logs why it fails. */
int report_add_fleet(Fleet *fleet, json_object *result, json_object *items);
