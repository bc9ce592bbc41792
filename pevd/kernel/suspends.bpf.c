/* SPDX-License-Identifier: GPL-2.0 */
/* Runs at each step of a suspend and of a resume, and notes between which two the machine slept. */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

#include "kernel/suspends-abi.h"

/* Less could be an error in reading the clocks. */
#define MIN_SUSPEND_NS 10000000

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, SuspendLog);
} suspends SEC(".maps");

SEC("raw_tracepoint/suspend_resume")
int pevd_suspend(void *ctx)
{
	SuspendLog *log = bpf_map_lookup_elem(&suspends, &(__u32){ 0 });
	__u64 suspended, awake = 0;

	if (!log)
		return 0;

	/* As clock_time_suspended() does it. */
	suspended = log->suspended;
	for (int i = 0; i < 3; i++) {
		__u64 all = bpf_ktime_get_boot_ns();

		awake = bpf_ktime_get_ns();
		if (all > awake + suspended)
			suspended = all - awake;
	}

	/* The oldest stay: in a night of brief wake-ups, the first is the one with records before it. */
	if (suspended > log->suspended + MIN_SUSPEND_NS && log->head - log->tail < MAX_SUSPENDS) {
		Moment *moment = &log->before[log->head % MAX_SUSPENDS];

		moment->time = log->last_step + log->clock_offset;
		moment->boottime = log->last_step + log->suspended;
		log->head++;
	}

	log->suspended = suspended;
	log->last_step = awake;
	return 0;
}

char LICENSE[] SEC("license") = "GPL";
