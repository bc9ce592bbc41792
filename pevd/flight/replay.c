/* SPDX-License-Identifier: GPL-2.0 */

/*
 * An address belongs to whichever module lay there at that moment, and a sample to the initcall that its
 * task was in. So all records are taken in the order of their times, as the daemon takes its rings.
 */

#include "flight/replay.h"

#include "base/text.h"
#include "kernel/pmu.h"
#include "model/cgroup.h"

/* Over an hour. More would let the sum of all weights overflow. */
#define MAX_WEIGHT (UINT64_C(1) << 42)

/* In the order that they take at one time. */
typedef enum StepKind {
	STEP_UNMAP,
	STEP_MAP,
	STEP_SAMPLE,
	STEP_HIT,
} StepKind;

typedef struct ReplayStep {
	uint64_t time;
	StepKind kind;
	union {
		Region region;
		const FlightHit *hit;
		struct {
			const FlightRecord *record;
			Sampled *newest;
		};
	};
} ReplayStep;

typedef LIST(ReplayStep) Steps;

/* The next hit of an initcall's by one thread. */
typedef struct NextHit {
	uint64_t key;
	const FlightHit *hit;
} NextHit;

static const char *identity_of(char *out, const uint8_t *build_id, size_t size)
{
	static const uint8_t none[FLIGHT_BUILD_ID_SIZE];

	size = MIN(size, sizeof(none));
	return memcmp(build_id, none, size) != 0 ? text_hex(out, build_id, size) : "";
}

static void plan_text(Replay *r, Steps *steps, const FlightRecord *record, ObjectKind kind)
{
	const FlightModule *module = flight_body(record);
	const FlightText *text = kind == OBJECT_MODULE ? &module->text : &module->init;
	Region region = { text->address, .end = text->address + text->size };
	char identity[2 * FLIGHT_BUILD_ID_SIZE + 1], name[sizeof(module->name) + 1] = {};
	int object;

	memcpy(name, module->name, sizeof(module->name));
	if (region.end <= region.start || text->size > UINT32_MAX || !name[0] || strchr(name, '/'))
		return;

	object = profile_add_object(r->profile, kind, name,
				    identity_of(identity, module->build_id, FLIGHT_BUILD_ID_SIZE),
				    text->size);
	r->arena.error = r->arena.error ?: MIN(object, 0);
	region.object = object;

	list_add(&r->arena, steps, { record->time, STEP_MAP, .region = region });
	if (text->gone)
		list_add(&r->arena, steps, { text->gone, STEP_UNMAP, .region = region });
}

/* An initcall is called unfinished only if the record of its end cannot have gone missing. */
static bool ends_are_all_there(const Replay *r, const FlightEvent *finish)
{
	uint64_t n = 0;

	FOR_EACH(hit, r->hits.list)
		n += hit->event == finish;

	return !r->hits.is_whole || r->flight->rare.damaged > 0 ||
	       flight_total(r->flight, finish).value <= n;
}

static bool never_returned(const Flight *f, const FlightHit *start)
{
	return !start->is_before_damage &&
	       (f->phase == PHASE_KERNEL || (uint64_t)start->is.time > f->phase_end[PHASE_KERNEL]);
}

static void plan_initcalls(Replay *r, Steps *steps)
{
	const Flight *f = r->flight;
	const FlightEvent *start =
		flight_tracepoint(f, "initcall_start", "initcall:initcall_start");
	const FlightEvent *finish =
		flight_tracepoint(f, "initcall_finish", "initcall:initcall_finish");
	CLEANUP(table_clear) Table later = TABLE_OF(NextHit);
	bool has_all_ends = finish && ends_are_all_there(r, finish);

	for (size_t i = r->hits.list.n; !r->arena.error && i-- > 0;) {
		const FlightHit *hit = &r->hits.list.items[i], *next;
		uint64_t function = flight_hit_number(&hit->is, "func");
		int position;

		if ((hit->event != start && hit->event != finish) || function == 0)
			continue;

		position = table_add(&later, &(uint64_t){ hit->tid });
		if (position < 0) {
			r->arena.error = position;
			return;
		}

		next = ((NextHit *)table_at(&later, position))->hit;
		((NextHit *)table_at(&later, position))->hit = hit;
		if (hit->event != start ||
		    !(next ? next->event == finish &&
				      flight_hit_number(&next->is, "func") == function :
			     has_all_ends && never_returned(f, hit)))
			continue;

		list_add(&r->arena, steps, { hit->is.time, STEP_HIT, .hit = hit });
		if (next)
			list_add(&r->arena, steps,
				 { MAX(next->is.time, hit->is.time), STEP_HIT, .hit = next });
	}
}

static void plan_samples(Replay *r, Steps *steps, const FlightArea *area, Sampled *newest)
{
	FOR_EACH(record, area->records)
		if ((*record)->type == FLIGHT_SAMPLE)
			list_add(&r->arena, steps,
				 { (*record)->time, STEP_SAMPLE, .record = *record,
				   .newest = newest });
}

