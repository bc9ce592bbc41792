/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

/*
 * Copies the current task's user stack into a ring, as the kernel patches do for their own events. A
 * program that interrupts another's copy gets none.
 */

#include "kernel/copies-abi.h"

#define COPY_MAX_DEPTH (64 << 10)
/* Of a stack whose top is not known, such as a coroutine's. What lies beyond it is read too. */
#define COPY_BLIND_DEPTH (8 << 10)
/* No page is smaller. */
#define COPY_PIECE 4096
/* The mean time between a CPU's copies, and how far it may run ahead of that. */
#define COPY_INTERVAL 200000ULL
#define COPY_BURST (4096 * COPY_INTERVAL)

typedef struct CopyScratch {
	__u64 due, serial;
	volatile __u64 is_busy;
	/* Here the verifier does not follow them, and so goes through each step only once. */
	volatile __u64 size, done;

	__u64 key;
	__u32 pid, tid;
	__u64 address, registers_mask;
	__u64 registers[REGISTERS_SIZE / sizeof(__u64)];
	__u8 bytes[COPY_MAX_DEPTH + COPY_PIECE];
} CopyScratch;

#define COPY_HEAD_SIZE \
	(__builtin_offsetof(CopyScratch, bytes) - __builtin_offsetof(CopyScratch, key))

/* The loader sets it, and sizes the two maps. */
const volatile TaskLayout task_layout = {};

/* By CPU. A per-CPU map's values cannot be this large. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(CopyScratch));
} copy_scratch SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} copies SEC(".maps");

static __always_inline __u64 read_kernel_word(__u64 address)
{
	__u64 word;

	bpf_probe_read_kernel(&word, sizeof(word), (const void *)address);
	return word;
}

/* The process's first stack pointer, if task_layout.mm is known. */
static __always_inline __u64 read_start_stack(void)
{
	return read_kernel_word(read_kernel_word(bpf_get_current_task() + task_layout.mm) +
				task_layout.start_stack);
}

/* For most of an exec the registers are of one program and the memory of the next, which has no stack yet. */
static __always_inline int is_between_programs(void)
{
	return task_layout.mm && read_start_stack() == 0;
}

/* Up to the process's first stack pointer, or to the thread's own data, which lie just above its stack. */
static __always_inline __u64 copy_depth(__u64 sp)
{
	__u64 depth = task_layout.mm ? read_start_stack() - sp : -1ULL, other;

	if (task_layout.thread_pointer) {
		other = read_kernel_word(bpf_get_current_task() + task_layout.thread_pointer) - sp;
		depth = other < depth ? other : depth;
	}

	return depth < COPY_MAX_DEPTH - 2 * STACK_RED_ZONE ? (depth + 7) & ~7ULL : COPY_BLIND_DEPTH;
}

/* Page by page, for a large buffer on a stack has some that were never touched. Those become zeros. */
static __always_inline void copy_bytes(CopyScratch *s)
{
	s->done = 0;

#pragma clang loop unroll(disable)
	for (int i = 0; i <= COPY_MAX_DEPTH / COPY_PIECE && s->done < s->size; i++) {
		__u64 from = s->address + s->done, n = COPY_PIECE - from % COPY_PIECE;

		/* The last piece is read to its page's end, and not put out. */
		bpf_probe_read_user(s->bytes + s->done % COPY_MAX_DEPTH, n, (const void *)from);
		s->done += n;
	}
}

static __always_inline int may_copy(CopyScratch *s, __u64 limit)
{
	__u64 now = bpf_ktime_get_ns();

	if (s->due > now + COPY_BURST ||
	    bpf_ringbuf_query(&copies, BPF_RB_AVAIL_DATA) + sizeof(*s) > limit)
		return 0;

	s->due = (s->due > now ? s->due : now) + COPY_INTERVAL;
	return 1;
}

static __always_inline void copy_task_registers(CopyScratch *s)
{
	__u64 stack = read_kernel_word(bpf_get_current_task() + task_layout.stack);

	bpf_probe_read_kernel(s->registers, sizeof(s->registers),
			      (const void *)(stack + task_layout.registers));
}

static __always_inline __u16 copy_finish(CopyScratch *s)
{
	__u64 ids = bpf_get_current_pid_tgid(), unread, size;
	__u64 sp = *(__u64 *)((__u8 *)s->registers + task_layout.sp);
	__u64 quarter = bpf_ringbuf_query(&copies, BPF_RB_RING_SIZE) / 4;

	s->pid = ids >> 32;
	s->tid = ids;
	s->address = sp - STACK_RED_ZONE;
	s->size = STACK_RED_ZONE + copy_depth(sp);
	copy_bytes(s);

	size = COPY_HEAD_SIZE + s->size % COPY_MAX_DEPTH;
	unread = bpf_ringbuf_query(&copies, BPF_RB_AVAIL_DATA);
	return bpf_ringbuf_output(&copies, &s->key, size,
				  unread % quarter + BPF_RINGBUF_HDR_SZ + size >= quarter ?
					  BPF_RB_FORCE_WAKEUP :
					  BPF_RB_NO_WAKEUP) == 0 ?
		       s->serial :
		       0;
}

/*
 * For a task that has a user stack. `halves` says how much of the ring it may fill. Returns the copy's
 * serial number, or 0.
 */
static __always_inline __u16 copy_user_stack(__u64 halves)
{
	__u32 cpu = bpf_get_smp_processor_id();
	CopyScratch *s = task_layout.stack ? bpf_map_lookup_elem(&copy_scratch, &cpu) : NULL;
	__u16 serial;

	if (!s || s->is_busy ||
	    !may_copy(s, bpf_ringbuf_query(&copies, BPF_RB_RING_SIZE) / 2 * halves))
		return 0;

	s->is_busy = 1;
	barrier();
	s->serial = s->serial % STACK_COPY_SERIAL_MASK + 1;
	s->key = STACK_COPY_KEY(cpu, s->serial);
	copy_task_registers(s);
	serial = copy_finish(s);
	barrier();
	s->is_busy = 0;
	return serial;
}
