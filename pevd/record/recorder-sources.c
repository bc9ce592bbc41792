/* SPDX-License-Identifier: GPL-2.0 */
/* Looks up the files that a cause comes from. A failure only leaves them out. */
#include "record/recorder.h"

#include <fcntl.h>
#include <glob.h>

#include "base/file.h"

#define MAX_RULES_SIZE (1 << 20)

static const char *ask_file(sd_bus *bus, const char *path, const char *property, Arena *arena)
{
	CLEANUP(freep) char *file = NULL;

	if (sd_bus_get_property_string(bus, SYSTEMD, path, SYSTEMD_UNIT, property, NULL, &file) < 0)
		return NULL;

	return file[0] ? arena_escape(arena, file) : NULL;
}

/* The arguments are not kept, for they may hold a secret. */
static bool has_started(sd_bus *bus, const char *path, const char *setting, int64_t pid)
{
	CLEANUP(sd_bus_message_unrefp) sd_bus_message *reply = NULL;
	int r = sd_bus_get_property(bus, SYSTEMD, path, SYSTEMD_SERVICE, setting, NULL, &reply,
				    "a(sasbttttuii)");
	uint32_t found = 0;

	if (r >= 0)
		r = sd_bus_message_enter_container(reply, SD_BUS_TYPE_ARRAY, NULL);
	while (r > 0 && found != pid &&
	       (r = sd_bus_message_enter_container(reply, SD_BUS_TYPE_STRUCT, NULL)) > 0)
		if (sd_bus_message_skip(reply, "sasbtttt") < 0 ||
		    sd_bus_message_read(reply, "uii", &found, NULL, NULL) < 0 ||
		    sd_bus_message_exit_container(reply) < 0)
			return false;

	return found == pid;
}

static void find_unit(sd_bus *bus, Arena *arena, BootSource *source)
{
	static const char *const settings[] = { "ExecStart", "ExecStartPre", "ExecStartPost",
						"ExecCondition" };
	CLEANUP(freep) char *path = NULL;

	if (sd_bus_path_encode(SYSTEMD_PATH "/unit", source->name, &path) < 0)
		return;

	source->file = ask_file(bus, path, "SourcePath", arena) ?:
			       ask_file(bus, path, "FragmentPath", arena);
	if (source->pid <= 0 || !endswith(source->name, ".service"))
		return;

	for (size_t i = 0; i < ELEMENTSOF(settings) && !source->setting; i++)
		if (has_started(bus, path, settings[i], source->pid))
			source->setting = settings[i];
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
		find_unit(rec->wait.systemd, arena, source);
}