/* One initcall can end at the very time that the next begins. */
static int compare_steps(const void *a, const void *b)
{
	const ReplayStep *x = a, *y = b;
	int order = COMPARE(x->time, y->time) ?: COMPARE(x->kind, y->kind);

	return order || x->kind != STEP_HIT ? order : COMPARE(x->hit, y->hit);
}

static Frame kernel_frame(const Replay *r, uint64_t address)
{
	const Region *region = space_find(&r->modules, address);

	return region ? (Frame){ address - region->start, .object = region->object } :
			(Frame){ address, .object = OBJECT_KERNEL };
}

/* A return address can lie past its function's end. Where an interrupt came in, it is none. */
static uint64_t caller_address(Replay *r, uint64_t address, uint64_t callee)
{
	const char *name;

	/* Compilers align functions, which spares most frames the look-up. */
	if (address % 16 != 0 || !flight_symbol(&r->symbols, address) ||
	    r->symbols.start != address)
		return address - 1;

	name = flight_symbol(&r->symbols, callee);
	return !name || startswith(name, "asm_") || startswith(name, "el1h_") ? address :
										address - 1;
}

static int add_leaf(Profile *p, int caller, ObjectKind kind, const char *name, const char *identity,
		    uint64_t offset)
{
	int object = caller < 0 ? caller : profile_add_object(p, kind, name, identity, 0);

	return object < 0 ? object : profile_add_frame(p, caller, object, offset);
}

/* No user stack is recorded, so one that was there is cut. */
static int add_user_frames(Replay *r, const FlightSample *sample, const char *file)
{
	char identity[2 * FLIGHT_BUILD_ID_SIZE + 1];
	int stack;

	if (sample->flags & FLIGHT_SAMPLE_KTHREAD ||
	    (sample->phase == PHASE_KERNEL && !(sample->flags & FLIGHT_SAMPLE_USER)))
		return STACK_ROOT;

	stack = add_leaf(r->profile, STACK_ROOT, OBJECT_NAMED, CUT_FRAME_NAME, "", 0);
	if (stack < 0 || !(sample->flags & FLIGHT_SAMPLE_USER))
		return stack;
	if (!file[0])
		return profile_add_frame(r->profile, stack, OBJECT_UNKNOWN, 0);

	return add_leaf(r->profile, stack, OBJECT_FILE, file,
			identity_of(identity, sample->build_id, sample->build_id_size),
			sample->offset);
}

static int add_stack(Replay *r, const FlightRecord *record, const uint64_t *frames,
		     const char *file)
{
	const FlightSample *sample = flight_body(record);
	int stack = add_user_frames(r, sample, file);

	for (size_t i = sample->n_frames; stack >= 0 && i-- > 0;) {
		/* The panic's stack has only return addresses. */
		Frame frame = kernel_frame(r, i > 0 ? caller_address(r, frames[i], frames[i - 1]) :
						      frames[i] - (record->detail == 0));

		stack = profile_add_frame(r->profile, stack, frame.object, frame.offset);
	}

	return stack == STACK_ROOT ? profile_add_frame(r->profile, stack, OBJECT_UNKNOWN, 0) :
				     stack;
}

/* Only the end of a long path is there, and that does not tell the unit. */
static int add_unit(Replay *r, uint64_t cgroup, const char *path)
{
	int unit = path[0] == '/' ? cgroup_add_unit(r->profile, path) : STRING_UNKNOWN;
	int position = unit < 0 ? unit : table_add(&r->cgroups, &cgroup);

	if (position < 0)
		return position;

	((Cgroup *)table_at(&r->cgroups, position))->unit = unit;
	return unit;
}

static int take_sample(Replay *r, const FlightRecord *record, Sampled *newest)
{
	const FlightEvent *event = r->flight->by_id[record->detail];
	const FlightSample *sample = flight_body(record);
	Reader in = flight_rest(record, sizeof(*sample));
	const uint64_t *frames = reader_take(&in, sample->n_frames * sizeof(*frames));
	const char *cgroup = flight_read_string(&in), *file = flight_read_string(&in);
	uint32_t initcall = timeline_find_open(&r->timeline, sample->task.tid);
	int stack, task, unit;

	if (in.error || sample->phase > PHASE_RUNTIME || sample->weight > MAX_WEIGHT)
		return 0;

	stack = add_stack(r, record, frames, file);
	task = pool_add(&r->profile->strings, FLIGHT_COMM(sample->task.comm));
	unit = add_unit(r, sample->task.cgroup, cgroup);
	if (stack < 0 || task < 0 || unit < 0)
		return -ENOMEM;

	if (newest)
		*newest = (Sampled){ record, stack };
	if (initcall)
		timeline_initcall(&r->timeline, initcall - 1)->unit = unit;
	if (!event)
		return 0;
	if (initcall && streq(event->is.name, PMU_CLOCK_EVENT))
		timeline_initcall(&r->timeline, initcall - 1)->running += sample->weight;

	return profile_add_entry(r->profile,
				 &(struct EntryKey){
					 .address = record->time - r->flight->last_offset,
					 .stack = stack,
					 .task = task,
					 .unit = unit,
					 .event = event->is.id,
					 .cpu = record->cpu,
					 .phase = sample->phase,
					 .initcall = initcall,
				 },
				 sample->weight, 1);
}

