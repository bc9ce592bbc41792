/* SPDX-License-Identifier: GPL-2.0 */
#include <fcntl.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "daemon/bus-methods.h"
#include "daemon/bus-values.h"
#include "model/boot-request.h"
#include "system/bus-names.h"

#define TOP_TASKS 10

typedef struct Snapshot {
	const Core *core;
	Values v;
	PmuCount *totals; /* by event ID - 1 */
	PmuShares *shares; /* likewise */
} Snapshot;

/* Adds the event's entry to the map that is open. */
typedef void (*EventEntry)(Snapshot *s, const PmuEvent *event);

static const PmuCount *total_of(const Snapshot *s, const PmuEvent *event)
{
	return &s->totals[event->id - 1];
}

/* Also notes the total and the shares, so that they agree with it. */
static void add_per_cpu(Snapshot *s, const PmuEvent *event)
{
	values_fail(&s->v, sources_read_counts(s->core->sources, event, &s->totals[event->id - 1]));
	values_fail(&s->v, sources_read_shares(s->core->sources, event, &s->shares[event->id - 1]));
	values_add_per_cpu(&s->v, s->core->sources, event, PHASE_RANGE_ALL);
}

static void add_count(Snapshot *s, const PmuEvent *event)
{
	values_add_number(&s->v, event->name, total_of(s, event)->value);
}

static void add_since(Snapshot *s, const PmuEvent *event)
{
	values_add_number(&s->v, event->name, sources_since(s->core->sources, event));
}

static void add_enabled(Snapshot *s, const PmuEvent *event)
{
	if (event->flags & PMU_EVENT_HARDWARE)
		values_add_number(&s->v, event->name, s->shares[event->id - 1].now.enabled);
}

static void add_running(Snapshot *s, const PmuEvent *event)
{
	if (event->flags & PMU_EVENT_HARDWARE)
		values_add_number(&s->v, event->name, s->shares[event->id - 1].now.running);
}

static void add_phase_shares(Snapshot *s, const PmuEvent *event)
{
	const PmuStatus *status = &s->core->sources->status;

	if (!(event->flags & PMU_EVENT_HARDWARE))
		return;

	values_open(&s->v, SD_BUS_TYPE_DICT_ENTRY, "sa{s(tt)}");
	values_add(&s->v, "s", event->name);
	values_open(&s->v, SD_BUS_TYPE_ARRAY, "{s(tt)}");
	for (Phase phase = 0; phase <= status->phase; phase++) {
		Share share = pmu_share_in(status, &s->shares[event->id - 1],
					   (PhaseRange){ phase, phase });

		values_add(&s->v, "{s(tt)}", phase_name(phase), share.enabled, share.running);
	}
	values_close(&s->v);
	values_close(&s->v);
}

static void add_unit(Snapshot *s, const PmuEvent *event)
{
	values_add_text(&s->v, event->name, event->flags & PMU_EVENT_NS ? "ns" : "hits");
}

static void add_source(Snapshot *s, const PmuEvent *event)
{
	const LedgerEvent *own = sources_own_event(s->core->sources, event);

	values_add_text(&s->v, event->name, !own ? "persistent" : own->by_bpf ? "bpf" : "perf");
}

static void add_fallback(Snapshot *s, const PmuEvent *event)
{
	const LedgerEvent *own = sources_own_event(s->core->sources, event);

	if (own && own->fallback[0])
		values_add_text(&s->v, event->name, own->fallback);
}

static void add_definition(Snapshot *s, const PmuEvent *event)
{
	char text[TEXT_SIZE(sizeof(event->definition))];

	values_add_text(&s->v, event->name, text_escape_into(text, event->definition));
}

static void add_gaps(Snapshot *s, const PmuEvent *event)
{
	CLEANUP(buffer_clear) Buffer gaps = {};

	sources_read_gaps(s->core->sources, event, &gaps);
	values_fail(&s->v, gaps.error);
	values_open_pair(&s->v, "sa(utt)", event->name);
	values_open(&s->v, SD_BUS_TYPE_ARRAY, "(utt)");
	for (size_t i = 0; i < gaps.size / sizeof(Gap); i++) {
		const Gap *gap = (const Gap *)gaps.data + i;

		values_add(&s->v, "(utt)", gap->cpu, gap->start, gap->end);
	}
	values_close(&s->v);
	values_close(&s->v);
}

