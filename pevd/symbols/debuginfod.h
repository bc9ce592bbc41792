/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/macro.h"

/*
 * A client of the servers in $DEBUGINFOD_URLS. libdebuginfod brings libcurl and its TLS with it, so it
 * is loaded only when a user asks for it.
 */
typedef struct Debuginfod Debuginfod;

typedef enum DebuginfodFile {
	DEBUGINFOD_SYMBOLS,
	DEBUGINFOD_PROGRAM,
} DebuginfodFile;

/* It logs why it fails. */
int debuginfod_new(Debuginfod **out);
Debuginfod *debuginfod_free(Debuginfod *d);
DEFINE_CLEANUP(Debuginfod *, debuginfod_free)

/*
 * Returns a descriptor of whatever a server has sent for that build ID, or -ENOENT if none has it. Any
 * other failure is logged, and ends the asking.
 */
int debuginfod_fetch(Debuginfod *d, DebuginfodFile which, const char *build_id);
