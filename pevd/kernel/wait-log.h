/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "kernel/pmu.h"
#include "kernel/wait-abi.h"

/*
 * The daemon's hold on the log of the boot's waits. It never looks at a record.
 *
 * The patched kernel keeps the whole log itself. On a stock kernel the BPF programs' ring is copied to
 * a file, each byte to its position in the ring's stream, before it is freed. Copying a byte twice does
 * no harm, so the file is whole wherever the process dies.
 */
typedef struct WaitLog WaitLog;

#define WAIT_LOG_FILE "waits.log"

/*
 * `pmu` is NULL on a stock kernel. Returns -ENODEV if there is no log and `may_start` is false or of
 * no use. On another failure `step` says what failed. The folder is borrowed.
 */
int wait_log_open(const Pmu *pmu, int dir_fd, bool may_start, WaitLog **out, const char **step);
/* Leaves the log as it is. */
WaitLog *wait_log_close(WaitLog *log);
DEFINE_CLEANUP(WaitLog *, wait_log_close)

/* Signals, edge-triggered, that wait_log_save() is due. It is -1 if that never is. */
int wait_log_fd(const WaitLog *log);
/* Stops the log if it has reached its limit. */
int wait_log_save(WaitLog *log);
/* After this, a reader finds all records up to the status's time. */
int wait_log_status(WaitLog *log, WaitStatus *out);

/* In so many seconds the log stops by itself, and the patched kernel frees it. */
int wait_log_expire_in(WaitLog *log, uint32_t seconds);
int wait_log_stop(WaitLog *log);
/* Frees the log, and closes it. */
WaitLog *wait_log_discard(WaitLog *log);
