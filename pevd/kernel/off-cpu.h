/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "kernel/bpf-ring.h"
#include "kernel/copy-ring.h"
#include "kernel/off-cpu-abi.h"

/*
 * The programs in off-cpu.bpf.c, and their ring. All of it is pinned, so like the kernel's own
 * rings it goes on through switch-root and restarts, and remembers how far it has been read.
 */
typedef struct OffCpu OffCpu;

/* Takes over what runs already, or else starts it. On failure `step` says what failed. */
int off_cpu_new(OffCpu **out, const char **step);
/* Leaves it running. */
OffCpu *off_cpu_free(OffCpu *o);
DEFINE_CLEANUP(OffCpu *, off_cpu_free)

bool off_cpu_is_pinned(void);
/* No more records are written, and those in the ring can still be read. */
void off_cpu_detach(void);
/* Its memory is released once no process has it open. */
void off_cpu_unpin(void);

/* Its reader is woken only when it is a quarter full. */
BpfRing *off_cpu_ring(OffCpu *o);
/* Its ID is 0 if the programs make none. */
const CopyRing *off_cpu_copies(const OffCpu *o);
int off_cpu_totals(const OffCpu *o, OffCpuTotals *out);
/* The CLOCK_MONOTONIC time at which the programs fall silent by themselves, or 0. */
uint64_t off_cpu_expiry(const OffCpu *o);
int off_cpu_set_expiry(const OffCpu *o, uint64_t time);
/* Have every task write a record now. */
int off_cpu_flush(const OffCpu *o);
