/* SPDX-License-Identifier: GPL-2.0 */
/* Looks up the files that a cause comes from. A failure only leaves them out. */
#include "record/recorder.h"

#include <fcntl.h>
#include <glob.h>

#include "base/file.h"
#include "model/executor.h"

#define MAX_RULES_SIZE (1 << 20)

static const char *ask_file(sd_bus *bus, const char *path, const char *property, Arena *arena)
{
	CLEANUP(freep) char *file = NULL;

	if (sd_bus_get_property_string(bus, SYSTEMD, path, SYSTEMD_UNIT, property, NULL, &file) < 0)
		return NULL;

	return file[0] ? arena_escape(arena, file) : NULL;
}

typedef enum Match {
	MATCH_NONE,
	MATCH_PROGRAM,
	MATCH_PROCESS,
} Match;

/* systemd forgets the processes at a reload. The arguments are not read, for they may be secret. */
static Match match_setting(sd_bus *bus, const char *path, const char *setting, const BootActor *run)
{
	CLEANUP(sd_bus_message_unrefp) sd_bus_message *reply = NULL;
	int r = sd_bus_get_property(bus, SYSTEMD, path, SYSTEMD_SERVICE, setting, NULL, &reply,
				    "a(sasbttttuii)");
	Match match = MATCH_NONE;
	const char *program;
	uint32_t pid;

	if (r >= 0)
		r = sd_bus_message_enter_container(reply, SD_BUS_TYPE_ARRAY, NULL);
	while (r > 0 && (r = sd_bus_message_enter_container(reply, SD_BUS_TYPE_STRUCT, NULL)) > 0) {
		if (sd_bus_message_read(reply, "s", &program) < 0 ||
		    sd_bus_message_skip(reply, "asbtttt") < 0 ||
		    sd_bus_message_read(reply, "uii", &pid, NULL, NULL) < 0 ||
		    sd_bus_message_exit_container(reply) < 0)
			return MATCH_NONE;
		if (pid == run->pid)
			return MATCH_PROCESS;
		if (streq(basename(program), basename(run->file)))
			match = MATCH_PROGRAM;
	}

	return match;
}

/* NULL unless the process is known to be of one setting, or only one runs its program. */
static const char *find_setting(sd_bus *bus, const char *path, const BootActor *run)
{
	static const char *const settings[] = { "ExecStart",	 "ExecStartPre", "ExecStartPost",
						"ExecCondition", "ExecReload",	 "ExecStop" };
	const char *found = NULL;
	size_t n_found = 0;

	for (size_t i = 0; i < ELEMENTSOF(settings); i++) {
		Match match = match_setting(bus, path, settings[i], run);

		if (match == MATCH_PROCESS)
			return settings[i];
		if (match == MATCH_PROGRAM)
			found = n_found++ == 0 ? settings[i] : NULL;
	}

	return found;
}

static void find_unit(const Recorder *rec, Arena *arena, BootSource *source)
{
	sd_bus *bus = rec->wait.systemd;
	CLEANUP(freep) char *path = NULL;

	if (sd_bus_path_encode(SYSTEMD_PATH "/unit", source->name, &path) < 0)
		return;

	source->file = ask_file(bus, path, "SourcePath", arena) ?:
			       ask_file(bus, path, "FragmentPath", arena);
	if (source->pid <= 0 || !endswith(source->name, ".service"))
		return;

	FOR_EACH(actor, rec->snapshot.boot->waits.actors)
		if (actor->pid == source->pid && actor->kind == ACTOR_PROGRAM && actor->file &&
		    !actor_is_executor(&rec->snapshot.boot->waits, actor)) {
			source->setting = find_setting(bus, path, actor);
			return;
		}
}

/* Returns the number of the first line that runs it, or 0. */
static int find_line(const char *file, const char *program)
{
	CLEANUP(buffer_clear) Buffer text = {};
	char *rest;

	if (file_read_at_most(AT_FDCWD, file, MAX_RULES_SIZE, &text) < 0)
		return 0;

	rest = (char *)text.data;
	for (int n = 1; rest && strstr(rest, program); n++) {
		const char *line = strsep(&rest, "\n"), *at = strstr(line, program);

		if (at && at > line && strchr("\"/' ", at[-1]) &&
		    strchr("\"' ;", at[strlen(program)]) && line[strspn(line, " \t")] != '#')
			return n;
	}

	return 0;
}

/* If several rules name the helper, it is not known which one ran it. */
static void find_rule(Arena *arena, BootSource *source)
{
	size_t n_found = 0;
	glob_t files;

	if (glob("{/etc,/run,/usr/local/lib,/usr/lib}/udev/rules.d/*.rules", GLOB_BRACE, NULL,
		 &files) != 0)
		return;

	for (size_t i = 0; i < files.gl_pathc; i++) {
		int line = find_line(files.gl_pathv[i], basename(source->name));

		if (line > 0)
			source->file = n_found++ > 0 ?
					       NULL :
					       arena_printf(arena, "%s:%d",
							    arena_escape(arena, files.gl_pathv[i]),
							    line);
	}

	globfree(&files);
}

void recorder_find_source(const Recorder *rec, Arena *arena, BootSource *source)
{
	if (strchr(source->name, '/'))
		find_rule(arena, source);
	else if (rec->wait.systemd)
		find_unit(rec, arena, source);
}
