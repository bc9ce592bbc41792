/* SPDX-License-Identifier: GPL-2.0 */

/* The recorder's methods. Boot has what a boot's record needs of the samples and the waits, named. */

#include "daemon/bus-methods.h"
#include "daemon/bus-options.h"
#include "daemon/hits.h"
#include "daemon/soft-reboot.h"
#include "model/boot-request.h"

static void put_hits(const BusObject *o, Buffer *out)
{
	CLEANUP(buffer_clear) Buffer list = {}, hits = {};
	size_t n = hits_list(o->core, NULL, &list);

	for (size_t i = 0; i < n; i++) {
		const ListedHit *item = (const ListedHit *)list.data + i;

		buffer_put_string(&hits, item->event->name);
		hits_put(announcer_decoder(o->announcer, item->event), &item->hit, &hits);
	}

	buffer_put_blob(out, hits.data, hits.size);
	out->error = out->error ?: hits.error ?: list.error;
}

/* It has neither a kernel nor an initrd phase, so those end as they begin. */
static void describe_soft_reboot(const SoftSpan *span, BootFacts *facts)
{
	facts->soft_reboot = *span;
	facts->clock_offset = span->clock_offset;
	facts->start = facts->phase_end[PHASE_KERNEL] = facts->phase_end[PHASE_INITRD] =
		span->start;
	facts->phase_end[PHASE_USERSPACE] = span->end;
	facts->n_ended = span->end == UINT64_MAX ? PHASE_USERSPACE : PHASE_RUNTIME;
}

/* From the first to the last of those that began during the boot. */
static int describe_gaps(const Sources *sources, const PmuEvent *clock, BootFacts *facts)
{
	CLEANUP(buffer_clear) Buffer gaps = {};
	uint64_t end = facts->n_ended < N_BOOT_PHASES ?
			       UINT64_MAX :
			       facts->phase_end[PHASE_USERSPACE] - facts->clock_offset;

	sources_read_gaps(sources, clock, &gaps);
	for (size_t i = 0; i < gaps.size / sizeof(Gap); i++) {
		const Gap *gap = (const Gap *)gaps.data + i;

		if (gap->start >= end)
			continue;

		facts->gaps_start = facts->gaps_end ? MIN(facts->gaps_start, gap->start) :
						      gap->start;
		facts->gaps_end = MAX(facts->gaps_end, gap->end);
	}

	return gaps.error;
}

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
	if (state->soft_reboot.number > 0)
		describe_soft_reboot(&state->soft_reboot, &facts);
	if (facts.has_clock)
		out->error = out->error ?: describe_gaps(o->core->sources, clock, &facts);
	buffer_put(out, &facts, sizeof(facts));
	timeline_encode(&state->timeline, out);
	put_hits(o, out);
	waits_put_request(o->waits, out);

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
	Options options = { .format = "json" };
	BusObject *o = userdata;
	int r = options_begin_call(o, call, OPTION_FORMAT, &options, error);

	if (r < 0)
		return r;
	if (!streq(options.format, "json") && !streq(options.format, "tar"))
		return bus_invalid_args(error, "There is no format called \"%s\"; use json or tar.",
					options.format);

	request.argument = options.format;
	soft_reboot_note(o->core);
	return off_cpu_switch_catch_up(o->off_cpu) ?: jobs_submit(o->jobs, &request, error);
}

int method_recorded(sd_bus_message *call, void *userdata, sd_bus_error *error)
{
	BusObject *o = userdata;

	return boot_recorded(o->boot, call) ?: sd_bus_reply_method_return(call, "");
}

int method_last_minutes(sd_bus_message *call, void *userdata, sd_bus_error *error)
{
	BusObject *o = userdata;

	return minutes_reply_last(o->minutes, call, error);
}
