/* SPDX-License-Identifier: GPL-2.0 */
#include "symbols/roots.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>

#include "base/clock.h"
#include "symbols/rooted.h"

/* Less than the time between two drains. */
#define FRESH_NS (NSEC_PER_SEC / 5)

static bool add_root(Roots *roots, uint32_t tid)
{
	struct statx st;
	char path[32];
	int position;

	snprintf(path, sizeof(path), "/proc/%" PRIu32 "/root", tid);
	if (statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_INO | STATX_MNT_ID, &st) < 0)
		return false;

	position = table_add(&roots->table, &(struct RootKey){ st.stx_mnt_id, st.stx_ino });
	if (position >= 0) {
		Root *root = table_at(&roots->table, position);

		/* The first has most likely been there longest, and will stay. */
		root->tid = root->tid ?: tid;
	}

	return true;
}

void roots_update(Roots *roots)
{
	DIR *proc;

	if (roots->listed != 0 && clock_now(CLOCK_MONOTONIC) < roots->listed + FRESH_NS)
		return;

	roots_clear(roots);
	proc = opendir("/proc");
	if (!proc)
		return;

	for (const struct dirent *entry; roots->table.n < ROOTS_MAX && (entry = readdir(proc));) {
		uint32_t pid = strtoul(entry->d_name, NULL, 10);

		if (pid != 0 && !add_root(roots, pid))
			add_root(roots, rooted_find_thread(pid));
	}

	closedir(proc);
	roots->listed = clock_now(CLOCK_MONOTONIC);
}

void roots_clear(Roots *roots)
{
	table_clear(&roots->table);
	roots->listed = 0;
}
