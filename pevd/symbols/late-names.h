/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/boot.h"
#include "symbols/debuginfod.h"

/*
 * Names a boot's frames that had no symbol when it was recorded, from the symbols that this machine
 * has now. A file counts only if it has the build ID that the record gives. The boot needs
 * WITH_PROFILE, and its file stays as it is.
 *
 * `wanted` says for each call whether it is worth a search, and `debuginfod` is asked for what the
 * machine lacks. Both may be NULL. It fails only for memory.
 */
int boot_name_late(Boot *boot, const bool *wanted, Debuginfod *debuginfod);
