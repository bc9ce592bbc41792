/* SPDX-License-Identifier: GPL-2.0 */
#include "kernel/bpf.h"

#include <linux/magic.h>
#include <sys/vfs.h>

int bpf_check_fs(void)
{
	struct statfs fs;

	if (statfs(BPF_FS, &fs) < 0)
		return negative_errno();

	return (uint32_t)fs.f_type == BPF_FS_MAGIC ? 0 : -ENOENT;
}

int bpf_open(const void *file, size_t size, struct bpf_object **out)
{
	/* Its messages would wait for journald. */
	if (!getenv("PEVD_LIBBPF_LOG"))
		libbpf_set_print(NULL);

	*out = bpf_object__open_mem(file, size, NULL);
	return *out ? 0 : negative_errno();
}

int bpf_pin_link(struct bpf_link *link, const char *path)
{
	int r = link ? bpf_link__pin(link, path) : negative_errno();

	bpf_link__destroy(link);
	return r;
}
