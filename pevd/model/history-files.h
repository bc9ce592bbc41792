/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <inttypes.h>

#include "base/macro.h"

/* Where the history by the minute is; see docs/history-format.md. */

#define HISTORY_PARENT "/var/lib/pevd"
#define HISTORY_FOLDER HISTORY_PARENT "/history"
/* What has been named and waits for the disk, in files of the same kind. */
#define HISTORY_SPOOL PEVD_RUNTIME_DIR "/history"
/* Why it waits, while that is known. */
#define HISTORY_ERROR_FILE PEVD_RUNTIME_DIR "/history-error"

/* A file's name: a number that gives their order, and the boot's ID. */
#define HISTORY_SUFFIX ".pevh"
#define HISTORY_NAME_FORMAT "%010" PRIu64 "-%s" HISTORY_SUFFIX
#define HISTORY_NAME_SIZE (10 + 1 + 32 + sizeof(HISTORY_SUFFIX))
#define HISTORY_MAX_FILE_NUMBER UINT64_C(9999999999)

static inline bool history_name_is_valid(const char *name)
{
	return strspn(name, "0123456789") == 10 && name[10] == '-' &&
	       strspn(name + 11, "0123456789abcdef") == 32 && streq(name + 11 + 32, HISTORY_SUFFIX);
}
