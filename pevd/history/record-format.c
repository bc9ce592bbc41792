/* SPDX-License-Identifier: GPL-2.0 */
#include "history/record-format.h"

#include <inttypes.h>

#include "history/schema.h"

/* 36 years. A few such times can be added without overflow. */
#define MAX_TIME (INT64_C(1) << 60)
/* json-c gives INT64_MAX for any number above that. */
#define MAX_COUNT (INT64_MAX - 1)
/* So that the difference of two totals fits too, also after rounding to a double. */
#define MAX_TOTAL (INT64_C(1) << 61)
#define MAX_EVENTS 4096
/* Twice as many as can run, on as many CPUs as Linux can be built for. */
#define MAX_RUNNING 512
#define MAX_CPUS 8192
#define MAX_OWNERS 100000
/* What fits in a record of perf's. */
#define MAX_STACK_DEPTH 8192
/*
 * Stacks share their callers, so a small record can stand for a vast profile. These bound it as it
 * would be with each sample's stack written out.
 */
#define MAX_SPELT_FRAMES (16 << 20)
#define MAX_SPELT_BYTES (1 << 30)

/* clang-format off */
#define INTEGER(from, to) { SHAPE_INTEGER, .min = (from), .max = (to) }
#define CHOICE(...) { SHAPE_STRING, .choices = (const char *const[]){ __VA_ARGS__, NULL } }
#define LIST(of, most) { SHAPE_LIST, .item = &(of), .max = (most) }
#define MAP(of, most) { SHAPE_MAP, .item = &(of), .max = (most) }
#define MEMBERS(...) (const Member[]){ __VA_ARGS__, {} }
#define OBJECT(...) { SHAPE_OBJECT, .members = MEMBERS(__VA_ARGS__) }
#define TUPLE(...) { SHAPE_TUPLE, .members = MEMBERS(__VA_ARGS__) }
#define BY_PHASE(of) OBJECT({ "kernel", &(of), OPTIONAL }, { "initrd", &(of), OPTIONAL }, \
			    { "userspace", &(of), OPTIONAL })

