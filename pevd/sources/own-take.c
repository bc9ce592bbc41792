/* SPDX-License-Identifier: GPL-2.0 */
/* Takes the records of pevd's own events, and notes in the ledger what only they can tell. */
#include "sources/own.h"

#include "kernel/record.h"
#include "sources/own-pinned.h"

void own_end_throttle(Own *o, PerfCpu *c, uint32_t position, uint64_t boottime)
{
	if (c->events[position].is_throttled)
		ledger_end_gap(&o->ledger, position, c->cpu, boottime);
	c->events[position].is_throttled = false;
}

static void follow_throttle(Own *o, PerfCpu *c, uint32_t type, Reader body, uint64_t time)
{
	int position;

	(void)reader_u64(&body); /* the time, by the records' clock */
	position = perf_cpu_find(c, &o->ledger, reader_u64(&body));
	if (position < 0)
		return;

	if (type == PERF_RECORD_UNTHROTTLE) {
		own_end_throttle(o, c, position, time);
		return;
	}

	if (!c->events[position].is_throttled)
		ledger_count(&o->ledger, position, c->cpu)->watched = time;
	c->events[position].is_throttled = true;
	c->events[position].awaits_last_sample = true;
}

static void follow_sample(Own *o, PerfCpu *c, Reader body, uint64_t boottime)
{
	uint32_t position = record_sample_event(body) - ledger_event(&o->ledger, 0)->event.id;
	const LedgerEvent *event = ledger_event(&o->ledger, position);
	Sample sample;

	/* perf's own count of a clock has the idle time too. */
	if (recipe_is_clock(&event->recipe) &&
	    record_parse_sample(body, event->event.sample_type, &sample) == 0)
		ledger_count(&o->ledger, position, c->cpu)->value += sample.weight;

	/* A full ring can lose the record of a throttling's end. */
	if (!c->events[position].awaits_last_sample)
		own_end_throttle(o, c, position, boottime);
	c->events[position].awaits_last_sample = false;
}

static void follow(Own *o, PerfCpu *c, const struct perf_event_header *header, uint64_t boottime)
{
	Reader body = reader_of(header + 1, header->size - sizeof(*header));

	if (header->type == PERF_RECORD_SAMPLE)
		follow_sample(o, c, body, boottime);
	else if (header->type == PERF_RECORD_THROTTLE || header->type == PERF_RECORD_UNTHROTTLE)
		follow_throttle(o, c, header->type, body, boottime);
}

int own_take_records(Own *o, uint64_t until, const PmuStatus *status)
{
	const Moment now = { status->time, status->boottime };
	Suspends suspends;

	suspend_log_read(o->suspends, status, &suspends);

	for (uint32_t cpu = 0; cpu < o->ledger.head.n_cpus; cpu++) {
		size_t at = o->records.size;

		if (o->cpus[cpu])
			perf_cpu_take(o->cpus[cpu], &o->ledger, until, &o->records);
		if (o->records.error)
			return o->records.error;

		while (at < o->records.size) {
			const struct perf_event_header *header =
				(const void *)(o->records.data + at + sizeof(uint64_t));

			follow(o, o->cpus[cpu], header,
			       suspends_date(suspends.before, suspends.n, now,
					     record_time(header)));
			at += sizeof(uint64_t) + header->size;
		}
	}

	pinned_take_notes(o);
	return o->records.error;
}
