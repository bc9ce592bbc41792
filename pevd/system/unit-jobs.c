/* SPDX-License-Identifier: GPL-2.0 */
#include "system/unit-jobs.h"

#include "model/chain.h"
#include "system/unit-watch-parts.h"

/* Between systemd's note of a unit's failure and its message about the job. */
#define MAX_MESSAGE_DELAY_NS 1000000000

static int n_units(const UnitWatch *w)
{
	return (int)pool_size(&w->units.names);
}

int unit_watch_load_switch_root(UnitWatch *w)
{
	int id = unit_watch_add(w, SWITCH_ROOT_UNIT);

	if (id >= 0)
		unit_watch_ask(w, id, INACTIVE_EXIT);
	return MIN(id < 0 ? id : unit_watch_await(w), 0);
}

int unit_watch_add_pending(UnitWatch *w, Arena *arena, BootJobs *jobs)
{
	CLEANUP(sd_bus_message_unrefp) sd_bus_message *reply = NULL;
	int r = sd_bus_call_method(w->bus, SYSTEMD, SYSTEMD_PATH, SYSTEMD_MANAGER, "ListJobs", NULL,
				   &reply, "");
	const char *name, *type, *state;

	if (r >= 0)
		r = sd_bus_message_enter_container(reply, SD_BUS_TYPE_ARRAY, "(usssoo)");
	while (r >= 0 && (r = sd_bus_message_read(reply, "(usssoo)", NULL, &name, &type, &state,
						  NULL, NULL)) > 0)
		list_add(arena, jobs,
			 { arena_escape(arena, name), UNKNOWN, UNKNOWN,
			   streq(state, JOB_RUNNING) ? JOB_RUNNING : JOB_WAITING, NULL });

	return r ?: arena->error;
}

/* Those without a job of their own are left out. */
static const char *list_orders(const UnitWatch *w, int id, const bool *has_job, Arena *arena)
{
	const UnitOrder *orders = (const UnitOrder *)w->orders.data;
	CLEANUP(buffer_clear) Buffer text = {};

	for (size_t i = 0; i < w->orders.size / sizeof(*orders); i++)
		if (orders[i].second == id && has_job[orders[i].first]) {
			const char *name = unit_watch_name(w, orders[i].first);

			buffer_put(&text, name, strlen(name));
			buffer_put(&text, " ", 1);
		}

	arena->error = arena->error ?: text.error;
	if (text.size == 0 || text.error)
		return NULL;

	text.data[text.size - 1] = '\0';
	return arena_escape(arena, (char *)text.data);
}

static BootJob job_of(const UnitWatch *w, int id, bool has_failures)
{
	const UnitState *state = unit_watch_state(w, id);
	const uint64_t *values = state->values;
	uint64_t start = unit_state_start(state) ?: values[INACTIVE_EXIT];
	uint64_t end = unit_state_end(state);

	if (!start && !values[ACTIVE_ENTER])
		return (BootJob){ NULL, (int64_t)values[CONDITION] * 1000,
				  (int64_t)values[CONDITION] * 1000, "skipped", NULL };

	/* A oneshot that does not remain ends as a failure does. */
	return (BootJob){ NULL,
			  endswith(unit_watch_name(w, id), ".device") ?
				  UNKNOWN :
				  (int64_t)(start ?: end) * 1000,
			  end ? (int64_t)end * 1000 : UNKNOWN,
			  !end					      ? JOB_RUNNING :
			  has_failures || end == values[ACTIVE_ENTER] ? "done" :
									NULL,
			  NULL };
}

/* Whether the one from the list tells how `job` stands or has ended. */
static bool tells_of(const BootJob *listed, const BootJob *job)
{
	if (!known(listed->end))
		return !known(job->end);

	return known(job->end) && listed->end >= job->end && !job_has_result(job, "skipped") &&
	       listed->end - job->end < MAX_MESSAGE_DELAY_NS;
}

static void add_job(const UnitWatch *w, int id, BootJob job, size_t n_listed, Arena *arena,
		    BootJobs *jobs)
{
	for (BootJob *listed = jobs->items; listed && listed < jobs->items + n_listed; listed++)
		if (streq(listed->name, unit_watch_name(w, id)) && tells_of(listed, &job)) {
			listed->start = job.start;
			listed->end = job.end;
			return;
		}

	job.name = arena_escape(arena, unit_watch_name(w, id));
	list_add(arena, jobs, job);
}

int unit_watch_add_jobs(UnitWatch *w, bool has_failures, Arena *arena, BootJobs *jobs)
{
	CLEANUP(freep) bool *has_job = NULL;
	size_t n_listed = jobs->n;
	int r = 0;

	for (size_t i = 0; i < n_listed && r >= 0; i++) {
		r = unit_watch_add(w, jobs->items[i].name);
		if (r >= 0 && !endswith(jobs->items[i].name, ".device"))
			unit_watch_ask(w, r, AFTER);
	}
	r = MIN(r, 0) ?: n_listed > 0 ? unit_watch_load_orders(w) : 0;
	if (r < 0)
		return r;

	has_job = calloc(n_units(w) + 1, sizeof(*has_job));
	if (!has_job)
		return -ENOMEM;

	for (int id = 0; id < n_units(w); id++)
		if (unit_state_has_run(unit_watch_state(w, id)) &&
		    !endswith(unit_watch_name(w, id), ".slice"))
			add_job(w, id, job_of(w, id, has_failures), n_listed, arena, jobs);

	/* They have all been added before. */
	FOR_EACH(job, *jobs)
		if ((r = unit_watch_add(w, job->name)) >= 0)
			has_job[r] = true;
	FOR_EACH(job, *jobs)
		if ((r = unit_watch_add(w, job->name)) >= 0)
			job->after = list_orders(w, r, has_job, arena);

	return arena->error;
}
