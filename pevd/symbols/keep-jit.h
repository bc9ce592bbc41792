/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "symbols/roots.h"
#include "symbols/store.h"

/* Brings the copy of a process's map up to date, if the process has one that is its own. */
void jit_keep(Store *s, const char *identity);
/* Once the process has ended, adds the lines that it has written since then. */
void jit_keep_rest(Store *s, Roots *roots, const char *identity);
