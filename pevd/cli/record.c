/* SPDX-License-Identifier: GPL-2.0 */
#include <malloc.h>
#include <signal.h>

#include "analysis/retention.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/explaining.h"
#include "cli/json.h"
#include "record/recorder.h"
#include "store/naming.h"
#include "symbols/module-table.h"
#include "system/client.h"

#define MAX_TRIES 3
#define RETRY_SECONDS 2
#define LATE_RETRY_SECONDS 60
/* The journal's entry names so many, and the record has their savings. */
#define FIRST_CAUSES 3
#define CAUSES_WITH_SOURCES 8

static int report(const Arguments *args, const Boot *boot)
{
	json_object *result;

	if (!(args->given & ARG_JSON))
		return 0;

	result = json_object_new_object();
	json_set_string(result, "boot_id", boot->id);
	json_set_string(result, "end", boot_end_names[boot->end]);
	return json_print_new(result);
}

/* A boot is worth its record even if it cannot be explained. */
static void explain(Recorder *rec, Boot *earlier, Path *path)
{
	Boot *boot = rec->snapshot.boot;

	if (recorder_load_waits(rec, earlier) < 0 || !boot->wait_span.is_known ||
	    explain_running(rec, NULL, CAUSES_WITH_SOURCES, path) < 0 ||
	    path_find_savings(path, FIRST_CAUSES) < 0 || path_annotate(path, boot) < 0)
		path->causes.n = 0;
}

static void tell_pevd(Path *path)
{
	BootCause causes[FIRST_CAUSES];
	size_t n = MIN(path->causes.n, FIRST_CAUSES);

	for (size_t i = 0; i < n; i++) {
		const Cause *cause = &path->causes.items[i];

		causes[i] = (BootCause){ path_cause_name(path, cause),
					 .unit = path_cause_unit(path, cause), .time = cause->time,
					 .saving = cause->saving,
					 .text = path_cause_text(path, cause) };
	}

	(void)client_report_record(causes, n);
}

static int store(const Arguments *args, const Settings *settings, Recorder *rec, Path *path)
{
	Boot *boot = rec->snapshot.boot;
	int r = args->output ? boot_write(boot, &rec->record, args->output) :
			       retention_store(args->directory, boot, &rec->record, settings);

	if (r < 0)
		return r;

	if (!args->output && !args->directory && boot->end == END_FINISHED)
		tell_pevd(path);

	r = args->output || args->directory ? 0 : module_tables_adopt();
	if (r < 0)
		log_warning_errno(r, "Cannot save the modules' symbols for the next boot");
	if (boot->end == END_DEADLINE)
		log_warning("The boot has not finished in time, and is recorded as it stands.");

	return report(args, boot);
}

/* `is_cut` says whether the boot was still going on, also after a failure. */
static int record_boot(const Arguments *args, const Settings *settings, uint64_t deadline,
		       bool *is_cut)
{
	CLEANUP(recorder_clear) Recorder rec = {};
	CLEANUP(boot_freep) Boot *earlier = NULL;
	CLEANUP(path_clear) Path path = {};
	const char *directory = args->directory ?: BOOTS_DIR;
	int r = recorder_wait(&rec, deadline);

	*is_cut = rec.has_waited && rec.end != END_FINISHED;
	if (r < 0)
		return r;
	if (recorder_sees_soft_reboot(&rec)) {
		*is_cut = false;
		return log_error(args->output ? -EALREADY : 0,
				 "This is a soft reboot, and only a full one has a record.");
	}

	if (access(directory, R_OK) == 0)
		(void)boots_find(directory, rec.snapshot.boot->id, WITH_OWNERS, &earlier);
	if (args->given & ARG_ONCE && earlier && earlier->end == END_FINISHED)
		return report(args, earlier);

	r = recorder_make(&rec, earlier);
	if (r < 0)
		return r;

	explain(&rec, earlier, &path);
	return store(args, settings, &rec, &path);
}

/* pevd may be restarted in the middle of a call. */
static int record_patiently(const Arguments *args, const Settings *settings, uint64_t deadline,
			    bool *is_cut)
{
	for (int n = 1;; n++) {
		int r = record_boot(args, settings, deadline, is_cut);

		client_disconnect();
		if (r == 0 || n == MAX_TRIES)
			return r;
		sleep(RETRY_SECONDS);
	}
}

/* Not through pevd-check.service, whose job would be one more that the boot has to finish. */
static void check_in_background(const Arguments *args)
{
	pid_t pid;

	fflush(stdout);
	pid = fork();
	if (pid == 0)
		exit(command_check(&(Arguments){ .given = ARG_LOG,
						 .names = (char *[]){ NULL },
						 .directory = args->directory }) != 0);
	if (pid < 0)
		log_warning_errno(negative_errno(), "Cannot check the unfinished boot");

	signal(SIGCHLD, SIG_IGN);
}

/* This may be for as long as the machine runs. */
static void wait_for_late_boot(void)
{
#ifdef __GLIBC__
	malloc_trim(0);
#endif
	for (;; sleep(LATE_RETRY_SECONDS)) {
		CLEANUP(recorder_clear) Recorder rec = {};

		(void)recorder_wait(&rec, BOOT_WAIT_FOREVER);
		client_disconnect();
		if (rec.has_waited)
			return;
	}
}

static int follow(const Arguments *args, const Settings *settings, uint64_t deadline)
{
	bool is_cut;
	int r = record_patiently(args, settings, deadline, &is_cut);

	if (!is_cut)
		return r;
	if (r == 0)
		check_in_background(args);

	wait_for_late_boot();
	return record_patiently(args, settings, deadline, &is_cut);
}

int command_record(const Arguments *args)
{
	CLEANUP(settings_clear) Settings settings = {};
	uint64_t deadline;
	bool is_cut;
	int r;

	if (args->output && streq(args->output, "-") &&
	    (args->given & ARG_JSON || isatty(STDOUT_FILENO)))
		return log_error(-EINVAL,
				 "A record is compressed; give it a file or a pipe of its own.");
	if (args->output && args->given & (ARG_ONCE | ARG_FOLLOW))
		return log_error(-EINVAL, "%s is for the stored record, and not for -o.",
				 args->given & ARG_ONCE ? "--once" : "--follow");
	if (!args->output && !args->directory && geteuid() != 0)
		return log_error(-EACCES, "Only root can add to " BOOTS_DIR "; use -o FILE.");

	r = settings_load(&settings);
	if (r < 0)
		return log_error_errno(r, "Cannot read the settings");

	deadline = args->given & ARG_NOW ? 0 : MAX(settings.deadline_ns, 1U);
	return args->given & ARG_FOLLOW ? follow(args, &settings, deadline) :
					  record_boot(args, &settings, deadline, &is_cut);
}
