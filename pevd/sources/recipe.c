/* SPDX-License-Identifier: GPL-2.0 */
#include "sources/recipe.h"

#include "config/parameters.h"
#include "kernel/tracefs.h"

#define DEFAULT_CLOCK_HZ 19
/* A timer is seldom as late as this, even on a busy hypervisor. */
#define LATE_TIMER_NS (NSEC_PER_SEC / 50)
/* As in every sample of the persistent rings. */
#define BASIC_SAMPLE (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

static int find_software(const char *source)
{
	static const char *const names[] = {
		[PERF_COUNT_SW_CPU_CLOCK] = "cpu-clock",
		[PERF_COUNT_SW_TASK_CLOCK] = "task-clock",
		[PERF_COUNT_SW_PAGE_FAULTS] = "page-faults",
		[PERF_COUNT_SW_CONTEXT_SWITCHES] = "context-switches",
		[PERF_COUNT_SW_CPU_MIGRATIONS] = "cpu-migrations",
		[PERF_COUNT_SW_PAGE_FAULTS_MIN] = "minor-faults",
		[PERF_COUNT_SW_PAGE_FAULTS_MAJ] = "major-faults",
		[PERF_COUNT_SW_ALIGNMENT_FAULTS] = "alignment-faults",
		[PERF_COUNT_SW_EMULATION_FAULTS] = "emulation-faults",
		[PERF_COUNT_SW_CGROUP_SWITCHES] = "cgroup-switches",
	};

	for (size_t i = 0; i < ELEMENTSOF(names); i++)
		if (names[i] && parameter_same_source(names[i], source))
			return (int)i;

	return -ENOENT;
}

static int find_tracepoint(const char *source, uint64_t *id)
{
	CLEANUP(buffer_clear) Buffer text = {};
	int r = tracefs_read(source, "id", &text);

	if (r == 0)
		*id = strtoull((const char *)text.data, NULL, 10);
	return r;
}

bool recipe_has_tracepoint(const EventSetting *setting)
{
	uint64_t id;

	return find_tracepoint(setting->source, &id) == 0;
}

static bool has_long_header(const char *source)
{
	CLEANUP(buffer_clear) Buffer format = {};

	return tracefs_read(source, "format", &format) == 0 &&
	       strstr((const char *)format.data, " common_preempt_lazy_count;");
}

static bool is_rare(const char *source)
{
	for (const EventSetting *event = parameter_defaults; event->name; event++)
		if (event->raw && streq(event->source, source))
			return true;

	return false;
}

