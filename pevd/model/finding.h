/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

/*
 * What the daemon and "pevd-keep --find" agree on; see symbols/found.h.
 *
 * Its stdin has three strings for each file: a PID that has mapped it or "0", its identity, and its
 * name. A program that was executed has no identity. Its stdout is the folder, with a shared lock
 * that tells readers to wait.
 */

#define FINDING_FOLDER "found" /* in PEVD_RUNTIME_DIR */
#define FINDING_SECONDS 20
