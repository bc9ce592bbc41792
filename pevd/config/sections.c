/* SPDX-License-Identifier: GPL-2.0 */
/* The keys of [Daemon], [History], [Check] and [Kernel]. */
#include "config/loader.h"
#include "config/value.h"

#define MAX_RECORDS 1000000
/* With fewer, the check could never pass. */
#define MIN_BASELINE_BOOTS 10
#define MIN_RING_BYTES (4 << 10)
#define MAX_RING_BYTES (256 << 20)

const Settings settings_defaults = {
	.summary_interval_ns = 3600 * NSEC_PER_SEC,
	.off_cpu = OFF_CPU_BOOT,
	.waits = true,
	.deadline_ns = 600 * NSEC_PER_SEC,
	.max_records = 100,
	.max_history_bytes = 64 << 20,
	.keeps_minutes = true,
	.minutes_max_age_ns = NSEC_PER_SEC * 86400 * 7,
	.minutes_max_bytes = 128 << 20,
	.baseline_boots = 20,
	.default_events = true,
};

static int set_summary_interval(Loader *l, char *value)
{
	uint64_t ns = settings_defaults.summary_interval_ns;

	if (value_truth(value) == 0 || strcasecmp(value, "infinity") == 0)
		ns = 0;
	else if (*value && value_span(l, value, &ns) < 0)
		return -EINVAL;
	if (ns > 0 && ns < NSEC_PER_SEC)
		return loader_problem(l, "%s= takes at least 1s, or no.", l->key);

	l->settings->summary_interval_ns = ns;
	return 0;
}

static int set_off_cpu(Loader *l, char *value)
{
	if (!*value)
		l->settings->off_cpu = settings_defaults.off_cpu;
	else if (strcasecmp(value, "boot") == 0)
		l->settings->off_cpu = OFF_CPU_BOOT;
	else if (strcasecmp(value, "always") == 0)
		l->settings->off_cpu = OFF_CPU_ALWAYS;
	else if (value_truth(value) == 0)
		l->settings->off_cpu = OFF_CPU_NEVER;
	else
		return loader_problem(l, "%s= takes boot, always or no, not \"%.80s\".", l->key,
				      value);

	return 0;
}

static int set_waits(Loader *l, char *value)
{
	return value_boolean(l, *value ? value : "yes", &l->settings->waits);
}

const Section daemon_section = {
	.name = "Daemon",
	.keys =
		(const Key[]){
			{ .name = "SummaryIntervalSec", .set = set_summary_interval },
			{ .name = "OffCpu", .set = set_off_cpu },
			{ .name = "Waits", .set = set_waits },
			{},
		},
};

static int set_deadline(Loader *l, char *value)
{
	uint64_t ns = settings_defaults.deadline_ns;

	if (*value && value_span(l, value, &ns) < 0)
		return -EINVAL;
	if (ns < NSEC_PER_SEC)
		return loader_problem(l, "%s= takes at least 1s.", l->key);

	l->settings->deadline_ns = ns;
	return 0;
}

static int set_records(Loader *l, const char *value, uint64_t least, uint64_t number, uint32_t *out)
{
	if (*value && value_number(l, value, least, MAX_RECORDS, &number) < 0)
		return -EINVAL;

	*out = number;
	return 0;
}

static int set_max_records(Loader *l, char *value)
{
	return set_records(l, value, 1, settings_defaults.max_records, &l->settings->max_records);
}

static int set_max_size(Loader *l, char *value)
{
	if (*value)
		return value_size(l, value, 1 << 10, UINT64_C(1) << 40,
				  &l->settings->max_history_bytes);

	l->settings->max_history_bytes = settings_defaults.max_history_bytes;
	return 0;
}

static int set_minutes(Loader *l, char *value)
{
	return value_boolean(l, *value ? value : "yes", &l->settings->keeps_minutes);
}

static int set_minutes_max_age(Loader *l, char *value)
{
	uint64_t ns = settings_defaults.minutes_max_age_ns;

	if (*value && value_span(l, value, &ns) < 0)
		return -EINVAL;
	if (ns < 3600 * NSEC_PER_SEC)
		return loader_problem(l, "%s= takes at least 1h. To keep nothing, say Minutes=no.",
				      l->key);

	l->settings->minutes_max_age_ns = ns;
	return 0;
}

static int set_minutes_max_size(Loader *l, char *value)
{
	if (*value)
		return value_size(l, value, 1 << 20, 1 << 30, &l->settings->minutes_max_bytes);

	l->settings->minutes_max_bytes = settings_defaults.minutes_max_bytes;
	return 0;
}

const Section history_section = {
	.name = "History",
	.keys =
		(const Key[]){
			{ .name = "DeadlineSec", .set = set_deadline },
			{ .name = "MaxRecords", .set = set_max_records },
			{ .name = "MaxSize", .set = set_max_size },
			{ .name = "Minutes", .set = set_minutes },
			{ .name = "MinutesMaxAgeSec", .set = set_minutes_max_age },
			{ .name = "MinutesMaxSize", .set = set_minutes_max_size },
			{},
		},
};

static int set_baseline_boots(Loader *l, char *value)
{
	return set_records(l, value, MIN_BASELINE_BOOTS, settings_defaults.baseline_boots,
			   &l->settings->baseline_boots);
}

const Section check_section = {
	.name = "Check",
	.keys =
		(const Key[]){
			{ .name = "BaselineBoots", .set = set_baseline_boots },
			{},
		},
};

static int set_default_events(Loader *l, char *value)
{
	return value_boolean(l, *value ? value : "yes", &l->settings->default_events);
}

static int set_ring_size(Loader *l, char *value)
{
	if (*value)
		return value_size(l, value, MIN_RING_BYTES, MAX_RING_BYTES,
				  &l->settings->ring_bytes);

	l->settings->ring_bytes = 0;
	return 0;
}

static void add_timed_function(Loader *l, const char *glob)
{
	Settings *s = l->settings;
	char **item;

	for (size_t i = 0; i < s->n_timed_functions && !l->error; i++)
		if (streq(s->timed_functions[i], glob))
			return;

	if (loader_check_room(l, s->n_timed_functions, "globs") < 0)
		return;

	item = LOADER_APPEND(l, s->timed_functions, s->n_timed_functions);
	if (item)
		*item = loader_copy(l, glob);
}

static int set_timed_functions(Loader *l, char *value)
{
	Settings *s = l->settings;
	char *rest = NULL;

	while (!*value && s->n_timed_functions > 0)
		free(s->timed_functions[--s->n_timed_functions]);

	for (char *glob; (glob = strtok_r(value, BLANKS ",", &rest)); value = NULL) {
		glob = value_unquote(glob);
		if (value_check_function_glob(l, glob) == 0)
			add_timed_function(l, glob);
	}

	return 0;
}

const Section kernel_section = {
	.name = "Kernel",
	.keys =
		(const Key[]){
			{ .name = "DefaultEvents", .set = set_default_events },
			{ .name = "RingSize", .set = set_ring_size },
			{ .name = "TimeFunctions", .set = set_timed_functions, .repeats = true },
			{},
		},
};
