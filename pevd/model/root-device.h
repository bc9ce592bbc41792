/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <limits.h>

#include "base/macro.h"

/*
 * The file in /dev that the last root= of a kernel command line stands for, as udev makes it. False if
 * there is none, as for a root on the network. The command line is text, as base/text.h has it.
 */
bool root_device_path(const char *cmdline, char out[PATH_MAX]);
