/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The log of the boot's waits on a stock kernel: what the patches' wait_probes.c logs, but for
 * asynchronous calls and probes, which have no tracepoints here.
 *
 * Like off-cpu.bpf.c it needs no BTF of the kernel. So it cannot ask whether it is in an interrupt,
 * and follows their entries and exits instead.
 */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

#include "kernel/wait-abi.h"

#define TASK_INTERRUPTIBLE 0x1
#define TASK_DEAD 0x80
#define TASK_NOLOAD 0x400
#define ROOT_CGROUP 1
#define MSG_PEEK 2
#define SIGCHLD 17

/* A softirq, its timer, a hard interrupt and its timer. */
#define MAX_NESTING 4
#define N_SEEN 1024

typedef struct bpf_raw_tracepoint_args Args;

typedef struct Nesting {
	__u32 depth;
	struct {
		__u32 kind, value;
	} origins[MAX_NESTING];
} Nesting;

/* Digests of what has been logged. Losing a race for a slot only repeats a record. */
typedef struct Seen {
	__u64 stack, task;
} Seen;

#define ARRAY(kind, name, item, n)      \
	struct {                        \
		__uint(type, kind);     \
		__uint(max_entries, n); \
		__type(key, __u32);     \
		__type(value, item);    \
	} name SEC(".maps")

ARRAY(BPF_MAP_TYPE_PERCPU_ARRAY, nestings, Nesting, 1);
ARRAY(BPF_MAP_TYPE_ARRAY, seen, Seen, N_SEEN);
ARRAY(BPF_MAP_TYPE_ARRAY, control, WaitControl, 1);
ARRAY(BPF_MAP_TYPE_ARRAY, totals, WaitTotals, 1);

/* The loader sizes it. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} records SEC(".maps");

#define FIRST(map) bpf_map_lookup_elem(&(map), &(__u32){ 0 })

/* `size` counts what follows the record. Returns whether it was logged. */
static __always_inline int submit(WaitRecord *record, __u32 size)
{
	const WaitControl *limits = FIRST(control);
	WaitTotals *sum = FIRST(totals);
	__u64 flags = BPF_RB_NO_WAKEUP, since;

	record->size = size;
	record->cpu = bpf_get_smp_processor_id();
	record->time = bpf_ktime_get_ns();
	if (!limits || !sum || record->time > limits->end)
		return 0;

	since = sum->losing_since;
	if (since != 0) {
		WaitRecord lost = { WAIT_LOST,	  0,	 sizeof(lost), record->cpu,
				    record->time, since, sum->lost };

		if (bpf_ringbuf_output(&records, &lost, sizeof(lost), flags) == 0)
			sum->losing_since = 0;
	}

	/* Waking the daemon is logged too, so only a switch does it. */
	if (record->type == WAIT_SWITCH &&
	    bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA) >
		    bpf_ringbuf_query(&records, BPF_RB_RING_SIZE) / 4)
		flags = BPF_RB_FORCE_WAKEUP;
	if (bpf_ringbuf_output(&records, record, size, flags) == 0)
		return 1;

	__sync_fetch_and_add(&sum->lost, 1);
	sum->losing_since = sum->losing_since ?: record->time;
	return 0;
}

static __always_inline int put(WaitType type, __u8 detail, __u64 subject, __u64 value)
{
	WaitRecord record = { .type = type, .detail = detail, .subject = subject, .value = value };

	submit(&record, sizeof(record));
	return 0;
}

static __always_inline __u64 mix(__u64 digest, __u64 word)
{
	digest = (digest ^ word) * 0x9e3779b97f4a7c15;
	return digest ^ digest >> 32;
}

static __always_inline Seen *seen_at(__u64 digest)
{
	return bpf_map_lookup_elem(&seen, &(__u32){ digest % N_SEEN });
}

/* Returns its ID. What a short stack leaves of the frames is zero. */
static __always_inline __u64 put_stack(void *ctx)
{
	struct {
		WaitRecord record;
		__u64 frames[WAIT_MAX_FRAMES];
	} stack;
	__u64 id = 0;
	Seen *slot;

	bpf_get_stack(ctx, stack.frames, sizeof(stack.frames), 0);
	/* The volatile and the barrier keep clang from loading them all onto the stack first. */
#pragma unroll
	for (int i = 0; i < WAIT_MAX_FRAMES; i++) {
		id = (id ^ id >> 32 ^ ((volatile __u64 *)stack.frames)[i]) * 0x9e3779b9;
		barrier_var(id);
	}

	stack.record = (WaitRecord){ .type = WAIT_STACK, .subject = id };
	slot = seen_at(mix(0, id));
	if (slot && slot->stack != id && submit(&stack.record, sizeof(stack)))
		slot->stack = id;
	return id;
}

