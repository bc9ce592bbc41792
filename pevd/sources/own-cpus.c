/* SPDX-License-Identifier: GPL-2.0 */
#include "sources/own-cpus.h"

#include "base/clock.h"
#include "kernel/record.h"
#include "sources/own-pinned.h"
#include "system/cpus.h"

/* That ends its gap there. */
static int open_on_cpu(Own *o, uint32_t position, uint32_t cpu, const PmuStatus *status)
{
	int r;

	if (o->carriers[position] == CARRIER_ONE_LINK && !o->options.side_band)
		return 0;

	if (!o->cpus[cpu]) {
		r = perf_cpu_new(cpu, &o->options, own_time_now(status), &o->cpus[cpu]);
		if (r < 0)
			return r;
		o->had_gap = true;
	}

	/* The CPU is there only for its side band. */
	if (o->carriers[position] == CARRIER_ONE_LINK)
		return 0;
	if (o->carriers[position] == CARRIER_LINK_PER_CPU)
		return pinned_open(o, o->cpus[cpu], position);

	r = perf_cpu_open(o->cpus[cpu], &o->options, position, ledger_event(&o->ledger, position),
			  o->booting);
	if (r == 0)
		ledger_end_gap(&o->ledger, position, cpu, clock_now(CLOCK_BOOTTIME));
	return r;
}

/* An isolated CPU is only given a timer by those who ask. Its gap goes on. */
static bool is_spared(const Own *o, uint32_t position, uint32_t cpu)
{
	const LedgerEvent *event = ledger_event(&o->ledger, position);

	return quirks_is_isolated(&o->options.quirks, cpu) &&
	       recipe_is_default_clock(&event->recipe, &event->event);
}

int own_cpus_open(Own *o, uint32_t position, const PmuStatus *status)
{
	CLEANUP(buffer_clear) Buffer online = {};
	int r = cpus_read_online(&online);
	bool any = false;

	for (size_t i = 0; i < online.size / sizeof(uint32_t); i++) {
		uint32_t cpu = ((const uint32_t *)online.data)[i];

		if (cpu >= own_n_cpus(o))
			continue;

		ledger_count(&o->ledger, position, cpu)->online = true;
		ledger_count(&o->ledger, position, cpu)->watched = UINT64_MAX; /* no gap yet */
		if (is_spared(o, position, cpu))
			continue;

		r = open_on_cpu(o, position, cpu, status);
		any |= r == 0;
	}

	return any || o->carriers[position] == CARRIER_ONE_LINK ? 0 : r;
}

/* `until` is CLOCK_BOOTTIME. */
static void read_cpu(Own *o, PerfCpu *c, uint64_t until)
{
	PerfReading rise;

	(void)perf_event_read(&c->anchors[RING_SAMPLES], &rise);
	if (o->options.side_band)
		o->ledger.head.side_band_lost += rise.lost;

	for (uint32_t i = 0; i < ledger_size(&o->ledger); i++) {
		const LedgerEvent *event = ledger_event(&o->ledger, i);
		LedgerCount *count = ledger_count(&o->ledger, i, c->cpu);

		if (c->events[i].fd >= 0 && own_is_pinned(o, i))
			count->watched = MAX(count->watched, until);
		if (c->events[i].fd < 0 || own_is_pinned(o, i) ||
		    perf_event_read(&c->events[i], &rise) < 0)
			continue;

		/* What a timed clock has lost may have been the idle task's. */
		if (!recipe_is_clock(&event->recipe))
			count->value += event->by_bpf ? 0 : rise.value;
		else if (!c->events[i].is_timed)
			count->value += rise.lost * recipe_rate(&event->recipe, o->booting);
		count->lost += rise.lost;
		if (!c->events[i].is_throttled)
			count->watched = MAX(count->watched, until);
	}
}

