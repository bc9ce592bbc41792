/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "daemon/core.h"

/* Has the files looked for that the profile knows only by their build IDs. */
typedef struct Finder Finder;

int finder_new(Core *core, Finder **out);
Finder *finder_free(Finder *f);

/* After each drain. */
void finder_run(Finder *f);
