/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/macro.h"

/* Has the running kernel name single addresses, which costs far less than reading /proc/kallsyms. */
typedef struct KernelLookup KernelLookup;

/*
 * This takes the privileges to load BPF, and Linux 5.16. The look-ups need only CAP_SYSLOG. It fails
 * where /proc/kallsyms would hide the addresses, and under $PEVD_SYSROOT.
 */
int kernel_lookup_new(KernelLookup **out);
KernelLookup *kernel_lookup_free(KernelLookup *k);
DEFINE_CLEANUP(KernelLookup *, kernel_lookup_free)

/* `*out` is as kallsyms_name() gives it. After a failure, only that can tell. */
int kernel_lookup_name(KernelLookup *k, uint64_t address, const char **out);
