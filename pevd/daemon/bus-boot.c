/* SPDX-License-Identifier: GPL-2.0 */

/* The method Boot: what a boot's record needs of the samples, named. */

#include "daemon/bus-object.h"
#include "daemon/bus-options.h"
#include "daemon/jobs.h"
#include "daemon/off-cpu.h"
#include "model/boot-request.h"

static void put_request(const Manager *m, Buffer *out)
{
	const PmuStatus *status = &m->sources->status;
	const State *state = m->collector->state;
	const PmuEvent *event, *clock = sources_find_event(m->sources, PMU_CLOCK_EVENT);
	BootFacts facts = {
		.start = status->start,
		.n_ended = status->phase,
		.has_clock = clock && clock->id != 0 && clock->sample_type != 0,
		.clock_offset = state->timeline.clock_offset,
	};
	const Moment *init = &m->sources->clocks.phase_end[PHASE_KERNEL];
	Query query;

	if (!state->timeline.has_clock_offset && m->mode == MODE_PERSISTENT)
		facts.clock_offset = (int64_t)(init->time - init->boottime);

	memcpy(facts.phase_end, status->phase_end, sizeof(facts.phase_end));
	buffer_put(out, &facts, sizeof(facts));
	timeline_encode(&state->timeline, out);

	for (uint32_t i = 0; (event = manager_event(m, i)); i++) {
		query = options_query_of(event);
		if (event->sample_type)
			query_encode(&query, out);
	}

	query = options_query_of(NULL);
	if (!off_cpu_unavailable(m))
		query_encode(&query, out);
}

int method_boot(sd_bus_message *call, void *userdata, sd_bus_error *error)
{
	JobRequest request = {
		.call = call,
		.query = query_of_event(0),
		.command = "boot",
		.put_more = put_request,
		.reply = jobs_reply_fd,
	};
	Options options = {};
	Manager *m = userdata;

	return options_begin_call(m, call, 0, &options, error) ?:
		       off_cpu_catch_up(m)		       ?:
								 jobs_submit(m, &request, error);
}
