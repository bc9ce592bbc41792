/* SPDX-License-Identifier: GPL-2.0 */
#include "render/report-parts.h"

#include <inttypes.h>
#include <math.h>

typedef struct Lister {
	Arena *arena;
	const Boot *boot;
	Lacks lacks;
} Lister;

#define add_lack(l, is_loss, ...) \
	list_add((l)->arena, &(l)->lacks, { arena_printf((l)->arena, __VA_ARGS__), is_loss })

static double seconds(int64_t ns)
{
	return (double)ns / NSEC_PER_SEC;
}

static void add_count(Lister *l, int64_t count, const char *what, const char *name)
{
	if (count > 0)
		add_lack(l, true, "%s%s: %" PRId64 ".", what, name, count);
}

static void add_fault(Lister *l, int64_t count, const char *what)
{
	if (known(count))
		add_count(l, count, what, "");
	else
		add_lack(l, false, "%s: unknown.", what);
}

static void add_faults(Lister *l, const BootFaults *f)
{
	add_fault(l, f->initcalls_missed, "Initcalls that ran, but are not in the record");
	add_fault(l, f->side_band_lost,
		  "Lost records of tasks and mappings, for want of which frames are unknown");
	add_fault(l, f->malformed, "Records from the kernel that could not be read");
	add_fault(l, f->folded, "Samples whose stacks were dropped to bound memory");
	add_fault(l, f->calls_missed, "Calls that were nested too deeply to be timed");
	if (f->initrd_units_missed > 0)
		add_lack(l, true, "When the initramfs's units started is unknown.");
}

/* One sentence for those that began within a millisecond, as all do on a stock kernel. */
static void add_late_starts(Lister *l)
{
	int64_t start = l->boot->phases.n > 0 ? MAX(l->boot->phases.items->start, 0) : 0;
	LIST(struct {
		const char *time;
		const char *names;
	})
	late = {};

	FOR_EACH(event, l->boot->events) {
		const char *time;
		size_t i = 0;

		if (event->since <= start)
			continue;

		time = arena_printf(l->arena, "%.3f", seconds(event->since));
		while (i < late.n && !streq(late.items[i].time, time))
			i++;
		if (i == late.n)
			list_add(l->arena, &late, { time, event->name });
		else
			late.items[i].names =
				arena_printf(l->arena, "%s, %s", late.items[i].names, event->name);
	}

	FOR_EACH(item, late)
		add_lack(l, false, "Not watched before %s s: %s.", item->time, item->names);
}

/* The spans in which a CPU was not watched, as far as they lie in the boot. */
static void add_spans(Lister *l, const BootEvent *event)
{
	double first = INFINITY, last = 0, sum = 0;
	size_t n = 0;

	FOR_EACH(gap, event->gaps) {
		double start = seconds(gap->start),
		       end = seconds(MIN(gap->end, boot_end_time(l->boot)));

		if (!(end > start))
			continue;

		first = fmin(first, start);
		last = fmax(last, end);
		sum += end - start;
		n++;
	}

	/* That is how the machine is set up, and must not hide the losses of single boots. */
	if (n > 0 && streq(event->source ?: "", "persistent"))
		add_lack(l, false, "%s is counted but not sampled on %zu nohz_full %s.",
			 event->name, n, n == 1 ? "CPU" : "CPUs");
	else if (n > 0)
		add_lack(l, true,
			 "%s has %zu %s between %.3f s and %.3f s, of %.3f s over all CPUs.",
			 event->name, n, n == 1 ? "gap" : "gaps", first, last, sum);
}

static void add_events(Lister *l)
{
	const BootEvent *clock = boot_event(l->boot, "cpu_clock");

	FOR_EACH(event, l->boot->events) {
		Share share = boot_event_share(event, PHASE_RANGE_ALL);

		if (share_is_partial(share))
			add_lack(l, true, "%s had a counter for only %.2f%% of the time.",
				 event->name, share_percent(share));
		add_count(l, event->lost, "Lost samples of ", event->name);
		add_count(l, event->unlisted, "Hits too old to be listed, of ", event->name);
		add_spans(l, event);
	}

	FOR_EACH(missing, l->boot->unavailable)
		add_lack(l, false, "%s did not run: %s.", missing->name, missing->reason);

	if (!clock || !known(clock->samples))
		add_lack(l, false,
			 "cpu_clock was not sampled, so where the CPUs' time went is unknown.");
}

static void add_off_cpu(Lister *l, const BootOffCpu *off_cpu)
{
	if (!off_cpu->is_known) {
		add_lack(
			l, false,
			"Tasks were not watched, so their time running, waiting for a CPU and asleep is unknown.");
		return;
	}

	if (known(off_cpu->since))
		add_lack(
			l, false,
			"Tasks were watched from %.3f s on. Their time running, waiting for a CPU and asleep before that is not counted.",
			seconds(off_cpu->since));
	else
		add_lack(l, false, "From when on tasks were watched is unknown.");

	if (known(off_cpu->until) && off_cpu->until < boot_end_time(l->boot))
		add_lack(l, true, "The watch on tasks stopped at %.3f s, before the boot ended.",
			 seconds(off_cpu->until));
	if (off_cpu->gap > 0)
		add_lack(l, true, "The watch on tasks was interrupted for %.3f s.",
			 seconds(off_cpu->gap));
	add_count(l, off_cpu->lost, "Lost samples of ", "time asleep");
}

static void add_waits(Lister *l, const BootWaitSpan *span)
{
	if (!span->is_known)
		return;

	add_count(l, span->lost, "Lost records of ", "waits");
	if (known(span->until) && span->until < boot_end_time(l->boot))
		add_lack(l, true, "The log of waits stopped at %.3f s, before the boot ended.",
			 seconds(span->until));
}

Lacks report_find_lacks(Arena *arena, const Boot *boot)
{
	Lister l = { arena, boot, {} };

	if (boot->end != END_FINISHED)
		add_lack(&l, true,
			 "It %s. Its record ends at %.3f s, so its times are lower bounds.",
			 boot->end == END_DEADLINE ? "had not finished by the deadline" :
			 boot->end == END_DIED	   ? "died before it was recorded" :
						     "was recorded before it finished",
			 seconds(boot_end_time(boot)));
	add_faults(&l, &boot->faults);
	add_events(&l);
	add_late_starts(&l);
	add_off_cpu(&l, &boot->off_cpu);
	add_waits(&l, &boot->wait_span);
	return l.lacks;
}
