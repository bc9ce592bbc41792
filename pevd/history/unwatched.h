/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "history/boot-record.h"

/*
 * The "gaps" of docs/records.md: each event that has one during any of the boots, with the most
 * that it has on either side. The first `n_before` boots are the one side.
 */
json_object *unwatched_in(const BootRecord *const *records, size_t n, size_t n_before);
