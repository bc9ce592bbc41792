/* SPDX-License-Identifier: GPL-2.0 */

/*
 * pevd-recover turns what a dead boot has left in the flight recorder into that boot's record, and into one
 * journal entry. Each step can be repeated, and the memory is given up only after the last.
 */

#include <fcntl.h>
#include <inttypes.h>

#include "base/file.h"
#include "base/log.h"
#include "base/usage.h"
#include "config/settings.h"
#include "flight/place.h"
#include "flight/recover.h"
#include "history/history.h"
#include "history/writer.h"
#include "kernel/pmu.h"
#include "record/recorder.h"
#include "render/death.h"
#include "store/amend.h"
#include "store/marks.h"
#include "store/listing.h"
#include "store/naming.h"
#include "system/late-mounts.h"
#include "system/sandbox.h"
#include "system/systemd.h"
#include "worker/privileges.h"

#define USAGE "Usage: pevd-recover [-D DIR [-H DIR] FILE]"
#define STATE_DIR "/var/lib/pevd"
#define DONE_FILE STATE_DIR "/flight"
#define JOURNAL_PATIENCE_USEC (30 * USEC_PER_SEC)

/* What DONE_FILE says of the last region that was recorded. Only a patched kernel ever clears one. */
typedef struct Done {
	uint64_t nonce;
	/* A kernel counts deaths as unread until it is told of a record, and /dev/mem tells it nothing. */
	uint64_t untold;
} Done;

typedef struct Rescue {
	const char *directory; /* NULL for this machine's own region and store */
	const char *history; /* may be NULL */
	BootDeath death; /* once it is stored; its strings are gone by then */
	Why unmounted; /* empty unless the store's disk has yet to come */
	int view_fd;
	Buffer region;
	uint64_t address;
	Flight flight;
	Replay replay;
} Rescue;

static void rescue_clear(Rescue *r)
{
	replay_clear(&r->replay);
	flight_clear(&r->flight);
	buffer_clear(&r->region);
	closep(&r->view_fd);
}

/* Of a boot that has left nothing else, this machine is all that is known. */
static int add_machine(Boot *boot)
{
	CLEANUP(boot_freep) Boot *running = boot_new();
	Arena *arena = &boot->arenas[PART_SUMMARY];

	if (!running)
		return -ENOMEM;

	recorder_add_machine(running);
	boot->machine_id = arena_copy(arena, running->machine_id);
	boot->hostname = arena_copy(arena, running->hostname);
	boot->system.cpu_model = arena_copy(arena, running->system.cpu_model);
	boot->system.product = arena_copy(arena, running->system.product);
	return 0;
}

/* The flight recorder's phases and counts are those of the kernel's own boot. */
static void end_soft_reboot(Boot *boot)
{
	int64_t start = boot->soft_reboot.start;

	boot->end = END_DIED;
	list_add(&boot->arenas[PART_SUMMARY], &boot->phases,
		 { PHASE_USERSPACE, start, MAX(start, boot->death.time), UNKNOWN });
}

static int amend(Boot *boot, void *userdata)
{
	Rescue *r = userdata;
	int error = 0;

	r->death = boot->death;
	if (boot->death.is_known)
		return 0;

	if (!boot->machine_id && !r->directory)
		error = add_machine(boot);
	if (error == 0 && boot_is_stub(boot) && !boot->soft_reboot.is_known)
		error = flight_add_boot(&r->replay, boot);
	error = error ?: flight_add_death(&r->replay, boot);
	if (error == 0 && boot_is_stub(boot) && boot->soft_reboot.is_known)
		end_soft_reboot(boot);
	r->death = boot->death;
	return error < 0 ? log_oom() : 1;
}

static int append_to_history(Rescue *r, const Settings *settings, bool is_newest)
{
	HistoryLimits limits = { settings->minutes_max_age_ns, settings->minutes_max_bytes };
	CLEANUP(history_writer_freep) HistoryWriter *writer = NULL;
	CLEANUP(history_chunk_freep) HistoryChunk *chunk = NULL;
	HistoryEnd end = {};
	int error = history_writer_new(r->history, limits, &writer);

	error = error ?: history_writer_end(writer, r->flight.boot_id, &end);
	arena_clear(&end.arena);
	error = error ?: flight_make_chunk(&r->replay, &r->death, end.time, &chunk);
	if (error != 0 || !chunk)
		return error;

	/* A machine can die time after time before anything else tidies. */
	error = history_writer_append(writer, chunk);
	return error == 0 && is_newest ? history_writer_tidy(writer, chunk->boot_id) : error;
}

