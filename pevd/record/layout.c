/* SPDX-License-Identifier: GPL-2.0 */
#include "record/layout.h"

#include <stddef.h>

#include "model/profile.h"

/* 36 years. A few such times can be added without overflow. */
#define MAX_TIME (INT64_C(1) << 60)
#define MAX_COUNT (INT64_MAX - 1)
#define MAX_NAMED 4096
/* Twice as many as can run, on as many CPUs as Linux can be built for. */
#define MAX_EVENTS 512
#define MAX_CPUS 8192
#define MAX_OWNERS 100000
#define MAX_CAUSES 1024
#define MAX_SOURCES 256
#define MAX_ROWS 4000000

/* clang-format off */

/* A column is its key, the member of T that holds it, its presence, and one of these types. */
#define COLUMN(name, member, when, ...) \
	{ .key = (name), .presence = (when), .offset = offsetof(T, member), \
	  .size = sizeof(((T *)0)->member), __VA_ARGS__ }
#define NUMBER(from, to) .type = COLUMN_NUMBER, .min = (from), .max = (to)
#define INTEGER NUMBER(-MAX_COUNT, MAX_COUNT)
#define COUNT NUMBER(0, MAX_COUNT)
#define INSTANT NUMBER(-MAX_TIME, MAX_TIME)
#define SPAN NUMBER(0, MAX_TIME)
/* 13 days, so that those of all causes can be added up. */
#define SHORT_SPAN NUMBER(0, INT64_C(1) << 50)
#define POSITION(from) NUMBER(from, INT32_MAX)
#define CHOICE(names, from, to) .type = COLUMN_CHOICE, .choices = (names), .min = (from), .max = (to)
#define PHASE(from) CHOICE(phase_names, from, PHASE_USERSPACE)
#define BOOL .type = COLUMN_BOOL
#define TEXT .type = COLUMN_TEXT
#define ID .type = COLUMN_ID
#define ROW(of) .type = COLUMN_ROW, .layout = &(of)
#define ROWS(of, most) .type = COLUMN_LIST, .layout = &(of), .max = (most)

#define LAYOUT(how, keyed, ...) { how, keyed, sizeof(T), (const Column[]){ __VA_ARGS__, {} } }
#define OBJECT(...) LAYOUT(FORM_OBJECT, false, __VA_ARGS__)
#define TUPLE(...) LAYOUT(FORM_TUPLE, false, __VA_ARGS__)
#define BY_PHASE(member, ...) \
	OBJECT(COLUMN("kernel", member[PHASE_KERNEL], OPTIONAL, __VA_ARGS__), \
	       COLUMN("initrd", member[PHASE_INITRD], OPTIONAL, __VA_ARGS__), \
	       COLUMN("userspace", member[PHASE_USERSPACE], OPTIONAL, __VA_ARGS__))

#define T struct { int64_t value; }
static const Layout count = LAYOUT(FORM_VALUE, false, COLUMN("count", value, REQUIRED, COUNT));
#undef T

#define T struct { const char *value; }
static const Layout string = LAYOUT(FORM_VALUE, false, COLUMN("name", value, REQUIRED, TEXT));
#undef T

#define T BootSystem
static const Layout machine = OBJECT(
	COLUMN("architecture", architecture, OPTIONAL, TEXT),
	COLUMN("cpu_model", cpu_model, OPTIONAL, TEXT),
	COLUMN("cpus", cpus, OPTIONAL, COUNT),
	COLUMN("memory_bytes", memory_bytes, OPTIONAL, COUNT),
	COLUMN("product", product, OPTIONAL, TEXT),
	COLUMN("kernel", kernel, OPTIONAL, TEXT),
	COLUMN("kernel_build", kernel_build, OPTIONAL, TEXT),
	COLUMN("cmdline", cmdline, OPTIONAL, TEXT),
	COLUMN("os", os, OPTIONAL, TEXT));
#undef T

#define T BootSoftReboot
static const Layout soft_reboot = OBJECT(
	COLUMN("kernel_boot_id", kernel_id, OPTIONAL, ID),
	COLUMN("number", number, OPTIONAL, NUMBER(1, UINT32_MAX)),
	COLUMN("ordered_ns", ordered, OPTIONAL, SPAN),
	COLUMN("start_ns", start, OPTIONAL, SPAN));
