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

struct Finder {
	Core *core;
	sd_event_source *child; /* NULL unless a search is under way */
};

static void put_file(Buffer *out, uint32_t pid, const char *identity, const char *name)
{
	char number[12];

	snprintf(number, sizeof(number), "%" PRIu32, pid);
	buffer_put_string(out, number);
	buffer_put_string(out, identity);
	buffer_put_string(out, name);
}

/* Returns whether any of them has no path. */
static bool list_files(const Finder *f, Buffer *out)
{
	const Profile *profile = f->core->collector->state->profile;
	const Buffer *execs = &f->core->sources->own->execs;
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
	Finder *f = userdata;

	f->child = sd_event_source_disable_unref(f->child);
	if (!f->core->failed)
		finder_run(f);
	return 0;
}

static int start(Finder *f)
{
	CLEANUP(buffer_clear) Buffer files = {};
	CLEANUP(closep) int input = -1;
	CLEANUP(closep) int folder = -1;
	int r;

	if (!list_files(f, &files))
		return 0;

	(void)mkdirat(f->core->dir_fd, FINDING_FOLDER, 0700);
	folder = openat(f->core->dir_fd, FINDING_FOLDER, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (folder < 0)
		return negative_errno();

	/* Here, for a reader may be started before the child has run at all. */
	(void)flock(folder, LOCK_SH | LOCK_NB);

	input = memfd_new("files");
	r = input < 0 ? input : files.error ?: file_write_fd(input, files.data, files.size);
	return r			 ?:
		       memfd_seal(input) ?:
		       child_spawn(f->core->loop, (char *[]){ KEEP_PATH, "--find", NULL },
				   (int[]){ input, folder, -1 }, on_done, f, &f->child);
}

void finder_run(Finder *f)
{
	State *state = f->core->collector->state;
	int r;

	if (f->child)
		return;

	r = state->has_pathless_files ? start(f) : 0;
	if (r < 0)
		log_warning_errno(r, "Cannot run " KEEP_PATH
				     ", so some programs will be shown by their build IDs");

	state->has_pathless_files = false;
	buffer_clear(&f->core->sources->own->execs);
}

int finder_new(Core *core, Finder **out)
{
	Finder *f = malloc(sizeof(*f));

	if (!f)
		return -ENOMEM;

	*f = (Finder){ .core = core };
	*out = f;
	return 0;
}

Finder *finder_free(Finder *f)
{
	if (!f)
		return NULL;

	sd_event_source_disable_unref(f->child);
	free(f);
	return NULL;
}
