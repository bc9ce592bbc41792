/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/boot.h"

#include <fcntl.h>
#include <systemd/sd-daemon.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "daemon/boot-entry.h"
#include "daemon/soft-reboot.h"
#include "daemon/timer.h"
#include "model/boot-request.h"
#include "system/boot-watch.h"

/* It is there from pevd's first start until the finished boot has been handed to the recorder. */
#define RECORD_DUE_FILE "record-due"
/* It is apart from the checkpoint, so that not even the loss of that repeats the entry. */
#define BOOT_LOGGED_FILE "boot-logged"
/* It has the ID of the soft reboot that those two are about. Without it, they are about the kernel's boot. */
#define BOOT_SEEN_FILE "boot-seen"
/* How long the boot's entry waits for the recorder to find the causes. */
#define CAUSES_PATIENCE_USEC (60 * USEC_PER_SEC)
/* In /proc/self/stat, counted from the state. */
#define START_TIME_FIELD 19

struct Boot {
	Core *core;
	OffCpuSwitch *off_cpu;
	Waits *waits;
	BootWatch *watch; /* NULL if there is no end to wait for */
	sd_event_source *timer;
	uint64_t finished_ns;
	sd_bus_message *causes; /* the recorder's call, while it is being answered */
	bool began_in_initrd, found_record_due, is_logged;
};

static void end_phase(Boot *b, Phase phase)
{
	int r = b->core->sources->status.phase <= phase ?
			sources_end_phase(b->core->sources, phase) :
			0;

	if (r < 0)
		log_warning_errno(r, "Cannot end the %s phase", phase_name(phase));
}

static bool has_file(const Boot *b, const char *name)
{
	return faccessat(b->core->dir_fd, name, F_OK, 0) == 0;
}

static int log_boot(sd_event_source *source, uint64_t usec, void *userdata)
{
	Boot *b = userdata;
	int r;

	b->timer = sd_event_source_disable_unref(b->timer);
	if (b->finished_ns == 0 || b->is_logged || has_file(b, BOOT_LOGGED_FILE))
		return 0;
	if (boot_entry_send(b->core, b->finished_ns, b->causes) < 0)
		return timer_set(b->core->loop, &b->timer, 5 * USEC_PER_SEC, log_boot, b);

	b->is_logged = true;
	r = file_write(b->core->dir_fd, BOOT_LOGGED_FILE, O_CREAT, "");
	if (r < 0)
		log_warning_errno(r, "Cannot note that the boot has been logged");
	return 0;
}

int boot_recorded(Boot *b, sd_bus_message *causes)
{
	if (!core_is_booting(b->core))
		waits_release(b->waits);

	b->causes = causes;
	(void)log_boot(NULL, 0, b);
	b->causes = NULL;
	return 0;
}

/* When this process was forked, in CLOCK_MONOTONIC; 0 if that is unknown. */
static uint64_t process_started(void)
{
	CLEANUP(buffer_clear) Buffer text = {};
	const char *field = NULL;
	uint64_t ns;

	if (file_read(AT_FDCWD, "/proc/self/stat", &text) == 0)
		field = strrchr((const char *)text.data, ')');
	for (int i = 0; field && i <= START_TIME_FIELD; i++)
		field = strchr(field + 1, ' ');

	ns = field ? strtoull(field, NULL, 10) * (NSEC_PER_SEC / sysconf(_SC_CLK_TCK)) : 0;
	return ns - MIN(ns, clock_time_suspended());
}

static bool on_finished(uint64_t finished_ns, void *userdata)
{
	Boot *b = userdata;

	b->finished_ns = finished_ns;
	end_phase(b, PHASE_USERSPACE);
	soft_reboot_finish(b->core);
	waits_update(b->waits);
	off_cpu_switch_update(b->off_cpu);
	(void)file_write(b->core->dir_fd, BOOT_ENDED_FILE, O_CREAT, "");

	if (!waits_are_logged(b->waits) ||
	    timer_set(b->core->loop, &b->timer, CAUSES_PATIENCE_USEC, log_boot, b) < 0)
		(void)log_boot(NULL, 0, b);

	/* A boot that was over when pevd was installed is no part of the history. */
	return b->found_record_due || process_started() <= finished_ns;
}

