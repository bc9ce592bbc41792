/* SPDX-License-Identifier: GPL-2.0 */
#include "analysis/metrics.h"

#include <math.h>

#include "base/log.h"
#include "model/task-times.h"

/* A pace is the median of at least so many times, of at least so long. */
#define MIN_PACERS 5
#define MIN_PACER_NS 100e3

static inline double real(int64_t number)
{
	return known(number) ? (double)number : NAN;
}

static int look_up_owner(Metrics *m, const Culprit *culprit)
{
	size_t size = N_MEASURES * m->room * sizeof(double);
	OwnerKey key;
	int id = culprit_key(culprit, &m->names, &key) ?: TABLE_ADD(&m->owners, Owner, &key);
	void *room;

	if (id < 0 || m->series.size > id * size)
		return id;

	room = buffer_extend(&m->series, size);
	if (!room)
		return -ENOMEM;

	memset(room, 0, size);
	return id;
}

/* Returns the owner's ID. Most come in the same order as in the boot before, and need no look-up. */
static inline int add_owner(Metrics *m, size_t boot, OwnerKind kind, const char *name, Phase phase)
{
	int id = m->owners.n > 0 ? (int)metrics_owner(m, m->last_owner)->next : -1;
	Owner *owner = id < 0 ? NULL : metrics_owner(m, id);

	if (!owner || owner->key.kind != kind || (kind == OWNER_UNIT && owner->phase != phase) ||
	    !streq(metrics_name(m, id), name)) {
		id = look_up_owner(m, &(Culprit){ kind, name, .phase = phase });
		if (id < 0)
			return id;

		metrics_owner(m, m->last_owner)->next = id;
		owner = metrics_owner(m, id);
	}

	m->last_owner = id;
	owner->in_baseline |= boot < m->sizes.baseline;
	owner->phase = phase;
	return id;
}

static inline void add_times(Metrics *m, size_t position, int id, const Times *times)
{
	static const BootPhase no_phase;
	const Boot *boot = m->boots[position];
	double duration = real(times->duration), running = real(times->running);
	double *series = metrics_series(m, id, 0) + position;
	Owner *owner = metrics_owner(m, id);
	const BootPhase *phase;

	/* What had not ended when a boot was cut short has taken at least until then. */
	if (!known(times->duration) && boot->end != END_FINISHED && boot->phases.n > 0)
		duration = (double)boot_end_time(boot) - real(times->start);

	series[MEASURE_TIME * m->room] += duration;
	series[MEASURE_RUNNING * m->room] += running;
	series[MEASURE_WAITING * m->room] += real(times->waiting);

	/* A unit that runs for longer than it takes to start is taken to last for the phase. */
	if (known(times->start) && duration >= 0 && !(running > 2 * duration)) {
		owner->start = times->start;
		owner->end = times->start + (int64_t)duration;
		return;
	}

	phase = boot_phase(boot, owner->phase) ?: &no_phase;
	owner->start = known(times->start) ? times->start : phase->start;
	owner->end = isnan(duration) || running > 2 * duration ? phase->end :
								 owner->start + (int64_t)duration;
}

static int add_initcall(Metrics *m, size_t boot, const BootInitcall *call)
{
	int loader = call->module ? pool_add(&m->names, call->unit ?: "") : 0;
	int id = add_owner(m, boot, call->module ? OWNER_MODULE : OWNER_INITCALL,
			   call->module ?: call->name, call->phase);

	if (id < 0 || loader < 0)
		return -ENOMEM;

	add_times(m, boot, id, &call->times);
	metrics_owner(m, id)->loader = loader;
	return 0;
}

static int add_unit(Metrics *m, size_t boot, const BootUnit *unit)
{
	double unseen = real(m->boots[boot]->off_cpu.since) - real(unit->times.start);
	TaskTimes tasks = task_times_of_unit(m->boots[boot], unit->phase, unit->name, &unit->times);
	int id = add_owner(m, boot, OWNER_UNIT, unit->name, unit->phase);

	if (id < 0)
		return id;

	add_times(m, boot, id, &tasks.times);
	if (unseen > metrics_owner(m, id)->unseen)
		metrics_owner(m, id)->unseen = unseen;
	return 0;
}

