/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/boot-entry.h"

#include "base/log.h"
#include "daemon/digest.h"
#include "daemon/partial.h"
#include "daemon/soft-reboot.h"
#include "system/bus-names.h"
#include "system/journal.h"

static int add_counts(Core *core, JournalEntry *entry, Buffer *message)
{
	CLEANUP(freep) Figures *figures = calloc(STATE_MAX_EVENTS, sizeof(*figures));
	const PmuEvent *event;
	size_t n = 0;

	if (!figures)
		return -ENOMEM;

	for (uint32_t i = 0; (event = core_event(core, i)); i++) {
		PmuCount total;
		Figures *f = &figures[n];
		int r = sources_read_counts(core->sources, event, &total);

		if (r < 0)
			return r;
		if (sources_began_after(core->sources, event,
					(PhaseRange){ .last = PHASE_USERSPACE }))
			continue;

		n++;
		f->event = event;
		f->count = phase_range_rise((PhaseRange){ PHASE_KERNEL, PHASE_USERSPACE },
					    core->sources->status.phase, total.phase_end,
					    total.value);
		journal_entry_add_number(entry, "PEVD_COUNT_", event->name, f->count);

		r = partial_note(core->sources, event,
				 (PhaseRange){ PHASE_KERNEL, PHASE_USERSPACE }, entry, &f->share);
		if (r < 0)
			return r;

		f->lost = collector_lost(core->collector, event, &total);
		if (f->lost > 0)
			journal_entry_add_number(entry, "PEVD_LOST_", event->name, f->lost);
	}

	if (core_event(core, 0))
		digest_put(figures, n, message);
	return 0;
}

static void add_soft_counts(Core *core, JournalEntry *entry)
{
	CLEANUP(totals_clear) Totals begin = {}, end = {};

	if (soft_reboot_load(core, &begin, &end) == 0)
		FOR_EACH(event, end.events)
			journal_entry_add_number(entry, "PEVD_COUNT_", event->name,
						 totals_rise(&begin, &end, event, -1));
}

static int add_causes(sd_bus_message *causes, JournalEntry *entry, Buffer *message)
{
	int r = sd_bus_message_rewind(causes, true);
	const char *name, *unit, *text;
	int64_t time, saving;

	if (r >= 0)
		r = sd_bus_message_enter_container(causes, SD_BUS_TYPE_ARRAY, NULL);

	for (char n[2] = "1"; r >= 0 && n[0] <= '9'; n[0]++) {
		r = sd_bus_message_read(causes, &PEVD_CAUSES_TYPE[1], &name, &unit, &text, &time,
					&saving);
		if (r <= 0)
			break;

		journal_entry_add(entry, "PEVD_CAUSE_", n, name);
		journal_entry_add_number(entry, "PEVD_CAUSE_TIME_NS_", n, time);
		if (unit[0])
			journal_entry_add(entry, "PEVD_CAUSE_UNIT_", n, unit);
		if (saving >= 0)
			journal_entry_add_number(entry, "PEVD_CAUSE_SAVING_NS_", n, saving);
		buffer_printf(message, "%s %.3f s for %s", n[0] == '1' ? ". It waited" : "; and",
			      (double)time / NSEC_PER_SEC, text);
		message->size -= !message->error && endswith(text, ".");
	}

	return MIN(r, 0);
}

static int send_full(Core *core, uint64_t finished_ns, sd_bus_message *causes)
{
	CLEANUP(journal_entry_clear) JournalEntry entry = {};
	CLEANUP(buffer_clear) Buffer message = {};

	journal_entry_init(&entry, JOURNAL_BOOT, LOG_INFO);
	journal_entry_add(&entry, "PEVD_MODE", "", mode_name(core->mode));
	journal_entry_add_number(&entry, "PEVD_TIME_NS", "", finished_ns);
	buffer_printf(&message, "Boot finished after %.3f s", (double)finished_ns / NSEC_PER_SEC);
	if (causes)
		(void)add_causes(causes, &entry, &message);
	buffer_printf(&message, "%s",
		      !core_event(core, 0)     ? ". No events were counted." :
		      core->mode == MODE_STOCK ? ". Since pevd started:" :
						 ". Counts:");

	return add_counts(core, &entry, &message) ?: journal_entry_send(&entry, &message);
}

/* Its kind is another, since a reader takes a boot's PEVD_TIME_NS for its length. */
static int send_soft(Core *core, uint64_t finished_ns, sd_bus_message *causes)
{
	const RunningBoot *running = &core->running;
	uint64_t end = finished_ns + running->suspended, duration = end - MIN(end, running->start);
	CLEANUP(journal_entry_clear) JournalEntry entry = {};
	CLEANUP(buffer_clear) Buffer message = {};

	journal_entry_init(&entry, JOURNAL_SOFT_REBOOT, LOG_INFO);
	journal_entry_add(&entry, "PEVD_MODE", "", mode_name(core->mode));
	journal_entry_add(&entry, "PEVD_BOOT_ID", "", running->id);
	journal_entry_add_number(&entry, "PEVD_SOFT_REBOOT", "", running->number);
	journal_entry_add_number(&entry, "PEVD_TIME_NS", "", end);
	journal_entry_add_number(&entry, "PEVD_SPAN_NS", "", duration);
	buffer_printf(&message, "Soft reboot finished after %.3f s",
		      (double)duration / NSEC_PER_SEC);
	if (causes)
		(void)add_causes(causes, &entry, &message);
	buffer_printf(&message, ".");
	add_soft_counts(core, &entry);

	return journal_entry_send(&entry, &message);
}

int boot_entry_send(Core *core, uint64_t finished_ns, sd_bus_message *causes)
{
	return (core->running.number > 0 ? send_soft : send_full)(core, finished_ns, causes);
}