/* The record has the same, so a failure loses nothing. */
static void add_to_history(Rescue *r)
{
	CLEANUP(settings_clear) Settings settings = {};
	CLEANUP(history_freep) History *history = NULL;
	char running[BOOT_ID_SIZE];
	int error = settings_read(NULL, &settings);
	bool is_newest = history_open(r->history, &history) < 0 || boots_kernel_id(running) < 0 ||
			 !history_boot(history, running);

	/* Boots are in the order of their first writes, so none can begin after the running one. */
	if (error == 0 && settings.keeps_minutes &&
	    (is_newest || history_boot(history, r->flight.boot_id)))
		error = append_to_history(r, &settings, is_newest);
	if (error < 0)
		log_warning_errno(error, "Cannot add the dead boot's last seconds to %s",
				  r->history);
}

static int store(Rescue *r)
{
	char id[BOOT_ID_SIZE];
	int error;

	if (replay_init(&r->replay, &r->flight) < 0)
		return log_oom();
	if (r->unmounted.text[0])
		return -ENOMEDIUM;

	/* A boot that has only a mark may be older. */
	if (!r->directory)
		(void)marks_settle();

	error = boots_last_of_kernel(r->directory, r->flight.boot_id, id) ?:
			boots_amend(r->directory, id, WITH_ALL, amend, r);
	if (error == 0 && r->history)
		add_to_history(r);
	return error;
}

/* It is made apart from the record, so that it needs no disk. */
static int log_death(Rescue *r)
{
	CLEANUP(journal_entry_clear) JournalEntry entry = {};
	CLEANUP(buffer_clear) Buffer message = {};
	CLEANUP(boot_freep) Boot *boot = boot_new();
	int error;

	if (!boot || !r->replay.namer || flight_add_death(&r->replay, boot) < 0)
		return log_oom();

	boot->id = r->flight.boot_id;
	if (r->flight.release[0])
		boot->system.kernel = arena_escape(&boot->arenas[PART_SUMMARY], r->flight.release);
	death_make_entry(boot, &entry, &message);

	error = journal_entry_send_within(&entry, &message, JOURNAL_PATIENCE_USEC);
	if (error == -ENOENT && !message.error)
		return log_error(0, "%s", (const char *)message.data);
	return error < 0 ? log_error_errno(error, "Cannot write to the journal") : 0;
}

static int settle(const Rescue *r, FlightOutcome outcome, const char *detail)
{
	int error = flight_note_write(outcome, detail);

	if (error < 0)
		return log_error_errno(error, "Cannot tell pevd what was found");
	if (outcome == OUTCOME_RECORDED && r->view_fd >= 0 &&
	    ioctl(r->view_fd, FLIGHT_IOC_DROP) < 0)
		return log_error_errno(negative_errno(), "Cannot free the last boot's region");

	return 0;
}

/* The kernel keeps its copy, for whoever wants to look at it. */
static int give_up(const Rescue *r, const Why *why)
{
	log_warning("The flight recorder's memory cannot be used: %s.", why->text);
	return settle(r, OUTCOME_UNREADABLE, why->text);
}

static Done read_done(void)
{
	CLEANUP(buffer_clear) Buffer text = {};
	Done done = {};
	char *rest;

	if (file_read_at_most(AT_FDCWD, DONE_FILE, LINE_MAX, &text) == 0) {
		done.nonce = strtoull((const char *)text.data, &rest, 16);
		done.untold = strtoull(rest, NULL, 10);
	}

	return done;
}

static int write_done(Done done)
{
	char text[48];

	snprintf(text, sizeof(text), "%016" PRIx64 " %" PRIu64 "\n", done.nonce, done.untold);
	return file_replace(DONE_FILE, text, strlen(text));
}

static int record(Rescue *r, bool is_logged)
{
	Done done = { r->flight.header->nonce,
		      r->view_fd >= 0 ? 0 : r->flight.unread + UINT64_C(1) };
	Done last = read_done();
	int stored = 0, error;

	if (done.nonce != last.nonce) {
		r->flight.unread -= MIN(last.untold, r->flight.unread);
		stored = store(r);
		error = is_logged ? 0 : log_death(r);
		if (error < 0)
			return error;
	}

	if (stored == 0 && memcmp(&done, &last, sizeof(done)) != 0)
		stored = write_done(done);
	if (stored == 0)
		return settle(r, OUTCOME_RECORDED, r->flight.boot_id);

	error = settle(r, OUTCOME_UNSAVED,
		       r->unmounted.text[0] ? r->unmounted.text : strerror(-stored));
	return error ?: stored;
}

