/* SPDX-License-Identifier: GPL-2.0 */
#include "collect/rescan.h"

#include <dirent.h>
#include <fts.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "collect/batch.h"

static void scan_processes(Buffer *batch, uint64_t time)
{
	DIR *proc = opendir("/proc");
	struct dirent *entry;

	if (!proc)
		return;

	while ((entry = readdir(proc))) {
		uint32_t pid = strtoul(entry->d_name, NULL, 10);

		if (pid > 0)
			(void)rescan_process(batch, pid, time);
	}
	closedir(proc);
}

/* A cgroup's ID is the inode number of its folder. */
static void scan_cgroups(Buffer *batch, char *root, uint64_t time)
{
	struct statfs fs;
	FTSENT *entry;
	FTS *walk;

	if (statfs(root, &fs) < 0 || fs.f_type != CGROUP2_SUPER_MAGIC)
		return;

	walk = fts_open((char *[]){ root, NULL }, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);
	if (!walk)
		return;

	while ((entry = fts_read(walk)))
		if (entry->fts_info == FTS_D && entry->fts_level > 0)
			batch_put(batch, PERF_RECORD_CGROUP, &(uint64_t){ entry->fts_ino },
				  sizeof(uint64_t), entry->fts_path + strlen(root), time);
	fts_close(walk);
}

void rescan_system(Buffer *batch, uint64_t time)
{
	scan_processes(batch, time);
	scan_cgroups(batch, "/sys/fs/cgroup", time);
	scan_cgroups(batch, "/sys/fs/cgroup/unified", time);
}