static int add_phase(Metrics *m, size_t boot, const BootPhase *phase)
{
	PhaseRange range = { phase->phase, phase->phase };
	int id = add_owner(m, boot, OWNER_PHASE, phase_name(phase->phase), phase->phase);
	double busy = metrics_count(m, boot, "sched_stat_runtime", range);

	if (id < 0)
		return id;

	metrics_series(m, id, MEASURE_TIME)[boot] = (double)phase->end - (double)phase->start;
	metrics_series(m, id, MEASURE_RUNNING)[boot] =
		isnan(busy) ? metrics_count(m, boot, "cpu_clock", range) : busy;
	metrics_series(m, id, MEASURE_WAITING)[boot] = NAN;
	metrics_owner(m, id)->start = phase->start;
	metrics_owner(m, id)->end = phase->end;
	return 0;
}

/* Its time on the path is not compared: near-equal chains take turns at being the path. */
static int add_cause(Metrics *m, size_t boot, size_t row)
{
	const BootCause *cause = &m->boots[boot]->causes.items[row];
	Owner *owner;
	int id;

	if (cause->asleep == 0)
		return 0;

	id = look_up_owner(m, &(Culprit){ OWNER_CAUSE, cause->name, cause->phase,
					  .cause_kind = cause->kind, .unit = cause->unit });
	if (id < 0)
		return id;

	metrics_series(m, id, MEASURE_TIME)[boot] += real(cause->asleep);
	owner = metrics_owner(m, id);
	owner->in_baseline |= boot < m->sizes.baseline;
	owner->phase = cause->phase;
	owner->boot = boot;
	owner->row = row;
	return 0;
}

/* The names are all in the pool, so looking one up moves none. */
static void finish_cause(Metrics *m, uint32_t id)
{
	Culprit cause = metrics_culprit(m, id, MEASURE_TIME), host = culprit_host(&cause);
	int found = host.kind == OWNER_CAUSE ? -ENOENT : metrics_find_culprit(m, &host);
	Owner *owner = metrics_owner(m, id);

	/* A module's initcall may have the name of one that is built in. */
	owner->host = found >= 0 && metrics_owner(m, found)->phase == owner->phase ? found : -1;
	for (uint32_t other = 0; owner->host < 0 && other < m->owners.n; other++)
		if (metrics_owner(m, other)->key.kind == OWNER_PHASE &&
		    metrics_owner(m, other)->phase == owner->phase) {
			found = (int)other;
			break;
		}
	if (found >= 0) {
		owner->start = metrics_owner(m, found)->start;
		owner->end = metrics_owner(m, found)->end;
	}

	for (size_t boot = 0; boot < m->sizes.boots; boot++)
		for (Measure measure = 0; measure < N_MEASURES; measure++)
			if (measure != MEASURE_TIME || !m->has_causes[boot])
				metrics_series(m, id, measure)[boot] = NAN;
}

static bool may_be_missed(const Metrics *m, const Owner *owner, size_t boot)
{
	if (owner->key.kind == OWNER_UNIT)
		return owner->phase == PHASE_INITRD && m->missed_initrd_units[boot];

	return owner->key.kind <= OWNER_MODULE && m->missed_initcalls[boot];
}

/* In a boot that missed some of their kind, one that is not listed may have run all the same. */
static void mark_missed(Metrics *m, size_t boot)
{
	if (!m->missed_initcalls[boot] && !m->missed_initrd_units[boot])
		return;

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

	if (owner->phase != phase || owner->key.kind > OWNER_UNIT)
		return NULL;

	return metrics_series(m, id,
			      owner->key.kind == OWNER_UNIT ? MEASURE_RUNNING : MEASURE_TIME);
}

static bool is_ever_long(const Metrics *m, const double *series)
{
	for (size_t boot = 0; boot < m->sizes.boots; boot++)
		if (series[boot] > MIN_PACER_NS - 1)
			return true;

	return false;
}

