/* SPDX-License-Identifier: GPL-2.0 */
#include <malloc.h>
#include <poll.h>
#include <signal.h>

#include "analysis/retention.h"
#include "base/log.h"
#include "base/progress.h"
#include "cli/commands.h"
#include "cli/explaining.h"
#include "cli/json.h"
#include "record/recorder.h"
#include "store/naming.h"
#include "store/usual.h"
#include "symbols/module-table.h"
#include "system/boot-watch.h"
#include "system/client.h"
#include "system/late-mounts.h"
#include "system/overdue.h"

#define MAX_TRIES 3
#define RETRY_SECONDS 2
#define LATE_RETRY_SECONDS 60
/* The journal's entry names so many, and the record has their savings. */
#define FIRST_CAUSES 3
#define CAUSES_WITH_SOURCES 8
/* Of the names in BOOTS_DIR. If /var/lib is missing too, something is yet to mount it. */
#define OWN_FOLDERS 2

/* One try to record the boot. */
typedef struct Attempt {
	/* Both are counted from the start of the real root. At 0 it does not wait. */
	uint64_t due, deadline;

	/* How it went, also after a failure. */
	bool has_waited, lacks_disk;
	BootEnd end;
	uint64_t passed;
} Attempt;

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
	int r = args->output ? boot_write_as(boot, &rec->record, args->output, args->format) :
			       retention_store(args->directory, boot, &rec->record, settings);

	if (r < 0)
		return r;

	if (!args->output && !args->directory && boot->end == END_FINISHED) {
		tell_pevd(path);
		if (!boot->soft_reboot.is_known)
			usual_save_overdue(boot);
	}

	r = args->output || args->directory ? 0 : module_tables_adopt();
	if (r < 0)
		log_warning_errno(r, "Cannot save the modules' symbols for the next boot");
	if (boot->end == END_DEADLINE)
		log_warning("The boot has not finished in time, and is recorded as it stands.");
	else if (boot->end == END_EARLY && !(args->given & ARG_NOW))
		log_info("The boot %s, and is recorded as it stands.",
			 in_initrd() ? "is still in the initramfs" : "is overdue");

	return report(args, boot);
}

/* A boot that has finished does not wait for a disk that is read-only, for that may be for good. */
static int check_disk(const Arguments *args, const Recorder *rec, Attempt *a)
{
	static bool has_told;
	char mount[PATH_MAX];
	bool is_unmounted = rec->wait.systemd &&
			    late_mount_find(rec->wait.systemd, BOOTS_DIR, mount);

	if (!(args->given & ARG_FOLLOW))
		return is_unmounted ?
			       log_error(-ENOMEDIUM,
					 "%s is not mounted, so there is no store; use -o FILE.",
					 mount) :
			       0;

	a->lacks_disk = is_unmounted || (rec->end != END_FINISHED &&
					 !late_mount_is_writable(BOOTS_DIR, OWN_FOLDERS));
	if (a->lacks_disk && !has_told)
		log_info("The boot will be recorded once %s is %s.",
			 is_unmounted ? mount : BOOTS_DIR, is_unmounted ? "mounted" : "writable");
	has_told |= a->lacks_disk;
	return 0;
}

static int record_boot(const Arguments *args, const Settings *settings, Attempt *a)
{
	CLEANUP(recorder_clear) Recorder rec = {};
	CLEANUP(boot_freep) Boot *earlier = NULL;
	CLEANUP(path_clear) Path path = {};
	const char *directory = args->directory ?: BOOTS_DIR;
	CLEANUP(progress_end) Progress progress = {};
	int r;

	progress_begin(&progress, "Waiting for the boot to finish", 0);
	r = recorder_wait(&rec, a->due);
	progress_end(&progress);
	if (rec.end == END_DEADLINE && rec.wait.passed_ns < a->deadline)
		rec.end = END_EARLY;
	*a = (Attempt){ a->due, a->deadline, rec.has_waited, false, rec.end, rec.wait.passed_ns };
	if (r < 0)
		return r;
	if (recorder_missed_soft_reboot(&rec)) {
		a->end = END_FINISHED;
		return log_error(args->given & ARG_FOLLOW ? 0 : -EALREADY, MISSED_SOFT_REBOOT);
	}

	r = args->output || args->directory ? 0 : check_disk(args, &rec, a);
	if (r < 0 || a->lacks_disk)
		return r;

	if (access(directory, R_OK) == 0)
		(void)boots_find(directory, rec.snapshot.boot->id, WITH_OWNERS, &earlier);
	if (args->given & ARG_ONCE && earlier && earlier->end == END_FINISHED)
		return report(args, earlier);

	progress_begin(&progress, "Recording the boot", 0);
	r = recorder_make(&rec, earlier);
	if (r < 0)
		return r;

	explain(&rec, earlier, &path);
	progress_end(&progress);
	return store(args, settings, &rec, &path);
}