static __always_inline void put_current(void *ctx, int is_alive)
{
	__u64 ids = bpf_get_current_pid_tgid(), digest, frame;
	struct {
		WaitRecord record;
		union {
			WaitTask task;
			__u64 words[3];
		};
	} now = {
		.record = { .type = WAIT_TASK,
			    .subject = bpf_get_current_task(),
			    .value = bpf_get_current_cgroup_id() },
		.task = { .pid = ids >> 32, .tid = ids },
	};
	Seen *slot = seen_at(mix(0, now.record.subject));

	bpf_get_current_comm(now.task.comm, sizeof(now.task.comm));
	digest = mix(mix(now.record.subject, now.record.value), now.words[0]);
	digest = mix(mix(digest, now.words[1]), now.words[2]);
	if (!slot || slot->task == digest)
		return;

	now.record.detail = is_alive && now.record.value == ROOT_CGROUP &&
			    bpf_get_stack(ctx, &frame, sizeof(frame), BPF_F_USER_STACK) <= 0;
	if (submit(&now.record, sizeof(now)))
		slot->task = digest;
}

static __always_inline int is_in_task(void)
{
	const Nesting *nesting = FIRST(nestings);

	return nesting && nesting->depth == 0;
}

static __always_inline int put_with_origin(WaitType type, __u64 subject)
{
	const Nesting *nesting = FIRST(nestings);
	__u32 top;

	if (!nesting || nesting->depth == 0)
		return put(type, WAIT_ORIGIN_TASK, subject, 0);

	top = (nesting->depth - 1) % MAX_NESTING;
	return put(type, nesting->origins[top].kind, subject, nesting->origins[top].value);
}

static __always_inline int set_origin(int deeper, WaitOrigin kind, __u32 value)
{
	Nesting *nesting = FIRST(nestings);
	__u32 top;

	if (!nesting || nesting->depth + deeper == 0)
		return 0;

	/* First, for an interrupt can come in between. */
	*(volatile __u32 *)&nesting->depth += deeper;
	top = (nesting->depth - 1) % MAX_NESTING;
	nesting->origins[top].kind = kind;
	nesting->origins[top].value = value;
	return 0;
}

SEC("raw_tracepoint")
int pevd_w_irq(Args *ctx)
{
	return set_origin(1, WAIT_ORIGIN_IRQ, ctx->args[0]);
}

SEC("raw_tracepoint")
int pevd_w_softirq(Args *ctx)
{
	return set_origin(1, WAIT_ORIGIN_SOFTIRQ, ctx->args[0]);
}

SEC("raw_tracepoint")
int pevd_w_timer(Args *ctx)
{
	return set_origin(1, WAIT_ORIGIN_TIMER, 0);
}

SEC("raw_tracepoint")
int pevd_w_ipi(Args *ctx)
{
	return set_origin(1, WAIT_ORIGIN_OTHER, 0);
}

SEC("raw_tracepoint")
int pevd_w_exit(Args *ctx)
{
	Nesting *nesting = FIRST(nestings);

	if (nesting && nesting->depth > 0)
		nesting->depth--;
	return 0;
}

/* Returning 0 would hide the hit from every perf event. */
SEC("tracepoint")
int pevd_w_block(void *ctx)
{
	const WaitControl *fields = FIRST(control);
	__u32 device;

	if (fields &&
	    bpf_probe_read_kernel(&device, sizeof(device), (char *)ctx + fields->device_field) == 0)
		set_origin(0, WAIT_ORIGIN_DISK, device);
	return 1;
}

