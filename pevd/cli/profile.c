/* SPDX-License-Identifier: GPL-2.0 */
#include <inttypes.h>

#include "base/file.h"
#include "base/log.h"
#include "base/progress.h"
#include "cli/ask.h"
#include "cli/commands.h"
#include "cli/explain.h"
#include "cli/output.h"
#include "cli/span.h"
#include "cli/stored-profile.h"
#include "cli/stored.h"
#include "system/bus-names.h"

/* "task;outer;inner 123" */
static json_object *parse_folded_line(char *line)
{
	json_object *stack = json_object_new_object(), *frames = json_object_new_array();
	char *space = strrchr(line, ' ');

	if (space) {
		*space = '\0';
		json_object_object_add(stack, "weight",
				       json_object_new_uint64(strtoull(space + 1, NULL, 10)));
	}

	json_object_object_add(stack, "task", json_object_new_string(strsep(&line, ";")));
	while (line)
		json_object_array_add(frames, json_object_new_string(strsep(&line, ";")));
	json_object_object_add(stack, "frames", frames);

	return stack;
}

/* Replaces folded stacks by the same in JSON, beside what `result` has. */
static int convert_to_json(Buffer *profile, json_object *result)
{
	json_object *stacks = json_object_new_array();

	for (char *rest = (char *)profile->data; rest && *rest;)
		json_object_array_add(stacks, parse_folded_line(strsep(&rest, "\n")));
	json_object_object_add(result, "stacks", stacks);

	profile->size = 0;
	buffer_printf(profile, "%s\n",
		      json_object_to_json_string_ext(result, JSON_C_TO_STRING_NOSLASHESCAPE));
	return profile->error;
}

/* It has the kernel's stacks, so it is as private as a perf.data. */
static int write_profile(const char *path, const Buffer *profile)
{
	int r = path ? file_overwrite(path, profile->data, profile->size) :
		       file_write_fd(STDOUT_FILENO, profile->data, profile->size);

	if (r == 0 || (r == -EPIPE && !path))
		return 0;

	return log_error_errno(r, "Cannot write %s", path ?: "the output");
}

static uint64_t count_lost(json_object *snapshot, const char *event)
{
	return streq(event, "off_cpu") ? json_number(json_get(snapshot, "OffCpu"), "lost") :
					 json_number(json_get(snapshot, "Lost"), event);
}

static int fetch_live(const Arguments *args, Buffer *profile, uint64_t *lost, json_object *notes)
{
	CLEANUP(sd_bus_message_unrefp) sd_bus_message *reply = NULL;
	CLEANUP(json_object_putp) json_object *snapshot = NULL;
	int fd, r = explain_filters(args, notes) ?: ask("Profile", args, &reply);
	const char *unnamed;

	if (r < 0)
		return r;

	r = sd_bus_message_read(reply, "h", &fd);
	if (r >= 0)
		r = file_read_fd(fd, profile);
	if (r < 0)
		return log_error_errno(r, "Cannot read the profile");

	/* The first sample may have come in between. */
	if (profile->size > 0 && streq(args->format, "folded"))
		json_object_object_del(notes, KEY_EMPTY);

	if (ask_snapshot(&snapshot) < 0)
		return 0;

	unnamed = json_string(json_get(snapshot, "Unavailable"), PEVD_KERNEL_SYMBOLS);
	if (unnamed[0])
		log_warning("The kernel's frames have no names: %s.", unnamed);
	*lost = count_lost(snapshot, args->event ?: PEVD_DEFAULT_EVENT);
	return 0;
}

/* A week's stacks are too many to hold as text, so they are written as they are made. */
typedef struct Stream {
	const Excerpt *excerpt;
	Exporter *exporter;
	json_object *head; /* with --json, the keys that come before the stacks */
} Stream;

static ssize_t spill(void *userdata, const char *data, size_t size)
{
	Buffer *out = userdata;

	buffer_put(out, data, size);
	buffer_spill(out);
	return out->error ? 0 : (ssize_t)size;
}

static int make_stream(Buffer *out, void *userdata)
{
	FILE *file = fopencookie(out, "w", (cookie_io_functions_t){ .write = spill });
	const Stream *s = userdata;
	int r;

	if (!file)
		return -ENOMEM;

	if (s->head) {
		const char *head =
			json_object_to_json_string_ext(s->head, JSON_C_TO_STRING_NOSLASHESCAPE);

		fprintf(file, "%.*s,\"stacks\":", (int)strlen(head) - 1, head);
	}
	r = excerpt_export(s->excerpt, s->head ? export_json : s->exporter, file);
	if (s->head)
		fputs("}\n", file);

	fclose(file);
	return r;
}

static int profile_span(const Arguments *args, const char *path, json_object *notes)
{
	CLEANUP(span_clear) Span span = {};
	CLEANUP(excerpt_clear) Excerpt excerpt = {};
	CLEANUP(progress_end) Progress progress = {};
	Stream stream = { &excerpt, exporter_of(args->format),
			  args->given & ARG_JSON ? notes : NULL };
	int r = span_ask_samples(&span, &excerpt, args, HISTORY_STACKS, notes);

	if (r < 0)
		return r;

	if (!stream.head)
		explain_print_cover(notes, stderr);
	explain_tell(notes, NULL);
	if (output_is_file(args))
		progress_begin(&progress, "Writing the profile", 0);
	return file_stream_over(path ?: "-", make_stream, &stream);
}

static int make_profile(const Arguments *args)
{
	CLEANUP(json_object_putp) json_object *notes = json_object_new_object();
	CLEANUP(buffer_clear) Buffer profile = {};
	const char *path = args->output && !streq(args->output, "-") ? args->output : NULL;
	CLEANUP(progress_end) Progress progress = {};
	uint64_t lost = 0;
	int r;

	if (span_is_wanted(args))
		return profile_span(args, path, notes);

	progress_begin(&progress, "Making the profile", 0);
	r = stored_is_wanted(args) ? stored_profile_export(args, &profile, &lost, notes) :
				     fetch_live(args, &profile, &lost, notes);
	progress_end(&progress);
	if (r < 0)
		return r;

	if (!(args->given & ARG_JSON))
		explain_print_cover(notes, stderr);
	explain_tell(notes, NULL);
	if (args->given & ARG_JSON && convert_to_json(&profile, notes) < 0)
		return log_oom();

	if (lost > 0)
		log_warning("%" PRIu64 " samples of %s were lost %s, and are in no profile.", lost,
			    args->event ?: PEVD_DEFAULT_EVENT,
			    stored_is_wanted(args) ? "in that boot" : "since boot");
	return write_profile(path, &profile);
}

int command_profile(const Arguments *args)
{
	Arguments asked = *args;

	/* The JSON is made from folded stacks. */
	if (args->given & ARG_JSON)
		asked.format = "folded";
	return make_profile(&asked);
}
