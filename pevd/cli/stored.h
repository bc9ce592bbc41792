/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "cli/arguments.h"
#include "cli/grid.h"
#include "history/boots.h"

/* What the commands that read boot records share. Those that can fail log why. */

/* Whether a command that could ask the daemon was pointed at a record. -D alone means its last. */
static inline bool stored_is_wanted(const Arguments *args)
{
	return args->given & ARG_STORED;
}

/* The record that `boot` names, or NULL the latest, and those of its phases that --phase selects. */
int stored_open(const Arguments *args, const char *boot, BootRecordPart part, BootRecord **out,
		PhaseRange *phases);
/* Fails, with the reason, unless this event ran in that boot. */
int stored_check_event(const BootRecord *record, const char *name);

/* For the "end" of a record: how the boot stood, or NULL if it had finished. */
const char *stored_unfinished(const char *end);

#define DATE_SIZE 64

/* Its "realtime_ns" in local time, or "-". Returns `out`. */
char *stored_date(char out[DATE_SIZE], json_object *boot);
/* A cell of object[key], which is "-" if that is unknown. */
void stored_add_amount(Grid *grid, json_object *object, const char *key, bool is_ns);
/* One line that says which boot this is. */
void stored_print_title(const char *label, const BootRecord *record);
