/* SPDX-License-Identifier: GPL-2.0 */
#include "symbols/sampled-file.h"

#include <dirent.h>
#include <limits.h>

#include "symbols/identity.h"

/* A deleted file can still be had through a process that maps it. */
static int open_mapped(const char *pid, const char *identity, const char *path, ElfFile *out)
{
	char folder[64], link[sizeof(folder) + NAME_MAX + 1], target[PATH_MAX];
	int r = -ENOENT;
	DIR *dir;

	snprintf(folder, sizeof(folder), "/proc/%s/map_files", pid);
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

int sampled_file_open(const char *pid, const char *identity, const char *path, ElfFile *out)
{
	char rooted[PATH_MAX];

	if (identity_open(identity, path, out) == 0)
		return 0;

	if (strlen(pid) > 10 || pid[strspn(pid, "0123456789")])
		return -ESRCH;

	if (snprintf(rooted, sizeof(rooted), "/proc/%s/root%s", pid, path) < PATH_MAX &&
	    identity_open(identity, rooted, out) == 0)
		return 0;

	return open_mapped(pid, identity, path, out);
}
