/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <limits.h>

#include "base/json.h"
#include "cli/arguments.h"
#include "model/boot.h"

/* What a record has from the flight recorder: the last seconds of a boot that died. */

/* If those answer the command, it points the arguments at the record, whose path it puts in `room`. */
int stored_last_choose(Arguments *args, char room[PATH_MAX]);

/*
 * Of that span, the time from which a ring that reaches back to `reach` has everything. It says in `notes`
 * what the answer covers.
 */
int64_t stored_last_since(const Arguments *args, const Boot *boot, int64_t reach,
			  json_object *notes);
/* Makes the event's samples of that span the boot's profile, which it must have left unread. */
int stored_last_take_profile(const Arguments *args, Boot *boot, const char *event, int64_t *since,
			     json_object *notes);

/* For a boot whose whole record is from there. These say under KEY_SHORT what its answer lacks. */
void stored_last_note_counts(const Boot *boot, PhaseRange phases, json_object *notes);
void stored_last_note_samples(const Boot *boot, int64_t from, json_object *notes);
