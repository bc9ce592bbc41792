/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/buffer.h"
#include "base/json.h"
#include "cli/arguments.h"
#include "model/boot.h"
#include "model/ranking.h"

/*
 * Export the profile of the record that `args` name, as pevd-worker does a live one. A NUL follows
 * it, outside `size`. `notes` gets the keys of explain.h. It logs why it fails.
 */
int stored_profile_export(const Arguments *args, Buffer *out, uint64_t *lost, json_object *notes);
/* Likewise for `top`, by `args->by`. It adds to the ranking, and sorts it. */
int stored_profile_rank(const Arguments *args, Ranking *out, bool *is_ns, uint64_t *lost,
			json_object *notes);

/* As boot_name_late(), with a debuginfod if the arguments ask for one. It logs why it fails. */
int stored_profile_name(const Arguments *args, Boot *boot, const bool *wanted);
