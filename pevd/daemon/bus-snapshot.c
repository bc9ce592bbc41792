/* SPDX-License-Identifier: GPL-2.0 */
#include <fcntl.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "daemon/bus-object.h"
#include "daemon/bus-values.h"
#include "daemon/drain.h"
#include "daemon/off-cpu.h"

#define TOP_TASKS 10

typedef struct Snapshot {
	Manager *m;
	Values v;
	PmuCount *totals; /* by event ID - 1 */
} Snapshot;

/* Adds the event's entry to the map that is open. */
typedef void (*EventEntry)(Snapshot *s, const PmuEvent *event);

static const PmuCount *total_of(const Snapshot *s, const PmuEvent *event)
{
	return &s->totals[event->id - 1];
}

static uint64_t boottime_of(const Manager *m, uint64_t time)
{
	return clock_convert(time, m->pmu->status.time, m->pmu->status.boottime);
}

/* Also notes the total, so that the two agree. */
static void add_per_cpu(Snapshot *s, const PmuEvent *event)
{
	Pmu *pmu = s->m->pmu;

	values_fail(&s->v, pmu_read_counts(pmu, event, &s->totals[event->id - 1]));
	values_add_per_cpu(&s->v, pmu, event, pmu->counts, PHASE_RANGE_ALL);
}

static void add_count(Snapshot *s, const PmuEvent *event)
{
	values_add(&s->v, "{st}", event->name, total_of(s, event)->value);
}

static void add_since(Snapshot *s, const PmuEvent *event)
{
	values_add(&s->v, "{st}", event->name, event->since ? boottime_of(s->m, event->since) : 0);
}

static void add_unit(Snapshot *s, const PmuEvent *event)
{
	values_add(&s->v, "{ss}", event->name, event->flags & PMU_EVENT_NS ? "ns" : "hits");
}

static void add_source(Snapshot *s, const PmuEvent *event)
{
	values_add(&s->v, "{ss}", event->name, "persistent");
}

static void add_definition(Snapshot *s, const PmuEvent *event)
{
	char text[TEXT_SIZE(sizeof(event->definition))];

	values_add(&s->v, "{ss}", event->name, text_escape_into(text, event->definition));
}

/* A persistent event watches each CPU for as long as that CPU runs. */
static void add_gaps(Snapshot *s, const PmuEvent *event)
{
	values_add(&s->v, "{sa(utt)}", event->name, 0);
}

static void add_samples(Snapshot *s, const PmuEvent *event)
{
	const Tally *tally = state_tally(s->m->collector->state, event->id);

	if (event->sample_type)
		values_add(&s->v, "{st}", event->name, tally->fields[TALLY_SAMPLES]);
}

static void add_lost(Snapshot *s, const PmuEvent *event)
{
	if (event->sample_type)
		values_add(&s->v, "{st}", event->name,
			   collector_lost(s->m->collector, event, total_of(s, event)));
}

static void add_top(Snapshot *s, const PmuEvent *event)
{
	const State *state = s->m->collector->state;
	CLEANUP(ranking_clear) Ranking tasks = {};
	Query query = query_of_event(event->id);

	if (!event->sample_type)
		return;

	ranking_init(&tasks);
	if (state_tally(state, event->id)->fields[TALLY_SAMPLES] > 0)
		values_fail(&s->v,
			    ranking_add_profile(&tasks, state->profile, &query, RANK_BY_TASK));

	values_open(&s->v, SD_BUS_TYPE_DICT_ENTRY, "sa(st)");
	values_add(&s->v, "s", event->name);
	values_add_ranking(&s->v, &tasks, TOP_TASKS);
	values_close(&s->v);
}

static void add_dropped(Snapshot *s, const PmuEvent *event)
{
	if (pmu_event_is_recorded(event))
		values_add(&s->v, "{st}", event->name,
			   state_tally(s->m->collector->state, event->id)->log.first);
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
		{ "PerCpu", "a{sat}", add_per_cpu },  { "Counts", "a{st}", add_count },
		{ "SinceNs", "a{st}", add_since },    { "Units", "a{ss}", add_unit },
		{ "Sources", "a{ss}", add_source },   { "Definitions", "a{ss}", add_definition },
		{ "Gaps", "a{sa(utt)}", add_gaps },   { "Samples", "a{st}", add_samples },
		{ "Lost", "a{st}", add_lost },	      { "Top", "a{sa(st)}", add_top },
		{ "Unlisted", "a{st}", add_dropped },
	};
	const PmuEvent *event;

	for (size_t k = 0; k < ELEMENTSOF(maps); k++) {
		open_map(&s->v, maps[k].key, maps[k].type);
		for (uint32_t i = 0; (event = manager_event(s->m, i)); i++)
			maps[k].add(s, event);
		close_map(&s->v);
	}
}

