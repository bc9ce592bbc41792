/* SPDX-License-Identifier: GPL-2.0 */
/* Never attached or pinned: task-layout.c runs it a few times, to look at the daemon's own task. */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

#include "kernel/copies-abi.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(Peek));
} peeked SEC(".maps");

/* Takes an address, or 0 for the current task, and a size. Returns whether it could be read. */
SEC("raw_tracepoint")
int pevd_peek(struct bpf_raw_tracepoint_args *ctx)
{
	Peek *peek = bpf_map_lookup_elem(&peeked, &(__u32){ 0 });
	__u64 size = ctx->args[1];

	if (!peek || size > PEEK_MAX_SIZE)
		return 0;

	peek->address = ctx->args[0] ?: bpf_get_current_task();
	return bpf_probe_read_kernel(peek->words, size, (const void *)peek->address) == 0;
}

char LICENSE[] SEC("license") = "GPL";
