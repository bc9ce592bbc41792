/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An initramfs without systemd has no jobs, and systemd can forget one that it has given up. So a root
 * device that is not there gets a job from us.
 */
#include "record/recorder-parts.h"

#include <ctype.h>
#include <limits.h>

#include "base/unit-name.h"
#include "model/root-device.h"

/* Some initramfs scripts take a UUID in capitals for the one that udev has in small letters. */
static bool is_there(const char *path)
{
	char small[PATH_MAX];
	size_t n = 0;

	for (; path[n]; n++)
		small[n] = (char)tolower((uint8_t)path[n]);
	small[n] = '\0';
	return access(path, F_OK) == 0 || (strstr(path, "uuid/") && access(small, F_OK) == 0);
}

int recorder_add_missing_root(Boot *boot)
{
	Arena *arena = &boot->arenas[PART_JOBS];
	CLEANUP(freep) char *unit = NULL;
	bool has_job = false;
	char path[PATH_MAX];
	const char *name;

	if (!root_device_path(boot->system.cmdline ?: "", path) || is_there(path))
		return 0;

	unit = unit_name_complete(path);
	if (!unit)
		return -ENOMEM;

	FOR_EACH(job, boot->jobs) {
		if (job_wants_root(job->name) && job_is_after(job, unit) &&
		    (!known(job->end) || job_has_result(job, "dependency")))
			return 0;
		has_job |= streq(job->name, unit);
	}

	name = arena_copy(arena, unit);
	if (!has_job)
		list_add(arena, &boot->jobs, { name, UNKNOWN, UNKNOWN, JOB_RUNNING, NULL });
	list_add(arena, &boot->jobs, { JOB_INIT, UNKNOWN, UNKNOWN, JOB_WAITING, name });
	return arena->error;
}
