/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/keeper-execs.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>

#include "base/file.h"

/* 0 if the process has ended. */
static uint64_t mount_namespace_of(uint32_t pid)
{
	struct stat st;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%" PRIu32 "/ns/mnt", pid);
	return stat(path, &st) == 0 ? st.st_ino : 0;
}

static uint32_t parent_of(uint32_t pid)
{
	CLEANUP(buffer_clear) Buffer text = {};
	const char *at;
	char path[32];

	/* "PID (NAME) STATE PARENT ..." */
	snprintf(path, sizeof(path), "/proc/%" PRIu32 "/stat", pid);
	at = file_read(AT_FDCWD, path, &text) == 0 ? strrchr((const char *)text.data, ')') : NULL;
	return at && strlen(at) > strlen(") S ") ? strtoul(at + strlen(") S "), NULL, 10) : 0;
}

static void forget(ExecWatch *w, size_t position)
{
	memmove(&w->late[position], &w->late[position + 1],
		(--w->n_late - position) * sizeof(LateExec));
}

static void remember(ExecWatch *w, uint32_t pid, uint32_t parent)
{
	char exe[32], program[PATH_MAX];
	ssize_t n;

	snprintf(exe, sizeof(exe), "/proc/%" PRIu32 "/exe", pid);
	n = readlink(exe, program, sizeof(program));
	if (n <= 0)
		return;

	if (w->n_late == ELEMENTSOF(w->late))
		forget(w, 0);
	w->late[w->n_late++] = (LateExec){ hash_bytes(program, n), pid, parent, 0 };
}

/*
 * A parent in the namespace may unmount the program's file system as soon as the program has ended.
 * That would fail if pevd-keep had the file open just then, so such a program waits for the drain.
 */
static void on_exec(uint32_t pid, void *userdata)
{
	uint64_t own = mount_namespace_of(pid);
	ExecWatch *w = userdata;
	uint32_t parent;

	if (own == 0 || own == mount_namespace_of(1))
		return;

	parent = parent_of(pid);
	if (parent != 0 && own == mount_namespace_of(parent))
		remember(w, pid, parent);
	else if (parent != 0)
		w->handler(pid, w->userdata);
}

/* An inode's number means something only in its own namespace, so there the process must match. */
static void check_object(const ExecWatch *w, ProcessChecks *checks, const Profile *profile,
			 Object *object)
{
	const char *name = profile_string(profile, object->key.name);
	bool is_inode = startswith(profile_string(profile, object->key.identity), "inode-");
	uint64_t hash = hash_bytes(name, strlen(name));
	uint32_t asked = 0;

	for (const LateExec *e = w->late; e < w->late + w->n_late; e++)
		if (e->n_looks > 0 && e->path_hash == hash && e->parent != asked &&
		    (!is_inode || e->pid == object->pid)) {
			asked = e->parent;
			process_checks_put(checks, KEEP_COPY, asked, profile, object);
		}
}

void exec_watch_add_checks(ExecWatch *w, ProcessChecks *checks, State *state)
{
	bool any_has_ended = false;

	/* One that is unknown may also have begun during this drain, so it gets a second look. */
	for (size_t i = w->n_late; i-- > 0;) {
		LateExec *e = &w->late[i];

		e->n_looks = processes_find(&state->processes, e->pid) ? 0 : e->n_looks + 1;
		if (e->n_looks > 2)
			forget(w, i);
		else
			any_has_ended |= e->n_looks > 0;
	}

	for (uint32_t id = 0; any_has_ended && id < state->profile->objects.n; id++)
		if (is_sampled_file(profile_object(state->profile, id)))
			check_object(w, checks, state->profile, profile_object(state->profile, id));
}

static int on_readable(sd_event_source *source, int fd, uint32_t events, void *userdata)
{
	execs_read(((ExecWatch *)userdata)->execs);
	return 0;
}

int exec_watch_start(ExecWatch *w, sd_event *loop)
{
	int r = execs_new(on_exec, w, &w->execs);

	if (r == 0)
		r = sd_event_add_io(loop, &w->source, execs_fd(w->execs), EPOLLIN, on_readable, w);

	return r < 0 ? r : sd_event_source_set_priority(w->source, SD_EVENT_PRIORITY_IMPORTANT);
}

void exec_watch_stop(ExecWatch *w)
{
	w->source = sd_event_source_disable_unref(w->source);
	w->execs = execs_free(w->execs);
}
