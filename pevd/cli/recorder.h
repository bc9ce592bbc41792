/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/json.h"
#include "system/systemd.h"

/* Makes the running boot's record, in the format of docs/records.md. These log why they fail. */

typedef struct Recorder {
	sd_bus *systemd; /* NULL under another init */
	BootMarks marks;
	const char *end;

	json_object *snapshot;
	json_object *boot; /* the answer to Boot; NULL if pevd collects nothing */
	json_object *earlier; /* a record of this boot, or NULL */
} Recorder;

int recorder_make(const Recorder *rec, json_object **out);

/* Its parts. The last needs the phases. */
void recorder_add_machine(json_object *record);
int recorder_add_units(const Recorder *rec, json_object *record);