#undef T

#define T BootPhase
static const Layout phase = OBJECT(
	COLUMN("name", phase, REQUIRED, PHASE(PHASE_KERNEL)),
	COLUMN("start_ns", start, REQUIRED, INSTANT),
	COLUMN("end_ns", end, REQUIRED, INSTANT),
	COLUMN("counted_until_ns", counted_until, OPTIONAL, INSTANT));
#undef T

#define T BootGap
static const Layout gap = TUPLE(
	COLUMN("cpu", cpu, REQUIRED, COUNT),
	COLUMN("start_ns", start, REQUIRED, SPAN),
	COLUMN("end_ns", end, REQUIRED, SPAN));
#undef T

#define T BootShare
static const Layout share = TUPLE(
	COLUMN("enabled_ns", enabled, REQUIRED, SPAN),
	COLUMN("running_ns", running, REQUIRED, SPAN));
#undef T

#define T BootShares
static const Layout shares = BY_PHASE(phases, ROW(share));
#undef T

#define T struct { Numbers phases[N_BOOT_PHASES]; }
static const Layout counts = BY_PHASE(phases, ROWS(count, MAX_CPUS));
#undef T

#define T BootEvent
static const Layout event = LAYOUT(FORM_OBJECT, true,
	COLUMN("name", name, REQUIRED, TEXT),
	COLUMN("unit", unit, OPTIONAL, TEXT),
	COLUMN("source", source, OPTIONAL, TEXT),
	COLUMN("definition", definition, OPTIONAL, TEXT),
	COLUMN("since_ns", since, OPTIONAL, INSTANT),
	COLUMN("samples", samples, OPTIONAL, COUNT),
	COLUMN("lost", lost, OPTIONAL, COUNT),
	COLUMN("unlisted", unlisted, OPTIONAL, COUNT),
	COLUMN("gaps", gaps, OPTIONAL, ROWS(gap, MAX_ROWS)),
	COLUMN("shares", shares, OPTIONAL, ROW(shares)),
	COLUMN("counts", counts, ALWAYS, ROW(counts)));
#undef T

#define T BootOffCpu
static const Layout off_cpu = OBJECT(
	COLUMN("since_ns", since, OPTIONAL, INSTANT),
	COLUMN("until_ns", until, OPTIONAL, INSTANT),
	COLUMN("gap_ns", gap, OPTIONAL, SPAN),
	COLUMN("samples", samples, OPTIONAL, COUNT),
	COLUMN("lost", lost, OPTIONAL, COUNT));
#undef T

#define T BootUnavailable
static const Layout unavailable = LAYOUT(FORM_VALUE, true,
	COLUMN("name", name, REQUIRED, TEXT),
	COLUMN("reason", reason, REQUIRED, TEXT));
#undef T

#define T BootFaults
static const Layout faults = OBJECT(
	COLUMN("side_band_lost", side_band_lost, OPTIONAL, COUNT),
	COLUMN("malformed", malformed, OPTIONAL, COUNT),
	COLUMN("folded", folded, OPTIONAL, COUNT),
	COLUMN("calls_missed", calls_missed, OPTIONAL, COUNT),
	COLUMN("initcalls_missed", initcalls_missed, OPTIONAL, COUNT),
	COLUMN("initrd_units_missed", initrd_units_missed, OPTIONAL, COUNT));
#undef T

#define T OnPath
static const Layout on_path = OBJECT(
	COLUMN("time_ns", time, OPTIONAL, SHORT_SPAN),
	COLUMN("slack_ns", slack, ALWAYS, SHORT_SPAN));
#undef T

