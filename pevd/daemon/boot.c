/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/boot.h"

#include <fcntl.h>
#include <inttypes.h>

#include "base/file.h"
#include "base/log.h"
#include "daemon/drain.h"
#include "daemon/off-cpu.h"
#include "daemon/partial.h"
#include "system/journal.h"

static void end_phase(Manager *m, Phase phase)
{
	int r = m->sources->status.phase <= phase ? sources_end_phase(m->sources, phase) : 0;

	if (r < 0)
		log_warning_errno(r, "Cannot end the %s phase", phase_name(phase));
}

static int add_counts(Manager *m, JournalEntry *entry, Buffer *message)
{
	const PmuEvent *event;

	for (uint32_t i = 0; (event = manager_event(m, i)); i++) {
		PmuCount total;
		uint64_t count, lost;
		int r = sources_read_counts(m->sources, event, &total);

		if (r < 0)
			return r;
		if (sources_began_after(m->sources, event, (PhaseRange){ .last = PHASE_USERSPACE }))
			continue;

		count = phase_range_rise((PhaseRange){ PHASE_KERNEL, PHASE_USERSPACE },
					 m->sources->status.phase, total.phase_end, total.value);
		journal_entry_add_number(entry, "PEVD_COUNT_", event->name, count);
		buffer_printf(message, " %s=%" PRIu64 "%s", event->name, count,
			      event->flags & PMU_EVENT_NS ? "ns" : "");

		r = partial_note(m->sources, event, (PhaseRange){ PHASE_KERNEL, PHASE_USERSPACE },
				 entry, message);
		if (r < 0)
			return r;

		lost = collector_lost(m->collector, event, &total);
		if (lost > 0) {
			journal_entry_add_number(entry, "PEVD_LOST_", event->name, lost);
			buffer_printf(message, " (%" PRIu64 " samples lost)", lost);
		}
	}

	return 0;
}

static int send_entry(Manager *m)
{
	CLEANUP(journal_entry_clear) JournalEntry entry = {};
	CLEANUP(buffer_clear) Buffer message = {};

	journal_entry_init(&entry, JOURNAL_BOOT, LOG_INFO);
	journal_entry_add(&entry, "PEVD_MODE", "", mode_name(m->mode));
	journal_entry_add_number(&entry, "PEVD_TIME_NS", "", m->boot_finished_ns);
	buffer_printf(&message, "Boot finished after %.3f s%s",
		      (double)m->boot_finished_ns / NSEC_PER_SEC,
		      m->mode == MODE_STOCK && manager_event(m, 0) ? ". Since pevd started:" :
		      manager_event(m, 0)			   ? ":" :
								     ". No events were counted.");

	return add_counts(m, &entry, &message) ?: journal_entry_send(&entry, &message);
}

static int log_boot(sd_event_source *source, uint64_t usec, void *userdata)
{
	Manager *m = userdata;
	int r = send_entry(m);

	if (r < 0)
		return manager_set_timer(m, &m->boot_timer, 5 * USEC_PER_SEC, log_boot);

	r = file_write(m->dir_fd, BOOT_LOGGED_FILE, O_CREAT, "");
	if (r < 0)
		log_warning_errno(r, "Cannot note that the boot has been logged");
	return 0;
}

static void on_finished(uint64_t finished_ns, void *userdata)
{
	Manager *m = userdata;

	m->boot_finished_ns = finished_ns;
	end_phase(m, PHASE_USERSPACE);
	off_cpu_update(m);
	(void)log_boot(NULL, 0, m);
}

void boot_start(Manager *m)
{
	m->boot_watch = (BootWatch){ .handler = on_finished, .userdata = m };

	/* The dracut module ends it at the right moment. Without that, this is the first chance. */
	m->began_in_initrd = in_initrd();
	if (!m->began_in_initrd)
		end_phase(m, PHASE_INITRD);
}

void boot_leave(Manager *m)
{
	if (!m->collector || m->failed)
		return;

	/* On a stock kernel, being ended there is the only sign of switch-root. */
	if (m->began_in_initrd && m->mode == MODE_STOCK)
		end_phase(m, PHASE_INITRD);
	drain_last(m);
}

void boot_stop(Manager *m)
{
	boot_watch_stop(&m->boot_watch);
	sd_event_source_disable_unref(m->boot_timer);
}

int boot_connect(Manager *m)
{
	if (m->boot_finished_ns > 0 || in_initrd() ||
	    faccessat(m->dir_fd, BOOT_LOGGED_FILE, F_OK, 0) == 0)
		return 0;

	return boot_watch_start(&m->boot_watch, m->bus);
}
