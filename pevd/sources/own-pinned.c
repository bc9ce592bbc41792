/* SPDX-License-Identifier: GPL-2.0 */
#include "sources/own-pinned.h"

#include "base/clock.h"
#include "kernel/decoder.h"
#include "kernel/record.h"

#define MIN_RING_SIZE (1 << 20)
#define MAX_RING_SIZE (256 << 20)
/* A timer that is later than this has stopped. */
#define MAX_LATENESS (NSEC_PER_SEC / 10)
#define MAX_EXECS_SIZE (1 << 20)
#define FALLBACK_PREFIX "cannot sample it by pinned BPF: "

_Static_assert(SAMPLER_MAX_EVENTS == LEDGER_MAX_EVENTS, "a position is the same in both");

static PinnedCount *pinned_count(const Own *o, uint32_t position, uint32_t cpu)
{
	return &o->pinned.counts[position][cpu];
}

/* All CPUs share the ring, so it has room for each. */
static uint32_t ring_size(const Own *o)
{
	uint64_t wanted = o->options.ring_size[RING_SAMPLES] * sysconf(_SC_NPROCESSORS_ONLN);
	uint32_t size = MIN_RING_SIZE;

	while (size < MAX_RING_SIZE && size < wanted)
		size *= 2;
	return size;
}

static int describe_tracepoint(const LedgerEvent *event, const char *weight, SamplerConfig *config)
{
	CLEANUP(decoder_freep) Decoder *decoder = NULL;
	bool raw = event->event.sample_type & PERF_SAMPLE_RAW;
	int r = raw || weight ? decoder_load(&event->event, &decoder) : 0;

	if (r == 0 && raw)
		r = decoder_describe(decoder, config);
	if (r < 0 || !weight)
		return r;

	config->weight_field = decoder_find_u64(decoder, weight);
	return config->weight_field != 0 ? 0 : -ENODATA;
}

static int read_slots(Own *o, uint32_t position)
{
	const uint32_t *cpus = (const uint32_t *)o->possible.data;
	SamplerSlot *slots = o->pinned.slots;
	int r = sampler_read(o->pinned.sampler, position, slots);

	/* As cpus_spread(). */
	for (size_t i = o->possible.size / sizeof(*cpus); i-- > 0 && r == 0;)
		if (cpus[i] != i) {
			slots[cpus[i]] = slots[i];
			slots[i] = (SamplerSlot){};
		}

	return r;
}

/* The slots go on from the ledger's counts, if it has the event, and take their place. */
static int start(Own *o, uint32_t position, const LedgerEvent *event, SamplerConfig config)
{
	const uint32_t *cpus = (const uint32_t *)o->possible.data;
	Sampler *sampler = o->pinned.sampler;
	int r;

	for (size_t i = 0; i < o->possible.size / sizeof(*cpus); i++) {
		const LedgerCount *count = position < ledger_size(&o->ledger) ?
						   ledger_count(&o->ledger, position, cpus[i]) :
						   &(const LedgerCount){};

		o->pinned.slots[i] = (SamplerSlot){ .count = count->value,
						    .written = count->written,
						    .lost = count->lost };
	}

	r = sampler_start(sampler, position, config, o->pinned.slots);
	if (r == 0 && event->recipe.type == PERF_TYPE_TRACEPOINT)
		r = perf_link_tracepoint(&o->options, sampler, position, event);
	if (r < 0)
		sampler_stop(sampler, position);
	return r;
}

/* Without it, what began and ended while no daemon ran has no name or no unit. */
static void start_notes(Own *o, uint32_t position, const char *tracepoint, const char *weight)
{
	const EventSetting setting = { .name = "", .source = (char *)tracepoint, .raw = true };
	SamplerConfig config = { .id = position + 1, .period = 1, .ring = SAMPLER_NOTES };
	LedgerEvent event = {};

	if (!sampler_is_attached(o->pinned.sampler, position, SAMPLER_ALL_CPUS) &&
	    recipe_make(&setting, &event.recipe, &event.event) == 0 &&
	    describe_tracepoint(&event, weight, &config) == 0)
		(void)start(o, position, &event, config);
}

void pinned_prepare(Own *o)
{
	Pinned *p = &o->pinned;

	if (p->sampler || p->error)
		return;

	p->error = sampler_new(o->ledger.head.n_cpus, ring_size(o), &p->sampler);
	if (p->error) {
		/* Or a later process would find a second sample of each hit there. */
		sampler_unpin();
		return;
	}

	p->notes = bpf_ring_tail(&p->sampler->rings[SAMPLER_NOTES]);
	o->had_gap = true;
}

void pinned_adopt(Own *o)
{
	Pinned *p = &o->pinned;

	if (sampler_is_pinned())
		pinned_prepare(o);
	if (!p->sampler)
		return;

	for (uint32_t position = ledger_size(&o->ledger); position < LEDGER_MAX_EVENTS; position++)
		sampler_stop(p->sampler, position);
}

