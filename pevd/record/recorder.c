/* SPDX-License-Identifier: GPL-2.0 */
#include "record/recorder.h"

#include <fcntl.h>

#include "base/log.h"
#include "model/totals.h"
#include "record/file.h"
#include "record/live.h"
#include "record/recorder-parts.h"
#include "system/boot-watch.h"
#include "system/client.h"

void recorder_clear(Recorder *rec)
{
	sd_bus_close_unref(rec->wait.systemd);
	snapshot_clear(&rec->snapshot);
	boot_free(rec->collected);
	record_clear(&rec->record);
}

static int ask_pevd(void *userdata, BootProgress *out)
{
	CLEANUP(sd_bus_message_unrefp) sd_bus_message *reply = NULL;
	Snapshot *s = userdata;
	int r = client_connect_private(BOOT_WAIT_PATIENCE_NS) ?:
			client_call("Snapshot", NULL, &reply) ?:
								live_read_snapshot(reply, s);

	out->is_in_boot = s->is_collecting && s->phase != PHASE_RUNTIME;
	/* The snapshot does not tell of a soft reboot. */
	out->is_in_boot |= s->is_collecting &&
			   access(PEVD_RUNTIME_DIR "/" TOTALS_BEGIN_FILE, F_OK) == 0 &&
			   !boot_wait_has_news();
	out->initrd_end = or_zero(s->phase_end[PHASE_INITRD]);
	return r;
}

int recorder_wait(Recorder *rec, uint64_t deadline_ns)
{
	int r;

	rec->wait = (BootWait){ .ask_pevd = ask_pevd, .userdata = &rec->snapshot };
	/* Others than root need the bus for systemd too, and are told so at once. */
	r = (geteuid() != 0 ? client_connect() : 0) ?: boot_wait(&rec->wait, deadline_ns);
	if (r < 0)
		return r;

	rec->has_waited = true;
	rec->end = r > 0 ? END_FINISHED : deadline_ns == 0 ? END_EARLY : END_DEADLINE;
	r = boot_wait_for_pevd(&rec->wait);
	if (r < 0 || running_boot_read(RUNNING_BOOT_FILE, &rec->running) < 0 ||
	    rec->running.number == 0)
		return r;

	/* The machine may have been suspended for days before a soft reboot. */
	rec->snapshot.boot->id = rec->running.id;
	rec->wait.marks.initrd = 0;
	rec->wait.marks.userspace += rec->running.suspended;
	if (rec->wait.marks.finish != 0)
		rec->wait.marks.finish += rec->running.suspended;
	return 0;
}

bool recorder_missed_soft_reboot(const Recorder *rec)
{
	return rec->wait.systemd &&
	       systemd_soft_reboots(rec->wait.systemd) > (int)rec->running.number;
}

/* The profile and the rare events stay packed, as the worker has written them. */
static int ask_for_collected(Recorder *rec)
{
	CLEANUP(sd_bus_message_unrefp) sd_bus_message *reply = NULL;
	int fd, r = client_call("Boot", &(ClientOptions){ .format = "tar" }, &reply);
	Why why;

	if (r < 0)
		return r;

	r = sd_bus_message_read(reply, "h", &fd);
	if (r < 0 || (fd = fcntl(fd, F_DUPFD_CLOEXEC, 3)) < 0)
		return log_error_errno(r < 0 ? r : negative_errno(), "Cannot read pevd's reply");

	rec->collected = boot_new();
	r = record_read_fd(fd, &rec->record, &why);
	if (!rec->collected)
		return log_oom();

	r = r ?: record_unpack(&rec->record, rec->collected, WITH_OWNERS, &why);
	if (r == 0 && rec->collected->phases.n != N_BOOT_PHASES)
		r = why_set(&why, -EBADMSG, "it lacks a phase");

	return r < 0 ? log_error(r, "Cannot read pevd's reply: %s.", why.text) : 0;
}

static int64_t counted_until(const Recorder *rec, Phase phase)
{
	int64_t end = rec->collected ? rec->collected->phases.items[phase].counted_until : UNKNOWN;

	return known(end) ? end : rec->snapshot.time;
}

static void add_phase(const Recorder *rec, Phase phase, int64_t *start, int64_t end)
{
	Boot *boot = rec->snapshot.boot;

	end = MAX(end, *start);
	list_add(&boot->arenas[PART_SUMMARY], &boot->phases,
		 { phase, *start, end, rec->collected ? counted_until(rec, phase) : end });
	*start = end;
}

static bool is_persistent(const Recorder *rec)
{
	return streq(rec->snapshot.boot->mode, "persistent");
}

/* When the events were set up: by the kernel, or on a stock kernel by pevd. */
static int64_t events_start(const Recorder *rec)
{
	return rec->collected ? rec->collected->phases.items->start : 0;
}

/* When systemd started, or pevd if that was earlier, in an initramfs without systemd. */
static int64_t init_of_stock(const Recorder *rec)
{
	int64_t systemd = (int64_t)(rec->wait.marks.initrd ?: rec->wait.marks.userspace);
	int64_t pevd = events_start(rec);

	return pevd && (!systemd || pevd < systemd) ? pevd : systemd;
}

