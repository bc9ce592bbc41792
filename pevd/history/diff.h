/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "history/boot-record.h"

/*
 * The result is what `pevctl diff --json` prints; see docs/records.md. It needs BOOT_RECORD_OWNERS
 * of both, and logs why it fails.
 */
int diff_boots(const BootRecord *before, const BootRecord *after, json_object **out);