#define T BootInitcall
static const Layout initcall = OBJECT(
	COLUMN("name", name, REQUIRED, TEXT),
	COLUMN("phase", phase, REQUIRED, PHASE(PHASE_KERNEL)),
	COLUMN("start_ns", times.start, REQUIRED, INSTANT),
	COLUMN("duration_ns", times.duration, ALWAYS, SPAN),
	COLUMN("running_ns", times.running, ALWAYS, SPAN),
	COLUMN("waiting_ns", times.waiting, OPTIONAL, SPAN),
	COLUMN("blocked_ns", times.blocked, OPTIONAL, SPAN),
	COLUMN("result", result, ALWAYS, INTEGER),
	COLUMN("module", module, OPTIONAL, TEXT),
	COLUMN("unit", unit, OPTIONAL, TEXT),
	COLUMN("path", path, OPTIONAL, ROW(on_path)));
#undef T

#define T BootModule
static const Layout module = OBJECT(
	COLUMN("name", name, REQUIRED, TEXT),
	COLUMN("time_ns", time, OPTIONAL, INSTANT));
#undef T

#define T BootUnit
static const Layout unit = OBJECT(
	COLUMN("name", name, REQUIRED, TEXT),
	COLUMN("phase", phase, REQUIRED, PHASE(PHASE_INITRD)),
	COLUMN("start_ns", times.start, ALWAYS, INSTANT),
	COLUMN("duration_ns", times.duration, ALWAYS, SPAN),
	COLUMN("critical", critical, ALWAYS, BOOL),
	COLUMN("running_ns", times.running, ALWAYS, SPAN),
	COLUMN("waiting_ns", times.waiting, ALWAYS, SPAN),
	COLUMN("blocked_ns", times.blocked, ALWAYS, SPAN),
	COLUMN("partial", partial, OPTIONAL, BOOL),
	COLUMN("path", path, OPTIONAL, ROW(on_path)));
#undef T

#define T BootCause
static const Layout cause = OBJECT(
	COLUMN("name", name, REQUIRED, TEXT),
	COLUMN("kind", kind, REQUIRED, TEXT),
	COLUMN("unit", unit, ALWAYS, TEXT),
	COLUMN("phase", phase, REQUIRED, PHASE(PHASE_KERNEL)),
	COLUMN("time_ns", time, REQUIRED, SHORT_SPAN),
	COLUMN("saving_ns", saving, ALWAYS, SHORT_SPAN),
	COLUMN("asleep_ns", asleep, ALWAYS, SHORT_SPAN),
	COLUMN("text", text, ALWAYS, TEXT),
	COLUMN("unowned_ns", unowned, OPTIONAL, SHORT_SPAN));
#undef T

#define T BootFunction
static const Layout function = OBJECT(
	COLUMN("name", name, REQUIRED, TEXT),
	COLUMN("calls", calls, REQUIRED, SPAN),
	COLUMN("total_ns", total, REQUIRED, SPAN),
	COLUMN("self_ns", self, REQUIRED, SPAN),
	COLUMN("sleep_ns", sleep, REQUIRED, SPAN));
#undef T

#define T struct { BootFunctions phases[N_BOOT_PHASES]; }
static const Layout functions = BY_PHASE(phases, ROWS(function, MAX_ROWS));
#undef T

#define T BootField
static const Layout field = LAYOUT(FORM_VALUE, true,
	COLUMN("name", name, REQUIRED, TEXT),
	COLUMN("value", value, REQUIRED, .type = COLUMN_SCALAR));
#undef T

#define T BootHit
static const Layout hit = OBJECT(
	COLUMN("name", name, REQUIRED, TEXT),
	COLUMN("time_ns", time, REQUIRED, INSTANT),
	COLUMN("cpu", cpu, REQUIRED, COUNT),
	COLUMN("fields", fields, ALWAYS, ROWS(field, MAX_ROWS)));
#undef T

#define T BootCall
static const Layout call = TUPLE(
	COLUMN("caller", caller, REQUIRED, POSITION(-1)),
	COLUMN("name", name, REQUIRED, POSITION(0)),
	COLUMN("kernel", kernel, REQUIRED, NUMBER(0, 1)));
#undef T

