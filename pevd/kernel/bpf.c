/* SPDX-License-Identifier: GPL-2.0 */
#include "kernel/bpf.h"

#include <dirent.h>
#include <linux/magic.h>
#include <sys/utsname.h>
#include <sys/vfs.h>

#include "kernel/lockdown.h"

#define MIN_RING_SIZE (2 << 20)
#define MAX_RING_SIZE (32 << 20)
#define RING_SIZE_PER_CPU (512 << 10)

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

int bpf_resize(struct bpf_object *object, const char *map, uint32_t size)
{
	return bpf_map__set_max_entries(bpf_object__find_map_by_name(object, map), size);
}

static uint32_t ring_size(void)
{
	uint32_t size = MIN_RING_SIZE;
	long n_cpus = sysconf(_SC_NPROCESSORS_ONLN);

	while (size < MAX_RING_SIZE && size / RING_SIZE_PER_CPU < n_cpus)
		size *= 2;

	return size;
}

int bpf_load_with_ring(const void *file, size_t size, int (*prepare)(struct bpf_object *),
		       struct bpf_object **out, const char **step)
{
	int r;

	*step = "find a BPF file system at " BPF_FS;
	r = bpf_check_fs();
	if (r < 0)
		return r;

	*step = "load the BPF programs";
	r = bpf_open(file, size, out);
	r = r ?: bpf_resize(*out, "records", ring_size());
	r = r ?: prepare ? prepare(*out) : 0;
	r = r ?: bpf_object__load(*out);
	if (r != -EINVAL || lockdown_check() != -EPERM)
		return r;

	*step = "read the kernel's memory under lockdown=confidentiality";
	return -EPERM;
}

void bpf_unlink_pins(const char *folder, const char *prefix)
{
	DIR *dir = opendir(folder);

	if (!dir)
		return;

	for (const struct dirent *entry; (entry = readdir(dir));)
		if (startswith(entry->d_name, prefix))
			unlinkat(dirfd(dir), entry->d_name, 0);
	closedir(dir);
}

void bpf_remove_pins(const char *folder)
{
	bpf_unlink_pins(folder, "");
	rmdir(folder);
}

int bpf_pin_link(struct bpf_link *link, const char *path)
{
	int r = link ? bpf_link__pin(link, path) : negative_errno();

	bpf_link__destroy(link);
	return r;
}
