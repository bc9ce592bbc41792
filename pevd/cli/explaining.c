/* SPDX-License-Identifier: GPL-2.0 */
#include "cli/explaining.h"

#include "base/log.h"
#include "base/unit-name.h"
#include "cli/stored.h"

#define LIVE_SOURCES 10

static bool has_source(const Boot *boot, const BootSource *wanted)
{
	FOR_EACH(source, boot->sources)
		if (streq(source->name, wanted->name) && source->pid == wanted->pid)
			return true;

	return false;
}

int explain_running(const Recorder *rec, const char *until, size_t n_sources, Path *path)
{
	Boot *boot = rec->snapshot.boot;
	Arena *arena = &boot->arenas[PART_JOBS];
	int r = path_find(path, boot, until);

	for (size_t i = 0; r == 0 && i < MIN(path->causes.n, n_sources); i++) {
		BootSource source = path_cause_source(path, &path->causes.items[i]);

		if (!source.name || has_source(boot, &source))
			continue;

		source.name = arena_copy(arena, source.name);
		recorder_find_source(rec, arena, &source);
		if (source.file)
			list_add(arena, &boot->sources, source);
	}

	return r;
}

static bool names_running_boot(const Arguments *args, const char *name)
{
	char id[BOOT_ID_SIZE];

	return !args->directory && (streq(name, "0") || streq(name, "-0") ||
				    (boots_running_id(id) == 0 && streq(name, id)));
}

/* Of the running boot. With `or_waits`, one that was cut short will do if it has its waits. */
static bool has_record(bool or_waits)
{
	CLEANUP(boot_freep) Boot *boot = NULL;
	char id[BOOT_ID_SIZE];

	return boots_running_id(id) == 0 && access(BOOTS_DIR, R_OK) == 0 &&
	       boots_find(BOOTS_DIR, id, WITH_SUMMARY, &boot) == 0 && boot &&
	       (boot->end == END_FINISHED || (or_waits && boot->wait_span.is_known));
}

static bool goes_without_path(const Explained *e)
{
	return (e->may_lack_waits || (e->tells_death && e->boot->death.is_known)) &&
	       !path_can_be_found(e->boot);
}

/* Returns 1 if the recorder has stored the boot meanwhile, and the log has been freed. */
static int open_running(Explained *e, const char *until)
{
	int r;

	if (geteuid() != 0)
		return log_error(-EACCES, "Only root can see what this boot waited for.");

	r = recorder_wait(&e->running, 0);
	if (r == 0 && recorder_missed_soft_reboot(&e->running))
		return log_error(-EALREADY, MISSED_SOFT_REBOOT);

	r = r ?: recorder_make(&e->running, NULL);
	if (r < 0 || has_record(!e->running.snapshot.boot->wait_span.is_known))
		return r ?: 1;

	e->boot = e->running.snapshot.boot;
	r = recorder_load_waits(&e->running, NULL);
	if (r != 0 || goes_without_path(e))
		return r;

	return explain_running(&e->running, until, LIVE_SOURCES, &e->path);
}

int explained_open(Explained *e, const Arguments *args)
{
	CLEANUP(freep) char *until = args->until ? unit_name_complete(args->until) : NULL;
	const char *name = args->boot ?: "0";
	int r;

	if (args->until && !until)
		return log_oom();

	r = names_running_boot(args, name) && !has_record(false) ? open_running(e, until) : 1;
	if (r <= 0)
		return r;

	r = stored_open(args, WITH_WAITS | (e->tells_death ? WITH_LAST : 0), &e->stored, NULL);
	e->boot = e->stored;
	return r != 0 || goes_without_path(e) ? r : path_find(&e->path, e->boot, until);
}

void explained_clear(Explained *e)
{
	path_clear(&e->path);
	boot_free(e->stored);
	recorder_clear(&e->running);
}
