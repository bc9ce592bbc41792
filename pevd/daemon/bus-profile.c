/* SPDX-License-Identifier: GPL-2.0 */

/* The methods that ask about samples: Profile, Top and Explain. */

#include <inttypes.h>

#include "base/file.h"
#include "base/text.h"
#include "daemon/bus-history.h"
#include "daemon/bus-values.h"
#include "model/explanation.h"
#include "system/bus-names.h"
#include "system/cpus.h"

#define FILTERS (OPTION_EVENT | OPTION_PHASE | OPTION_LAST_NS | OPTION_UNIT | OPTION_CPU)
#define DEFAULT_LIMIT 10

/* When a phase began, or the present if it has not. */
static uint64_t start_of(const Sources *sources, uint32_t phase)
{
	if (phase == PHASE_KERNEL)
		return 0;
	if (phase > sources->status.phase)
		return sources->status.boottime;

	return sources->clocks.phase_end[phase - 1].boottime;
}

static int select_last(const PmuStatus *status, uint64_t span, Query *query, sd_bus_error *error)
{
	if (span == 0)
		return bus_invalid_args(error, "LastNs must be more than 0.");
	if (span >= status->boottime)
		return 0;

	query->first_minute = profile_minute(status->boottime - span);
	query->from_ns = (query->first_minute - 1) * NSEC_PER_MINUTE;
	return 0;
}

/* The event is NULL for off_cpu, unless the kernel has one of that name. */
static int find_sampled(BusObject *o, const char *name, const PmuEvent **event, sd_bus_error *error)
{
	int r;

	*event = NULL;
	if (streq(name, OFF_CPU_EVENT) && !sources_find_event(o->core->sources, name))
		return off_cpu_switch_unavailable(o->off_cpu) ?
			       sd_bus_error_setf(error, PEVD_ERROR_UNAVAILABLE,
						 "%s does not run: %s.", name,
						 off_cpu_switch_unavailable(o->off_cpu)) :
			       off_cpu_switch_catch_up(o->off_cpu);

	r = options_find_event(o, name, event, error);
	if (r == 0 && (*event)->flags & PMU_EVENT_WITHHELD)
		return sd_bus_error_setf(error, PEVD_ERROR_UNAVAILABLE, "%s has no profile: %s.",
					 name, PMU_LOCKDOWN_REASON);
	if (r == 0 && !(*event)->sample_type)
		return sd_bus_error_setf(
			error, PEVD_ERROR_UNAVAILABLE,
			"%s is only counted. Define it with period=, hz= or stack to sample it.",
			name);

	return r;
}

/* An empty answer for a time that was not watched would say that nothing slept. */
static int narrow_to_off_cpu(const BusObject *o, const Options *options, Query *query,
			     sd_bus_error *error)
{
	const OffCpuTally *tally = &o->core->collector->state->off_cpu;
	bool stopped_with_boot = tally->until != 0 && o->core->settings.off_cpu != OFF_CPU_ALWAYS;

	query->from_ns = MAX(query->from_ns, tally->since);
	if (tally->until != 0)
		query->to_ns = MIN(query->to_ns, tally->until);

	if (query->from_ns < query->to_ns &&
	    !(stopped_with_boot && options->phases.first == PHASE_RUNTIME))
		return 0;

	return sd_bus_error_setf(
		error, PEVD_ERROR_UNAVAILABLE,
		"%s was not collected then. It begins when pevd starts, and ends with the boot unless the settings say OffCpu=always.",
		query->event_name);
}

static int make_query(BusObject *o, const Options *options, const PmuEvent **event, Query *query,
		      sd_bus_error *error)
{
	const PmuStatus *status = &o->core->sources->status;
	int r = find_sampled(o, options->event ?: PEVD_DEFAULT_EVENT, event, error);

	if (r < 0)
		return r;
	if (options->given & OPTION_CPU && options->cpu >= status->n_cpus)
		return bus_invalid_args(error, "There is no CPU %" PRIu64 ".", options->cpu);
	if (options->given & OPTION_PHASE && options->given & OPTION_LAST_NS)
		return bus_invalid_args(error, "Phase and LastNs exclude each other.");

	*query = options_query_of(*event);
	query->phases = options->phases;
	query->from_ns = start_of(o->core->sources, options->phases.first);
	query->to_ns = start_of(o->core->sources, options->phases.last + 1);
	r = query_set_unit(query, options->unit ?: "");
	if (r < 0)
		return r;
	if (*event && sources_began_after(o->core->sources, *event, options->phases))
		return sd_bus_error_setf(error, PEVD_ERROR_UNAVAILABLE,
					 "%s began only after that phase.", query->event_name);
	if (options->given & OPTION_CPU)
		query->cpu = (int32_t)options->cpu;

	if (options->given & OPTION_LAST_NS)
		r = select_last(status, options->last_ns, query, error);

	return r < 0 || *event ? r : narrow_to_off_cpu(o, options, query, error);
}

int method_profile(sd_bus_message *call, void *userdata, sd_bus_error *error)
{
	JobRequest request = { .call = call, .command = "profile", .reply = jobs_reply_fd };
	Options options = { .format = "folded" };
	BusObject *o = userdata;
	const PmuEvent *event;
	int r;

	r = bus_history_begin_call(o, call, FILTERS | OPTION_FORMAT, &options, error) ?:
		    make_query(o, &options, &event, &request.query, error);
	if (r != 0)
		return r;

	if (!streq(options.format, "folded") && !streq(options.format, "pprof") &&
	    !streq(options.format, "perf") && !streq(options.format, "svg"))
		return bus_invalid_args(
			error, "There is no format called \"%s\"; use folded, pprof, perf or svg.",
			options.format);

	request.argument = options.format;
	return jobs_submit(o->jobs, &request, error);
}

