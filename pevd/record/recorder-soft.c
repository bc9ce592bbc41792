/* SPDX-License-Identifier: GPL-2.0 */
/* What was counted during a soft reboot. */
#include "record/recorder-parts.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/log.h"
#include "model/totals.h"

static int load(const char *path, uint32_t number, Totals *out)
{
	int r = file_read(AT_FDCWD, path, &out->file) ?: totals_decode(out, number);

	return r < 0 ? log_error_errno(r, "Cannot read the soft reboot's counts from %s", path) : 0;
}

static int64_t rise(uint64_t from, uint64_t to)
{
	return (int64_t)(to - MIN(from, to));
}

static void keep_gaps(BootEvent *event, int64_t until)
{
	size_t n = 0;

	FOR_EACH(gap, event->gaps)
		if (gap->end > event->since && gap->start < until)
			event->gaps.items[n++] =
				(BootGap){ gap->cpu, MAX(gap->start, event->since), gap->end };

	event->gaps.n = n;
}

/* One that began after the soft reboot had finished has no counts. */
static void count_event(Boot *boot, BootEvent *event, const Totals *begin, const Totals *end)
{
	static const EventTotals none;
	const EventTotals *from = totals_event(begin, event->name) ?: &none;
	const EventTotals *to = totals_event(end, event->name) ?: &none;
	Numbers *counts = &event->counts[PHASE_USERSPACE];

	event->since = MAX(event->since, (int64_t)begin->head.time);
	keep_gaps(event, (int64_t)end->head.time);
	if (known(event->samples)) {
		event->samples = rise(from->samples, to->samples);
		event->lost = rise(from->lost, to->lost);
	}
	if (known(event->unlisted))
		event->unlisted = rise(from->unlisted, to->unlisted);

	for (Phase phase = 0; phase < N_BOOT_PHASES; phase++)
		event->shares.phases[phase] = (BootShare){ false, UNKNOWN, UNKNOWN };
	if (to == &none || event->since > boot_end_time(boot))
		return;

	if (event->shares.is_known)
		event->shares.phases[PHASE_USERSPACE] =
			(BootShare){ true, rise(from->share.enabled, to->share.enabled),
				     rise(from->share.running, to->share.running) };
	for (int cpu = 0; cpu < (int)end->head.n_cpus; cpu++)
		list_add(&boot->arenas[PART_SUMMARY], counts,
			 (int64_t)totals_rise(begin, end, to, cpu));
}

static void count_off_cpu(Boot *boot, const struct TotalsHead *from, const struct TotalsHead *to)
{
	BootOffCpu *off_cpu = &boot->off_cpu;

	if (!off_cpu->is_known ||
	    (known(off_cpu->until) && off_cpu->until < boot->soft_reboot.start)) {
		*off_cpu = (BootOffCpu){ false, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN };
		return;
	}

	off_cpu->since = MAX((int64_t)to->off_cpu_started, boot->soft_reboot.start);
	off_cpu->gap = 0;
	off_cpu->samples = rise(from->off_cpu_samples, to->off_cpu_samples);
	off_cpu->lost = rise(from->off_cpu_lost, to->off_cpu_lost);
}

int recorder_add_soft_counts(const Recorder *rec, Boot *boot)
{
	CLEANUP(totals_clear) Totals begin = {}, end = {};
	int r = load(PEVD_RUNTIME_DIR "/" TOTALS_BEGIN_FILE, rec->running.number, &begin) ?:
			load(PEVD_RUNTIME_DIR "/" TOTALS_END_FILE, rec->running.number, &end);

	if (r < 0)
		return r;

	boot->phases.items->counted_until = (int64_t)end.head.time;
	FOR_EACH(event, boot->events)
		count_event(boot, event, &begin, &end);
	count_off_cpu(boot, &begin.head, &end.head);

	boot->faults.side_band_lost = rise(begin.head.side_band_lost, end.head.side_band_lost);
	boot->faults.malformed = rise(begin.head.malformed, end.head.malformed);
	boot->faults.folded = rise(begin.head.folded, end.head.folded);
	boot->faults.calls_missed = UNKNOWN;
	if (rec->snapshot.timed_functions > 0)
		list_add(&boot->arenas[PART_SUMMARY], &boot->unavailable,
			 { "function_timing", "the kernel keeps no times of a soft reboot apart" });
	return 0;
}
