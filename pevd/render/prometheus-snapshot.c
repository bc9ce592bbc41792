/* SPDX-License-Identifier: GPL-2.0 */

/* No label holds a task, a unit or a symbol, so the series are bounded by events times CPUs. */

#include "render/prometheus.h"

#include "base/clock.h"
#include "model/profile.h"

#define NSEC_PER_MSEC UINT64_C(1000000)

/* clang-format off */
static const Family
	up = { "up", "Whether pevd answered." },
	written = { "metrics_timestamp_seconds", "When these metrics were made, since 1970." },
	info = { "info", "The version of pevd, and its mode." },
	online = { "online_cpus", "CPUs that are online." },
	checkpoint = { "checkpoint_failing", "Whether pevd cannot write its checkpoint." },

	hits = { "event_hits_total", "Hits of an event on a CPU." },
	seconds = { "event_seconds_total", "Time that an event has counted on a CPU." },
	enabled = { "event_enabled_seconds_total", "Time that a hardware event was on, over all CPUs." },
	running = { "event_running_seconds_total", "The part of that in which it had a counter." },
	event_info = { "event_info", "Where an event's counts come from, and its definition." },
	start = { "event_start_time_seconds", "When an event began to be watched, since 1970." },
	unavailable = { "event_unavailable", "An event that does not run, and why." },
	gaps = { "event_gaps_total", "Spans in which a CPU was not watched for an event." },
	gap_time = { "event_gap_seconds_total", "The length of those spans, over all CPUs." },
	samples = { "samples_total", "Samples of an event that pevd has read." },
	lost = { "samples_lost_total", "Samples of an event that were lost." },
	unlisted = { "event_unlisted_total", "Hits of a rare event that are too old to be listed." },

	side_band_lost = { "side_band_lost_total", "Records of tasks and mappings that were lost." },
	side_band_dropped = { "side_band_dropped_total",
			      "Mappings and cgroups that were dropped to bound memory." },
	not_kept = { "symbol_files_not_kept", "Sampled files of whose symbols pevd has no copy." },
	malformed = { "records_malformed_total", "Records from the kernel that could not be read." },
	folded = { "samples_folded_total", "Samples whose stacks were dropped to bound memory." },
	stacks_whole = { "user_stacks_whole_total", "User stacks that reach their thread's entry." },
	stacks_cut = { "user_stacks_cut_total", "User stacks that lack their outer callers." },
	calls_missed = { "function_calls_missed_total",
			 "Calls that were nested too deeply to be timed." },
	cpu_time = { "process_cpu_seconds_total", "CPU time of the running pevd process." },
	resident = { "process_resident_memory_bytes", "Resident memory of the running pevd process." },
	ring_size = { "ring_bytes", "Size of the kernel's rings." },
	checkpoint_size = { "checkpoint_bytes", "Size of pevd's checkpoint." };
/* clang-format on */

/* To the millisecond, so that it is the same in each run for as long as the clock is not set. */
static int64_t wall_time_of(int64_t boottime)
{
	uint64_t uptime = clock_now(CLOCK_BOOTTIME), now = clock_now(CLOCK_REALTIME);

	return known(boottime) ?
		       (int64_t)((now - MIN(now, uptime)) / NSEC_PER_MSEC * NSEC_PER_MSEC) +
			       boottime :
		       UNKNOWN;
}

static bool is_online(const Snapshot *s, size_t cpu)
{
	FOR_EACH(number, s->online_cpus)
		if ((size_t)*number == cpu)
			return true;

	return false;
}

/* A virtual machine can have hundreds of possible CPUs that never come. */
static void add_counts(Exposition *e, const Snapshot *s, const BootEvent *event, Numbers per_cpu)
{
	for (size_t cpu = 0; cpu < per_cpu.n; cpu++) {
		char number[24];

		snprintf(number, sizeof(number), "%zu", cpu);
		if (per_cpu.items[cpu] > 0 || is_online(s, cpu))
			exposition_add(e, boot_event_counts_ns(event) ? &seconds : &hits,
				       LABELS("event", event->name, "cpu", number),
				       per_cpu.items[cpu]);
	}
}

static void add_event(Exposition *e, const Snapshot *s, const BootEvent *event,
		      const LiveEvent *live)
{
	const char *const *labels = LABELS("event", event->name);

	add_counts(e, s, event, live->per_cpu);
	exposition_add(e, &event_info,
		       LABELS("event", event->name, "source", event->source ?: "", "definition",
			      event->definition ?: ""),
		       1);
	exposition_add(e, &start, labels, wall_time_of(event->since));
	exposition_add(e, &gaps, labels, live->gap_count);
	exposition_add(e, &gap_time, labels, live->gap_time);
	exposition_add(e, &enabled, labels, live->enabled);
	exposition_add(e, &running, labels, live->running);
	exposition_add(e, &samples, labels, event->samples);
	exposition_add(e, &lost, labels, event->lost);
	exposition_add(e, &unlisted, labels, event->unlisted);
}

static void add_off_cpu(Exposition *e, const BootOffCpu *off_cpu)
{
	const char *const *labels = LABELS("event", OFF_CPU_EVENT);

	exposition_add(e, &start, labels, wall_time_of(off_cpu->since));
	exposition_add(e, &gap_time, labels, off_cpu->gap);
	exposition_add(e, &samples, labels, off_cpu->samples);
	exposition_add(e, &lost, labels, off_cpu->lost);
}

static void add_faults_and_cost(Exposition *e, const Snapshot *s)
{
	const BootFaults *faults = &s->boot->faults;

	exposition_add(e, &side_band_lost, NULL, faults->side_band_lost);
	exposition_add(e, &side_band_dropped, NULL, s->side_band_dropped);
	exposition_add(e, &not_kept, NULL, s->symbols_not_kept);
	exposition_add(e, &malformed, NULL, faults->malformed);
	exposition_add(e, &folded, NULL, faults->folded);
	exposition_add(e, &stacks_whole, NULL, s->stacks.whole);
	exposition_add(e, &stacks_cut, NULL, s->stacks.cut);
	exposition_add(e, &calls_missed, NULL, faults->calls_missed);
	exposition_add(e, &cpu_time, NULL, s->cost.cpu_time);
	exposition_add(e, &resident, NULL, s->cost.resident);
	exposition_add(e, &ring_size, NULL, s->cost.rings);
	exposition_add(e, &checkpoint_size, NULL, s->cost.checkpoint);
	if (s->checkpoint_error)
		exposition_add(e, &checkpoint, NULL, s->checkpoint_error[0] != '\0');
}

void exposition_add_snapshot(Exposition *e, const Snapshot *s)
{
	const Boot *boot = s ? s->boot : NULL;

	exposition_add(e, &up, NULL, s != NULL);
	exposition_add(e, &written, NULL, (int64_t)clock_now(CLOCK_REALTIME));
	if (!s)
		return;

	exposition_add(e, &info, LABELS("version", boot->pevd_version ?: "", "mode", boot->mode),
		       1);
	if (s->online_cpus.n > 0)
		exposition_add(e, &online, NULL, (int64_t)s->online_cpus.n);

	for (size_t i = 0; i < boot->events.n; i++)
		add_event(e, s, &boot->events.items[i], &s->events.items[i]);
	if (!boot_event(boot, OFF_CPU_EVENT))
		add_off_cpu(e, &boot->off_cpu);
	FOR_EACH(item, boot->unavailable)
		exposition_add(e, &unavailable, LABELS("event", item->name, "reason", item->reason),
			       1);

	add_faults_and_cost(e, s);
}
