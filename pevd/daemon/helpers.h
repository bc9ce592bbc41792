/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "daemon/core.h"

/*
 * Which device a helper of a udev rule works for is only in its environment. So during the boot, each
 * drain looks at udev's new processes, and adds a line to HELPERS_FILE for each that is a helper.
 * A helper that lives for less than half a second may be missed.
 */
typedef struct Helpers {
	uint32_t highest[2]; /* of the PIDs at the last look, and at the one before */
} Helpers;

void helpers_note(Helpers *h, const Core *core);