static GapTotal total_gaps(const Snapshot *s, const PmuEvent *event)
{
	CLEANUP(buffer_clear) Buffer gaps = {};

	return sources_read_gaps(s->core->sources, event, &gaps);
}

static void add_gap_count(Snapshot *s, const PmuEvent *event)
{
	values_add_number(&s->v, event->name, total_gaps(s, event).n);
}

static void add_gap_time(Snapshot *s, const PmuEvent *event)
{
	values_add_number(&s->v, event->name, total_gaps(s, event).time);
}

static void add_samples(Snapshot *s, const PmuEvent *event)
{
	const Tally *tally = state_tally(s->core->collector->state, event->id);

	if (event->sample_type)
		values_add_number(&s->v, event->name, tally->fields[TALLY_SAMPLES]);
}

static void add_lost(Snapshot *s, const PmuEvent *event)
{
	if (event->sample_type)
		values_add_number(&s->v, event->name,
				  collector_lost(s->core->collector, event, total_of(s, event)));
}

static void add_top(Snapshot *s, const PmuEvent *event)
{
	const State *state = s->core->collector->state;
	CLEANUP(ranking_clear) Ranking tasks = {};

	if (!event->sample_type)
		return;

	ranking_init(&tasks);
	values_fail(&s->v, ranking_add_tasks(&tasks, state->profile, event->id));

	values_open_pair(&s->v, "sa(st)", event->name);
	values_add_ranking(&s->v, &tasks, TOP_TASKS);
	values_close(&s->v);
}

static void add_dropped(Snapshot *s, const PmuEvent *event)
{
	if (pmu_event_is_recorded(event))
		values_add_number(&s->v, event->name,
				  state_tally(s->core->collector->state, event->id)->log.first);
}

static void open_map(Values *v, const char *key, const char *type)
{
	values_open_entry(v, key, type);
	values_open(v, SD_BUS_TYPE_ARRAY, type + 1);
}

static void close_map(Values *v)
{
	values_close(v);
	values_close_entry(v);
}

static void add_event_maps(Snapshot *s)
{
	static const struct {
		const char *key, *type;
		EventEntry add;
	} maps[] = {
		{ "PerCpu", "a{sat}", add_per_cpu },
		{ "Counts", "a{st}", add_count },
		{ "SinceNs", "a{st}", add_since },
		{ "Units", "a{ss}", add_unit },
		{ "Sources", "a{ss}", add_source },
		{ "Definitions", "a{ss}", add_definition },
		{ "Gaps", "a{sa(utt)}", add_gaps },
		{ "GapCount", "a{st}", add_gap_count },
		{ "GapNs", "a{st}", add_gap_time },
		{ "Samples", "a{st}", add_samples },
		{ "Lost", "a{st}", add_lost },
		{ "Top", "a{sa(st)}", add_top },
		{ "Unlisted", "a{st}", add_dropped },
		{ "Fallbacks", "a{ss}", add_fallback },
		{ "EnabledNs", "a{st}", add_enabled },
		{ "RunningNs", "a{st}", add_running },
		{ "PhaseShares", "a{sa{s(tt)}}", add_phase_shares },
	};
	const PmuEvent *event;

	for (size_t k = 0; k < ELEMENTSOF(maps); k++) {
		open_map(&s->v, maps[k].key, maps[k].type);
		for (uint32_t i = 0; (event = core_event(s->core, i)); i++)
			maps[k].add(s, event);
		close_map(&s->v);
	}
}

/* What the kernel's hardening takes away, beside events. */
static void add_forbidden(const BusObject *o, Values *v)
{
	CLEANUP(buffer_clear) Buffer level = {};
	int error = o->core->sources->clocks.suspends_error;
	char reason[160];

	if (file_read(AT_FDCWD, "/proc/sys/kernel/kptr_restrict", &level) == 0 &&
	    level.data[0] == '2' && !sources_find_event(o->core->sources, PEVD_KERNEL_SYMBOLS))
		values_add(
			v, "{ss}", PEVD_KERNEL_SYMBOLS,
			"kernel.kptr_restrict is 2, which hides the addresses in /proc/kallsyms even from root; 1 hides them from other users");

	if (error < 0 && !sources_find_event(o->core->sources, "suspend_times")) {
		snprintf(
			reason, sizeof(reason),
			"the last records before a suspend are dated after it; cannot load and pin BPF: %s",
			strerror(-error));
		values_add(v, "{ss}", "suspend_times", reason);
	}
}

