/* SPDX-License-Identifier: GPL-2.0 */
#include "config/parameters.h"

#include <inttypes.h>

#define FUNCTION_SOURCE "ftrace:function"
#define WORD "abcdefghijklmnopqrstuvwxyz0123456789_-"

const EventSetting parameter_defaults[] = {
	{ .name = "sched_switch", .source = "sched:sched_switch" },
	{ .name = "sched_process_fork", .source = "sched:sched_process_fork" },
	{ .name = "sched_process_exec", .source = "sched:sched_process_exec" },
	{ .name = "sched_stat_runtime", .source = "sched:sched_stat_runtime" },
	{ .name = "irq_handler_entry", .source = "irq:irq_handler_entry" },
	{ .name = "softirq_entry", .source = "irq:softirq_entry" },
	{ .name = "block_rq_complete", .source = "block:block_rq_complete" },
	{ .name = "page_faults", .source = "page-faults" },
	{ .name = "cpu_clock", .source = "cpu-clock", .hz = 19, .boot_hz = 499, .stack = true },
	{ .name = "initcall_start", .source = "initcall:initcall_start", .raw = true },
	{ .name = "initcall_finish", .source = "initcall:initcall_finish", .raw = true },
	{ .name = "module_load", .source = "module:module_load", .raw = true },
	{ .name = "mark_victim", .source = "oom:mark_victim", .raw = true },
	{ .name = "mce_record", .source = "mce:mce_record", .raw = true },
	{},
};

const EventSetting *parameter_find_default(const char *name)
{
	for (const EventSetting *event = parameter_defaults; event->name; event++)
		if (streq(event->name, name))
			return event;

	return NULL;
}

/* To the kernel's parser, "-" and "_" are the same. */
static bool same_word(const char *a, const char *b)
{
	for (; *a && *b; a++, b++)
		if (*a != *b && !(strchr("-_", *a) && strchr("-_", *b)))
			return false;

	return *a == *b;
}

typedef const char *const Aliases[2];

/* The first of an event's names, or NULL. */
static const char *find_event(const Aliases *names, size_t n, const char *source)
{
	for (size_t i = 0; i < n; i++)
		if (same_word(source, names[i][0]) || same_word(source, names[i][1] ?: names[i][0]))
			return names[i][0];

	return NULL;
}

static const char *software_event(const char *source)
{
	static Aliases names[] = {
		{ "cpu-clock" },
		{ "task-clock" },
		{ "page-faults", "faults" },
		{ "minor-faults" },
		{ "major-faults" },
		{ "context-switches", "cs" },
		{ "cpu-migrations", "migrations" },
		{ "alignment-faults" },
		{ "emulation-faults" },
		{ "cgroup-switches" },
	};

	return find_event(names, ELEMENTSOF(names), source);
}

static const char *hardware_event(const char *source)
{
	static Aliases names[] = {
		{ "cycles", "cpu-cycles" },
		{ "instructions" },
		{ "cache-references" },
		{ "cache-misses" },
		{ "branches", "branch-instructions" },
		{ "branch-misses" },
		{ "bus-cycles" },
		{ "stalled-cycles-frontend", "idle-cycles-frontend" },
		{ "stalled-cycles-backend", "idle-cycles-backend" },
		{ "ref-cycles" },
	};

	return find_event(names, ELEMENTSOF(names), source);
}

bool parameter_is_hardware(const char *source)
{
	return hardware_event(source);
}

static bool is_clock(const char *source)
{
	return same_word(source, "cpu-clock") || same_word(source, "task-clock");
}

bool parameter_same_source(const char *a, const char *b)
{
	return streq(software_event(a)	       ?:
			     hardware_event(a) ?:
						 a,
		     software_event(b)	       ?:
			     hardware_event(b) ?:
						 b);
}