static bool is_fault(const Recipe *r)
{
	return r->type == PERF_TYPE_SOFTWARE && (r->software == PERF_COUNT_SW_PAGE_FAULTS ||
						 r->software == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
						 r->software == PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

static int refuse(PmuEvent *event, int error, const char *why)
{
	snprintf(event->error, sizeof(event->error), "%s", why);
	return error;
}

static void describe_samples(const EventSetting *setting, Recipe *r, PmuEvent *event)
{
	/* A clock is always sampled, for its count is the sum of its samples. */
	if (recipe_is_clock(r) && !r->period && !r->hz)
		r->hz = DEFAULT_CLOCK_HZ;
	if (!r->period && !r->hz && (setting->stack || setting->raw))
		r->period = 1;
	if (!r->period && !r->hz)
		return;

	event->sample_type =
		BASIC_SAMPLE | PERF_SAMPLE_PERIOD | (is_fault(r) ? PERF_SAMPLE_ADDR : 0) |
		(setting->stack ? PERF_SAMPLE_CALLCHAIN : 0) | (setting->raw ? PERF_SAMPLE_RAW : 0);
	if (is_rare(setting->source))
		event->flags |= PMU_EVENT_RARE;
	if (setting->raw && has_long_header(setting->source))
		event->flags |= PMU_EVENT_LONG_HEADER;
}

int recipe_make(const EventSetting *setting, Recipe *out, PmuEvent *event)
{
	CLEANUP(buffer_clear) Buffer definition = {};
	int software = find_software(setting->source), r = 0;
	uint64_t id;

	*event = (PmuEvent){};
	parameter_define(setting, &definition);
	snprintf(event->name, sizeof(event->name), "%s", setting->name);
	snprintf(event->definition, sizeof(event->definition), "%s",
		 (const char *)definition.data ?: "");

	*out = (Recipe){
		.type = software < 0 ? PERF_TYPE_TRACEPOINT : PERF_TYPE_SOFTWARE,
		.software = MAX(software, 0),
		.period = setting->period,
		.hz = setting->hz,
		.boot_hz = setting->boot_hz,
	};

	if (setting->func || setting->addr)
		return refuse(
			event, -EINVAL,
			"only the patched kernel has func= and addr=, from its boot parameters");
	/* An ordinary event on every CPU would come before those of "perf stat CMD", for good. */
	if (parameter_is_hardware(setting->source))
		return refuse(
			event, -EINVAL,
			"only the patched kernel has hardware events, from its boot parameters");
	if (software < 0)
		r = find_tracepoint(setting->source, &id);
	if (r == -ENOENT)
		return refuse(event, r,
			      "the kernel has no such tracepoint, or its module is not loaded");
	if (r < 0)
		return refuse(
			event, r == -ENODEV ? -ENOENT : -EINVAL,
			"tracefs is not mounted or may not be read, as under lockdown=confidentiality");

	if (recipe_is_clock(out) || startswith(setting->source, "sched:sched_stat_"))
		event->flags |= PMU_EVENT_NS;
	describe_samples(setting, out, event);
	return 0;
}

bool recipe_tracepoints(const Recipe *r, const PmuEvent *event, char room[static 256],
			const char *out[COUNTER_MAX_TRACEPOINTS + 1])
{
	const char *name = event->definition + strcspn(event->definition, ":") + 1;
	uint64_t id;

	out[0] = out[1] = out[2] = NULL;

	/* Those of system calls are made of one real tracepoint, which has them all. */
	if (r->type == PERF_TYPE_TRACEPOINT && !startswith(event->definition, "syscalls:")) {
		snprintf(room, 256, "%.*s", (int)strcspn(name, ","), name);
		out[0] = room;
	} else if (r->type == PERF_TYPE_SOFTWARE && r->software == PERF_COUNT_SW_CONTEXT_SWITCHES) {
		out[0] = "sched_switch";
	} else if (r->type == PERF_TYPE_SOFTWARE && r->software == PERF_COUNT_SW_PAGE_FAULTS &&
		   find_tracepoint("exceptions:page_fault_user", &id) == 0) {
		out[0] = "page_fault_user";
		out[1] = "page_fault_kernel";
	}

	return out[0];
}

const char *recipe_weight_field(const PmuEvent *event)
{
	if (!(event->flags & PMU_EVENT_NS))
		return NULL;

	return startswith(event->definition, "sched:sched_stat_runtime") ? "runtime" : "delay";
}

bool recipe_is_default_clock(const Recipe *r, const PmuEvent *event)
{
	const EventSetting *setting = parameter_find_default(event->name);

	return setting && recipe_is_clock(r) && r->hz == setting->hz &&
	       r->boot_hz == setting->boot_hz;
}

uint64_t recipe_rate(const Recipe *r, bool booting)
{
	uint64_t hz = booting && r->boot_hz ? r->boot_hz : r->hz;

	return r->period ?: recipe_is_clock(r) ? NSEC_PER_SEC / hz : hz;
}

int recipe_attr(const Recipe *r, const PmuEvent *event, bool booting, struct perf_event_attr *out)
{
	uint64_t config = r->software;
	/* Each time, for a module's tracepoint has a new ID whenever the module is loaded. */
	int error = r->type == PERF_TYPE_TRACEPOINT ? find_tracepoint(event->definition, &config) :
						      0;

	*out = (struct perf_event_attr){ .type = r->type, .config = config };
	if (error < 0 || !event->sample_type)
		return error;

	out->sample_type = event->sample_type | PERF_SAMPLE_CGROUP;
	out->sample_period = recipe_rate(r, booting);
	if (recipe_is_clock(r)) {
		out->config = PERF_COUNT_SW_CPU_CLOCK;
		out->exclude_idle = out->sample_period >= LATE_TIMER_NS;
	} else if (r->period > 1) {
		/* With it, the kernel would sample every hit. */
		out->sample_type &= ~(uint64_t)PERF_SAMPLE_PERIOD;
	} else {
		out->freq = r->hz > 0;
	}

	return 0;
}