/* The first mark is the kernel's. The later ones are systemd's, where there is one. */
static void add_phases(const Recorder *rec)
{
	const BootMarks *marks = &rec->wait.marks;
	int64_t now = rec->snapshot.time, start = is_persistent(rec) ? events_start(rec) : 0;

	if (rec->running.number > 0) {
		start = (int64_t)rec->running.start;
		add_phase(rec, PHASE_USERSPACE, &start, (int64_t)marks->finish ?: now);
		return;
	}

	add_phase(rec, PHASE_KERNEL, &start,
		  is_persistent(rec) ? counted_until(rec, PHASE_KERNEL) : init_of_stock(rec));
	if (in_initrd()) {
		add_phase(rec, PHASE_INITRD, &start, now);
		return;
	}

	if (marks->initrd ||
	    counted_until(rec, PHASE_INITRD) > counted_until(rec, PHASE_KERNEL) + MIN_INITRD_NS)
		add_phase(rec, PHASE_INITRD, &start,
			  (int64_t)marks->userspace ?: counted_until(rec, PHASE_INITRD));

	add_phase(rec, PHASE_USERSPACE, &start,
		  rec->wait.systemd ? (int64_t)marks->finish ?: now :
				      counted_until(rec, PHASE_USERSPACE));
}

static int add_counts(const Recorder *rec, Boot *boot, Phase phase)
{
	CLEANUP(sd_bus_message_unrefp) sd_bus_message *counts = NULL, *functions = NULL;
	ClientOptions options = { .phase = phase_name(phase) };
	int r = 0;

	if (is_persistent(rec) || phase != PHASE_KERNEL)
		r = client_call("Counts", &options, &counts) ?:
							       live_read_counts(counts, boot, phase);
	if (r == 0 && rec->snapshot.timed_functions > 0)
		r = client_call("Functions", &options, &functions) ?:
			    live_read_functions(functions, &boot->arenas[PART_FUNCTIONS],
						&boot->functions[phase]);
	return r;
}

static int add_collected(const Recorder *rec, Boot *boot)
{
	const BootEvent *starts = boot_event(boot, "initcall_start");
	int r = 0;

	if (is_persistent(rec))
		boot->log_offset = rec->collected->log_offset;
	boot->initcalls = rec->collected->initcalls;
	boot->modules = rec->collected->modules;
	boot->parts &= ~(1U << PART_RECORDED | 1U << PART_PROFILE | 1U << PART_WAITS);
	FOR_EACH(item, rec->collected->unavailable)
		list_add(&boot->arenas[PART_SUMMARY], &boot->unavailable, *item);

	FOR_EACH(phase, boot->phases)
		if (!boot->soft_reboot.is_known)
			r = r ?: add_counts(rec, boot, phase->phase);

	if (starts)
		boot->faults.initcalls_missed =
			MAX(or_zero(boot_event_count(starts, PHASE_RANGE_ALL)) -
				    (int64_t)boot->initcalls.n,
			    0);
	return r;
}

int recorder_make(Recorder *rec, const Boot *earlier)
{
	Boot *boot = rec->snapshot.boot;
	int r = rec->snapshot.is_collecting ? ask_for_collected(rec) : 0;

	if (r < 0)
		return r;

	boot->parts = WITH_ALL;
	boot->end = rec->end;
	recorder_add_machine(boot);
	recorder_add_power_on(rec, boot);
	add_phases(rec);
	if (rec->collected)
		boot->wait_span = rec->collected->wait_span;
	if (rec->collected && boot->soft_reboot.is_known)
		r = recorder_add_soft_counts(rec, boot);

	r = r ?: recorder_add_units(rec, earlier, boot);
	if (r == 0 && rec->collected)
		r = add_collected(rec, boot);
	return r ?: boot_error(boot) ? log_oom() : 0;
}

/* The log is freed once the boot has been stored, or some time after its deadline. So a later record has the waits of that one. */
static int take_earlier_waits(Boot *boot, Boot *earlier)
{
	int r = boot_need(earlier, WITH_WAITS);

	if (r < 0)
		return r;

	boot->wait_span = earlier->wait_span;
	boot->waits = earlier->waits;
	boot->jobs = earlier->jobs;
	boot->parts |= 1U << PART_WAITS;
	FOR_EACH(source, earlier->sources)
		list_add(&boot->arenas[PART_JOBS], &boot->sources, *source);
	return 0;
}

int recorder_load_waits(Recorder *rec, Boot *earlier)
{
	Boot *boot = rec->snapshot.boot;
	Why why;
	int r;

	if (!boot->wait_span.is_known)
		return earlier && earlier->wait_span.is_known &&
				       (earlier->end == END_FINISHED) ==
					       (boot->end == END_FINISHED) ?
			       take_earlier_waits(boot, earlier) :
			       0;

	r = record_unpack(&rec->record, rec->collected, 1U << PART_WAITS, &why);
	boot->waits = rec->collected->waits;
	return r < 0 ? log_error(r, "Cannot read pevd's reply: %s.", why.text) : 0;
}