const char *parameter_source_fault(const char *source)
{
	const char *colon = source + strspn(source, WORD);

	if (software_event(source) || hardware_event(source))
		return NULL;
	if (strchr(source, ','))
		return "It takes one event. Each option is a key of its own, such as Period=.";
	if (colon == source || *colon != ':' || !colon[1] || colon[1 + strspn(colon + 1, WORD)])
		return "It is neither a software event such as page-faults, a hardware event such "
		       "as cycles, nor a tracepoint written as system:name.";

	return NULL;
}

const char *parameter_event_fault(const EventSetting *e)
{
	bool is_function = streq(e->source, FUNCTION_SOURCE);
	bool is_tracepoint = !is_function && strchr(e->source, ':');

	if (is_function && !e->func)
		return FUNCTION_SOURCE " needs Func=.";
	if (e->func && !is_function)
		return "Func= is for Source=" FUNCTION_SOURCE ".";
	if (e->raw && !is_tracepoint)
		return "Raw= is for tracepoints.";
	if (e->addr && !is_tracepoint)
		return "Addr= is for tracepoints. Page faults have an address anyway.";
	if (e->period && e->hz)
		return "Period= and Hz= exclude each other.";
	if (e->boot_hz && !e->hz)
		return "BootHz= needs Hz=.";
	if (is_clock(e->source) && e->period && e->period < NSEC_PER_SEC / PARAMETER_MAX_HZ)
		return "A clock's Period= is in nanoseconds, and at least 100000.";
	/* Each sample would cause the next. */
	if (streq(e->source, "irq_vectors:irq_work_exit") &&
	    (e->period || e->hz || e->stack || e->raw || e->addr))
		return "This tracepoint can be counted, but not sampled.";

	return NULL;
}

/* The command line is short, so a name that the kernel would choose anyway is left out. */
static bool needs_name(const EventSetting *event)
{
	const char *colon = strchr(event->source, ':');

	return event->func || !same_word(event->name, colon ? colon + 1 : event->source);
}

void parameter_define(const EventSetting *event, Buffer *out)
{
	buffer_printf(out, "%s", event->source);
	if (needs_name(event))
		buffer_printf(out, ",name=%s", event->name);
	if (event->period)
		buffer_printf(out, ",period=%" PRIu64, event->period);
	if (event->hz)
		buffer_printf(out, ",hz=%" PRIu64, event->hz);
	if (event->boot_hz)
		buffer_printf(out, ",boot_hz=%" PRIu64, event->boot_hz);
	if (event->stack)
		buffer_printf(out, ",stack");
	if (event->raw)
		buffer_printf(out, ",raw");
	if (event->addr)
		buffer_printf(out, ",addr=%s", event->addr);
	if (event->func)
		buffer_printf(out, ",func=%s", event->func);
}

static void begin_parameter(Buffer *out, const char *text)
{
	buffer_printf(out, "%s%s", out->size > 0 ? " " : "", text);
}

int parameters_format(const Settings *s, Buffer *out)
{
	buffer_printf(out, "%s", "");

	/* First, for it drops whatever came before. */
	if (!s->default_events)
		begin_parameter(out, "perf_persistent=clear");

	for (size_t i = 0; i < s->n_events; i++) {
		begin_parameter(out, "perf_persistent=");
		parameter_define(&s->events[i], out);
	}

	if (s->ring_bytes > 0) {
		uint64_t kib = (s->ring_bytes + 1023) / 1024;

		begin_parameter(out, "perf_persistent_ring=");
		if (kib % 1024 == 0)
			buffer_printf(out, "%" PRIu64 "M", kib / 1024);
		else
			buffer_printf(out, "%" PRIu64 "K", kib);
	}

	if (!s->waits)
		begin_parameter(out, "perf_persistent_waits=0");

	if (s->n_timed_functions > 0)
		begin_parameter(out, "perf_persistent_graph=");
	for (size_t i = 0; i < s->n_timed_functions; i++)
		buffer_printf(out, "%s%s", i > 0 ? "," : "", s->timed_functions[i]);

	return out->error;
}
