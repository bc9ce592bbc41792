/* SPDX-License-Identifier: GPL-2.0 */
#include "cli/metrics.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "system/bus-names.h"

/* Well within the timer's minute, so that a daemon that hangs is soon reported as down. */
#define TIMEOUT_USEC (15 * USEC_PER_SEC)
/* Long enough for a restart. */
#define PATIENCE_NS (3 * NSEC_PER_SEC)
#define RETRY_USEC (250 * USEC_PER_MSEC)

/* Unlike the other commands, this must not start a pevd that was stopped on purpose. */
static int call_snapshot(sd_bus *bus, sd_bus_error *error, sd_bus_message **reply)
{
	CLEANUP(sd_bus_message_unrefp) sd_bus_message *call = NULL;
	int r = sd_bus_message_new_method_call(bus, &call, PEVD_BUS_NAME, PEVD_BUS_PATH,
					       PEVD_BUS_INTERFACE, "Snapshot");

	if (r >= 0)
		r = sd_bus_message_set_auto_start(call, false);

	return r < 0 ? r : sd_bus_call(bus, call, TIMEOUT_USEC, error, reply);
}

static int ask(json_object **snapshot)
{
	CLEANUP(sd_bus_flush_close_unrefp) sd_bus *bus = NULL;
	CLEANUP(sd_bus_message_unrefp) sd_bus_message *reply = NULL;
	CLEANUP(sd_bus_error_free) sd_bus_error error = SD_BUS_ERROR_NULL;
	CLEANUP(json_object_putp) json_object *json = NULL;
	uint64_t end = clock_now(CLOCK_MONOTONIC) + PATIENCE_NS;
	int r = sd_bus_open_system(&bus);

	if (r < 0)
		return log_error_errno(r, "Cannot connect to the system bus");

	while ((r = call_snapshot(bus, &error, &reply)) < 0) {
		if (r == -EACCES)
			return log_error(
				r,
				"Access denied. Only root may ask pevd, unless the bus policy grants a group.");
		if (clock_now(CLOCK_MONOTONIC) >= end)
			return log_error(r, "pevd does not answer: %s. See systemctl status pevd.",
					 error.message ?: strerror(-r));

		sd_bus_error_free(&error);
		usleep(RETRY_USEC);
	}

	r = json_from_message(reply, &json);
	if (r < 0)
		return log_error_errno(r, "Cannot read pevd's reply");

	*snapshot = TAKE_PTR(json);
	return 0;
}

/* The collector reads only *.prom, so it never sees the temporary file. */
static int replace(const char *path, const Buffer *text)
{
	CLEANUP(buffer_clear) Buffer temporary = {};
	CLEANUP(closep) int fd = -1;
	const char *name = basename(path);
	int r;

	buffer_printf(&temporary, "%.*s" FILE_TEMPORARY_PREFIX "%.200s.XXXXXX", (int)(name - path),
		      path, name);
	if (temporary.error)
		return temporary.error;

	fd = mkostemp((char *)temporary.data, O_CLOEXEC);
	if (fd < 0)
		return negative_errno();

	r = file_write_fd(fd, text->data, text->size);
	if (r == 0 && (fchmod(fd, 0644) < 0 || rename((const char *)temporary.data, path) < 0))
		r = negative_errno();
	if (r < 0)
		(void)unlink((const char *)temporary.data);
	return r;
}

/* The folder belongs to node_exporter's user, who must not get root to write through a link. */
static int write_file(const char *path, const Buffer *text)
{
	struct stat st;
	int r;

	if (lstat(path, &st) == 0 && !S_ISREG(st.st_mode))
		return log_error(-EINVAL, "%s is not a regular file. Name one, or - for stdout.",
				 path);

	r = replace(path, text);
	if (r == 0)
		return 0;

	/* As on a full disk. No file is better than an old one. */
	(void)unlink(path);
	return log_error(r, "Cannot write %s: %s.%s", path, strerror(-r),
			 r == -ENOENT ? " Install node_exporter, or make the folder." : "");
}

int command_metrics(const Arguments *args)
{
	CLEANUP(json_object_putp) json_object *output = json_object_new_object();
	CLEANUP(json_object_putp) json_object *snapshot = NULL;
	CLEANUP(buffer_clear) Buffer text = {};
	json_object *families = json_set(output, "metrics", json_object_new_array());
	bool to_file = args->output && !streq(args->output, "-");
	int r = ask(&snapshot);

	/* A file has to say that pevd is down, or its old figures would pass for fresh. */
	if (r < 0 && !to_file)
		return r;

	families_add_snapshot(families, snapshot);
	if (snapshot)
		families_add_boot(families, snapshot);

	if (args->given & ARG_JSON)
		buffer_printf(&text, "%s\n",
			      json_object_to_json_string_ext(output,
							     JSON_C_TO_STRING_NOSLASHESCAPE));
	else
		families_put_text(families, &text);
	if (text.error)
		return log_error(text.error, "Out of memory.");

	if (to_file)
		return write_file(args->output, &text) ?: r;

	fwrite(text.data, 1, text.size, stdout);
	return 0;
}
