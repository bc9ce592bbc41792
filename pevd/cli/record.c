/* SPDX-License-Identifier: GPL-2.0 */
#include <systemd/sd-daemon.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/recorder.h"
#include "config/settings.h"
#include "history/boots.h"
#include "system/boot-watch.h"

/* Waiting costs the boot less this way than with a subscription to all of systemd's signals. */
#define BOOT_POLL_USEC USEC_PER_SEC
#define POLL_USEC (100 * USEC_PER_MSEC)
/* For systemd or pevd to be back from a restart. */
#define PATIENCE_NS (10 * NSEC_PER_SEC)
/* For pevd to hear that the boot has finished, which it never does without a system bus. */
#define NEWS_NS (3 * NSEC_PER_SEC)

static void recorder_clear(Recorder *rec)
{
	sd_bus_close_unref(rec->systemd);
	json_object_put(rec->snapshot);
	json_object_put(rec->boot);
}

static int ask_systemd(Recorder *rec)
{
	uint64_t end = clock_now(CLOCK_MONOTONIC) + PATIENCE_NS;
	int r;

	for (;; usleep(POLL_USEC)) {
		rec->systemd = sd_bus_close_unref(rec->systemd);
		r = systemd_connect(&rec->systemd) ?: systemd_boot_marks(rec->systemd, &rec->marks);
		if (r == 0)
			return 0;
		if (clock_now(CLOCK_MONOTONIC) >= end)
			return log_error_errno(r,
					       "Cannot ask systemd whether the boot has finished");
	}
}

static int ask_pevd(Recorder *rec)
{
	json_object_put(TAKE_PTR(rec->snapshot));
	return client_connect_private(PATIENCE_NS) ?: client_snapshot(&rec->snapshot);
}

static bool pevd_is_in_boot(const Recorder *rec)
{
	return json_get(rec->snapshot, "Phase") &&
	       !streq(json_string(rec->snapshot, "Phase"), phase_name(PHASE_RUNTIME));
}

/* Under another init, the boot has finished when it writes to the PMU's boot_done. */
static int has_finished(Recorder *rec)
{
	if (sd_booted() > 0)
		return ask_systemd(rec) ?: rec->marks.finish != 0 && !in_initrd();

	return ask_pevd(rec) ?: !pevd_is_in_boot(rec);
}

static int wait_for_boot(Recorder *rec, const Arguments *args, uint64_t deadline)
{
	bool say = isatty(STDERR_FILENO);
	int r;

	while ((r = has_finished(rec)) == 0) {
		rec->end = args->given & ARG_NOW ? "early" : "deadline";
		if (args->given & ARG_NOW || clock_now(CLOCK_MONOTONIC) >= deadline)
			return ask_pevd(rec);

		if (say)
			log_info("Waiting for the boot to finish; --now records it as it is.");
		say = false;
		rec->systemd = sd_bus_close_unref(rec->systemd);
		usleep(BOOT_POLL_USEC);
	}
	if (r < 0)
		return r;

	rec->end = "finished";
	while ((r = ask_pevd(rec)) == 0 && pevd_is_in_boot(rec) &&
	       clock_now(CLOCK_MONOTONIC) < rec->marks.finish + NEWS_NS)
		usleep(POLL_USEC);

	return r;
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
			       boots_store(args->directory ?: BOOTS_DIR, record,
					   settings->max_records, settings->max_history_bytes);

	if (r < 0)
		return r;
	if (streq(json_string(record, "end"), "deadline"))
		log_warning("The boot has not finished in time, and is recorded as it stands.");

	return report(args, record);
}

int command_record(const Arguments *args)
{
	CLEANUP(boot_record_freep) BootRecord *earlier = NULL;
	CLEANUP(json_object_putp) json_object *record = NULL;
	CLEANUP(settings_clear) Settings settings = {};
	CLEANUP(recorder_clear) Recorder rec = {};
	const char *directory = args->directory ?: BOOTS_DIR;
	int r;

	if (args->output && streq(args->output, "-") &&
	    (args->given & ARG_JSON || isatty(STDOUT_FILENO)))
		return log_error(-EINVAL,
				 "A record is compressed; give it a file or a pipe of its own.");
	if (args->output && args->given & ARG_ONCE)
		return log_error(-EINVAL, "--once is for the stored record, and not for -o.");
	if (!args->output && !args->directory && geteuid() != 0)
		return log_error(-EACCES, "Only root can add to " BOOTS_DIR "; use -o FILE.");

	r = settings_load(&settings);
	if (r < 0)
		return log_error_errno(r, "Cannot read the settings");

	r = wait_for_boot(&rec, args, settings.deadline_ns);
	if (r < 0)
		return r;
	if (is_soft_reboot(&rec))
		return log_error(args->output ? -EALREADY : 0,
				 "This is a soft reboot, and only a full one has a record.");

	if (access(directory, R_OK) == 0 &&
	    boots_find(directory, json_string(rec.snapshot, "BootId"), BOOT_RECORD_OWNERS,
		       &earlier) == 0)
		rec.earlier = earlier->json;
	if (args->given & ARG_ONCE && streq(json_string(rec.earlier, "end"), "finished"))
		return report(args, rec.earlier);

	return ask_for_samples(&rec)		    ?:
		       recorder_make(&rec, &record) ?:
						      store(args, &settings, record);
}