#define T BootSample
static const Layout sample = TUPLE(
	COLUMN("event", event, REQUIRED, POSITION(0)),
	COLUMN("phase", phase, REQUIRED, NUMBER(0, N_BOOT_PHASES - 1)),
	COLUMN("call", call, REQUIRED, POSITION(0)),
	COLUMN("task", task, REQUIRED, POSITION(0)),
	COLUMN("unit", unit, REQUIRED, POSITION(0)),
	COLUMN("cpu", cpu, REQUIRED, NUMBER(-1, CPU_FOLDED - 1)),
	COLUMN("initcall", initcall, REQUIRED, POSITION(-1)),
	COLUMN("weight", weight, REQUIRED, COUNT),
	COLUMN("samples", samples, REQUIRED, COUNT));
#undef T

#define T BootMapping
static const Layout mapping = OBJECT(
	COLUMN("name", name, REQUIRED, TEXT),
	COLUMN("build_id", build_id, OPTIONAL, TEXT),
	COLUMN("offset", offset, OPTIONAL, NUMBER(0, MAPPING_MAX_NUMBER)),
	COLUMN("address", address, OPTIONAL, NUMBER(0, MAPPING_MAX_NUMBER)),
	COLUMN("size", size, OPTIONAL, NUMBER(0, MAPPING_MAX_NUMBER)));
#undef T

#define T BootPlace
static const Layout place = TUPLE(
	COLUMN("mapping", mapping, REQUIRED, POSITION(0)),
	COLUMN("offset", offset, REQUIRED, NUMBER(-1, MAPPING_MAX_NUMBER)));
#undef T

#define T BootProfile
static const Layout profile = OBJECT(
	COLUMN("events", events, ALWAYS, ROWS(string, MAX_NAMED)),
	COLUMN("names", names, ALWAYS, ROWS(string, MAX_ROWS)),
	COLUMN("calls", calls, ALWAYS, ROWS(call, MAX_ROWS)),
	COLUMN("samples", samples, ALWAYS, ROWS(sample, MAX_ROWS)),
	COLUMN("mappings", mappings, OPTIONAL, ROWS(mapping, MAX_ROWS)),
	COLUMN("places", places, OPTIONAL, ROWS(place, MAX_ROWS)));
#undef T

#define T BootJob
static const Layout job = OBJECT(
	COLUMN("name", name, REQUIRED, TEXT),
	COLUMN("start_ns", start, ALWAYS, INSTANT),
	COLUMN("end_ns", end, ALWAYS, INSTANT),
	COLUMN("result", result, ALWAYS, TEXT),
	COLUMN("after", after, OPTIONAL, TEXT));
#undef T

#define T BootSource
static const Layout source = OBJECT(
	COLUMN("name", name, REQUIRED, TEXT),
	COLUMN("file", file, OPTIONAL, TEXT),
	COLUMN("setting", setting, OPTIONAL, TEXT),
	COLUMN("pid", pid, OPTIONAL, COUNT));
#undef T

#define T BootWaitSpan
static const Layout wait_span = OBJECT(
	COLUMN("since_ns", since, OPTIONAL, INSTANT),
	COLUMN("until_ns", until, OPTIONAL, INSTANT),
	COLUMN("lost", lost, OPTIONAL, COUNT));
#undef T

#define T BootSpan
static const Layout span = TUPLE(
	COLUMN("start_ns", start, REQUIRED, INSTANT),
	COLUMN("end_ns", end, REQUIRED, INSTANT));
#undef T

#define T BootActor
static const Layout actor = OBJECT(
	COLUMN("kind", kind, REQUIRED, CHOICE(actor_kind_names, ACTOR_THREAD, ACTOR_PROBE)),
	COLUMN("parent", parent, REQUIRED, POSITION(-1)),
	COLUMN("start_ns", start, REQUIRED, INSTANT),
	COLUMN("end_ns", end, OPTIONAL, INSTANT),
	COLUMN("name", name, OPTIONAL, TEXT),
	COLUMN("pid", pid, OPTIONAL, COUNT),
	COLUMN("tid", tid, OPTIONAL, COUNT),
	COLUMN("result", result, OPTIONAL, INTEGER),
	COLUMN("kernel", is_kernel, OPTIONAL, BOOL),
	COLUMN("unit", unit, OPTIONAL, TEXT),
	COLUMN("file", file, OPTIONAL, TEXT),
	COLUMN("device", device, OPTIONAL, TEXT));
#undef T

