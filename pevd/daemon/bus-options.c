/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/bus-options.h"

#include "base/text.h"
#include "system/bus-names.h"

static const struct Key {
	const char *name;
	OptionKey key;
	bool is_string;
	size_t offset;
} keys[] = {
	{ "Event", OPTION_EVENT, true, offsetof(Options, event) },
	{ "Format", OPTION_FORMAT, true, offsetof(Options, format) },
	{ "Phase", OPTION_PHASE, true, offsetof(Options, phase) },
	{ "LastNs", OPTION_LAST_NS, false, offsetof(Options, last_ns) },
	{ "Unit", OPTION_UNIT, true, offsetof(Options, unit) },
	{ "Cpu", OPTION_CPU, false, offsetof(Options, cpu) },
	{ "Limit", OPTION_LIMIT, false, offsetof(Options, limit) },
	{ "By", OPTION_BY, true, offsetof(Options, by) },
	{ "Boot", OPTION_BOOT, true, offsetof(Options, boot) },
	{ "Until", OPTION_UNTIL, true, offsetof(Options, until) },
	{ "Since", OPTION_SINCE, true, offsetof(Options, since) },
	{ "SinceNs", OPTION_SINCE_NS, false, offsetof(Options, since_ns) },
	{ "UntilNs", OPTION_UNTIL_NS, false, offsetof(Options, until_ns) },
};

/* Any of the usual integer types, since each binding has its own favourite. */
static bool read_number(sd_bus_message *call, uint64_t *out)
{
	uint32_t u;
	int32_t i;
	int64_t x;

	if (sd_bus_message_read(call, "v", "t", out) > 0)
		return true;

	if (sd_bus_message_read(call, "v", "u", &u) > 0)
		x = u;
	else if (sd_bus_message_read(call, "v", "i", &i) > 0)
		x = i;
	else if (sd_bus_message_read(call, "v", "x", &x) <= 0)
		return false;

	*out = x;
	return x >= 0;
}

static int read_option(sd_bus_message *call, unsigned int allowed, Options *options,
		       sd_bus_error *error)
{
	const char *name;
	int r = sd_bus_message_read(call, "s", &name);

	if (r < 0)
		return r;

	for (const struct Key *key = keys; key < keys + ELEMENTSOF(keys); key++) {
		void *value = (char *)options + key->offset;

		if (!(key->key & allowed) || !streq(key->name, name))
			continue;

		options->given |= key->key;
		if (key->is_string && sd_bus_message_read(call, "v", "s", value) <= 0)
			return bus_invalid_args(error, "%s must be a string.", name);
		if (!key->is_string && !read_number(call, value))
			return bus_invalid_args(error, "%s must be an integer, and not negative.",
						name);
		return 0;
	}

	return bus_invalid_args(error, "%s has no option called %s.",
				sd_bus_message_get_member(call), name);
}

int options_read(sd_bus_message *call, unsigned int allowed, Options *options, sd_bus_error *error)
{
	int r = sd_bus_message_enter_container(call, SD_BUS_TYPE_ARRAY, "{sv}");

	while (r >= 0 &&
	       (r = sd_bus_message_enter_container(call, SD_BUS_TYPE_DICT_ENTRY, "sv")) > 0)
		r = read_option(call, allowed, options, error) ?:
								 sd_bus_message_exit_container(call);
	if (r < 0)
		return r;

	options->phases = PHASE_RANGE_ALL;
	if (options->phase && phase_range_parse(options->phase, &options->phases) < 0)
		return bus_invalid_args(error,
					"There is no phase called \"%s\"; use " PHASE_NAMES ".",
					options->phase);

	return 0;
}

int options_begin_call(BusObject *o, sd_bus_message *call, unsigned int allowed, Options *options,
		       sd_bus_error *error)
{
	int r = options_read(call, allowed, options, error);

	return r < 0 ? r : options_drain(o, options, error);
}

int options_drain(BusObject *o, const Options *options, sd_bus_error *error)
{
	if (o->core->mode == MODE_STOCK && options->phases.last == PHASE_KERNEL)
		return sd_bus_error_set(
			error, PEVD_ERROR_UNAVAILABLE,
			"The kernel phase is over before pevd starts; only the patched kernel has it.");
	if (o->core->mode == MODE_OFF)
		return sd_bus_error_set(
			error, PEVD_ERROR_UNAVAILABLE,
			"Nothing is collected: the kernel was booted with perf_persistent=off.");

	return drain_now(o->drain);
}

/* A path would have us read any file for the caller. */
int options_check_boot(const Options *options, sd_bus_error *error)
{
	if (!options->boot[0] || options->boot[strspn(options->boot, "0123456789abcdefABCDEF+-")])
		return bus_invalid_args(error, "Boot takes an offset or a boot ID.");

	return 0;
}

uint32_t options_rows(const Options *options)
{
	return options->limit == 0 ? PEVD_TOP_MAX_ROWS : MIN(options->limit, PEVD_TOP_MAX_ROWS);
}

Query options_query_of(const PmuEvent *event)
{
	Query query = query_of_event(event ? event->id : OFF_CPU_EVENT_ID);

	query.event_name = event ? event->name : OFF_CPU_EVENT;
	query.counts_ns = !event || event->flags & PMU_EVENT_NS;
	query.is_tracepoint = !event || pmu_event_is_tracepoint(event);
	return query;
}

int options_find_event(const BusObject *o, const char *name, const PmuEvent **out,
		       sd_bus_error *error)
{
	const PmuEvent *event = sources_find_event(o->core->sources, name);
	char reason[TEXT_SIZE(sizeof(event->error))];

	if (!event && streq(name, OFF_CPU_EVENT))
		return sd_bus_error_set(error, PEVD_ERROR_UNAVAILABLE,
					OFF_CPU_EVENT " has no count; ask for its profile.");
	if (!event)
		return sd_bus_error_setf(
			error, PEVD_ERROR_NO_SUCH_EVENT,
			"There is no event called \"%s\"; pevctl status lists them.", name);
	if (event->id == 0)
		return sd_bus_error_setf(error, PEVD_ERROR_UNAVAILABLE, "%s does not run: %s.",
					 name, text_escape_into(reason, event->error));

	*out = event;
	return 0;
}