/* One entry for all of them, however many. The gaps tell which they are. */
static void add_unopened_cpus(const Sources *sources, Values *v)
{
	const Own *own = sources->own;
	char reason[160];

	if (!own || own->unopened.n == 0 || sources_find_event(sources, "some_cpus"))
		return;

	snprintf(reason, sizeof(reason),
		 "perf cannot open pevd's own events on %" PRIu32 " of the CPUs; on CPU %" PRIu32
		 ": %s",
		 own->unopened.n, own->unopened.first, strerror(-own->unopened.error));
	values_add(v, "{ss}", "some_cpus", reason);
}

static void add_unavailable(const BusObject *o, Values *v)
{
	static const char *const patched_only[][2] = {
		{ "kernel_phase", "only the patched kernel counts and samples before pevd starts" },
		{ "builtin_initcalls", "they run before pevd starts; the modules' are recorded" },
		{ "function_timing", "only the patched kernel times functions" },
	};

	open_map(v, "Unavailable", "a{ss}");

	for (size_t i = 0; o->core->mode == MODE_STOCK && i < ELEMENTSOF(patched_only); i++)
		if (!sources_find_event(o->core->sources, patched_only[i][0]))
			values_add(v, "{ss}", patched_only[i][0], patched_only[i][1]);

	/* Not collecting it is no fault. */
	if (off_cpu_switch_fault(o->off_cpu))
		values_add(v, "{ss}", OFF_CPU_EVENT, off_cpu_switch_fault(o->off_cpu));
	if (unwinding_fault(o->unwinding))
		values_add(v, "{ss}", "user_stacks", unwinding_fault(o->unwinding));
	if (waits_fault(o->waits))
		values_add(v, "{ss}", WAITS_NAME, waits_fault(o->waits));
	if (o->core->collector)
		add_forbidden(o, v);
	add_unopened_cpus(o->core->sources, v);

	for (uint32_t i = 0; i < o->core->sources->n_events; i++) {
		const PmuEvent *event = &o->core->sources->events[i];
		char reason[sizeof(event->error) + sizeof(event->definition) + 8];
		char text[TEXT_SIZE(sizeof(reason))];

		if (event->id != 0)
			continue;

		snprintf(reason, sizeof(reason), "%s (%s)", event->error, event->definition);
		values_add(v, "{ss}", event->name, text_escape_into(text, reason));
	}

	close_map(v);
}

static void add_phases(const BusObject *o, Values *v)
{
	const PmuStatus *status = &o->core->sources->status;

	values_add_entry(v, "Phase", "s", phase_name(status->phase));
	open_map(v, "PhaseEndNs", "a{st}");
	for (Phase phase = o->core->mode == MODE_STOCK ? PHASE_INITRD : 0; phase < status->phase;
	     phase++)
		values_add(v, "{st}", phase_name(phase),
			   o->core->sources->clocks.phase_end[phase].boottime);
	close_map(v);
}

static void add_off_cpu(const BusObject *o, Values *v)
{
	const OffCpuTally *tally = &o->core->collector->state->off_cpu;

	if (tally->since == 0)
		return;

	open_map(v, "OffCpu", "a{st}");
	values_add(v, "{st}", "since_ns", tally->since);
	if (tally->until != 0)
		values_add(v, "{st}", "until_ns", tally->until);
	values_add(v, "{st}", "gap_ns", tally->gap);
	values_add(v, "{st}", "samples", tally->samples);
	values_add(v, "{st}", "lost", tally->lost);
	close_map(v);
}

static void add_user_stacks(const BusObject *o, Values *v)
{
	const State *state = o->core->collector->state;

	open_map(v, "UserStacks", "a{st}");
	values_add(v, "{st}", "samples_whole", state->stacks.samples.whole);
	values_add(v, "{st}", "samples_cut", state->stacks.samples.cut);
	values_add(v, "{st}", "sleeps_whole", state->stacks.sleeps.whole);
	values_add(v, "{st}", "sleeps_cut", state->stacks.sleeps.cut);
	close_map(v);
}