#define T BootShutdown
static const Layout shutdown_span = OBJECT(
	COLUMN("action", action, OPTIONAL, TEXT),
	COLUMN("start_ns", start, OPTIONAL, SPAN),
	COLUMN("end_ns", end, OPTIONAL, SPAN),
	COLUMN("seen", seen, OPTIONAL, CHOICE(shutdown_seen_names, SEEN_PART, SEEN_UNTIL_KILL)));
#undef T

#define T StopJob
static const Layout stop_job = OBJECT(
	COLUMN("name", name, REQUIRED, TEXT),
	COLUMN("start_ns", start, ALWAYS, SPAN),
	COLUMN("end_ns", end, ALWAYS, SPAN),
	COLUMN("result", result, ALWAYS, TEXT),
	COLUMN("manager", manager, OPTIONAL, TEXT),
	COLUMN("file", file, OPTIONAL, TEXT),
	COLUMN("after", after, OPTIONAL, TEXT));
#undef T

#define T StopStage
static const Layout stop_stage = OBJECT(
	COLUMN("job", job, REQUIRED, POSITION(0)),
	COLUMN("state", state, REQUIRED, TEXT),
	COLUMN("start_ns", start, REQUIRED, SPAN),
	COLUMN("timed_out", has_timed_out, OPTIONAL, BOOL),
	COLUMN("pid", task.pid, OPTIONAL, COUNT),
	COLUMN("task", task.name, OPTIONAL, TEXT),
	COLUMN("file", task.file, OPTIONAL, TEXT),
	COLUMN("unit", task.unit, OPTIONAL, TEXT),
	COLUMN("task_state", task.state, OPTIONAL, TEXT),
	COLUMN("sigterm", task.sigterm, OPTIONAL, TEXT),
	COLUMN("stack", task.stack, OPTIONAL, TEXT));
#undef T

#define T BootDeath
static const Layout death = OBJECT(
	COLUMN("time_ns", time, OPTIONAL, INSTANT),
	COLUMN("phase", phase, OPTIONAL, TEXT),
	COLUMN("message", message, OPTIONAL, TEXT),
	COLUMN("cpu", cpu, OPTIONAL, COUNT),
	COLUMN("samples_since_ns", samples_since, OPTIONAL, INSTANT),
	COLUMN("recorded_since_ns", recorded_since, OPTIONAL, INSTANT),
	COLUMN("damaged_bytes", damaged, OPTIONAL, COUNT),
	COLUMN("unread", unread, OPTIONAL, COUNT),
	COLUMN("cpus_missed", cpus_missed, OPTIONAL, COUNT),
	COLUMN("modules_missed", modules_missed, OPTIONAL, COUNT));
#undef T

#define T LastCpu
static const Layout last_cpu = OBJECT(
	COLUMN("cpu", cpu, REQUIRED, COUNT),
	COLUMN("time_ns", time, ALWAYS, INSTANT),
	COLUMN("task", task, ALWAYS, TEXT),
	COLUMN("pid", pid, ALWAYS, COUNT),
	COLUMN("tid", tid, ALWAYS, COUNT),
	COLUMN("unit", unit, ALWAYS, TEXT),
	COLUMN("initcall", initcall, ALWAYS, TEXT),
	COLUMN("task_since_ns", task_since, ALWAYS, INSTANT),
	COLUMN("stack", stack, ALWAYS, TEXT),
	COLUMN("stack_ns", stack_time, ALWAYS, INSTANT),
	COLUMN("clock_since_ns", clock_since, ALWAYS, INSTANT),
	COLUMN("samples_since_ns", samples_since, ALWAYS, INSTANT),
	COLUMN("wakes_since_ns", wakes_since, ALWAYS, INSTANT));
#undef T

#define T LastCount
static const Layout last_count = OBJECT(
	COLUMN("name", name, REQUIRED, TEXT),
	COLUMN("cpu", cpu, REQUIRED, COUNT),
	COLUMN("time_ns", time, REQUIRED, INSTANT),
	COLUMN("count", count, REQUIRED, COUNT),
	COLUMN("lost", lost, OPTIONAL, COUNT));
#undef T

