/* SPDX-License-Identifier: GPL-2.0 */
/* Takes the records of pevd's own events, and notes in the ledger what only they can tell. */
#include "sources/own.h"

#include "kernel/record.h"

/* perf's own count of a clock has the idle time too. */
static void count_clock_sample(Own *o, uint32_t cpu, Reader body)
{
	for (uint32_t i = 0; i < ledger_size(&o->ledger); i++) {
		const LedgerEvent *event = ledger_event(&o->ledger, i);
		Sample sample;

		if (event->event.id == record_sample_event(body) &&
		    recipe_is_clock(&event->recipe) &&
		    record_parse_sample(body, event->event.sample_type, &sample) == 0)
			ledger_count(&o->ledger, i, cpu)->value += sample.weight;
	}
}

void own_end_throttle(Own *o, PerfCpu *c, uint32_t position, uint64_t boottime)
{
	if (c->events[position].is_throttled)
		ledger_end_gap(&o->ledger, position, c->cpu, boottime);
	c->events[position].is_throttled = false;
}

static void follow_throttle(Own *o, PerfCpu *c, uint32_t type, Reader body, const PmuStatus *status)
{
	uint64_t time = clock_convert(reader_u64(&body), status->time, status->boottime);
	int position = perf_cpu_find(c, &o->ledger, reader_u64(&body));

	if (position < 0)
		return;

	if (type == PERF_RECORD_UNTHROTTLE) {
		own_end_throttle(o, c, position, time);
	} else if (!c->events[position].is_throttled) {
		c->events[position].is_throttled = true;
		ledger_count(&o->ledger, position, c->cpu)->watched = time;
	}
}

static void follow(Own *o, PerfCpu *c, const struct perf_event_header *header,
		   const PmuStatus *status)
{
	Reader body = reader_of(header + 1, header->size - sizeof(*header));

	switch (header->type) {
	case PERF_RECORD_SAMPLE:
		count_clock_sample(o, c->cpu, body);
		break;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		follow_throttle(o, c, header->type, body, status);
		break;
	case PERF_RECORD_LOST:
		/* The end of a throttling may be among them. */
		for (uint32_t i = 0; i < ledger_size(&o->ledger); i++)
			own_end_throttle(o, c, i,
					 clock_convert(record_time(header), status->time,
						       status->boottime));
		break;
	default:
		break;
	}
}

int own_take_records(Own *o, uint64_t until, const PmuStatus *status)
{
	for (uint32_t cpu = 0; cpu < o->ledger.head.n_cpus; cpu++) {
		size_t at = o->records.size;

		if (o->cpus[cpu])
			perf_cpu_take(o->cpus[cpu], &o->ledger, until, &o->records);
		if (o->records.error)
			return o->records.error;

		while (at < o->records.size) {
			const struct perf_event_header *header =
				(const void *)(o->records.data + at + sizeof(uint64_t));

			follow(o, o->cpus[cpu], header, status);
			at += sizeof(uint64_t) + header->size;
		}
	}

	return 0;
}