static const Shape
	string = { .kind = SHAPE_STRING },
	id = { .kind = SHAPE_ID },
	boolean = { .kind = SHAPE_BOOLEAN },
	scalar = { .kind = SHAPE_SCALAR },
	integer = INTEGER(-MAX_COUNT, MAX_COUNT),
	count = INTEGER(0, MAX_COUNT),
	instant = INTEGER(-MAX_TIME, MAX_TIME),
	span = INTEGER(0, MAX_TIME),
	flag = INTEGER(0, 1),
	position = INTEGER(0, INT32_MAX),
	position_or_none = INTEGER(-1, INT32_MAX),
	cpu_or_none = INTEGER(-1, CPU_FOLDED - 1),
	phase_number = INTEGER(0, N_BOOT_PHASES - 1),
	boot_phase = CHOICE("kernel", "initrd", "userspace"),
	unit_phase = CHOICE("initrd", "userspace"),
	ending = CHOICE("finished", "deadline", "early"),

	machine = OBJECT({ "architecture", &string, OPTIONAL },
			 { "cpu_model", &string, OPTIONAL },
			 { "product", &string, OPTIONAL },
			 { "kernel", &string, OPTIONAL },
			 { "kernel_build", &string, OPTIONAL },
			 { "cmdline", &string, OPTIONAL },
			 { "os", &string, OPTIONAL },
			 { "cpus", &count, OPTIONAL },
			 { "memory_bytes", &count, OPTIONAL }),
	phase = OBJECT({ "name", &boot_phase, REQUIRED },
		       { "start_ns", &instant, REQUIRED },
		       { "end_ns", &instant, REQUIRED },
		       { "counted_until_ns", &instant, OPTIONAL }),
	phases = LIST(phase, N_BOOT_PHASES),
	per_cpu = LIST(count, MAX_CPUS),
	counts = BY_PHASE(per_cpu),
	gap = TUPLE({ "cpu", &count, REQUIRED }, { "start_ns", &span, REQUIRED },
		    { "end_ns", &span, REQUIRED }),
	gaps = LIST(gap, 0),
	share = TUPLE({ "enabled_ns", &span, REQUIRED }, { "running_ns", &span, REQUIRED }),
	shares = BY_PHASE(share),
	event = OBJECT({ "unit", &string, OPTIONAL },
		       { "source", &string, OPTIONAL },
		       { "definition", &string, OPTIONAL },
		       { "since_ns", &instant, OPTIONAL },
		       { "counts", &counts, FILLED },
		       { "shares", &shares, OPTIONAL },
		       { "gaps", &gaps, OPTIONAL },
		       { "samples", &count, OPTIONAL },
		       { "lost", &count, OPTIONAL },
		       { "unlisted", &count, OPTIONAL }),
	events = MAP(event, MAX_RUNNING),
	off_cpu = OBJECT({ "since_ns", &instant, OPTIONAL },
			 { "until_ns", &instant, OPTIONAL },
			 { "gap_ns", &span, OPTIONAL },
			 { "lost", &count, OPTIONAL }),
	reasons = MAP(string, MAX_EVENTS),
	faults = OBJECT({ "side_band_lost", &count, OPTIONAL },
			{ "malformed", &count, OPTIONAL },
			{ "folded", &count, OPTIONAL },
			{ "calls_missed", &count, OPTIONAL },
			{ "initcalls_missed", &count, OPTIONAL },
			{ "initrd_units_missed", &count, OPTIONAL }),

	initcall = OBJECT({ "name", &string, REQUIRED },
			  { "phase", &boot_phase, REQUIRED },
			  { "start_ns", &instant, REQUIRED },
			  { "duration_ns", &span, OPTIONAL },
			  { "running_ns", &span, OPTIONAL },
			  { "waiting_ns", &span, OPTIONAL },
			  { "blocked_ns", &span, OPTIONAL },
			  { "result", &integer, OPTIONAL },
			  { "module", &string, OPTIONAL },
			  { "unit", &string, OPTIONAL }),
	initcalls = LIST(initcall, MAX_OWNERS),
	module = OBJECT({ "name", &string, REQUIRED },
			{ "time_ns", &instant, OPTIONAL }),
	modules = LIST(module, MAX_OWNERS),
	unit = OBJECT({ "name", &string, REQUIRED },
		      { "phase", &unit_phase, REQUIRED },
		      { "start_ns", &instant, OPTIONAL },
		      { "duration_ns", &span, OPTIONAL },
		      { "critical", &boolean, OPTIONAL },
		      { "running_ns", &span, OPTIONAL },
		      { "waiting_ns", &span, OPTIONAL },
		      { "blocked_ns", &span, OPTIONAL }),
	units = LIST(unit, MAX_OWNERS),

	function = OBJECT({ "name", &string, REQUIRED },
			  { "calls", &span, REQUIRED },
			  { "total_ns", &span, REQUIRED },
			  { "self_ns", &span, REQUIRED },
			  { "sleep_ns", &span, REQUIRED }),
	function_list = LIST(function, 0),
	functions = BY_PHASE(function_list),
	fields = MAP(scalar, 0),
	hit = OBJECT({ "name", &string, REQUIRED },
		     { "time_ns", &instant, REQUIRED },
		     { "cpu", &count, REQUIRED },
		     { "fields", &fields, FILLED }),
	hits = LIST(hit, 0),
	event_names = LIST(string, MAX_EVENTS),
	names = LIST(string, 0),
	call = TUPLE({ "caller", &position_or_none, REQUIRED },
		     { "name", &position, REQUIRED },
		     { "kernel", &flag, REQUIRED }),
	calls = LIST(call, 0),
	sample = TUPLE({ "event", &position, REQUIRED },
		       { "phase", &phase_number, REQUIRED },
		       { "call", &position, REQUIRED },
		       { "task", &position, REQUIRED },
		       { "unit", &position, REQUIRED },
		       { "cpu", &cpu_or_none, REQUIRED },
		       { "initcall", &position_or_none, REQUIRED },
		       { "weight", &count, REQUIRED },
		       { "samples", &count, REQUIRED }),
	samples = LIST(sample, 0),
	profile = OBJECT({ "events", &event_names, FILLED },
			 { "names", &names, FILLED },
			 { "calls", &calls, FILLED },
			 { "samples", &samples, FILLED });

