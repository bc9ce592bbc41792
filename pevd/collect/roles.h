/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "collect/processes.h"
#include "model/executor.h"

/* Follows which processes are systemd-executor; see model/executor.h. */

/* Each gives what a process is after one of its records. */
ProcessRole role_after_exec(ProcessRole role, const char *comm);
ProcessRole role_after_rename(ProcessRole role, const char *comm);
ProcessRole role_after_mapping(ProcessRole role, const char *path);
