/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "symbols/module.h"

/*
 * Finding and unpacking a module costs hundreds of times as much as reading its functions, so these are
 * saved for later boots. pevd-worker cannot write to the disk: it leaves its new tables in /run, and
 * the recorder moves them on. A table that is missing, damaged or another build's is made anew.
 */

/* Fills a zeroed Module, which stays so on failure. */
int module_table_load(Module *m, const char *name, const char *identity);
int module_table_save(const Module *m, const char *name, const char *identity);

/* Moves the new tables to the disk. If there are any, those of kernels that are gone are removed. */
int module_tables_adopt(void);
