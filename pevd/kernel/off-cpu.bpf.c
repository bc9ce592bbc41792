/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Follows each user task through running, waiting for a CPU and sleeping, and writes a record for
 * each sleep.
 *
 * A task's pointer is only a key, and the rest is asked for while the task is current. So it needs no
 * BTF of the kernel, which small kernels lack and which takes long to parse. Raw tracepoints cannot
 * hide a hit from perf, as the other kind can.
 */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

#include "kernel/copies.bpf.h"
#include "kernel/off-cpu-abi.h"

#define TASK_DEAD 0x80
#define ROOT_CGROUP 1
#define MAX_TASKS 32768
/* So much time is reported even without a sleep, which keeps it in the right phase. */
#define MAX_UNREPORTED_NS 50000000

enum {
	RUNNING,
	WAITING,
	BLOCKED,
	STATE_MASK
};

typedef struct Task {
	/*
	 * The state, in the low bits of the time when it began. The scheduler's locks order the
	 * tracepoints for one task, but not flush(). Whoever replaces a mark accounts for its time.
	 */
	__u64 mark;
	__u64 running, waiting;
	OffCpuRecord record;
} Task;

/* A tracepoint can interrupt flush(), but not another tracepoint. */
enum {
	SCRATCH_BLANK,
	SCRATCH_TRACEPOINT,
	SCRATCH_FLUSH,
	N_SCRATCH
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_TASKS);
	__type(key, __u64);
	__type(value, Task);
} tasks SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, N_SCRATCH);
	__type(key, __u32);
	__type(value, Task);
} scratch SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, OffCpuTotals);
} totals SEC(".maps");

/* When to fall silent, in case no daemon is there to detach us. 0 is never. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} expiry SEC(".maps");

/* The loader sizes it. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} records SEC(".maps");

static __always_inline __u64 now_ns(void)
{
	return bpf_ktime_get_ns() & ~(__u64)STATE_MASK;
}

static __always_inline int has_expired(__u64 now)
{
	__u64 *end = bpf_map_lookup_elem(&expiry, &(__u32){ 0 });

	return end && *end != 0 && now > *end;
}

static __always_inline void count_lost(void)
{
	OffCpuTotals *sum = bpf_map_lookup_elem(&totals, &(__u32){ 0 });

	if (sum)
		__sync_fetch_and_add(&sum->lost, 1);
}

static __always_inline Task *add_task(__u64 key)
{
	Task *blank = bpf_map_lookup_elem(&scratch, &(__u32){ SCRATCH_BLANK });

	if (blank && bpf_map_update_elem(&tasks, &key, blank, BPF_ANY) == 0)
		return bpf_map_lookup_elem(&tasks, &key);

	count_lost();
	return NULL;
}

static __always_inline __u32 size_of(const OffCpuHeader *header)
{
	__u64 size = sizeof(*header) + sizeof(__u64) * (header->n_kernel + header->n_user);

	/* The verifier has to see the bound on the very register that is passed on. */
	barrier_var(size);
	return size < sizeof(OffCpuRecord) ? size : sizeof(OffCpuRecord);
}

static __always_inline OffCpuRecord *copy_record(const Task *task, __u32 slot)
{
	Task *copy = bpf_map_lookup_elem(&scratch, &slot);

	if (!copy ||
	    bpf_probe_read_kernel(&copy->record, size_of(&task->record.header), &task->record) < 0)
		return NULL;

	return &copy->record;
}

static __always_inline void submit(Task *task, OffCpuRecord *record, __u64 start, __u64 end)
{
	OffCpuHeader *header = &record->header;
	__u64 unread = bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA);
	int urgent = unread > bpf_ringbuf_query(&records, BPF_RB_RING_SIZE) / 4;

	header->start = start < end ? start : end;
	header->end = end;
	header->running = __sync_lock_test_and_set(&task->running, 0);
	header->waiting = __sync_lock_test_and_set(&task->waiting, 0);
	if (start >= end)
		header->n_kernel = header->n_user = 0;

	if (bpf_ringbuf_output(&records, record, size_of(header),
			       urgent ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP) == 0)
		return;

	/* These two can go with the next record. */
	__sync_fetch_and_add(&task->running, header->running);
	__sync_fetch_and_add(&task->waiting, header->waiting);
	count_lost();
}

static __always_inline void report(Task *task, __u64 start, __u64 end)
{
	OffCpuRecord *record = copy_record(task, SCRATCH_TRACEPOINT);

	if (record)
		submit(task, record, start, end);
}

/* Add the time since `mark`, which the caller has replaced, to one of the task's two sums. */
static __always_inline void add_time(__u64 *sum, __u64 mark, __u64 now)
{
	__u64 since = mark & ~(__u64)STATE_MASK;

	if (since != 0 && since < now)
		__sync_fetch_and_add(sum, now - since);
}

