/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/helpers.h"

#include <fcntl.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "model/boot-request.h"

#define UDEV_CGROUP "/sys/fs/cgroup/system.slice/systemd-udevd.service"
#define MAX_ENVIRONMENT (256 << 10)

static void note_process(const Core *core, uint32_t pid, Buffer *lines)
{
	CLEANUP(buffer_clear) Buffer environment = {};
	char path[32];

	snprintf(path, sizeof(path), "/proc/%" PRIu32 "/environ", pid);
	if (file_read_at_most(AT_FDCWD, path, MAX_ENVIRONMENT, &environment) < 0)
		return;

	for (size_t at = 0; at < environment.size;
	     at += strlen((char *)environment.data + at) + 1) {
		const char *device = startswith((char *)environment.data + at, "DEVPATH=");
		CLEANUP(freep) char *text = device ? text_escape(device) : NULL;

		if (text)
			buffer_printf(lines, "%" PRIu32 " %" PRIu64 " %s\n", pid,
				      clock_now(CLOCK_MONOTONIC) + core->running.suspended, text);
	}
}

void helpers_note(Helpers *h, const Core *core)
{
	CLEANUP(buffer_clear) Buffer pids = {}, lines = {};
	uint32_t highest = 0;
	char *rest;

	if (!core->settings.waits || !core_is_booting(core) ||
	    clock_now(CLOCK_MONOTONIC) > core_boot_overdue(core))
		return;
	/* Where the workers are from systemd 262 on, from 254 on, and before. */
	if (file_read(AT_FDCWD, UDEV_CGROUP "/workers/cgroup.procs", &pids) < 0 &&
	    file_read(AT_FDCWD, UDEV_CGROUP "/udev/cgroup.procs", &pids) < 0 &&
	    file_read(AT_FDCWD, UDEV_CGROUP "/cgroup.procs", &pids) < 0)
		return;

	rest = (char *)pids.data;
	for (uint32_t pid; (pid = strtoul(rest, &rest, 10)) > 0; highest = MAX(highest, pid))
		if (pid > h->highest[1])
			note_process(core, pid, &lines);

	/* Each is looked at twice, since it may not have executed its helper yet. */
	*h = (Helpers){ { highest, h->highest[0] } };
	if (lines.size > 0)
		(void)file_write(core->dir_fd, HELPERS_FILE, O_CREAT | O_APPEND,
				 (char *)lines.data);
}