/* Of what is no clock. */
static uint64_t interval_of(const Own *o, const Recipe *recipe)
{
	return recipe_is_clock(recipe) || recipe->period ?
		       0 :
		       NSEC_PER_SEC / recipe_rate(recipe, o->booting);
}

static int start_event(Own *o, uint32_t position)
{
	const LedgerEvent *event = ledger_event(&o->ledger, position);
	uint64_t type = event->event.sample_type;
	SamplerConfig config = {
		.id = event->event.id,
		.period = event->recipe.period,
		.interval = interval_of(o, &event->recipe),
		.ring = event->event.flags & PMU_EVENT_RARE ? SAMPLER_RARE : SAMPLER_SAMPLES,
		.depth = type & PERF_SAMPLE_CALLCHAIN ? SAMPLER_MAX_FRAMES : 1,
		.is_clock = recipe_is_clock(&event->recipe),
		.is_syscall = startswith(event->event.definition, "syscalls:") != NULL,
		.has_address = !!(type & PERF_SAMPLE_ADDR),
	};
	int r = event->recipe.type == PERF_TYPE_TRACEPOINT ?
			describe_tracepoint(event, recipe_weight_field(&event->event), &config) :
			0;

	return r ?: start(o, position, event, config);
}

bool pinned_start(Own *o, uint32_t position)
{
	LedgerEvent *event = ledger_event(&o->ledger, position);
	bool is_tracepoint = event->recipe.type == PERF_TYPE_TRACEPOINT, runs;
	Pinned *p = &o->pinned;
	int r;

	o->carriers[position] = CARRIER_PERF;
	if (!event->event.sample_type)
		return false;

	pinned_prepare(o);
	runs = p->sampler && p->sampler->configs[position].id == event->event.id &&
	       (!is_tracepoint ||
		sampler_is_attached(o->pinned.sampler, position, SAMPLER_ALL_CPUS));

	if (!p->counts[position])
		p->counts[position] = calloc(o->ledger.head.n_cpus, sizeof(PinnedCount));
	r = !p->counts[position] ? -ENOMEM : runs ? 0 : p->error ?: start_event(o, position);

	if (startswith(event->fallback, FALLBACK_PREFIX))
		event->fallback[0] = '\0';
	if (r < 0 && !event->fallback[0])
		snprintf(event->fallback, sizeof(event->fallback), FALLBACK_PREFIX "%s",
			 strerror(-r));

	if (r == 0)
		o->carriers[position] = is_tracepoint ? CARRIER_ONE_LINK : CARRIER_LINK_PER_CPU;
	else if (p->sampler)
		sampler_stop(p->sampler, position);
	return r == 0 && runs;
}

/*
 * A counter also has the hits that came before the sampler's link, or while another BPF program ran.
 * One that is under way looks the same, but hardly twice in a row.
 */
static uint64_t count_unseen(PinnedCount *pinned, uint64_t counted, uint64_t seen)
{
	uint64_t before = pinned->unseen;

	pinned->unseen = counted > seen ? counted - seen : 0;
	return MIN(before, pinned->unseen);
}

static int read_event(Own *o, uint32_t position)
{
	const LedgerEvent *event = ledger_event(&o->ledger, position);
	bool misses_show = event->by_bpf && o->carriers[position] == CARRIER_ONE_LINK &&
			   event->recipe.period > 0 && !(event->event.flags & PMU_EVENT_NS);
	uint64_t now = clock_now(CLOCK_BOOTTIME);
	int r = read_slots(o, position);

	for (uint32_t cpu = 0; cpu < o->ledger.head.n_cpus && r == 0; cpu++) {
		LedgerCount *count = ledger_count(&o->ledger, position, cpu);
		PinnedCount *pinned = pinned_count(o, position, cpu);
		const SamplerSlot *slot = &o->pinned.slots[cpu];
		uint64_t lost = slot->lost;

		if (!event->by_bpf)
			count->value = slot->count;
		if (misses_show)
			lost += count_unseen(pinned, count->value, slot->count) /
				event->recipe.period;
		count->lost = MAX(count->lost, lost);
		count->written = slot->written;

		pinned->stopped = 0;
		if (o->pinned.sampler->configs[position].is_timed &&
		    slot->cookie & SAMPLER_COOKIE_TIMED &&
		    slot->fired + recipe_rate(&event->recipe, false) + MAX_LATENESS < now)
			pinned->stopped = slot->fired;
	}

	return r;
}

int pinned_read(Own *o)
{
	Pinned *p = &o->pinned;
	uint64_t lost = 0;
	int r = 0;

	/* Not sooner, for at the first start that would hold up the events. */
	if (p->sampler && o->options.side_band && !p->tried_notes) {
		p->tried_notes = true;
		start_notes(o, SAMPLER_EXEC, "sched:sched_process_exec", NULL);
		start_notes(o, SAMPLER_CGROUP, "cgroup:cgroup_mkdir", "id");
	}

	/* First, for that lets each CPU's timer catch up. */
	for (uint32_t cpu = 0; p->sampler && o->synced == 0 && cpu < o->ledger.head.n_cpus; cpu++)
		p->has_run[cpu] = sampler_witness_runs(p->sampler, cpu);

	for (uint32_t i = 0; p->sampler && i < ledger_size(&o->ledger) && r == 0; i++)
		if (own_is_pinned(o, i))
			r = read_event(o, i);

	for (uint32_t i = SAMPLER_EXEC; p->sampler && i < SAMPLER_POSITIONS && r == 0; i++) {
		r = read_slots(o, i);
		for (uint32_t cpu = 0; cpu < o->ledger.head.n_cpus; cpu++)
			lost += p->slots[cpu].lost;
	}

	p->notes_lost = lost;
	return r;
}

