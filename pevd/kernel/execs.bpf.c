/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tells at once of an exec that may be of a file which only its own mount namespace has. Without BTF
 * the namespace cannot be read here, and a wake-up for every exec would cost a boot too much. So the
 * system's own programs are passed over, by their folders, unless they run in another PID namespace.
 */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

#include "kernel/execs-abi.h"

/* For each share: so many at once, and then one in each interval. */
#define BURST 32
#define INTERVAL_NS 250000000ULL
#define HASH_FACTOR 0x9e3779b97f4a7c15ULL

#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#define HEAD(a, b, c, d) ((a) | (b) << 8 | (c) << 16 | (d) << 24)
#else
#define HEAD(a, b, c, d) ((d) | (c) << 8 | (b) << 16 | (a) << 24)
#endif

typedef union Path {
	__u32 head;
	__u64 words[4];
} Path;

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(ExecsControl));
} control SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} pids SEC(".maps");

static __always_inline int is_system_program(const ExecsControl *c, const Path *path)
{
	struct bpf_pidns_info ids;

	if (path->head != HEAD('/', 'u', 's', 'r') && path->head != HEAD('/', 'b', 'i', 'n') &&
	    path->head != HEAD('/', 's', 'b', 'i') && path->head != HEAD('/', 'l', 'i', 'b'))
		return 0;

	return c->pid_ns_inode == 0 ||
	       bpf_get_ns_current_pid_tgid(c->pid_ns_device, c->pid_ns_inode, &ids, sizeof(ids)) ==
		       0;
}

/* Returning 0 would hide the hit from every perf event. */
SEC("tracepoint")
int pevd_exec(void *ctx)
{
	ExecsControl *c = bpf_map_lookup_elem(&control, &(__u32){ 0 });
	__u64 hash, now, *spent_until;
	Path path = { .words = {} };
	__u32 place = 0, pid;

	if (!c)
		return 1;

	bpf_probe_read_kernel(&place, sizeof(place), (char *)ctx + c->path_field);
	bpf_probe_read_kernel_str(&path, sizeof(path), (char *)ctx + (place & 0xffff));
	if (is_system_program(c, &path))
		return 1;

	/* A program that is run in a loop uses up only its own share. */
	hash = 0;
	for (int i = 0; i < 4; i++)
		hash = (hash ^ path.words[i]) * HASH_FACTOR;

	now = bpf_ktime_get_ns();
	spent_until = &c->spent_until[hash >> (64 - EXECS_SHARE_BITS)];
	if (*spent_until > now + BURST * INTERVAL_NS)
		return 1;

	*spent_until = (*spent_until > now ? *spent_until : now) + INTERVAL_NS;
	pid = bpf_get_current_pid_tgid() >> 32;
	bpf_ringbuf_output(&pids, &pid, sizeof(pid), 0);
	return 1;
}

char LICENSE[] SEC("license") = "GPL";