static const Member *const parts[] = {
	[BOOT_RECORD_HEAD] = MEMBERS({ "boot_id", &id, REQUIRED },
				     { "number", &count, OPTIONAL },
				     { "machine_id", &id, OPTIONAL },
				     { "hostname", &string, OPTIONAL },
				     { "realtime_ns", &integer, OPTIONAL },
				     { "end", &ending, REQUIRED },
				     { "pevd_version", &string, OPTIONAL },
				     { "mode", &string, OPTIONAL },
				     { "system", &machine, FILLED },
				     { "log_offset_ns", &instant, OPTIONAL },
				     { "phases", &phases, REQUIRED },
				     { "events", &events, FILLED },
				     { "off_cpu", &off_cpu, OPTIONAL },
				     { "unavailable", &reasons, FILLED },
				     { "faults", &faults, FILLED }),
	[BOOT_RECORD_OWNERS] = MEMBERS({ "initcalls", &initcalls, FILLED },
				       { "modules", &modules, FILLED },
				       { "units", &units, FILLED }),
	[BOOT_RECORD_ALL] = MEMBERS({ "functions", &functions, FILLED },
				    { "recorded", &hits, FILLED },
				    { "profile", &profile, FILLED }),
};
/* clang-format on */

BootRecordPart record_format_part(const char *key)
{
	for (BootRecordPart part = BOOT_RECORD_OWNERS; part <= BOOT_RECORD_ALL; part++)
		for (const Member *member = parts[part]; member->key; member++)
			if (streq(member->key, key))
				return part;

	return BOOT_RECORD_HEAD;
}

static int check_version(json_object *json, Why *why)
{
	int64_t version = json_signed(json, "version");

	if (!streq(json_string(json, "format"), BOOT_RECORD_FORMAT))
		return why_set(why, -EBADMSG, "it is not a boot record");
	if (!json_object_is_type(json_get(json, "version"), json_type_int) || version < 1)
		return why_set(why, -EBADMSG, "it has no valid version");
	if (version > BOOT_RECORD_VERSION)
		return why_set(why, -EPROTONOSUPPORT,
			       "it is of version %" PRId64 ", and this pevctl reads up to %d",
			       version, BOOT_RECORD_VERSION);

	return 0;
}

static int check_phases(json_object *list, Why *why)
{
	PhaseRange last = {}, this = {};

	for (size_t i = 0; i < json_length(list); i++, last = this) {
		json_object *item = json_at(list, i);
		int64_t start = json_signed(item, "start_ns");

		phase_range_parse(json_string(item, "name"), &this);
		if (json_signed(item, "end_ns") < start)
			return why_set(why, -EBADMSG, "phases[%zu] ends before it starts", i);
		if (i > 0 && (this.first <= last.first ||
			      start != json_signed(json_at(list, i - 1), "end_ns")))
			return why_set(why, -EBADMSG, "phases[%zu] does not follow the last", i);
	}

	return 0;
}

static bool add_overflows(int64_t *total, int64_t n)
{
	return __builtin_add_overflow(*total, n, total) || *total > MAX_TOTAL;
}

static int check_counts(json_object *map, Why *why)
{
	json_object_object_foreach(map, name, item) {
		int64_t total = 0;

		for (Phase p = 0; p < N_BOOT_PHASES; p++) {
			json_object *list = json_get(json_get(item, "counts"), phase_name(p));

			for (size_t cpu = 0; cpu < json_length(list); cpu++)
				if (add_overflows(&total, number_at(list, cpu)))
					return why_set(why, -EBADMSG,
						       "the counts of %.48s overflow", name);
		}
	}

	return 0;
}

/* Those of one name are added up, and one that has not ended lasts until the boot does. */
static int check_owners(json_object *json, const char *key, Why *why)
{
	static const char *const times[] = { "duration_ns", "running_ns", "waiting_ns" };
	json_object *list = json_get(json, key), *marks = json_get(json, "phases");
	int64_t end = json_signed(json_at(marks, json_length(marks) - 1), "end_ns");
	int64_t totals[ELEMENTSOF(times)] = {};

	for (size_t i = 0; i < json_length(list); i++) {
		json_object *item = json_at(list, i);

		for (size_t k = 0; k < ELEMENTSOF(times); k++) {
			json_object *time = json_get(item, times[k]);
			int64_t ns = json_object_get_int64(time);

			if (k == 0 && !time && json_get(item, "start_ns"))
				ns = llabs(end - json_signed(item, "start_ns"));
			if (add_overflows(&totals[k], ns))
				return why_set(why, -EBADMSG, "the times of its %s overflow", key);
		}
	}

	return 0;
}

