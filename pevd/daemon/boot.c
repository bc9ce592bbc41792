/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/boot.h"

#include <fcntl.h>
#include <inttypes.h>

#include "base/file.h"
#include "base/log.h"
#include "daemon/partial.h"
#include "daemon/timer.h"
#include "system/boot-watch.h"
#include "system/journal.h"

struct Boot {
	Core *core;
	OffCpuSwitch *off_cpu;
	BootWatch watch;
	sd_event_source *timer;
	uint64_t finished_ns;
	bool began_in_initrd;
};

static void end_phase(Boot *b, Phase phase)
{
	int r = b->core->sources->status.phase <= phase ?
			sources_end_phase(b->core->sources, phase) :
			0;

	if (r < 0)
		log_warning_errno(r, "Cannot end the %s phase", phase_name(phase));
}

static int add_counts(Boot *b, JournalEntry *entry, Buffer *message)
{
	const PmuEvent *event;

	for (uint32_t i = 0; (event = core_event(b->core, i)); i++) {
		PmuCount total;
		uint64_t count, lost;
		int r = sources_read_counts(b->core->sources, event, &total);

		if (r < 0)
			return r;
		if (sources_began_after(b->core->sources, event,
					(PhaseRange){ .last = PHASE_USERSPACE }))
			continue;

		count = phase_range_rise((PhaseRange){ PHASE_KERNEL, PHASE_USERSPACE },
					 b->core->sources->status.phase, total.phase_end,
					 total.value);
		journal_entry_add_number(entry, "PEVD_COUNT_", event->name, count);
		buffer_printf(message, " %s=%" PRIu64 "%s", event->name, count,
			      event->flags & PMU_EVENT_NS ? "ns" : "");

		r = partial_note(b->core->sources, event,
				 (PhaseRange){ PHASE_KERNEL, PHASE_USERSPACE }, entry, message);
		if (r < 0)
			return r;

		lost = collector_lost(b->core->collector, event, &total);
		if (lost > 0) {
			journal_entry_add_number(entry, "PEVD_LOST_", event->name, lost);
			buffer_printf(message, " (%" PRIu64 " samples lost)", lost);
		}
	}

	return 0;
}

static int send_entry(Boot *b)
{
	CLEANUP(journal_entry_clear) JournalEntry entry = {};
	CLEANUP(buffer_clear) Buffer message = {};

	journal_entry_init(&entry, JOURNAL_BOOT, LOG_INFO);
	journal_entry_add(&entry, "PEVD_MODE", "", mode_name(b->core->mode));
	journal_entry_add_number(&entry, "PEVD_TIME_NS", "", b->finished_ns);
	buffer_printf(&message, "Boot finished after %.3f s%s",
		      (double)b->finished_ns / NSEC_PER_SEC,
		      b->core->mode == MODE_STOCK && core_event(b->core, 0) ?
			      ". Since pevd started:" :
		      core_event(b->core, 0) ? ":" :
					       ". No events were counted.");

	return add_counts(b, &entry, &message) ?: journal_entry_send(&entry, &message);
}

static int log_boot(sd_event_source *source, uint64_t usec, void *userdata)
{
	Boot *b = userdata;
	int r = send_entry(b);

	if (r < 0)
		return timer_set(b->core->loop, &b->timer, 5 * USEC_PER_SEC, log_boot, b);

	r = file_write(b->core->dir_fd, BOOT_LOGGED_FILE, O_CREAT, "");
	if (r < 0)
		log_warning_errno(r, "Cannot note that the boot has been logged");
	return 0;
}

static void on_finished(uint64_t finished_ns, void *userdata)
{
	Boot *b = userdata;

	b->finished_ns = finished_ns;
	end_phase(b, PHASE_USERSPACE);
	off_cpu_switch_update(b->off_cpu);
	(void)log_boot(NULL, 0, b);
}

void boot_start(Boot *b)
{
	/* The dracut module ends it at the right moment. Without that, this is the first chance. */
	b->began_in_initrd = in_initrd();
	if (!b->began_in_initrd)
		end_phase(b, PHASE_INITRD);
}

void boot_leave(Boot *b)
{
	/* On a stock kernel, being ended there is the only sign of switch-root. */
	if (b->began_in_initrd && b->core->mode == MODE_STOCK)
		end_phase(b, PHASE_INITRD);
}

int boot_connect(Boot *b, sd_bus *bus)
{
	if (b->finished_ns > 0 || in_initrd() ||
	    faccessat(b->core->dir_fd, BOOT_LOGGED_FILE, F_OK, 0) == 0)
		return 0;

	return boot_watch_start(&b->watch, bus);
}

void boot_disconnect(Boot *b)
{
	boot_watch_stop(&b->watch);
}

int boot_new(Core *core, OffCpuSwitch *off_cpu, Boot **out)
{
	Boot *b = malloc(sizeof(*b));

	if (!b)
		return -ENOMEM;

	*b = (Boot){
		.core = core,
		.off_cpu = off_cpu,
		.watch = { .handler = on_finished, .userdata = b },
	};
	*out = b;
	return 0;
}

Boot *boot_free(Boot *b)
{
	if (!b)
		return NULL;

	boot_watch_stop(&b->watch);
	sd_event_source_disable_unref(b->timer);
	free(b);
	return NULL;
}
