/* SPDX-License-Identifier: GPL-2.0 */
#include "symbols/sampled-file.h"

#include <dirent.h>
#include <inttypes.h>
#include <limits.h>

#include "symbols/identity.h"
#include "symbols/rooted.h"

/* A deleted file can still be had through a process that maps it. */
static int open_mapped(uint32_t tid, const char *identity, const char *path, ElfFile *out)
{
	char folder[64], link[sizeof(folder) + NAME_MAX + 1], target[PATH_MAX];
	int r = -ENOENT;
	DIR *dir;

	snprintf(folder, sizeof(folder), "/proc/%" PRIu32 "/map_files", tid);
	dir = opendir(folder);
	if (!dir)
		return negative_errno();

	/* Those with the file's name first. The others are opened only if it has been renamed. */
	for (int pass = 0; pass < 2 && r < 0; pass++) {
		rewinddir(dir);
		for (const struct dirent *entry; r < 0 && (entry = readdir(dir));) {
			ssize_t n =
				readlinkat(dirfd(dir), entry->d_name, target, sizeof(target) - 1);

			if (n < 0)
				continue;
			target[n] = '\0';
			if (!!strstr(target, basename(path)) != (pass == 0))
				continue;

			snprintf(link, sizeof(link), "%s/%s", folder, entry->d_name);
			r = identity_open(identity, link, out);
		}
	}

	closedir(dir);
	return r;
}

int sampled_file_open_for(uint32_t tid, const char *identity, const char *path, ElfFile *out)
{
	if (rooted_open_elf(tid, path, out) == 0 && identity_matches(identity, out))
		return 0;

	elf_file_close(out);
	return open_mapped(tid, identity, path, out);
}

int sampled_file_open(const char *pid, const char *identity, const char *path, ElfFile *out)
{
	uint32_t tid = 0;

	if (identity_open(identity, path, out) == 0)
		return 0;

	if (strlen(pid) <= 10 && !pid[strspn(pid, "0123456789")])
		tid = rooted_find_thread(strtoul(pid, NULL, 10));

	return tid != 0 ? sampled_file_open_for(tid, identity, path, out) : -ESRCH;
}
