/* SPDX-License-Identifier: GPL-2.0 */

/* pevd-history moves the named minutes from /run to the disk. */

#include <fcntl.h>
#include <systemd/sd-id128.h>

#include "base/file.h"
#include "base/log.h"
#include "base/usage.h"
#include "config/settings.h"
#include "history/rewrite.h"
#include "history/running.h"
#include "history/writer.h"
#include "system/late-mounts.h"
#include "system/sandbox.h"
#include "system/systemd.h"

#define USAGE "Usage: pevd-history [--last]"

static int append(HistoryChunk *chunk, void *writer)
{
	return history_writer_append(writer, chunk);
}

/* What is damaged in the spool goes too, for it will never be any better. */
static int move(const History *pending, HistoryWriter *writer)
{
	FOR_EACH(s, pending->segments) {
		int r = segment_walk(pending, s, append, writer);

		if (r < 0 && r != -ESTALE)
			return r;
		if (s->dir_fd >= 0)
			(void)unlinkat(s->dir_fd, s->name, 0);
	}

	return 0;
}

static int store(const History *pending, const Settings *settings)
{
	HistoryLimits limits = { settings->minutes_max_age_ns, settings->minutes_max_bytes };
	CLEANUP(history_writer_freep) HistoryWriter *writer = NULL;
	CLEANUP(closep) int parent = file_make_folder(HISTORY_PARENT, 0700);
	int r = parent < 0 ? parent : history_writer_new(HISTORY_FOLDER, limits, &writer), tidied;
	sd_id128_t boot_id;

	r = r ?: sd_id128_get_boot(&boot_id);
	if (r != 0)
		return r;

	r = move(pending, writer);
	tidied = history_writer_tidy(writer, SD_ID128_TO_STRING(boot_id));
	return r ?: tidied;
}

/* The journal hears of a fault once, and of its end. The daemon shows it for as long as it lasts. */
static void report(const char *error)
{
	CLEANUP(buffer_clear) Buffer last = {};
	bool had_error = file_read_at_most(AT_FDCWD, HISTORY_ERROR_FILE, PATH_MAX, &last) == 0;

	if (!error) {
		if (had_error && unlink(HISTORY_ERROR_FILE) == 0)
			log_line(LOG_NOTICE, 0, "The history is being stored again.");
	} else if (!had_error || !streq((const char *)last.data, error)) {
		log_warning("The history is not being stored: %s. It waits in " HISTORY_SPOOL ".",
			    error);
		(void)file_write(AT_FDCWD, HISTORY_ERROR_FILE, O_CREAT | O_TRUNC, error);
	}
}

static int run(bool is_last)
{
	CLEANUP(sd_bus_close_unrefp) sd_bus *systemd = NULL;
	CLEANUP(settings_clear) Settings settings = {};
	CLEANUP(history_freep) History *pending = NULL;
	CLEANUP(buffer_clear) Buffer error = {};
	char mount[PATH_MAX];
	int r = settings_read(NULL, &settings);

	if (r == 0 && !settings.keeps_minutes)
		return 0;

	r = r ?: history_open_pending(is_last, &pending);
	if (r != 0)
		return log_error_errno(r, "Cannot read " HISTORY_SPOOL);
	if (pending->segments.n == 0)
		return 0;

	if (systemd_connect(&systemd) == 0 && late_mount_find(systemd, HISTORY_FOLDER, mount))
		buffer_printf(&error, "%s is not mounted", mount);
	else if ((r = store(pending, &settings)) < 0)
		buffer_printf(&error, "cannot write to " HISTORY_FOLDER ": %s", strerror(-r));

	report((const char *)error.data);
	return 0;
}

static const char help[] = USAGE "\n"
				 "\n"
				 "Stores the minutes that pevd has named in " HISTORY_FOLDER
				 ". With --last, it also asks pevd\n"
				 "for the rest. pevd-history.service runs it; see pevd(8).";

int main(int argc, char **argv)
{
	bool is_last = argc == 2 && streq(argv[1], "--last");
	int r;

	if (usage_answer(argc, argv, help))
		return EXIT_SUCCESS;

	r = argc > 1 && !is_last ? log_error(-EINVAL, USAGE) : sandbox_enter(SANDBOX_CLIENT);
	return r < 0 || run(is_last) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
