/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "path/stops.h"

/* Finds the savings, and requires what docs/why.md promises of any path. */
void require_sound_path(Path *p);
void require_sound_shutdown(const Boot *boot);
