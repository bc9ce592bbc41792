/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/boot.h"

/* Each function that the boot timed, with its times in these phases. It does not refer to the boot. */
BootFunctions functions_in(Arena *arena, const Boot *boot, PhaseRange phases);

/* The longest first. */
void functions_sort(BootFunctions functions);