void pinned_set_rates(Own *o)
{
	for (uint32_t i = 0; i < ledger_size(&o->ledger); i++)
		if (own_is_pinned(o, i))
			(void)sampler_set_interval(
				o->pinned.sampler, i,
				interval_of(o, &ledger_event(&o->ledger, i)->recipe));
}

/* While a clock runs at boot_hz, and when no daemon may be there to end it. */
static bool wants_limit(const Own *o, const Recipe *recipe)
{
	return recipe_is_clock(recipe) && (o->leaving || (o->booting && recipe->boot_hz));
}

int pinned_open(Own *o, PerfCpu *c, uint32_t position)
{
	const LedgerEvent *event = ledger_event(&o->ledger, position);
	LedgerCount *count = ledger_count(&o->ledger, position, c->cpu);
	uint64_t stopped = pinned_count(o, position, c->cpu)->stopped, now;
	Pinned *p = &o->pinned;
	bool has_run =
		c->events[position].fd >= 0 ||
		(p->has_run[c->cpu] && sampler_is_attached(o->pinned.sampler, position, c->cpu));
	int r;

	/* Until the ledger has this gap, the next process has to find one too. */
	if (!has_run || stopped) {
		(void)sampler_set_witness(p->sampler, c->cpu, -1);
		c->is_witness = false;
	}
	if (has_run && stopped)
		count->watched = stopped;

	r = perf_cpu_link(c, &o->options, p->sampler, position, event, o->booting,
			  wants_limit(o, &event->recipe));
	now = clock_now(CLOCK_BOOTTIME);
	if (r < 0)
		sampler_detach(o->pinned.sampler, position, c->cpu);
	else if (has_run && !stopped)
		count->watched = now;
	else
		ledger_end_gap(&o->ledger, position, c->cpu, now);
	return r;
}

void pinned_renew_clocks(Own *o, PerfCpu *c)
{
	for (uint32_t i = 0; i < ledger_size(&o->ledger); i++)
		if (c->events[i].fd >= 0 && own_is_pinned(o, i) &&
		    c->events[i].is_limited != wants_limit(o, &ledger_event(&o->ledger, i)->recipe))
			(void)pinned_open(o, c, i);
}

static void take_cgroup(Own *o, const SamplerConfig *config, const SamplerRecord *record)
{
	Reader raw = reader_of(record->raw, record->header.raw_size);

	/* The first field is the hierarchy, and 0 is the default one. */
	reader_take(&raw, config->first_field);
	if (reader_u32(&raw) != 0 || raw.error)
		return;

	buffer_put_u64(&o->records, record->header.cpu);
	record_put(&o->records, PERF_RECORD_CGROUP, &(uint64_t){ record->header.weight },
		   sizeof(uint64_t), sampler_raw_string(config, record), 0);
}

void pinned_take_notes(Own *o)
{
	Sampler *sampler = o->pinned.sampler;
	SamplerRecord record;
	const SamplerHeader *header = &record.header;
	Reader bytes;

	while (sampler && bpf_ring_next(&sampler->rings[SAMPLER_NOTES], &o->pinned.notes, &bytes)) {
		const SamplerConfig *config;

		if (sampler_parse(bytes, &record) < 0 ||
		    !(config = sampler_find_config(sampler, header)))
			continue;

		if (header->is_throttling && header->position < ledger_size(&o->ledger))
			ledger_add_gap(&o->ledger,
				       (Gap){ header->position, header->cpu, header->address,
					      header->address + header->weight });
		else if (header->position == SAMPLER_CGROUP)
			take_cgroup(o, config, &record);
		else if (header->position == SAMPLER_EXEC && o->execs.size < MAX_EXECS_SIZE)
			buffer_put_string(&o->execs, sampler_raw_string(config, &record));
	}
}

void pinned_release(Own *o)
{
	Sampler *sampler = o->pinned.sampler;

	if (!sampler)
		return;

	/* Otherwise the checkpoint lacks their cgroups. */
	if (o->records.size == 0)
		bpf_ring_set_tail(&sampler->rings[SAMPLER_NOTES], o->pinned.notes);

	for (uint32_t cpu = 0; cpu < o->ledger.head.n_cpus && o->save_error == 0; cpu++) {
		PerfCpu *c = o->cpus[cpu];

		if (c && !c->is_witness)
			c->is_witness =
				sampler_set_witness(sampler, cpu, c->anchors[RING_RARE].fd) == 0;
	}
}
