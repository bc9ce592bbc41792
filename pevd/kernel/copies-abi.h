/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

/* What copies.bpf.h and peek.bpf.c share with the daemon. */

#include "model/stack-copy.h"

/* Where this kernel keeps what a copy of a user stack needs. All are offsets, in bytes. */
typedef struct TaskLayout {
	__u32 stack; /* in a task_struct; 0 if no copies are to be made */
	__u32 mm, thread_pointer; /* likewise; 0 if unknown */
	__u32 sp; /* in the user's registers */
	__u32 registers; /* in the task's kernel stack */
	__u32 start_stack; /* in an mm_struct */
} TaskLayout;

#define PEEK_MAX_SIZE 16384

typedef struct Peek {
	__u64 address;
	__u64 words[PEEK_MAX_SIZE / sizeof(__u64)];
} Peek;
