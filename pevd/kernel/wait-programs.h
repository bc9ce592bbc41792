/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "kernel/bpf.h"
#include "kernel/wait-abi.h"

/* The programs of waits.bpf.c. They are pinned, and so go on through switch-root and restarts. */

#define WAIT_PINS BPF_FS "/pevd_waits_1"

/* They fall silent at `end`, by CLOCK_MONOTONIC. On failure `step` says what failed. */
int wait_programs_start(uint64_t end, const char **step);
bool wait_programs_are_pinned(void);
/* No more records are written, and those in the ring can still be read. */
void wait_programs_detach(void);
void wait_programs_unpin(void);
