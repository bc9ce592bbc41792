/* SPDX-License-Identifier: GPL-2.0 */
#include "worker/cycle.h"

#include <sys/stat.h>

#include "base/log.h"
#include "base/unit-name.h"
#include "model/shutdown.h"
#include "store/marks.h"
#include "system/client.h"
#include "system/late-mounts.h"
#include "system/running-boot.h"
#include "system/systemd.h"

/* The watcher needs no more than a write, which the unmount would have had to wait for as well. */
#define RELEASE_USEC (10 * USEC_PER_SEC)
#define DAEMON_PATIENCE_NS (60 * NSEC_PER_SEC)

/* That is how to record no boots. Asking systemd would have it signal us every change meanwhile. */
static bool is_recorder_masked(void)
{
	static const char *const folders[] = { "/etc/systemd/system", "/run/systemd/system",
					       "/run/systemd/generator.early" };
	char path[PATH_MAX];
	struct stat st;

	for (size_t i = 0; i < ELEMENTSOF(folders); i++) {
		snprintf(path, sizeof(path), "%s/pevd-record.service", folders[i]);
		if (stat(path, &st) == 0 && st.st_size == 0)
			return true;
	}

	return false;
}

/* Cuts a path without links down to its mount point, which is "" for the root. */
static void find_mount_point(char *path)
{
	while (path[0] && !is_mount_point(path))
		*strrchr(path, '/') = '\0';
}

static int append_successors(sd_bus *bus, const char *mount, sd_bus_message *call)
{
	CLEANUP(sd_bus_message_unrefp) sd_bus_message *reply = NULL;
	CLEANUP(freep) char *path = NULL;
	const char *name;
	int r = sd_bus_path_encode(SYSTEMD_PATH "/unit", mount, &path);

	if (r >= 0)
		r = sd_bus_get_property(bus, SYSTEMD, path, SYSTEMD_UNIT, "Before", NULL, &reply,
					"as");
	if (r >= 0)
		r = sd_bus_message_enter_container(reply, SD_BUS_TYPE_ARRAY, "s");
	while (r >= 0 && (r = sd_bus_message_read(reply, "s", &name)) > 0)
		if (!streq(name, JOB_RELEASE))
			r = sd_bus_message_append(call, "(sv)", "Before", "as", 1, name);

	return r;
}

/*
 * Adds a unit that is stopped last before the mount is: it comes between the mount and all that is ordered
 * after that. No unit file could say so without the risk of an ordering cycle. It starts no process, so
 * nothing that is still to start waits for it.
 */
static int guard_mount(const char *where)
{
	CLEANUP(sd_bus_message_unrefp) sd_bus_message *call = NULL;
	CLEANUP(sd_bus_error_free) sd_bus_error error = SD_BUS_ERROR_NULL;
	CLEANUP(sd_bus_close_unrefp) sd_bus *bus = NULL;
	CLEANUP(freep) char *mount = unit_name_complete(where);
	int r = mount ? systemd_connect(&bus) : -ENOMEM;

	if (r >= 0)
		r = sd_bus_message_new_method_call(bus, &call, SYSTEMD, SYSTEMD_PATH,
						   SYSTEMD_MANAGER, "StartTransientUnit");
	if (r >= 0)
		r = sd_bus_message_append(call, "ss", JOB_RELEASE, "fail");
	if (r >= 0)
		r = sd_bus_message_open_container(call, SD_BUS_TYPE_ARRAY, "(sv)");
	/* clang-format off */
	if (r >= 0)
		r = sd_bus_message_append(call, "(sv)(sv)(sv)(sv)(sv)(sv)(sv)(sv)(sv)(sv)",
			"Description", "s", "Let pevd save the shutdown before its disk goes",
			"DefaultDependencies", "b", false,
			"IgnoreOnIsolate", "b", true,
			"CollectMode", "s", "inactive-or-failed",
			"PartOf", "as", 1, mount,
			"After", "as", 1, mount,
			"Type", "s", "oneshot",
			"RemainAfterExit", "b", true,
			"TimeoutStopUSec", "t", RELEASE_USEC,
			"ExecStop", "a(sasb)", 1, PEVD_LIBEXECDIR "/pevd-cycle", 2, "pevd-cycle", "release", true);
	/* clang-format on */
	if (r >= 0)
		r = append_successors(bus, mount, call);
	if (r >= 0)
		r = sd_bus_message_close_container(call);
	if (r >= 0)
		r = sd_bus_message_append(call, "a(sa(sv))", 0);
	if (r >= 0)
		r = sd_bus_call(bus, call, 0, &error, NULL);

	return r >= 0 || sd_bus_error_has_name(&error, SYSTEMD ".UnitExists") ?
		       0 :
		       log_error_errno(r,
				       "The shutdown will not be watched: cannot add " JOB_RELEASE);
}

/* As in an emergency shell. Once the folder has been made on the right disk, nobody need ask. */
static bool lacks_its_disk(void)
{
	CLEANUP(sd_bus_close_unrefp) sd_bus *bus = NULL;
	char where[PATH_MAX];

	return access(MARKS_DIR, F_OK) < 0 && systemd_connect(&bus) == 0 &&
	       late_mount_find(bus, MARKS_DIR, where);
}

/* The link has no other links in it, for the daemon follows it from another root. */
static int publish(const char *mark)
{
	char where[PATH_MAX], path[PATH_MAX + NAME_MAX];
	int r;

	if (!realpath(MARKS_DIR, where))
		return log_error_errno(negative_errno(), "Cannot find " MARKS_DIR);

	snprintf(path, sizeof(path), "%s/%s", where, basename(mark));
	find_mount_point(where);
	r = where[0] ? guard_mount(where) : 0;
	if (r == 0 && symlink(path, MARK_LINK) < 0)
		r = log_error_errno(negative_errno(), "Cannot make " MARK_LINK);
	return r;
}

/* Without the link nobody would note a shutdown, so the mark must not promise that. */
int cycle_mark(void)
{
	char mark[PATH_MAX];
	int r;

	/* The daemon starts beside us, and finds out whether there has been a soft reboot. */
	if (access(RUNNING_BOOT_FILE, F_OK) == 0)
		client_await_daemon(DAEMON_PATIENCE_NS);

	(void)marks_settle();
	(void)unlink(MARK_LINK);
	if (is_recorder_masked() || lacks_its_disk())
		return 0;

	r = marks_add(mark);
	if (r < 0)
		return r;

	r = publish(mark);
	if (r < 0)
		(void)mark_set(mark, MARK_LEFT);
	return r;
}