#define T LastWake
static const Layout last_wake = OBJECT(
	COLUMN("time_ns", time, REQUIRED, INSTANT),
	COLUMN("cpu", cpu, REQUIRED, COUNT),
	COLUMN("tid", tid, REQUIRED, COUNT),
	COLUMN("task", task, REQUIRED, TEXT),
	COLUMN("waker_tid", waker_tid, ALWAYS, COUNT),
	COLUMN("waker", waker, ALWAYS, TEXT),
	COLUMN("interrupt", in_interrupt, ALWAYS, BOOL));
#undef T

#define T LastSample
static const Layout last_sample = TUPLE(
	COLUMN("time_ns", time, REQUIRED, INSTANT),
	COLUMN("event", event, REQUIRED, POSITION(0)),
	COLUMN("phase", phase, REQUIRED, NUMBER(0, PHASE_RUNTIME)),
	COLUMN("call", call, REQUIRED, POSITION(0)),
	COLUMN("task", task, REQUIRED, POSITION(0)),
	COLUMN("unit", unit, REQUIRED, POSITION(0)),
	COLUMN("cpu", cpu, REQUIRED, NUMBER(0, CPU_FOLDED - 1)),
	COLUMN("weight", weight, REQUIRED, COUNT));
#undef T

#define T Boot
#define LAST(name, member, of, most) \
	COLUMN("last_" name, last.member, OPTIONAL, ROWS(of, most), .part = PART_LAST)
const Layout boot_layout = OBJECT(
	COLUMN("boot_id", id, REQUIRED, ID),
	COLUMN("number", number, OPTIONAL, COUNT),
	COLUMN("machine_id", machine_id, OPTIONAL, ID),
	COLUMN("hostname", hostname, OPTIONAL, TEXT),
	COLUMN("realtime_ns", realtime, OPTIONAL, INTEGER),
	COLUMN("end", end, REQUIRED, CHOICE(boot_end_names, END_FINISHED, END_DIED)),
	COLUMN("stopped", stopped, OPTIONAL, CHOICE(boot_stop_names, STOP_UNKNOWN, STOP_SOFT_REBOOT)),
	COLUMN("soft_reboot", soft_reboot, OPTIONAL, ROW(soft_reboot)),
	COLUMN("pevd_version", pevd_version, OPTIONAL, TEXT),
	COLUMN("mode", mode, OPTIONAL, TEXT),
	COLUMN("system", system, ALWAYS, ROW(machine)),
	COLUMN("log_offset_ns", log_offset, OPTIONAL, INSTANT),
	COLUMN("firmware_ns", firmware, OPTIONAL, SHORT_SPAN),
	COLUMN("loader_ns", loader, OPTIONAL, SHORT_SPAN),
	COLUMN("shutdown", shutdown, OPTIONAL, ROW(shutdown_span)),
	COLUMN("death", death, OPTIONAL, ROW(death)),
	COLUMN("off_cpu", off_cpu, OPTIONAL, ROW(off_cpu)),
	COLUMN("waits", wait_span, OPTIONAL, ROW(wait_span)),
	COLUMN("faults", faults, ALWAYS, ROW(faults)),
	COLUMN("phases", phases, REQUIRED, ROWS(phase, N_BOOT_PHASES)),
	COLUMN("events", events, ALWAYS, ROWS(event, MAX_EVENTS)),
	COLUMN("unavailable", unavailable, ALWAYS, ROWS(unavailable, MAX_NAMED)),
	COLUMN("initcalls", initcalls, ALWAYS, ROWS(initcall, MAX_OWNERS), .part = PART_OWNERS),
	COLUMN("modules", modules, ALWAYS, ROWS(module, MAX_OWNERS), .part = PART_OWNERS),
	COLUMN("units", units, ALWAYS, ROWS(unit, MAX_OWNERS), .part = PART_OWNERS),
	COLUMN("causes", causes, OPTIONAL, ROWS(cause, MAX_CAUSES), .part = PART_OWNERS),
	COLUMN("functions", functions, ALWAYS, ROW(functions), .part = PART_FUNCTIONS),
	COLUMN("recorded", recorded, ALWAYS, ROWS(hit, MAX_ROWS), .part = PART_RECORDED),
	COLUMN("profile", profile, ALWAYS, ROW(profile), .part = PART_PROFILE),
	COLUMN("jobs", jobs, OPTIONAL, ROWS(job, MAX_OWNERS), .part = PART_JOBS),
	COLUMN("sources", sources, OPTIONAL, ROWS(source, MAX_SOURCES), .part = PART_JOBS),
	COLUMN("wait_gaps", waits.gaps, OPTIONAL, ROWS(span, MAX_ROWS), .part = PART_WAITS),
	COLUMN("actors", waits.actors, OPTIONAL, ROWS(actor, MAX_ROWS), .part = PART_WAITS),
	COLUMN("wait_stacks", waits.stacks, OPTIONAL, ROWS(string, MAX_ROWS), .part = PART_WAITS),
	COLUMN("wait_origins", waits.origins, OPTIONAL, ROWS(string, MAX_ROWS), .part = PART_WAITS),
	COLUMN("slices", waits.pages, OPTIONAL, ROWS(string, MAX_NAMED), .part = PART_WAITS),
	COLUMN("stop_jobs", stops.jobs, OPTIONAL, ROWS(stop_job, SHUTDOWN_MAX_JOBS),
	       .part = PART_SHUTDOWN),
	COLUMN("stop_stages", stops.stages, OPTIONAL, ROWS(stop_stage, SHUTDOWN_MAX_STAGES),
	       .part = PART_SHUTDOWN),
	LAST("cpus", cpus, last_cpu, MAX_CPUS),
	LAST("counts", counts, last_count, MAX_ROWS),
	LAST("wakes", wakes, last_wake, MAX_ROWS),
	LAST("recorded", recorded, hit, MAX_ROWS),
	LAST("log", log, string, MAX_ROWS),
	LAST("samples", samples, last_sample, MAX_ROWS),
	LAST("events", profile.events, string, MAX_NAMED),
	LAST("names", profile.names, string, MAX_ROWS),
	LAST("calls", profile.calls, call, MAX_ROWS),
	LAST("mappings", profile.mappings, mapping, MAX_ROWS),
	LAST("places", profile.places, place, MAX_ROWS));
