/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/boot.h"

/* What must be equal for two boots to be compared. A kind is a string, with a tab after each trait. */

const char *kind_of_boot(Arena *arena, const Boot *boot);

/* These two are for people. The second gives the first trait that differs, or NULL if none does. */
const char *kind_describe(Arena *arena, const char *kind);
const char *kinds_differ(Arena *arena, const char *ours, const char *other);
