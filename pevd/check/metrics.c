/* SPDX-License-Identifier: GPL-2.0 */
#include "check/metrics.h"

#include <math.h>

#include "base/log.h"

/* A pace is the median of at least so many times, of at least so long. */
#define MIN_PACERS 5
#define MIN_PACER_NS 100e3

static double known(json_object *item, const char *key)
{
	return json_get(item, key) ? (double)json_signed(item, key) : NAN;
}

static Phase phase_of(json_object *item, const char *key)
{
	PhaseRange range = {};

	(void)phase_range_parse(json_string(item, key), &range);
	return MIN(range.first, PHASE_USERSPACE);
}

/* Returns the owner's ID. */
static int add_owner(Metrics *m, size_t boot, OwnerKind kind, const char *name, Phase phase)
{
	size_t size = N_MEASURES * m->room * sizeof(double);
	int name_id = pool_add(&m->names, name), id;
	void *room;

	id = name_id < 0 ?
		     name_id :
		     table_add(&m->owners,
			       &(struct OwnerKey){ name_id, kind, kind == OWNER_UNIT ? phase : 0 });
	if (id < 0)
		return id;

	if (m->series.size == id * size) {
		room = buffer_extend(&m->series, size);
		if (!room)
			return -ENOMEM;
		memset(room, 0, size);
	}

	metrics_owner(m, id)->in_baseline |= boot < m->sizes.baseline;
	metrics_owner(m, id)->phase = phase;
	return id;
}

/* What had not ended when a boot was cut short has taken at least until then. */
static double duration_of(const BootRecord *record, json_object *item)
{
	json_object *phases = json_get(record->json, "phases");

	if (json_get(item, "duration_ns") || streq(json_string(record->json, "end"), "finished"))
		return known(item, "duration_ns");

	return known(json_at(phases, json_length(phases) - 1), "end_ns") - known(item, "start_ns");
}

static void add_times(Metrics *m, size_t boot, int id, json_object *item)
{
	const BootRecord *record = m->records[boot];
	Owner *owner = metrics_owner(m, id);
	json_object *phase = boot_record_phase(record, owner->phase);
	double duration = duration_of(record, item), running = known(item, "running_ns");

	metrics_series(m, id, MEASURE_TIME)[boot] += duration;
	metrics_series(m, id, MEASURE_RUNNING)[boot] += running;
	metrics_series(m, id, MEASURE_WAITING)[boot] += known(item, "waiting_ns");

	if (owner->key.kind == OWNER_UNIT)
		owner->unseen =
			fmax(owner->unseen, known(json_get(record->json, "off_cpu"), "since_ns") -
						    known(item, "start_ns"));

	/* A unit that runs for longer than it takes to start is taken to last for the phase. */
	owner->start = json_signed(json_get(item, "start_ns") ? item : phase, "start_ns");
	owner->end = isnan(duration) || running > 2 * duration ? json_signed(phase, "end_ns") :
								 owner->start + (int64_t)duration;
}

static int add_initcall(Metrics *m, size_t boot, json_object *item)
{
	bool is_module = json_get(item, "module");
	int loader = pool_add(&m->names, json_string(item, "unit"));
	int id = add_owner(m, boot, is_module ? OWNER_MODULE : OWNER_INITCALL,
			   json_string(item, is_module ? "module" : "name"),
			   phase_of(item, "phase"));

	if (id < 0 || loader < 0)
		return -ENOMEM;

	add_times(m, boot, id, item);
	metrics_owner(m, id)->loader = loader;
	return 0;
}

static int add_unit(Metrics *m, size_t boot, json_object *item)
{
	int id = add_owner(m, boot, OWNER_UNIT, json_string(item, "name"), phase_of(item, "phase"));

	if (id >= 0)
		add_times(m, boot, id, item);
	return MIN(id, 0);
}