static int start_initcall(Replay *r, const FlightHit *hit)
{
	Frame function = kernel_frame(r, flight_hit_number(&hit->is, "func"));
	const Flight *f = r->flight;
	Phase phase = PHASE_KERNEL;

	while (phase < f->phase && (uint64_t)hit->is.time >= f->phase_end[phase])
		phase++;

	return timeline_start_initcall(&r->timeline, &(Initcall){ .start = hit->is.time,
								  .offset = function.offset,
								  .object = function.object,
								  .unit = STRING_UNKNOWN,
								  .tid = hit->tid,
								  .phase = phase });
}

static int take_step(Replay *r, const ReplayStep *step)
{
	const Region *there;

	switch (step->kind) {
	case STEP_MAP:
		return space_map(&r->modules, &step->region);
	case STEP_UNMAP:
		there = space_find(&r->modules, step->region.start);
		return there && there->object == step->region.object ?
			       space_unmap(&r->modules, step->region.start, step->region.end) :
			       0;
	case STEP_HIT:
		if (streq(step->hit->is.name, "initcall_start"))
			return start_initcall(r, step->hit);

		timeline_finish_initcall(&r->timeline, step->hit->tid, step->time,
					 (int32_t)flight_hit_number(&step->hit->is, "ret"));
		return 0;
	default:
		return take_sample(r, step->record, step->newest);
	}
}

static int take_all_steps(Replay *r)
{
	const Flight *f = r->flight;
	Steps steps = {};
	int error;

	FOR_EACH(record, f->modules.records) {
		plan_text(r, &steps, *record, OBJECT_MODULE);
		plan_text(r, &steps, *record, OBJECT_MODULE_INIT);
	}
	plan_initcalls(r, &steps);
	plan_samples(r, &steps, &f->panic, &r->panic);
	FOR_EACH(lane, f->lanes) {
		plan_samples(r, &steps, &lane->clock, &r->newest[lane - f->lanes.items]);
		plan_samples(r, &steps, &lane->samples, NULL);
	}

	list_sort(steps, compare_steps);
	error = r->arena.error;
	for (size_t i = 0; i < steps.n && error >= 0; i++)
		error = take_step(r, &steps.items[i]);

	return MIN(error, 0);
}

static void make_queries(Replay *r)
{
	FOR_EACH(event, r->flight->events) {
		Query query = query_of_event(event->is.id);

		query.event_name = event->is.name;
		query.is_tracepoint = pmu_event_is_tracepoint(&event->is);
		if (event->is.id > 0 && event->is.sample_type &&
		    !(event->is.flags & PMU_EVENT_RARE))
			list_add(&r->arena, &r->queries, query);
	}
}

static const char *name_address(void *symbols, uint64_t address)
{
	return flight_symbol(symbols, address);
}

int replay_init(Replay *r, const Flight *f)
{
	/* It becomes part of the path of the modules' files. No folder has the other name. */
	const char *release = f->release[0] && f->release[0] != '.' && !strchr(f->release, '/') ?
				      f->release :
				      "(unknown)";
	int error;

	*r = (Replay){
		.flight = f,
		.cgroups = TABLE_OF(Cgroup),
		.newest = calloc(f->lanes.n + 1, sizeof(*r->newest)),
		.kernel = { release, name_address, &r->symbols },
	};
	timeline_init(&r->timeline);
	flight_symbols_init(&r->symbols, &f->symbols, &r->arena);
	r->hits = flight_hits_read(f, &r->symbols, &r->arena);
	make_queries(r);

	error = r->newest ? r->arena.error : -ENOMEM;
	error = error ?: profile_new(&r->profile);
	error = error ?: take_all_steps(r);
	error = error ?: namer_new(r->profile, &r->namer);
	if (error != 0)
		return error;

	namer_set_other_kernel(r->namer, &r->kernel);
	r->frames = namer_for_frames(r->namer);
	return 0;
}

void replay_clear(Replay *r)
{
	namer_free(r->namer);
	profile_free(r->profile);
	timeline_clear(&r->timeline);
	table_clear(&r->cgroups);
	space_clear(&r->modules);
	free(r->newest);
	arena_clear(&r->arena);
}

const char *replay_frame_name(Replay *r, uint32_t stack, Arena *arena)
{
	int id = namer_name(r->namer, stack);

	arena->error = arena->error ?: MIN(id, 0);
	return id < 0 ? "" : arena_copy(arena, pool_get(r->frames.names, id));
}

const char *replay_initcall_name(Replay *r, const Initcall *call, Arena *arena)
{
	int stack = profile_add_frame(r->profile, STACK_ROOT, call->object, call->offset);

	arena->error = arena->error ?: MIN(stack, 0);
	return stack < 0 ? "" : replay_frame_name(r, stack, arena);
}
