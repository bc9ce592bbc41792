/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/jit.h"
#include "symbols/store.h"

/* The kept copy of a process's /tmp/perf-PID.map is this header, and then the map as it was last seen. */

#define JIT_MAX_MAP_BYTES (8 << 20)
#define JIT_COPY_MAGIC "PJIT"

typedef struct JitHeader {
	char ident[EI_NIDENT]; /* the magic, and the owner where any copy has it */
	uint64_t device, inode, changed_s, changed_ns; /* of the map */
	uint32_t own_pid; /* in the process's PID namespace */
	uint32_t uid;
} JitHeader;