static int add_phase(Metrics *m, size_t boot, json_object *item)
{
	const char *name = json_string(item, "name");
	Phase phase = phase_of(item, "name");
	PhaseRange range = { phase, phase };
	int id = add_owner(m, boot, OWNER_PHASE, name, phase);
	double busy = metrics_count(m, boot, "sched_stat_runtime", range);

	if (id < 0)
		return id;

	metrics_series(m, id, MEASURE_TIME)[boot] = known(item, "end_ns") - known(item, "start_ns");
	metrics_series(m, id, MEASURE_RUNNING)[boot] =
		isnan(busy) ? metrics_count(m, boot, "cpu_clock", range) : busy;
	metrics_series(m, id, MEASURE_WAITING)[boot] = NAN;
	metrics_owner(m, id)->start = json_signed(item, "start_ns");
	metrics_owner(m, id)->end = json_signed(item, "end_ns");
	return 0;
}

static int add_boot(Metrics *m, size_t boot)
{
	static const struct {
		const char *key;
		int (*add)(Metrics *m, size_t boot, json_object *item);
	} lists[] = { { "phases", add_phase },
		      { "initcalls", add_initcall },
		      { "units", add_unit } };

	for (size_t k = 0; k < ELEMENTSOF(lists); k++) {
		json_object *items = json_get(m->records[boot]->json, lists[k].key);

		for (size_t i = 0; i < json_length(items); i++)
			if (lists[k].add(m, boot, json_at(items, i)) < 0)
				return log_error(-ENOMEM, "Out of memory.");
	}

	return 0;
}

static bool may_be_missed(const Metrics *m, const Owner *owner, size_t boot)
{
	if (owner->key.kind == OWNER_UNIT)
		return owner->phase == PHASE_INITRD && m->missed_initrd_units[boot];

	return owner->key.kind != OWNER_PHASE && m->missed_initcalls[boot];
}

/* In a boot that missed some of their kind, one that is not listed may have run all the same. */
static void mark_missed(Metrics *m, size_t boot)
{
	for (uint32_t id = 0; id < m->owners.n; id++)
		if (may_be_missed(m, metrics_owner(m, id), boot) &&
		    metrics_series(m, id, MEASURE_TIME)[boot] == 0)
			for (Measure measure = 0; measure < N_MEASURES; measure++)
				metrics_series(m, id, measure)[boot] = NAN;
}

/* An initcall's running time is sampled, and too coarse for this. */
static const double *pacer_of(const Metrics *m, uint32_t id, Phase phase)
{
	const Owner *owner = metrics_owner(m, id);

	if (owner->phase != phase || owner->key.kind == OWNER_PHASE)
		return NULL;

	return metrics_series(m, id,
			      owner->key.kind == OWNER_UNIT ? MEASURE_RUNNING : MEASURE_TIME);
}

static void find_pace(Metrics *m, Phase phase)
{
	const double *pacers[MAX_BOOTS];
	double usual[MAX_BOOTS], ratios[MAX_BOOTS];
	size_t n = 0;

	for (uint32_t id = 0; id < m->owners.n && n < MAX_BOOTS; id++) {
		pacers[n] = pacer_of(m, id, phase);
		usual[n] = pacers[n] ? spread_of(pacers[n], m->sizes).centre : 0;
		n += usual[n] >= MIN_PACER_NS;
	}

	for (size_t boot = 0; boot < m->sizes.boots; boot++) {
		size_t found = 0;

		for (size_t i = 0; i < n; i++)
			if (pacers[i][boot] > 0)
				ratios[found++] = pacers[i][boot] / usual[i];
		m->pace[phase][boot] = found >= MIN_PACERS ? median(ratios, found) : NAN;
	}
}

/* A phase with too little in it to tell is taken to go as the others do. */
static void fill_pace(Metrics *m, size_t boot)
{
	double paces[N_BOOT_PHASES], others;

	for (Phase phase = 0; phase < N_BOOT_PHASES; phase++)
		paces[phase] = m->pace[phase][boot];

	others = median(paces, N_BOOT_PHASES);
	for (Phase phase = 0; phase < N_BOOT_PHASES; phase++)
		if (isnan(paces[phase]))
			m->pace[phase][boot] = isnan(others) ? 1 : others;
}