static bool is_in(json_object *item, size_t column, json_object *list)
{
	return number_at(item, column) < (int64_t)json_length(list);
}

typedef struct Extent {
	uint64_t frames, bytes;
} Extent;

static size_t length_of(json_object *strings, json_object *item, size_t column)
{
	return json_object_get_string_len(json_at(strings, number_at(item, column)));
}

/* Sets stacks[i + 1] to the extent of call i with its callers. */
static int check_calls(json_object *list, json_object *strings, Extent *stacks, Extent *total,
		       Why *why)
{
	for (size_t i = 0; i < json_length(list); i++) {
		json_object *item = json_at(list, i);
		int64_t caller = number_at(item, CALL_CALLER);
		size_t length;

		if (caller >= (int64_t)i || !is_in(item, CALL_NAME, strings))
			return why_set(why, -EBADMSG, "profile.calls[%zu] refers to nothing", i);

		length = length_of(strings, item, CALL_NAME);
		total->bytes += length;
		stacks[i + 1] = (Extent){ stacks[caller + 1].frames + 1,
					  stacks[caller + 1].bytes + length };
		if (stacks[i + 1].frames > MAX_STACK_DEPTH)
			return why_set(why, -EBADMSG, "it has a stack of more than %d frames",
				       MAX_STACK_DEPTH);
	}

	return 0;
}

static int check_profile(json_object *object, json_object *owners, Why *why)
{
	json_object *sampled = json_get(object, "events"), *strings = json_get(object, "names");
	json_object *frames = json_get(object, "calls"), *list = json_get(object, "samples");
	CLEANUP(freep) Extent *stacks = calloc(json_length(frames) + 1, sizeof(*stacks));
	int64_t weight = 0, n = 0;
	Extent total = {};
	int r;

	if (!stacks)
		return why_set_errno(why, -ENOMEM);

	r = check_calls(frames, strings, stacks, &total, why);
	if (r < 0)
		return r;

	for (size_t i = 0; i < json_length(list); i++) {
		json_object *item = json_at(list, i);
		const Extent *stack;

		if (!is_in(item, SAMPLE_EVENT, sampled) || !is_in(item, SAMPLE_CALL, frames) ||
		    !is_in(item, SAMPLE_TASK, strings) || !is_in(item, SAMPLE_UNIT, strings) ||
		    !is_in(item, SAMPLE_INITCALL, owners))
			return why_set(why, -EBADMSG, "profile.samples[%zu] refers to nothing", i);
		if (add_overflows(&weight, number_at(item, SAMPLE_WEIGHT)) ||
		    add_overflows(&n, number_at(item, SAMPLE_SAMPLES)))
			return why_set(why, -EBADMSG, "the weights of its profile overflow");

		stack = &stacks[number_at(item, SAMPLE_CALL) + 1];
		total.frames += stack->frames;
		total.bytes += stack->bytes + length_of(strings, item, SAMPLE_TASK) +
			       length_of(strings, item, SAMPLE_UNIT);
	}

	if (total.frames > MAX_SPELT_FRAMES || total.bytes > MAX_SPELT_BYTES)
		return why_set(why, -EFBIG, "its stacks add up to more than %d frames or %d MiB",
			       MAX_SPELT_FRAMES, MAX_SPELT_BYTES >> 20);
	return 0;
}

int record_format_check(json_object *json, BootRecordPart part, Why *why)
{
	int r = check_version(json, why);

	for (BootRecordPart p = BOOT_RECORD_HEAD; p <= MIN(part, BOOT_RECORD_ALL) && r == 0; p++)
		r = schema_check(json, parts[p], why);
	if (r == 0)
		r = check_phases(json_get(json, "phases"), why);
	if (r == 0)
		r = check_counts(json_get(json, "events"), why);
	if (r == 0 && part >= BOOT_RECORD_OWNERS)
		r = check_owners(json, "initcalls", why) ?: check_owners(json, "units", why);
	if (r == 0 && part == BOOT_RECORD_ALL)
		r = check_profile(json_get(json, "profile"), json_get(json, "initcalls"), why);

	return r;
}
