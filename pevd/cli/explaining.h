/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "cli/arguments.h"
#include "path/path.h"
#include "record/recorder.h"

/* What record, why and trace share: a boot with its path. These log why they fail. */

/* After recorder_load_waits(). It also looks up where the first causes come from. */
int explain_running(const Recorder *rec, const char *until, size_t n_sources, Path *path);

typedef struct Explained {
	bool may_lack_waits; /* set by the caller; the boot then has no path */
	bool tells_death; /* likewise, but only for a boot that died, which gets WITH_LAST */
	Boot *stored;
	Recorder running;
	Boot *boot; /* one of those two */
	Path path;
} Explained;

/* The boot that the arguments name. The running one is taken as it stands, unless it has been stored. */
int explained_open(Explained *e, const Arguments *args);
void explained_clear(Explained *e);
