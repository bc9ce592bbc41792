/* SPDX-License-Identifier: GPL-2.0 */
/* Counts a tracepoint. Each event has a copy of its own. Like off-cpu.bpf.c, it needs no BTF. */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} count SEC(".maps");

static __always_inline int add(__u64 amount)
{
	__u64 *sum = bpf_map_lookup_elem(&count, &(__u32){ 0 });

	if (sum)
		*sum += amount;
	return 0;
}

SEC("raw_tracepoint")
int pevd_count(void *ctx)
{
	return add(1);
}

/* For sched_stat_*(task, nanoseconds). */
SEC("raw_tracepoint")
int pevd_weigh(struct bpf_raw_tracepoint_args *ctx)
{
	return add(ctx->args[1]);
}

char LICENSE[] SEC("license") = "GPL";
