/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/finder.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>

#include "base/file.h"
#include "base/log.h"
#include "model/finding.h"
#include "system/child.h"

#define KEEP_PATH PEVD_LIBEXECDIR "/pevd-keep"

static void put_file(Buffer *out, uint32_t pid, const char *identity, const char *name)
{
	char number[12];

	snprintf(number, sizeof(number), "%" PRIu32, pid);
	buffer_put_string(out, number);
	buffer_put_string(out, identity);
	buffer_put_string(out, name);
}

/* Returns whether any of them has no path. */
static bool list_files(const Manager *m, Buffer *out)
{
	const Profile *profile = m->collector->state->profile;
	const Buffer *execs = &m->sources->own->execs;
	bool any = false;

	for (uint32_t i = 0; i < profile->objects.n; i++) {
		const Object *object = profile_object(profile, i);

		if (object->key.kind != OBJECT_FILE || object->key.identity == STRING_EMPTY)
			continue;

		any |= object->key.name == object->key.identity;
		put_file(out, object->pid, profile_string(profile, object->key.identity),
			 profile_string(profile, object->key.name));
	}

	for (Reader in = reader_of(execs->data, execs->size); in.left > 0 && !in.error;)
		put_file(out, 0, "", reader_string(&in));
	return any;
}

static int on_done(sd_event_source *source, const siginfo_t *info, void *userdata)
{
	Manager *m = userdata;

	finder_stop(m);
	if (!m->failed)
		finder_run(m);
	return 0;
}

static int start(Manager *m)
{
	CLEANUP(buffer_clear) Buffer files = {};
	CLEANUP(closep) int input = -1;
	CLEANUP(closep) int folder = -1;
	int r;

	if (!list_files(m, &files))
		return 0;

	(void)mkdirat(m->dir_fd, FINDING_FOLDER, 0700);
	folder = openat(m->dir_fd, FINDING_FOLDER, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (folder < 0)
		return negative_errno();

	/* Here, for a reader may be started before the child has run at all. */
	(void)flock(folder, LOCK_SH | LOCK_NB);

	input = memfd_new("files");
	r = input < 0 ? input : files.error ?: file_write_fd(input, files.data, files.size);
	return r			 ?:
		       memfd_seal(input) ?:
		       child_spawn(m->loop, (char *[]){ KEEP_PATH, "--find", NULL },
				   (int[]){ input, folder, -1 }, on_done, m, &m->finder);
}

void finder_run(Manager *m)
{
	State *state = m->collector->state;
	int r;

	if (m->finder)
		return;

	r = state->has_pathless_files ? start(m) : 0;
	if (r < 0)
		log_warning_errno(r, "Cannot run " KEEP_PATH
				     ", so some programs will be shown by their build IDs");

	state->has_pathless_files = false;
	buffer_clear(&m->sources->own->execs);
}

void finder_stop(Manager *m)
{
	m->finder = sd_event_source_disable_unref(m->finder);
}