#undef T

/* clang-format on */

static void mark_unknown(const Layout *layout, char *row)
{
	for (const Column *column = layout->columns; column->key; column++)
		if (column->type == COLUMN_ROW)
			mark_unknown(column->layout, row + column->offset);
		else if (column->type == COLUMN_NUMBER && column->presence != REQUIRED)
			column_set_number(column, row + column->offset, UNKNOWN);
}

void row_init(const Layout *layout, void *row)
{
	mark_unknown(layout, memset(row, 0, layout->size));
}

void *rows_add(Arena *arena, Rows *rows, const Layout *layout)
{
	char *items = arena_reserve(arena, rows->items, rows->n + 1, layout->size);

	if (!items)
		return NULL;

	rows->items = items;
	row_init(layout, items + rows->n * layout->size);
	return items + rows->n++ * layout->size;
}

bool column_is_known(const Column *column, const void *value)
{
	switch (column->type) {
	case COLUMN_NUMBER:
		return known(column_number(column, value));
	case COLUMN_CHOICE:
		return column->presence == REQUIRED || column_number(column, value) != 0;
	case COLUMN_BOOL:
		return *(const bool *)value;
	case COLUMN_ROW:
		return column->presence != OPTIONAL || *(const bool *)value;
	case COLUMN_LIST:
		return ((const Rows *)value)->items;
	default:
		return *(const char *const *)value;
	}
}

bool is_id(const char *text)
{
	return strspn(text, "0123456789abcdef") == BOOT_ID_SIZE - 1 && !text[BOOT_ID_SIZE - 1];
}

bool is_decimal(const char *text)
{
	const char *digits = text + (text[0] == '-');
	const char *most = digits > text ? "9223372036854775808" : "18446744073709551615";
	size_t n = 0;

	while (digits[n] >= '0' && digits[n] <= '9')
		n++;
	if (n == 0 || digits[n] || (n > 1 && digits[0] == '0'))
		return false;

	return n < strlen(most) || (n == strlen(most) && strcmp(digits, most) <= 0);
}