static int reply_ranking(const JobRequest *request, Ranking *ranking)
{
	Values v = values_new_reply(request->call);

	values_add_ranking(&v, ranking, request->limit);
	return values_send(&v);
}

static int reply_named(const JobRequest *request, int fd)
{
	CLEANUP(ranking_clear) Ranking ranking = {};
	CLEANUP(buffer_clear) Buffer bytes = {};
	int r = file_read_fd(fd, &bytes);
	Reader reader = reader_of(bytes.data, bytes.size);

	ranking_init(&ranking);
	return r ?: ranking_decode(&ranking, &reader) ?: reply_ranking(request, &ranking);
}

int method_top(sd_bus_message *call, void *userdata, sd_bus_error *error)
{
	JobRequest request = { .call = call, .command = "top", .reply = reply_named };
	Options options = { .by = "symbol", .limit = DEFAULT_LIMIT };
	CLEANUP(ranking_clear) Ranking ranking = {};
	BusObject *o = userdata;
	const PmuEvent *event;
	RankBy by;
	int r;

	r = bus_history_begin_call(o, call, FILTERS | OPTION_LIMIT | OPTION_BY, &options, error) ?:
		    make_query(o, &options, &event, &request.query, error);
	if (r != 0)
		return r;

	request.limit = options_rows(&options);

	if (rank_by_parse(options.by, &by) < 0)
		return bus_invalid_args(error, RANK_BY_REFUSAL, options.by);
	if (rank_by_needs_names(by)) {
		request.argument = options.by;
		return jobs_submit(o->jobs, &request, error);
	}

	if (by == RANK_BY_ADDRESS && !(event && event->sample_type & PERF_SAMPLE_ADDR))
		return sd_bus_error_setf(
			error, PEVD_ERROR_UNAVAILABLE,
			"%s has no addresses. Page faults do, and a tracepoint with addr=FIELD.",
			request.query.event_name);

	ranking_init(&ranking);
	return ranking_add_profile(&ranking, o->core->collector->state->profile, &request.query, by) ?:
		       reply_ranking(&request, &ranking);
}

static bool is_offline(uint32_t cpu)
{
	CLEANUP(buffer_clear) Buffer online = {};

	if (cpus_read_online(&online) < 0)
		return false;

	for (size_t i = 0; i < online.size / sizeof(cpu); i++)
		if (((const uint32_t *)online.data)[i] == cpu)
			return false;

	return true;
}

static bool has_cgroup(const State *state, const Query *query)
{
	for (uint32_t i = 0; i < state->cgroups.n; i++) {
		const Cgroup *cgroup = table_at(&state->cgroups, i);

		if (query_matches_unit(query, profile_string(state->profile, cgroup->unit)))
			return true;
	}

	return false;
}

static void explain_gaps(const Sources *sources, const PmuEvent *event, const Query *query,
			 Explanation *e)
{
	CLEANUP(buffer_clear) Buffer gaps = {};
	Unsampled unsampled = {};

	sources_read_gaps(sources, event, &gaps);
	for (size_t i = 0; i < gaps.size / sizeof(Gap); i++) {
		const Gap *gap = (const Gap *)gaps.data + i;

		unsampled_add(&unsampled, query, gap->cpu, gap->start, gap->end);
	}

	explanation_of_gaps(e, query, &unsampled);
}

static void explain(const BusObject *o, const PmuEvent *event, const Query *query, Explanation *e)
{
	const State *state = o->core->collector->state;
	Phase phase = o->core->sources->status.phase;

	if (query->phases.first > phase) {
		e->is_empty = true;
		explanation_add(e, PHASE_NOT_BEGUN, phase_name(query->phases.first),
				phase_name(phase));
		return;
	}

	explanation_of_query(e, query, state->profile);
	e->unit_is_unseen = e->unit_is_unseen && !has_cgroup(state, query);

	if (e->is_empty && query->cpu >= 0 && is_offline(query->cpu))
		explanation_add(e, "CPU %" PRId32 " is offline.", query->cpu);
	if (event)
		explain_gaps(o->core->sources, event, query, e);
	if (!event && state->off_cpu.until != 0 &&
	    state->off_cpu.until < start_of(o->core->sources, query->phases.last + 1))
		explanation_add(
			e,
			"%s stopped %.1f s after the kernel's start, and has nothing later. With OffCpu=always in the settings it goes on after the boot.",
			query->event_name, (double)state->off_cpu.until / NSEC_PER_SEC);
}

int method_explain(sd_bus_message *call, void *userdata, sd_bus_error *error)
{
	CLEANUP(explanation_clear) Explanation e = {};
	CLEANUP(freep) char *text = NULL;
	BusObject *o = userdata;
	Options options = {};
	const PmuEvent *event;
	Query query = {};
	Values v;
	int r;

	r = bus_history_begin_call(o, call, FILTERS, &options, error) ?:
		    make_query(o, &options, &event, &query, error);
	if (r != 0)
		return r;

	explain(o, event, &query, &e);
	text = e.text.error ? NULL : text_escape(explanation_text(&e));
	if (!text)
		return -ENOMEM;

	v = values_new_reply(call);
	values_open(&v, SD_BUS_TYPE_ARRAY, "{sv}");
	if (text[0])
		values_add_entry(&v, e.is_empty ? "EmptyReason" : "Shortfall", "s", text);
	if (e.unit_is_unseen)
		values_add_entry(&v, "UnseenUnit", "s", query.unit);
	values_close(&v);

	return values_send(&v);
}