static void close_stopped_cpu(Own *o, uint32_t cpu, uint64_t stopped, const PmuStatus *status)
{
	uint64_t end = clock_convert(MIN(stopped, status->time), status->time, status->boottime);

	/* First, so that the time after a throttling counts as watched. */
	(void)own_take_records(o, own_time_now(status), status);
	read_cpu(o, o->cpus[cpu], end);

	for (uint32_t i = 0; i < ledger_size(&o->ledger); i++) {
		own_end_throttle(o, o->cpus[cpu], i, end);
		if (own_is_open(o, i, cpu))
			ledger_count(&o->ledger, i, cpu)->online = false;
		if (o->carriers[i] == CARRIER_LINK_PER_CPU)
			sampler_detach(o->pinned.sampler, i, cpu);
	}
	o->cpus[cpu] = perf_cpu_free(o->cpus[cpu]);
}

/*
 * Nothing tells when a CPU came or went. So a gap begins when it was last seen offline, and one that was
 * under way when it went lasts until that is seen.
 * Returns why some event cannot be opened on it, or 0.
 */
static int sync_cpu(Own *o, uint32_t cpu, bool online, const PmuStatus *status)
{
	uint64_t stopped = o->cpus[cpu] ? perf_cpu_stopped_at(o->cpus[cpu]) : 0;
	int error = 0;

	if (stopped)
		close_stopped_cpu(o, cpu, stopped, status);
	else if (o->cpus[cpu])
		read_cpu(o, o->cpus[cpu], status->boottime);
	if (o->cpus[cpu])
		pinned_renew_clocks(o, o->cpus[cpu]);

	for (uint32_t i = 0; i < ledger_size(&o->ledger); i++) {
		LedgerCount *count = ledger_count(&o->ledger, i, cpu);
		bool was_online = count->online;

		count->online = online;
		if (own_is_open(o, i, cpu) || (online && is_spared(o, i, cpu)))
			continue;

		if (!own_needs_perf(ledger_event(&o->ledger, i)) || (!online && !was_online)) {
			count->watched = status->boottime;
			continue;
		}

		if (o->carriers[i] == CARRIER_ONE_LINK)
			count->watched = status->boottime;
		if (online)
			error = open_on_cpu(o, i, cpu, status) ?: error;
		else if (o->carriers[i] != CARRIER_ONE_LINK)
			ledger_end_gap(&o->ledger, i, cpu, clock_now(CLOCK_BOOTTIME));
	}

	o->pinned.has_run[cpu] = false;
	return error;
}

/* PERF_EVENT_IOC_PERIOD would change a clock's rate, but not the weight that its samples have. */
static void end_boot_rate(Own *o, PerfCpu *c, const PmuStatus *status)
{
	for (uint32_t i = 0; i < ledger_size(&o->ledger); i++) {
		const LedgerEvent *event = ledger_event(&o->ledger, i);

		if (c->events[i].fd < 0 || !event->recipe.boot_hz || own_is_pinned(o, i))
			continue;

		(void)ioctl(c->events[i].fd, PERF_EVENT_IOC_DISABLE, 0);
		read_cpu(o, c, status->boottime);
		(void)own_take_records(o, own_time_now(status), status);
		own_end_throttle(o, c, i, clock_now(CLOCK_BOOTTIME));
		close(TAKE_FD(c->events[i].fd));
		(void)perf_cpu_open(c, &o->options, i, event, false);
	}
}

void own_cpus_end_boot_rate(Own *o, const PmuStatus *status)
{
	for (uint32_t cpu = 0; cpu < own_n_cpus(o); cpu++)
		if (o->cpus[cpu] && !perf_cpu_stopped_at(o->cpus[cpu]))
			end_boot_rate(o, o->cpus[cpu], status);
}

void own_cpus_sync(Own *o, const Buffer *online, const PmuStatus *status)
{
	const uint32_t *next = (const uint32_t *)online->data;
	const uint32_t *end = next + online->size / sizeof(*next);

	o->unopened.n = 0;
	for (uint32_t cpu = 0; cpu < own_n_cpus(o) && ledger_size(&o->ledger) > 0; cpu++) {
		bool is_online = next < end && *next == cpu;
		int r = sync_cpu(o, cpu, is_online, status);

		next += is_online;
		if (r < 0 && o->unopened.n++ == 0) {
			o->unopened.first = cpu;
			o->unopened.error = r;
		}
	}
}