int metrics_begin(size_t room, size_t baseline, Metrics **out)
{
	CLEANUP(metrics_freep) Metrics *m = calloc(1, sizeof(*m));

	if (m)
		m->records = calloc(room + 1, sizeof(*m->records));
	if (!m || !m->records)
		return log_error(-ENOMEM, "Out of memory.");

	m->room = room;
	m->sizes.baseline = baseline;
	m->owners = TABLE_OF(Owner);
	pool_init(&m->names);

	*out = TAKE_PTR(m);
	return 0;
}

int metrics_add(Metrics *m, BootRecord *record)
{
	json_object *missed = json_get(json_get(record->json, "faults"), "initcalls_missed");
	size_t boot = m->sizes.boots++;

	m->records[boot] = record;
	m->lengths[boot] = (double)boot_record_duration(record);
	m->missed_initcalls[boot] = !missed || json_object_get_uint64(missed) > 0;
	m->missed_initrd_units[boot] =
		json_number(json_get(record->json, "faults"), "initrd_units_missed") > 0;
	return boot_record_need(record, BOOT_RECORD_OWNERS) ?: add_boot(m, boot);
}

void metrics_finish(Metrics *m)
{
	m->sizes.baseline = MIN(m->sizes.baseline, m->sizes.boots);

	for (size_t boot = 0; boot < m->sizes.boots; boot++)
		mark_missed(m, boot);
	for (Phase phase = 0; phase < N_BOOT_PHASES; phase++)
		find_pace(m, phase);
	for (size_t boot = 0; boot < m->sizes.boots; boot++)
		fill_pace(m, boot);
}

int metrics_new(const Comparison *c, Metrics **out)
{
	CLEANUP(metrics_freep) Metrics *m = NULL;
	int r = metrics_begin(c->baseline.n + c->candidates.n, c->baseline.n, &m);

	for (size_t i = 0; i < c->baseline.n && r == 0; i++)
		r = metrics_add(m, c->baseline.records[i]);
	for (size_t i = 0; i < c->candidates.n && r == 0; i++)
		r = metrics_add(m, c->candidates.records[i]);
	if (r != 0)
		return r;

	m->sizes.n_needed = c->is_run ? c->candidates.n : 0;
	metrics_finish(m);
	*out = TAKE_PTR(m);
	return 0;
}

Metrics *metrics_free(Metrics *m)
{
	if (!m)
		return NULL;

	free(m->records);
	pool_clear(&m->names);
	table_clear(&m->owners);
	buffer_clear(&m->series);
	free(m);
	return NULL;
}

const char *owner_kind_name(OwnerKind kind)
{
	static const char *const names[] = {
		[OWNER_INITCALL] = "initcall",
		[OWNER_MODULE] = "module",
		[OWNER_UNIT] = "unit",
		[OWNER_PHASE] = "phase",
	};

	return names[kind];
}

int metrics_find(Metrics *m, const char *kind, const char *name, const char *phase)
{
	struct OwnerKey key = {};
	PhaseRange range;
	const Owner *owner;
	int name_id = pool_add(&m->names, name);

	if (name_id < 0)
		return name_id;

	while (key.kind <= OWNER_PHASE && !streq(owner_kind_name(key.kind), kind))
		key.kind++;
	key.name = name_id;
	if (key.kind == OWNER_UNIT && phase_range_parse(phase, &range) == 0)
		key.unit_phase = range.first;

	owner = table_find(&m->owners, &key);
	return owner ? (int)(owner - metrics_owner(m, 0)) : -ENOENT;
}

double metrics_length(const Metrics *m)
{
	return fmax(median(m->lengths, m->sizes.baseline), 1);
}

double metrics_count(const Metrics *m, size_t boot, const char *event, PhaseRange phases)
{
	int64_t count = boot_record_count(m->records[boot], event, phases);

	if (count < 0 || share_is_partial(boot_record_share(m->records[boot], event, phases)))
		return NAN;

	return (double)count;
}

double metrics_baseline(const Metrics *m, uint32_t id, Measure measure)
{
	return median(metrics_series(m, id, measure), m->sizes.baseline);
}

double metrics_candidate(const Metrics *m, uint32_t id, Measure measure)
{
	return median(metrics_series(m, id, measure) + m->sizes.baseline,
		      sizes_candidates(m->sizes));
}
