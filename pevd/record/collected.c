/* SPDX-License-Identifier: GPL-2.0 */
#include "record/collected.h"

#include "base/log.h"
#include "model/boot-request.h"
#include "model/hit-fields.h"
#include "model/timeline.h"
#include "record/file.h"
#include "record/json.h"
#include "record/sampled.h"
#include "record/waits.h"

/* A built-in initcall, by its function's address. */
typedef struct Symbol {
	uint64_t key;
	const char *name;
} Symbol;

typedef struct Collector {
	Boot *boot;
	BootFacts facts;
	Profile *profile;
	const FrameNamer *namer;
	Timeline timeline;
	Table symbols;
} Collector;

static void collector_clear(Collector *c)
{
	boot_free(c->boot);
	timeline_clear(&c->timeline);
	table_clear(&c->symbols);
}

static int64_t boottime_of(const Collector *c, uint64_t time)
{
	return (int64_t)time - c->facts.clock_offset;
}

static void add_summary(Collector *c)
{
	int64_t start = boottime_of(c, c->facts.start);
	Boot *boot = c->boot;

	boot->id = "00000000000000000000000000000000";
	boot->log_offset = c->facts.clock_offset;
	for (Phase phase = 0; phase < N_BOOT_PHASES; phase++)
		list_add(&boot->arenas[PART_SUMMARY], &boot->phases,
			 { phase, start, start,
			   phase < c->facts.n_ended ? boottime_of(c, c->facts.phase_end[phase]) :
						      UNKNOWN });
}

/* Which CPU it ran on is not known. */
static bool was_sampled(const Collector *c, const Initcall *call)
{
	return c->facts.has_clock && (c->facts.gaps_end == 0 ||
				      boottime_of(c, call->start) > (int64_t)c->facts.gaps_end ||
				      (call->state == INITCALL_RETURNED &&
				       boottime_of(c, call->end) < (int64_t)c->facts.gaps_start));
}

static int add_initcall(Collector *c, const Initcall *from)
{
	const struct ObjectKey object = profile_object(c->profile, from->object)->key;
	int id = profile_add_frame(c->profile, STACK_ROOT, from->object, from->offset);
	BootInitcall call = { .phase = from->phase, .times = TIMES_UNKNOWN, .result = UNKNOWN };
	Arena *arena = &c->boot->arenas[PART_OWNERS];

	id = id < 0 ? id : c->namer->name(c->namer->userdata, id);
	if (id < 0)
		return id;

	call.name = arena_copy(arena, pool_get(c->namer->names, id));
	call.times.start = boottime_of(c, from->start);
	if (was_sampled(c, from))
		call.times.running = (int64_t)from->running;
	if (from->state == INITCALL_RETURNED) {
		call.times.duration = (int64_t)(from->end - from->start);
		call.result = from->result;
		/* A sample stands for all the time since the one before, which may have begun earlier. */
		call.times.running = MIN(call.times.running, call.times.duration);
	}

	if (object.kind == OBJECT_KERNEL) {
		id = table_add(&c->symbols, &from->offset);
		if (id < 0)
			return id;
		((Symbol *)table_at(&c->symbols, id))->name = call.name;
	} else {
		call.module = arena_escape(arena, profile_string(c->profile, object.name));
		call.unit = arena_escape(arena, profile_string(c->profile, from->unit));
	}

	list_add(arena, &c->boot->initcalls, call);
	return 0;
}

static int add_owners(Collector *c)
{
	Arena *arena = &c->boot->arenas[PART_OWNERS];
	int r = 0;

	for (uint32_t i = 0; i < timeline_n_initcalls(&c->timeline) && r == 0; i++)
		r = add_initcall(c, timeline_initcall(&c->timeline, i));

	for (uint32_t i = 0; i < c->timeline.units.n; i++) {
		const UnitTimes *unit = table_at(&c->timeline.units, i);

		list_add(arena, &c->boot->units,
			 { arena_escape(arena, profile_string(c->profile, unit->key.unit)),
			   unit->key.phase,
			   .times = { UNKNOWN, UNKNOWN, (int64_t)unit->running,
				      (int64_t)unit->waiting, (int64_t)unit->blocked } });
	}

	return r;
}