/* pevd may be restarted in the middle of a call. */
static int record_patiently(const Arguments *args, const Settings *settings, Attempt *a)
{
	for (int n = 1;; n++) {
		int r = record_boot(args, settings, a);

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
						 .format = "text",
						 .directory = args->directory }) != 0);
	if (pid < 0)
		log_warning_errno(negative_errno(), "Cannot check the unfinished boot");

	signal(SIGCHLD, SIG_IGN);
}

/* The end of the boot also ends the wait for a disk that is only read-only. */
static void wait_for_disk(int mounts, bool has_finished)
{
	struct pollfd change = { .fd = mounts, .events = POLLPRI };

	for (int n = 0; n < LATE_RETRY_SECONDS / RETRY_SECONDS; n++)
		if (poll(&change, 1, RETRY_SECONDS * 1000) > 0 ||
		    (!has_finished && boot_wait_has_news()))
			break;

	/* Mounts come in bursts, and each try costs systemd a connection. */
	sleep(1);
}

/* `last` is when the boot was last recorded, or 0. It gets a record at the deadline in any case. */
static uint64_t next_due(const Arguments *args, uint64_t last, uint64_t deadline)
{
	uint64_t overdue = (args->directory ? 0 : overdue_read()) ?: OVERDUE_WITHOUT_HISTORY_NS;
	uint64_t due = MAX(overdue, 2 * last);

	return last < deadline ? MIN(due, deadline) : due;
}

/* This may go on for as long as the machine runs. */
static int follow(const Arguments *args, const Settings *settings, uint64_t deadline)
{
	CLEANUP(closep) int mounts = late_mount_watch();
	bool is_at_once = args->given & ARG_NOW, is_checked = false;

	for (uint64_t last = 0;;) {
		Attempt a = { .due = is_at_once ? 0 : next_due(args, last, deadline), deadline };
		int r = record_patiently(args, settings, &a);

		if (a.lacks_disk) {
			wait_for_disk(mounts, a.end == END_FINISHED);
			continue;
		}
		if (a.has_waited ? a.end == END_FINISHED : last == 0)
			return r;

		/* A boot that is only overdue may yet finish, and raises no alarm. */
		if (r == 0 && !is_checked && (is_at_once || a.end == END_DEADLINE)) {
			check_in_background(args);
			is_checked = true;
		}

#ifdef __GLIBC__
		malloc_trim(0);
#endif
		is_at_once = false;
		if (a.has_waited)
			last = MAX(a.passed, 1U);
		else
			sleep(LATE_RETRY_SECONDS);
	}
}

int command_record(const Arguments *args)
{
	CLEANUP(settings_clear) Settings settings = {};
	uint64_t deadline;
	int r;

	if (!args->output && args->given & ARG_FORMAT)
		return log_error(
			-EINVAL,
			"The stored record is always a tar file; for --format, add -o FILE.");
	if (args->output && args->given & (ARG_ONCE | ARG_FOLLOW))
		return log_error(-EINVAL, "%s is for the stored record, and not for -o.",
				 args->given & ARG_ONCE ? "--once" : "--follow");
	if (!args->output && !args->directory && geteuid() != 0)
		return log_error(-EACCES, "Only root can add to " BOOTS_DIR "; use -o FILE.");
	if (in_initrd() && (args->given & ARG_FOLLOW || (!args->output && !args->directory)))
		return log_error(-ENOENT, "The initramfs has no store of records; use -o FILE.");

	if (args->output && args->directory)
		log_warning("With -o, nothing is stored in the folder of -D.");

	r = settings_load(&settings);
	if (r < 0)
		return log_error_errno(r, "Cannot read the settings");

	deadline = MAX(settings.deadline_ns, 1U);
	if (args->given & ARG_FOLLOW)
		return follow(args, &settings, deadline);

	/* Whoever has a shell in the initramfs would wait in vain. */
	return record_boot(args, &settings,
			   &(Attempt){ .due = args->given & ARG_NOW || in_initrd() ? 0 : deadline,
				       deadline });
}
