/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <linux/types.h>

#define EXECS_SHARE_BITS 6

/* What execs.bpf.c is told, and what it remembers. */
typedef struct ExecsControl {
	__u32 path_field; /* its offset in the tracepoint's record */
	__u64 pid_ns_device,
		pid_ns_inode; /* of the first PID namespace; 0 if there can be no other */
	__u64 spent_until[1 << EXECS_SHARE_BITS];
} ExecsControl;
