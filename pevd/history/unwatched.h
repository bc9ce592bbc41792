/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "history/boot-record.h"

/*
 * The "gaps" of docs/records.md: each event that has one during any of the boots, with the most
 * that it has on either side. The first `n_before` boots are the one side.
 */
json_object *unwatched_in(const BootRecord *const *records, size_t n, size_t n_before);

/*
 * The same, one boot at a time, into an object of those items by name. The items in which it has a
 * gap list `machine`, if there is one. A machine's boots must be added in a row.
 */
void unwatched_add(json_object *rows, const BootRecord *record, bool is_after,
		   json_object *machine);