static void find_pace(Metrics *m, Phase phase)
{
	const double *pacers[MAX_BOOTS];
	double usual[MAX_BOOTS], ratios[MAX_BOOTS];
	size_t n = 0;

	for (uint32_t id = 0; id < m->owners.n && n < MAX_BOOTS; id++) {
		pacers[n] = pacer_of(m, id, phase);
		if (!pacers[n] || !is_ever_long(m, pacers[n]))
			continue;

		usual[n] = spread_centre(pacers[n], m->sizes);
		if (usual[n] >= MIN_PACER_NS)
			n++;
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
	Metrics *m = calloc(1, sizeof(*m));

	if (!m)
		return log_oom();

	m->room = room;
	m->sizes.baseline = baseline;
	m->owners = TABLE_OF(Owner);
	pool_init(&m->names);

	*out = m;
	return 0;
}

int metrics_add(Metrics *m, Boot *boot)
{
	size_t position = m->sizes.boots++;
	int r = 0;

	m->boots[position] = boot;
	m->lengths[position] = (double)boot_duration(boot);
	m->missed_initcalls[position] = boot->faults.initcalls_missed != 0;
	m->missed_initrd_units[position] = boot->faults.initrd_units_missed > 0;
	m->has_causes[position] = boot->causes.items;

	FOR_EACH(phase, boot->phases)
		r = r ?: add_phase(m, position, phase);
	for (size_t i = 0; i < boot->initcalls.n && r == 0; i++)
		r = add_initcall(m, position, &boot->initcalls.items[i]);
	for (size_t i = 0; i < boot->units.n && r == 0; i++)
		r = add_unit(m, position, &boot->units.items[i]);
	for (size_t i = 0; i < boot->causes.n && r == 0; i++)
		r = add_cause(m, position, i);

	return r < 0 ? log_oom() : 0;
}

void metrics_finish(Metrics *m)
{
	m->sizes.baseline = MIN(m->sizes.baseline, m->sizes.boots);

	for (size_t boot = 0; boot < m->sizes.boots; boot++)
		mark_missed(m, boot);
	for (uint32_t id = 0; id < m->owners.n; id++)
		if (metrics_owner(m, id)->key.kind == OWNER_CAUSE)
			finish_cause(m, id);
	for (Phase phase = 0; phase < N_BOOT_PHASES; phase++)
		find_pace(m, phase);
	for (size_t boot = 0; boot < m->sizes.boots; boot++)
		fill_pace(m, boot);
}

Metrics *metrics_free(Metrics *m)
{
	if (!m)
		return NULL;

	pool_clear(&m->names);
	table_clear(&m->owners);
	buffer_clear(&m->series);
	free(m);
	return NULL;
}

Culprit metrics_culprit(const Metrics *m, uint32_t id, Measure measure)
{
	const Owner *owner = metrics_owner(m, id);
	Culprit culprit = { owner->key.kind, metrics_name(m, id), owner->phase,
			    .measure = measure };

	if (culprit.kind == OWNER_CAUSE) {
		const char *unit = pool_get(&m->names, owner->key.unit);

		culprit.cause_kind = pool_get(&m->names, owner->key.cause_kind);
		culprit.unit = unit[0] ? unit : NULL;
	}

	return culprit;
}

int metrics_find_culprit(Metrics *m, const Culprit *culprit)
{
	const Owner *owner;
	OwnerKey key;

	if (culprit_key(culprit, &m->names, &key) < 0)
		return -ENOMEM;

	owner = table_find(&m->owners, &key);
	return owner ? (int)(owner - metrics_owner(m, 0)) : -ENOENT;
}

double metrics_length(const Metrics *m)
{
	return fmax(median(m->lengths, m->sizes.baseline), 1);
}

double metrics_count(const Metrics *m, size_t boot, const char *event, PhaseRange phases)
{
	return real(boot_event_whole_count(boot_event(m->boots[boot], event), phases));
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