static void add_unavailable(const Manager *m, Values *v)
{
	/* What a patched kernel would have. */
	static const char *const defaults[] = {
		"sched_switch",	      "sched_process_fork", "sched_process_exec",
		"sched_stat_runtime", "irq_handler_entry",  "softirq_entry",
		"block_rq_complete",  "page_faults",	    "cpu_clock",
		"initcall_start",     "initcall_finish",    "module_load",
		"mark_victim",	      "mce_record",
	};

	open_map(v, "Unavailable", "a{ss}");

	for (size_t i = 0; m->mode == MODE_STOCK && i < ELEMENTSOF(defaults); i++)
		values_add(v, "{ss}", defaults[i], "this kernel has no persistent events");

	/* Not collecting it is no fault. */
	if (m->collector && m->off_cpu_error[0] && off_cpu_unavailable(m))
		values_add(v, "{ss}", OFF_CPU_EVENT, m->off_cpu_error);

	for (uint32_t i = 0; m->pmu && i < m->pmu->n_events; i++) {
		const PmuEvent *event = &m->pmu->events[i];
		char reason[sizeof(event->error) + sizeof(event->definition) + 8];
		char text[TEXT_SIZE(sizeof(reason))];

		if (event->id != 0)
			continue;

		snprintf(reason, sizeof(reason), "%s (%s)", event->error, event->definition);
		values_add(v, "{ss}", event->name, text_escape_into(text, reason));
	}

	close_map(v);
}

static void add_phases(const Manager *m, Values *v)
{
	const PmuStatus *status = &m->pmu->status;

	values_add_entry(v, "Phase", "s", phase_name(status->phase));
	open_map(v, "PhaseEndNs", "a{st}");
	for (Phase phase = 0; phase < status->phase; phase++)
		values_add(v, "{st}", phase_name(phase), pmu_phase_end(status, phase));
	close_map(v);
}

static void add_off_cpu(const Manager *m, Values *v)
{
	const OffCpuTally *tally = &m->collector->state->off_cpu;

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

static void add_faults(const Manager *m, Values *v)
{
	const State *state = m->collector->state;
	const PmuStatus *status = &m->pmu->status;
	uint64_t folded = 0;

	for (uint32_t i = 0; i < state->profile->entries.n; i++) {
		const Entry *entry = profile_entry(state->profile, i);

		if (profile_stack(state->profile, entry->key.stack)->key.object == OBJECT_FOLDED)
			folded += entry->samples;
	}

	values_add_entry(v, "SideBandLost", "t",
			 status->side_band_lost[RING_SAMPLES] + status->side_band_lost[RING_RARE]);
	values_add_entry(v, "Malformed", "t", state->progress.malformed);
	values_add_entry(v, "Folded", "t", folded);
	values_add_entry(v, "TimedFunctions", "t", status->n_functions);
	values_add_entry(v, "CallsMissed", "t", status->calls_missed);
	values_add_entry(v, "CheckpointError", "s",
			 m->collector->commit_error ? strerror(-m->collector->commit_error) : "");
}

static void add_cost(const Manager *m, Values *v)
{
	CLEANUP(buffer_clear) Buffer statm = {};
	const char *resident = NULL;
	uint64_t ring_bytes = 0;

	if (file_read(AT_FDCWD, "/proc/self/statm", &statm) == 0)
		resident = strchr((const char *)statm.data, ' ');
	for (uint32_t i = 0; m->collector && i < m->collector->rings->n; i++)
		if (m->collector->rings->rings[i].control)
			ring_bytes += m->collector->rings->rings[i].size;

	open_map(v, "Cost", "a{st}");
	values_add(v, "{st}", "cpu_ns", clock_now(CLOCK_PROCESS_CPUTIME_ID));
	if (resident)
		values_add(v, "{st}", "resident_bytes",
			   (uint64_t)strtoull(resident, NULL, 10) * getpagesize());
	values_add(v, "{st}", "ring_bytes", ring_bytes);
	values_add(v, "{st}", "checkpoint_bytes",
		   (uint64_t)(m->collector ? m->collector->checkpoint.size : 0));
	close_map(v);
}

int method_snapshot(sd_bus_message *call, void *userdata, sd_bus_error *error)
{
	Manager *m = userdata;
	CLEANUP(freep)
	PmuCount *totals = calloc(m->pmu ? m->pmu->n_events + 1 : 1, sizeof(*totals));
	Snapshot s = { .m = m, .totals = totals };
	int r = totals ? drain_now(m) : -ENOMEM;

	if (r < 0)
		return r;

	s.v = values_new_reply(call);
	values_open(&s.v, SD_BUS_TYPE_ARRAY, "{sv}");
	values_add_entry(&s.v, "BootId", "s", SD_ID128_TO_STRING(m->boot_id));
	values_add_entry(&s.v, "Mode", "s", mode_name(m->mode));
	values_add_entry(&s.v, "TimeNs", "t", clock_now(CLOCK_BOOTTIME));
	add_event_maps(&s);
	add_unavailable(m, &s.v);

	values_open_entry(&s.v, "OnlineCpus", "au");
	values_add_online_cpus(&s.v);
	values_close_entry(&s.v);

	if (m->collector) {
		add_phases(m, &s.v);
		add_off_cpu(m, &s.v);
		add_faults(m, &s.v);
	}
	add_cost(m, &s.v);
	values_add_entry(&s.v, "Version", "s", PEVD_VERSION);
	values_close(&s.v);

	return values_send(&s.v);
}