static int read_view(Rescue *r, Why *why)
{
	FlightStatus status;
	int error = ioctl(r->view_fd, FLIGHT_IOC_STATUS, &status) < 0 ?
			    negative_errno() :
			    file_read_fd(r->view_fd, &r->region);

	if (error < 0)
		return why_set(why, error, "the kernel's copy cannot be read: %s",
			       strerror(-error));

	r->address = status.address;
	return 0;
}

static int read_region(Rescue *r, Why *why)
{
	FlightPlace place;

	r->view_fd = pmu_open_alone(PMU_VIEW_LAST_FLIGHT);
	if (r->view_fd >= 0)
		return read_view(r, why);
	if (r->view_fd == -EPERM || r->view_fd == -EACCES)
		return why_set(why, r->view_fd,
			       "the kernel withholds it, as it does under lockdown");
	if (!flight_place_of_cmdline(&place))
		return 0;

	r->address = place.address;
	return flight_place_read(place, &r->region, why);
}

/* The sandbox leaves a folder writable only if it is there. */
static void prepare_store(Rescue *r)
{
	CLEANUP(sd_bus_close_unrefp) sd_bus *systemd = NULL;
	char mount[PATH_MAX];

	if (systemd_connect(&systemd) == 0 && late_mount_find(systemd, BOOTS_DIR, mount))
		(void)why_set(&r->unmounted, 0, "%.256s is not mounted", mount);
	else
		closep(&(int){ file_make_folder(STATE_DIR, 0700) });
}

static int recover_machine(Rescue *r)
{
	FlightOutcome earlier = flight_note_read().outcome;
	Why why;
	int fetched, error;

	if (geteuid() != 0)
		return log_error(-EACCES, "Only root can read the flight recorder.");
	if (earlier == OUTCOME_RECORDED)
		return 0;

	prepare_store(r);
	error = sandbox_enter(SANDBOX_DAEMON);
	if (error < 0)
		return error;

	/* Before any of it is looked at. What is left serves to read any user's programs. */
	fetched = read_region(r, &why);
	error = privileges_drop(CAPABILITY(CAP_DAC_READ_SEARCH));
	if (error < 0)
		return log_error_errno(error, "Cannot drop privileges");

	error = fetched ?:
			  flight_parse(&r->flight, r->region.data, r->region.size, r->address, &why);
	if (error == -ENOMEM)
		return log_oom();
	if (error == -ENODATA)
		return settle(r, OUTCOME_NOTHING, "");
	if (error < 0)
		return give_up(r, &why);
	if (r->flight.stopped == STOP_SHUTDOWN)
		return settle(r, OUTCOME_SHUTDOWN, "");

	return record(r, earlier == OUTCOME_UNSAVED);
}

static int recover_file(Rescue *r, const char *path)
{
	Why why;
	int error = file_read_at_most(AT_FDCWD, path, FLIGHT_MAX_SIZE, &r->region);

	if (error == -EFBIG)
		return log_error(error, "Cannot use %s: no region has more than %u MiB.", path,
				 FLIGHT_MAX_SIZE >> 20);
	if (error < 0)
		return log_error_errno(error, "Cannot read %s", path);

	error = flight_parse(&r->flight, r->region.data, r->region.size, FLIGHT_ANYWHERE, &why);
	if (error == 0 && r->flight.stopped == STOP_SHUTDOWN)
		error = why_set(&why, -ENODATA, "its boot was shut down in order");
	if (error < 0)
		return log_error(error, "Cannot use %s: %s.", path, why.text);

	error = store(r);
	if (error == 0)
		puts(r->flight.boot_id);
	return error;
}

static int run(int argc, char **argv)
{
	CLEANUP(rescue_clear) Rescue r = { .view_fd = -1 };

	if (argc == 1) {
		r.history = HISTORY_FOLDER;
		return recover_machine(&r);
	}

	for (int option; (option = getopt(argc, argv, "D:H:")) >= 0;) {
		if (option == '?')
			return log_error(-EINVAL, USAGE);
		*(option == 'D' ? &r.directory : &r.history) = optarg;
	}

	return r.directory && optind == argc - 1 ? recover_file(&r, argv[optind]) :
						   log_error(-EINVAL, USAGE);
}

static const char help[] = USAGE
	"\n"
	"\n"
	"Records the last boot from the flight recorder's memory, if that boot died. pevd has\n"
	"it run. With a FILE, it reads that copy of a region, adds the boot to the records\n"
	"in -D and to any history in -H, and prints its ID.\n"
	"\n"
	"Example:\n"
	"  pevd-recover -D boots region.bin";

int main(int argc, char **argv)
{
	if (usage_answer(argc, argv, help))
		return EXIT_SUCCESS;

	return run(argc, argv) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
