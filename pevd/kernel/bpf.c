/* SPDX-License-Identifier: GPL-2.0 */
#include "kernel/bpf.h"

#include <linux/magic.h>
#include <sys/utsname.h>
#include <sys/vfs.h>

/* 8 MiB for the tasks of off_cpu, which counts one that finds no room as lost. */
#define MAX_PREALLOCATED 8192

int bpf_check_fs(void)
{
	struct statfs fs;

	if (statfs(BPF_FS, &fs) < 0)
		return negative_errno();

	return (uint32_t)fs.f_type == BPF_FS_MAGIC ? 0 : -ENOENT;
}

/*
 * Before Linux 6.1 a hash map that allocates as it grows is not safe in a tracepoint. The verifier
 * answers it with a WARN, which is a panic with panic_on_warn, so this cannot be probed for.
 */
static void preallocate_if_needed(struct bpf_object *object)
{
	struct utsname system;
	struct bpf_map *map;

	if (uname(&system) == 0 && strverscmp(system.release, "6.1") >= 0)
		return;

	/* These fail only for a map that has been created. */
	bpf_object__for_each_map(map, object) {
		uint32_t flags = bpf_map__map_flags(map), size = bpf_map__max_entries(map);

		if (flags & BPF_F_NO_PREALLOC) {
			(void)bpf_map__set_map_flags(map, flags & ~BPF_F_NO_PREALLOC);
			(void)bpf_map__set_max_entries(map, MIN(size, MAX_PREALLOCATED));
		}
	}
}

int bpf_open(const void *file, size_t size, struct bpf_object **out)
{
	/* Its messages would wait for journald. */
	if (!getenv("PEVD_LIBBPF_LOG"))
		libbpf_set_print(NULL);

	*out = bpf_object__open_mem(file, size, NULL);
	if (!*out)
		return negative_errno();

	preallocate_if_needed(*out);
	return 0;
}

int bpf_pin_link(struct bpf_link *link, const char *path)
{
	int r = link ? bpf_link__pin(link, path) : negative_errno();

	bpf_link__destroy(link);
	return r;
}
