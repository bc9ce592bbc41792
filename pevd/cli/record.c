/* SPDX-License-Identifier: GPL-2.0 */
#include <malloc.h>
#include <signal.h>

#include "base/file.h"
#include "base/log.h"
#include "check/past.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/recorder.h"
#include "config/settings.h"
#include "history/boots.h"
#include "symbols/module-table.h"
#include "system/boot-wait.h"

#define MAX_TRIES 3
#define RETRY_SECONDS 2
#define LATE_RETRY_SECONDS 60

static void recorder_clear(Recorder *rec)
{
	sd_bus_close_unref(rec->systemd);
	json_object_put(rec->snapshot);
	json_object_put(rec->boot);
}

static int ask_pevd(void *userdata, BootProgress *out)
{
	Recorder *rec = userdata;
	int r;

	json_object_put(TAKE_PTR(rec->snapshot));
	r = client_connect_private(BOOT_WAIT_PATIENCE_NS) ?: client_snapshot(&rec->snapshot);

	out->is_in_boot = json_get(rec->snapshot, "Phase") &&
			  !streq(json_string(rec->snapshot, "Phase"), phase_name(PHASE_RUNTIME));
	out->initrd_end = json_number(json_get(rec->snapshot, "PhaseEndNs"), "initrd");
	return r;
}

static int wait_for_boot(Recorder *rec, const Arguments *args, uint64_t deadline)
{
	BootWait wait = { .ask_pevd = ask_pevd, .userdata = rec };
	int r = boot_wait(&wait, args->given & ARG_NOW ? 0 : deadline);

	rec->systemd = wait.systemd;
	rec->marks = wait.marks;
	if (r < 0)
		return r;

	rec->end = r > 0 ? "finished" : args->given & ARG_NOW ? "early" : "deadline";
	return boot_wait_for_pevd(&wait);
}

static int ask_for_samples(Recorder *rec)
{
	CLEANUP(sd_bus_message_unrefp) sd_bus_message *reply = NULL;
	CLEANUP(buffer_clear) Buffer text = {};
	int fd, r;

	if (!json_get(rec->snapshot, "Phase"))
		return 0;

	r = client_call("Boot", &(Arguments){}, &reply);
	if (r < 0)
		return r;

	r = sd_bus_message_read(reply, "h", &fd);
	if (r >= 0)
		r = file_read_fd(fd, &text);
	if (r >= 0)
		rec->boot = json_tokener_parse((const char *)text.data);

	return rec->boot ? 0 : log_error_errno(r < 0 ? r : -EBADMSG, "Cannot read pevd's reply");
}

/* After a soft reboot the boot's ID is the same, but systemd's marks may be the second start's. */
static bool is_soft_reboot(const Recorder *rec)
{
	json_object *end = json_get(json_get(rec->snapshot, "PhaseEndNs"), "userspace");

	return (end && rec->marks.userspace > json_object_get_uint64(end)) ||
	       (rec->systemd && systemd_soft_reboots(rec->systemd) > 0);
}

static int report(const Arguments *args, json_object *record)
{
	CLEANUP(json_object_putp) json_object *result = json_object_new_object();

	json_share(result, "boot_id", json_get(record, "boot_id"));
	json_share(result, "end", json_get(record, "end"));
	if (args->given & ARG_JSON)
		json_print(result);
	return 0;
}

static int store(const Arguments *args, const Settings *settings, json_object *record)
{
	int r = args->output ? boot_record_write(record, args->output) :
			       past_store(args->directory ?: BOOTS_DIR, record, settings);

	if (r < 0)
		return r;

	r = args->output || args->directory ? 0 : module_tables_adopt();
	if (r < 0)
		log_warning_errno(r, "Cannot save the modules' symbols for the next boot");
	if (streq(json_string(record, "end"), "deadline"))
		log_warning("The boot has not finished in time, and is recorded as it stands.");

	return report(args, record);
}

/* `is_cut` says whether the boot was still going on, also after a failure. */
static int record_boot(const Arguments *args, const Settings *settings, bool *is_cut)
{
	CLEANUP(boot_record_freep) BootRecord *earlier = NULL;
	CLEANUP(json_object_putp) json_object *record = NULL;
	CLEANUP(recorder_clear) Recorder rec = {};
	const char *directory = args->directory ?: BOOTS_DIR;
	int r = wait_for_boot(&rec, args, settings->deadline_ns);

	*is_cut = rec.end && !streq(rec.end, "finished");
	if (r < 0)
		return r;
	if (is_soft_reboot(&rec)) {
		*is_cut = false;
		return log_error(args->output ? -EALREADY : 0,
				 "This is a soft reboot, and only a full one has a record.");
	}

	if (access(directory, R_OK) == 0 &&
	    boots_find(directory, json_string(rec.snapshot, "BootId"), BOOT_RECORD_OWNERS,
		       &earlier) == 0)
		rec.earlier = earlier->json;
	if (args->given & ARG_ONCE && streq(json_string(rec.earlier, "end"), "finished"))
		return report(args, rec.earlier);

	return ask_for_samples(&rec)		    ?:
		       recorder_make(&rec, &record) ?:
						      store(args, settings, record);
}

/* pevd may be restarted in the middle of a call. */
static int record_patiently(const Arguments *args, const Settings *settings, bool *is_cut)
{
	for (int n = 1;; n++) {
		int r = record_boot(args, settings, is_cut);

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
		BootWait wait = { .ask_pevd = ask_pevd, .userdata = &rec };
		int r = boot_wait(&wait, BOOT_WAIT_FOREVER);

		sd_bus_close_unref(wait.systemd);
		client_disconnect();
		if (r > 0)
			return;
	}
}

static int follow(const Arguments *args, const Settings *settings)
{
	bool is_cut;
	int r = record_patiently(args, settings, &is_cut);

	if (!is_cut)
		return r;
	if (r == 0)
		check_in_background(args);

	wait_for_late_boot();
	return record_patiently(args, settings, &is_cut);
}

int command_record(const Arguments *args)
{
	CLEANUP(settings_clear) Settings settings = {};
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

	return args->given & ARG_FOLLOW ? follow(args, &settings) :
					  record_boot(args, &settings, &is_cut);
}