static void add_faults(const BusObject *o, Values *v)
{
	const State *state = o->core->collector->state;
	const PmuStatus *status = &o->core->sources->status;

	values_add_entry(v, "SideBandLost", "t",
			 status->side_band_lost[RING_SAMPLES] + status->side_band_lost[RING_RARE]);
	values_add_entry(v, "SideBandDropped", "t", state_side_band_dropped(state));
	values_add_entry(v, "SymbolsNotKept", "t", keeper_count_missing(o->keeper));
	values_add_entry(v, "Malformed", "t", state->progress.malformed);
	values_add_entry(v, "Folded", "t", state->profile->folded_samples);
	values_add_entry(v, "TimedFunctions", "t", status->n_functions);
	values_add_entry(v, "CallsMissed", "t", status->calls_missed);
	values_add_entry(v, "CheckpointError", "s",
			 o->core->collector->commit_error ?
				 strerror(-o->core->collector->commit_error) :
				 "");
}

static void add_history_error(const BusObject *o, Values *v)
{
	CLEANUP(buffer_clear) Buffer error = {};
	CLEANUP(freep) char *text = NULL;

	minutes_put_error(o->minutes, &error);
	text = text_escape(error.size > 0 ? (const char *)error.data : "");
	values_add_entry(v, "HistoryError", "s", text ?: "");
}

static void add_cost(const BusObject *o, Values *v)
{
	CLEANUP(buffer_clear) Buffer statm = {};
	const Sampler *sampler = o->core->collector ? o->core->sources->own->pinned.sampler : NULL;
	const char *resident = NULL;
	uint64_t ring_bytes = 0;

	if (file_read(AT_FDCWD, "/proc/self/statm", &statm) == 0)
		resident = strchr((const char *)statm.data, ' ');
	for (uint32_t i = 0; o->core->collector && i < o->core->collector->rings->n; i++)
		if (o->core->collector->rings->rings[i].control)
			ring_bytes += o->core->collector->rings->rings[i].size;
	for (uint32_t cpu = 0; o->core->collector && cpu < o->core->sources->status.n_cpus; cpu++)
		for (RingKind kind = 0; kind < N_RING_KINDS && o->core->sources->own->cpus[cpu];
		     kind++)
			ring_bytes += o->core->sources->own->options.ring_size[kind];
	for (SamplerRing ring = 0; sampler && ring < N_SAMPLER_RINGS; ring++)
		ring_bytes += sampler->rings[ring].size;
	for (CopySource source = 0; source < N_COPY_SOURCES; source++)
		ring_bytes += unwinding_ring(o->unwinding, source)->size;

	open_map(v, "Cost", "a{st}");
	values_add(v, "{st}", "cpu_ns", clock_now(CLOCK_PROCESS_CPUTIME_ID));
	if (resident)
		values_add(v, "{st}", "resident_bytes",
			   (uint64_t)strtoull(resident, NULL, 10) * getpagesize());
	values_add(v, "{st}", "ring_bytes", ring_bytes);
	values_add(v, "{st}", "checkpoint_bytes",
		   (uint64_t)(o->core->collector ? o->core->collector->checkpoint.size : 0));
	close_map(v);
}

int method_snapshot(sd_bus_message *call, void *userdata, sd_bus_error *error)
{
	BusObject *o = userdata;
	CLEANUP(freep)
	PmuCount *totals = calloc(o->core->sources->n_events + 1, sizeof(*totals));
	CLEANUP(freep) PmuShares *shares = calloc(o->core->sources->n_events + 1, sizeof(*shares));
	Snapshot s = { .core = o->core, .totals = totals, .shares = shares };
	int r = totals && shares ? drain_now(o->drain) : -ENOMEM;

	if (r < 0)
		return r;

	s.v = values_new_reply(call);
	values_open(&s.v, SD_BUS_TYPE_ARRAY, "{sv}");
	values_add_entry(&s.v, "BootId", "s", SD_ID128_TO_STRING(o->core->boot_id));
	values_add_entry(&s.v, "Mode", "s", mode_name(o->core->mode));
	values_add_entry(&s.v, "TimeNs", "t", clock_now(CLOCK_BOOTTIME));
	add_event_maps(&s);
	add_unavailable(o, &s.v);

	values_open_entry(&s.v, "OnlineCpus", "au");
	values_add_online_cpus(&s.v);
	values_close_entry(&s.v);

	if (o->core->collector) {
		add_phases(o, &s.v);
		add_off_cpu(o, &s.v);
		add_user_stacks(o, &s.v);
		add_faults(o, &s.v);
		add_history_error(o, &s.v);
	}
	recovery_describe(o->recovery, &s.v);
	add_cost(o, &s.v);
	values_add_entry(&s.v, "Version", "s", PEVD_VERSION);
	values_close(&s.v);

	return values_send(&s.v);
}