/* The hits of built-in initcalls get their `symbol`, as `pevctl events` gives it. */
static void read_fields(Collector *c, Reader *in, BootHit *hit)
{
	Arena *arena = &c->boot->arenas[PART_RECORDED];
	const Symbol *symbol = NULL;
	const BootField *func;

	hit_read_fields(in, arena, hit);
	func = boot_hit_field(hit, "func");
	if (func && func->value.is_number)
		symbol = table_find(&c->symbols,
				    &(uint64_t){ strtoull(func->value.text, NULL, 10) });
	if (symbol)
		list_add(arena, &hit->fields, { "symbol", { symbol->name, false } });
}

static int add_hits(Collector *c, Reader in)
{
	const BootPhase *last = boot_phase(c->boot, PHASE_USERSPACE);
	Boot *boot = c->boot;

	while (last && in.left > 0 && !in.error) {
		BootHit hit = { .name = reader_string(&in) };
		const BootField *module;

		hit.time = (int64_t)reader_u64(&in);
		hit.cpu = (int64_t)reader_u64(&in);
		if (known(last->counted_until) && hit.time > last->counted_until)
			break;

		read_fields(c, &in, &hit);
		if (c->facts.soft_reboot.number > 0 && hit.time < last->start)
			continue;

		list_add(&boot->arenas[PART_RECORDED], &boot->recorded, hit);
		if (!streq(hit.name, "module_load"))
			continue;

		module = boot_hit_field(&hit, "name");
		list_add(&boot->arenas[PART_OWNERS], &boot->modules,
			 { module ? module->value.text : "", hit.time });
	}

	return in.error;
}

static int add_profile(Collector *c, Reader *in)
{
	CLEANUP(buffer_clear) Buffer queries = {};
	Query query;
	int r = 0;

	while (r == 0 && in->left > 0) {
		r = query_decode(in, &query);
		buffer_put(&queries, &query, sizeof(query));
	}

	return r		     ?:
		       queries.error ?:
		       boot_add_samples(c->boot, c->profile, (const Query *)queries.data,
					queries.size / sizeof(query), c->namer);
}

int boot_collect(Profile *p, Reader *request, const FrameNamer *namer, int waits_view, Boot **out)
{
	CLEANUP(collector_clear)
	Collector c = { boot_new(), .profile = p, .namer = namer, .symbols = TABLE_OF(Symbol) };
	int r;

	timeline_init(&c.timeline);
	if (!c.boot)
		return -ENOMEM;

	reader_get(request, &c.facts, sizeof(c.facts));
	add_summary(&c);
	r = timeline_decode(&c.timeline, request, p);
	if (r == 0 && c.facts.soft_reboot.number > 0)
		r = soft_span_extract(&c.facts.soft_reboot, p, &c.timeline);
	r = r ?: add_owners(&c);
	r = r ?: add_hits(&c, reader_blob(request));
	r = r ?: boot_add_waits(c.boot, request, waits_view, p, &c.timeline, namer);
	r = r ?: add_profile(&c, request) ?: boot_error(c.boot);
	if (r < 0)
		return r;

	c.boot->parts = WITH_ALL;
	*out = TAKE_PTR(c.boot);
	return 0;
}

int collected_put_tar(const Boot *boot, Buffer *out)
{
	CLEANUP(record_clear) Record record = {};

	return boot_put_file(boot, WITH_ALL, &record, out);
}

int collected_put_json(const Boot *boot, Buffer *out)
{
	yajl_gen writer = json_writer_new(out);

	if (!writer)
		return log_oom();

	yajl_gen_map_open(writer);
	json_write_text(writer, "log_offset_ns");
	yajl_gen_integer(writer, boot->log_offset);
	json_write_text(writer, "start_ns");
	yajl_gen_integer(writer, boot->phases.items->start);

	json_write_text(writer, "counted_until_ns");
	yajl_gen_map_open(writer);
	FOR_EACH(phase, boot->phases)
		if (known(phase->counted_until)) {
			json_write_text(writer, phase_name(phase->phase));
			yajl_gen_integer(writer, phase->counted_until);
		}
	yajl_gen_map_close(writer);

	json_write_part(writer, boot, PART_OWNERS);
	json_write_part(writer, boot, PART_PROFILE);
	yajl_gen_map_close(writer);
	yajl_gen_free(writer);
	return out->error ? log_oom() : 0;
}
