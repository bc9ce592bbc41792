/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/buffer.h"
#include "base/json.h"
#include "cli/arguments.h"

/*
 * Export the profile of the record that `args` name, as pevd-worker does a live one. A NUL follows
 * it, outside `size`. `notes` gets the keys of explain.h. It logs why it fails.
 */
int stored_profile_export(const Arguments *args, Buffer *out, uint64_t *lost, json_object *notes);