/* sched_switch(bool preempt, task *prev, task *next, unsigned int prev_state) */
SEC("raw_tracepoint")
int pevd_w_switch(Args *ctx)
{
	__u32 state = (__u8)ctx->args[0] ? 0 : ctx->args[3];
	Nesting *nesting = FIRST(nestings);

	/* With PREEMPT_RT a softirq can be preempted, and no other task is in it. */
	if (nesting)
		nesting->depth = 0;

	put_current(ctx, !(state & TASK_DEAD));
	if (state == 0 || state & TASK_DEAD)
		return put(WAIT_SWITCH, state ? WAIT_STATE_DEAD : WAIT_STATE_RUNNABLE, ctx->args[2],
			   0);

	/* A third of the sleeps are those of idle kernel threads, whose stacks say nothing. */
	return put(WAIT_SWITCH,
		   state & (TASK_INTERRUPTIBLE | TASK_NOLOAD) ? WAIT_STATE_INTERRUPTIBLE :
								WAIT_STATE_BLOCKED,
		   ctx->args[2], state & TASK_NOLOAD ? 0 : put_stack(ctx));
}

SEC("raw_tracepoint")
int pevd_w_waking(Args *ctx)
{
	return put_with_origin(WAIT_WAKE, ctx->args[0]);
}

SEC("raw_tracepoint")
int pevd_w_fork(Args *ctx)
{
	return put(WAIT_FORK, 0, ctx->args[0], 0);
}

SEC("tracepoint")
int pevd_w_exec(void *ctx)
{
	const WaitControl *fields = FIRST(control);
	struct {
		WaitRecord record;
		char path[WAIT_MAX_PATH];
	} exec = { .record.type = WAIT_EXEC };
	__u32 place = 0, size;

	if (!fields)
		return 1;

	/* Of a long path, the end says the most. */
	bpf_probe_read_kernel(&place, sizeof(place), (char *)ctx + fields->path_field);
	size = place >> 16;
	bpf_probe_read_kernel_str(exec.path, sizeof(exec.path),
				  (char *)ctx + (place & 0xffff) +
					  (size > WAIT_MAX_PATH ? size - WAIT_MAX_PATH : 0));
	submit(&exec.record, sizeof(exec));
	put_current(ctx, 0);
	return 1;
}

/* signal_generate(int sig, siginfo *info, task *task, ...). The layout is that of user space. */
SEC("raw_tracepoint")
int pevd_w_signal(Args *ctx)
{
	struct {
		__s32 number, error, code, padding, pid, user, status;
	} info = {};

	if (!is_in_task())
		return 0;

	if ((int)ctx->args[0] == SIGCHLD)
		bpf_probe_read_kernel(&info, sizeof(info), (const void *)ctx->args[1]);
	return put(WAIT_SIGNAL, ctx->args[0], ctx->args[2],
		   info.code > 0 ? (__u64)info.code << 32 | (__u32)info.status : 0);
}

SEC("raw_tracepoint")
int pevd_w_post(Args *ctx)
{
	return put_with_origin(WAIT_POST, ctx->args[0]);
}

/* sock_recv_length(sock *sk, int ret, int flags) */
SEC("raw_tracepoint")
int pevd_w_take(Args *ctx)
{
	return (int)ctx->args[1] > 0 && !(ctx->args[2] & MSG_PEEK) && is_in_task() ?
		       put(WAIT_TAKE, 0, ctx->args[0], 0) :
		       0;
}

SEC("raw_tracepoint")
int pevd_w_queue(Args *ctx)
{
	return put_with_origin(WAIT_QUEUE, ctx->args[2]);
}

/* A work_struct is a word of data, a list_head and its function. */
SEC("raw_tracepoint")
int pevd_w_work(Args *ctx)
{
	__u64 function = 0;

	bpf_probe_read_kernel(&function, sizeof(function), (const __u64 *)ctx->args[0] + 3);
	return is_in_task() ? put(WAIT_ENTER, WAIT_CALL_WORK, ctx->args[0], function) : 0;
}

SEC("raw_tracepoint")
int pevd_w_work_end(Args *ctx)
{
	return is_in_task() ? put(WAIT_LEAVE, WAIT_CALL_WORK, 0, 0) : 0;
}

SEC("raw_tracepoint")
int pevd_w_init(Args *ctx)
{
	return put(WAIT_ENTER, WAIT_CALL_INITCALL, 0, ctx->args[0]);
}

SEC("raw_tracepoint")
int pevd_w_init_end(Args *ctx)
{
	return put(WAIT_LEAVE, WAIT_CALL_INITCALL, 0, (__s32)ctx->args[1]);
}

char LICENSE[] SEC("license") = "GPL";
