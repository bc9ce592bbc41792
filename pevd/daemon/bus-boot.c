/* SPDX-License-Identifier: GPL-2.0 */

/* The method Boot: what a boot's record needs of the samples, named. */

#include "daemon/bus-methods.h"
#include "daemon/bus-options.h"
#include "model/boot-request.h"

static void put_request(const void *userdata, Buffer *out)
{
	const BusObject *o = userdata;
	const PmuStatus *status = &o->core->sources->status;
	const State *state = o->core->collector->state;
	const PmuEvent *event, *clock = sources_find_event(o->core->sources, PMU_CLOCK_EVENT);
	BootFacts facts = {
		.start = status->start,
		.n_ended = status->phase,
		.has_clock = clock && clock->id != 0 && clock->sample_type != 0,
		.clock_offset = state->timeline.clock_offset,
	};
	const Moment *init = &o->core->sources->clocks.phase_end[PHASE_KERNEL];
	Query query;

	if (!state->timeline.has_clock_offset && o->core->mode == MODE_PERSISTENT)
		facts.clock_offset = (int64_t)(init->time - init->boottime);

	memcpy(facts.phase_end, status->phase_end, sizeof(facts.phase_end));
	buffer_put(out, &facts, sizeof(facts));
	timeline_encode(&state->timeline, out);

	for (uint32_t i = 0; (event = core_event(o->core, i)); i++) {
		query = options_query_of(event);
		if (event->sample_type)
			query_encode(&query, out);
	}

	query = options_query_of(NULL);
	if (!off_cpu_switch_unavailable(o->off_cpu))
		query_encode(&query, out);
}

int method_boot(sd_bus_message *call, void *userdata, sd_bus_error *error)
{
	JobRequest request = {
		.call = call,
		.query = query_of_event(0),
		.command = "boot",
		.put_more = put_request,
		.userdata = userdata,
		.reply = jobs_reply_fd,
	};
	Options options = {};
	BusObject *o = userdata;

	return options_begin_call(o, call, 0, &options, error) ?:
		       off_cpu_switch_catch_up(o->off_cpu)     ?:
		       jobs_submit(o->jobs, &request, error);
}