static __always_inline void take_stacks(void *ctx, OffCpuRecord *record)
{
	long kernel = bpf_get_stack(ctx, record->frames, OFF_CPU_KERNEL_FRAMES * sizeof(__u64), 0);
	long user;

	if (kernel < 0 || kernel > OFF_CPU_KERNEL_FRAMES * (long)sizeof(__u64))
		kernel = 0;

	user = bpf_get_stack(ctx, (char *)record->frames + kernel,
			     OFF_CPU_USER_FRAMES * sizeof(__u64), BPF_F_USER_STACK);
	record->header.n_kernel = (__u64)kernel / sizeof(__u64);
	record->header.n_user = user > 0 && !is_between_programs() ? (__u64)user / sizeof(__u64) :
								     0;
}

static __always_inline void describe_current(OffCpuHeader *header, __u64 ids, __u64 cgroup)
{
	header->cgroup = cgroup;
	header->pid = ids >> 32;
	header->tid = ids;
	header->cpu = bpf_get_smp_processor_id();
	header->n_kernel = header->n_user = 0;
	bpf_get_current_comm(header->comm, sizeof(header->comm));
}

/* Most of what kernel threads do is sleep for want of work. */
static __always_inline int is_kernel_thread(void *ctx, __u64 cgroup)
{
	__u64 frame;

	return cgroup == ROOT_CGROUP &&
	       bpf_get_stack(ctx, &frame, sizeof(frame), BPF_F_USER_STACK) <= 0;
}

static __always_inline void switch_out(void *ctx, __u64 key, __u32 state, __u64 now)
{
	__u64 ids = bpf_get_current_pid_tgid(), cgroup;
	int sleeps = state != 0 && state != TASK_DEAD;
	Task *task;

	if (ids == 0)
		return;

	cgroup = bpf_get_current_cgroup_id();
	task = bpf_map_lookup_elem(&tasks, &key);
	if (is_kernel_thread(ctx, cgroup)) {
		if (task)
			bpf_map_delete_elem(&tasks, &key);
		return;
	}

	if (!task)
		task = add_task(key);
	if (!task)
		return;

	describe_current(&task->record.header, ids, cgroup);
	if (sleeps) {
		take_stacks(ctx, &task->record);
		task->record.header.copy =
			*(volatile __u16 *)&task->record.header.n_user > 0 ? copy_user_stack(2) : 0;
	}
	add_time(&task->running,
		 __sync_lock_test_and_set(&task->mark, now | (sleeps ? BLOCKED : WAITING)), now);

	if (state == TASK_DEAD || (!sleeps && task->running + task->waiting > MAX_UNREPORTED_NS))
		report(task, now, now);
	if (state == TASK_DEAD)
		bpf_map_delete_elem(&tasks, &key);
}

/* sched_switch(bool preempt, task *prev, task *next, unsigned int prev_state), since Linux 5.18. */
SEC("raw_tracepoint/sched_switch")
int pevd_switch(struct bpf_raw_tracepoint_args *ctx)
{
	__u64 now = now_ns(), key = ctx->args[2];
	Task *next;

	if (has_expired(now))
		return 0;

	switch_out(ctx, ctx->args[1], (__u8)ctx->args[0] ? 0 : ctx->args[3], now);

	/* If it is still marked as blocked, a pending signal kept it from sleeping. */
	next = bpf_map_lookup_elem(&tasks, &key);
	if (next)
		add_time(&next->waiting, __sync_lock_test_and_set(&next->mark, now | RUNNING), now);
	return 0;
}

SEC("raw_tracepoint/sched_wakeup")
int pevd_wakeup(struct bpf_raw_tracepoint_args *ctx)
{
	__u64 key = ctx->args[0], now;
	Task *task = bpf_map_lookup_elem(&tasks, &key);

	if (!task || (task->mark & STATE_MASK) != BLOCKED)
		return 0;

	now = now_ns();
	if (!has_expired(now))
		report(task, __sync_lock_test_and_set(&task->mark, now | WAITING) - BLOCKED, now);
	return 0;
}

SEC("raw_tracepoint/sched_wakeup_new")
int pevd_wakeup_new(struct bpf_raw_tracepoint_args *ctx)
{
	Task *task = has_expired(now_ns()) ? NULL : add_task(ctx->args[0]);

	if (task) {
		task->record.header.cgroup = bpf_get_current_cgroup_id();
		task->mark = now_ns() | WAITING;
	}
	return 0;
}

static long flush_task(void *map, const __u64 *key, Task *task, void *unused)
{
	__u64 mark = *(volatile __u64 *)&task->mark, state = mark & STATE_MASK, now = now_ns();
	OffCpuRecord *record = copy_record(task, SCRATCH_FLUSH);

	/* If the mark has changed, so may the stack have, but then a tracepoint has the time. */
	if (!record || __sync_val_compare_and_swap(&task->mark, mark, now | state) != mark)
		return 0;

	if (state == RUNNING)
		add_time(&task->running, mark, now);
	else if (state == WAITING)
		add_time(&task->waiting, mark, now);

	record->header.copy |= OFF_CPU_CONTINUES;
	submit(task, record, state == BLOCKED ? mark - BLOCKED : now, now);
	return 0;
}

/* Not attached: the daemon runs it to hear of the sleeps that have not ended. */
SEC("raw_tracepoint")
int pevd_flush(void *ctx)
{
	if (!has_expired(now_ns()))
		bpf_for_each_map_elem(&tasks, flush_task, NULL, 0);
	return 0;
}

char LICENSE[] SEC("license") = "GPL";