static void on_done(bool is_recording, void *userdata)
{
	Boot *b = userdata;

	if (!is_recording)
		(void)log_boot(NULL, 0, b);
	(void)unlinkat(b->core->dir_fd, RECORD_DUE_FILE, 0);
}

/* The first daemon on the real root spares systemd the question, which would slow every boot. */
static void identify(Boot *b)
{
	int r = access(RUNNING_BOOT_FILE, F_OK) < 0 ? running_boot_begin(&b->core->running) :
						      running_boot_update(&b->core->running);

	if (r < 0)
		log_warning_errno(r, "Cannot tell whether there has been a soft reboot");
}

/* Once for each soft reboot, it clears away what tells of the boot before. */
static void enter_soft_reboot(Boot *b)
{
	static const char *const files[] = { BOOT_ENDED_FILE, BOOT_LOGGED_FILE, RECORD_DUE_FILE,
					     HELPERS_FILE };
	CLEANUP(buffer_clear) Buffer seen = {};
	Core *core = b->core;

	if (file_read(core->dir_fd, BOOT_SEEN_FILE, &seen) < 0 ||
	    !streq((const char *)seen.data, core->running.id)) {
		for (size_t i = 0; i < ELEMENTSOF(files); i++)
			(void)unlinkat(core->dir_fd, files[i], 0);
		waits_drop_earlier(b->waits);
		(void)file_write(core->dir_fd, BOOT_SEEN_FILE, O_CREAT | O_TRUNC, core->running.id);
	}

	/* The kernel's own boot may never have finished. */
	end_phase(b, PHASE_USERSPACE);
	if (core->collector)
		soft_reboot_enter(core);
}

int boot_start(Boot *b)
{
	const BootHandlers handlers = { on_finished, on_done, b };

	/* The dracut module ends it at the right moment. Without that, this is the first chance. */
	b->began_in_initrd = in_initrd();
	if (!b->began_in_initrd)
		end_phase(b, PHASE_INITRD);
	if (!b->began_in_initrd && sd_booted() > 0)
		identify(b);
	if (b->core->running.number > 0)
		enter_soft_reboot(b);

	b->found_record_due = has_file(b, RECORD_DUE_FILE);
	if (!b->found_record_due && has_file(b, BOOT_LOGGED_FILE))
		return 0;

	/* Without the file, only a restart at the wrong moment loses the record. */
	(void)file_write(b->core->dir_fd, RECORD_DUE_FILE, O_CREAT, "");
	if (b->began_in_initrd || sd_booted() <= 0)
		return 0;

	return boot_watch_new(b->core->loop, &b->core->running, b->core->settings.deadline_ns,
			      &handlers, &b->watch);
}

void boot_reload(Boot *b)
{
	int r = b->watch ? boot_watch_set_deadline(b->watch, b->core->settings.deadline_ns) : 0;

	if (r < 0)
		log_warning_errno(r, "Cannot move the boot's deadline");
}

void boot_leave(Boot *b)
{
	(void)log_boot(NULL, 0, b);

	/* On a stock kernel, being ended there is the only sign of switch-root. */
	if (b->began_in_initrd && b->core->mode == MODE_STOCK)
		end_phase(b, PHASE_INITRD);
}

int boot_connect(Boot *b, sd_bus *bus)
{
	return b->watch ? boot_watch_connect(b->watch, bus) : 0;
}

void boot_disconnect(Boot *b)
{
	if (b->watch)
		boot_watch_disconnect(b->watch);
}

int boot_new(Core *core, OffCpuSwitch *off_cpu, Waits *waits, Boot **out)
{
	Boot *b = malloc(sizeof(*b));

	if (!b)
		return -ENOMEM;

	*b = (Boot){ .core = core, .off_cpu = off_cpu, .waits = waits };
	*out = b;
	return 0;
}

Boot *boot_free(Boot *b)
{
	if (!b)
		return NULL;

	boot_watch_free(b->watch);
	sd_event_source_disable_unref(b->timer);
	free(b);
	return NULL;
}
