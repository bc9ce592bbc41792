/* SPDX-License-Identifier: GPL-2.0 */
/*
 * [Event NAME]. With Source= a section defines its event anew, as a boot parameter does. Without,
 * it changes the event of that name: an earlier section's, or the kernel's default. Either way it
 * holds whole or not at all, since half of a definition could sample every hit of a hot event.
 */
#include <ctype.h>

#include "config/loader.h"
#include "config/parameters.h"
#include "config/value.h"

/* For EventDraft.given. */
enum {
	GIVEN_PERIOD = 1 << 0,
	GIVEN_HZ = 1 << 1,
	GIVEN_BOOT_HZ = 1 << 2,
	GIVEN_STACK = 1 << 3,
	GIVEN_RAW = 1 << 4,
	GIVEN_ADDR = 1 << 5,
	GIVEN_FUNC = 1 << 6,
};

void event_setting_clear(EventSetting *event)
{
	free(event->name);
	free(event->source);
	free(event->addr);
	free(event->func);
	*event = (EventSetting){};
}

static int set_string(Loader *l, unsigned int given, const char *value, char **out)
{
	l->draft.given |= given;
	free(*out);
	*out = loader_copy(l, *value ? value : NULL);
	return l->error;
}

static int set_number(Loader *l, unsigned int given, const char *value, uint64_t max, uint64_t *out)
{
	l->draft.given |= given;
	*out = 0;
	return *value ? value_number(l, value, 1, max, out) : 0;
}

static int set_flag(Loader *l, unsigned int given, const char *value, bool *out)
{
	l->draft.given |= given;
	return value_boolean(l, *value ? value : "no", out);
}

static int set_source(Loader *l, char *value)
{
	const char *fault = parameter_source_fault(value_lower(value));

	if (fault)
		return loader_problem(l, "Source=%.80s: %s", value, fault);

	return set_string(l, 0, value, &l->draft.event.source);
}

static int set_period(Loader *l, char *value)
{
	return set_number(l, GIVEN_PERIOD, value, INT64_MAX, &l->draft.event.period);
}

static int set_hz(Loader *l, char *value)
{
	return set_number(l, GIVEN_HZ, value, PARAMETER_MAX_HZ, &l->draft.event.hz);
}

static int set_boot_hz(Loader *l, char *value)
{
	return set_number(l, GIVEN_BOOT_HZ, value, PARAMETER_MAX_HZ, &l->draft.event.boot_hz);
}

static int set_stack(Loader *l, char *value)
{
	return set_flag(l, GIVEN_STACK, value, &l->draft.event.stack);
}

static int set_raw(Loader *l, char *value)
{
	return set_flag(l, GIVEN_RAW, value, &l->draft.event.raw);
}

static int set_addr(Loader *l, char *value)
{
	for (const char *p = value; *p; p++)
		if (!isalnum((uint8_t)*p) && *p != '_')
			return loader_problem(
				l, "Addr= takes the name of one field, not \"%.80s\".", value);

	return set_string(l, GIVEN_ADDR, value, &l->draft.event.addr);
}

static int set_func(Loader *l, char *value)
{
	if (*value && value_check_function_glob(l, value) < 0)
		return -EINVAL;

	return set_string(l, GIVEN_FUNC, value, &l->draft.event.func);
}

static int set_enabled(Loader *l, char *value)
{
	bool enabled = true;
	int r = *value ? value_boolean(l, value, &enabled) : 0;

	l->draft.disabled = !enabled;
	return r;
}

static int begin_event(Loader *l, char *name)
{
	if (!*name)
		return loader_problem(l, "The event needs a name, as in [Event wakeups].");
	if (value_check_event_name(l, value_lower(name)) < 0)
		return -EINVAL;
	if (streq(name, "event") || streq(name, "total"))
		return loader_problem(l, "perf reserves the name \"%s\". Choose another.", name);

	l->draft = (EventDraft){
		.event = { .name = loader_copy(l, name), .file = l->file, .line = l->line },
		.n_problems = l->settings->n_problems,
	};
	return l->error;
}

static EventSetting *find_event(const Settings *s, const char *name)
{
	for (size_t i = 0; i < s->n_events; i++)
		if (streq(s->events[i].name, name))
			return &s->events[i];

	return NULL;
}

static void remove_event(Settings *s, EventSetting *event)
{
	event_setting_clear(event);
	s->n_events--;
	memmove(event, event + 1, (s->events + s->n_events - event) * sizeof(*event));
}

/* A new Period= takes the place of the old Hz=, and the other way round. */
static void inherit(Loader *l, const EventSetting *from)
{
	EventSetting *event = &l->draft.event;
	unsigned int given = l->draft.given;
	bool by_period = event->period > 0, by_hz = event->hz > 0;

	event->source = loader_copy(l, from->source);
	if (!(given & GIVEN_PERIOD) && !by_hz)
		event->period = from->period;
	if (!(given & GIVEN_HZ) && !by_period)
		event->hz = from->hz;
	if (!(given & GIVEN_BOOT_HZ) && event->hz)
		event->boot_hz = from->boot_hz;
	if (!(given & GIVEN_STACK))
		event->stack = from->stack;
	if (!(given & GIVEN_RAW))
		event->raw = from->raw;
	if (!(given & GIVEN_ADDR))
		event->addr = loader_copy(l, from->addr);
	if (!(given & GIVEN_FUNC))
		event->func = loader_copy(l, from->func);
}

static void refuse(Loader *l, const EventSetting *event, const char *why)
{
	loader_problem_at(l, event->file, event->line, "[Event %s]: %s", event->name, why);
}

static void keep_draft(Loader *l)
{
	EventSetting *event = &l->draft.event, *place = find_event(l->settings, event->name);
	const EventSetting *earlier = place ?: parameter_find_default(event->name);
	const char *fault;

	if (l->draft.disabled) {
		if (place)
			remove_event(l->settings, place);
		else if (earlier && l->settings->default_events)
			refuse(l, event,
			       "The kernel cannot drop one default alone. Set DefaultEvents=no "
			       "under [Kernel], and add an empty [Event NAME] for each to keep.");
		return;
	}

	if (event->source && place && place->file == event->file)
		loader_problem_at(l, event->file, event->line,
				  "[Event %s] is defined on line %u too. Remove or rename one.",
				  event->name, place->line);
	if (!event->source && earlier)
		inherit(l, earlier);

	fault = event->source ? parameter_event_fault(event) : "It needs a Source=.";
	if (fault) {
		refuse(l, event, fault);
		return;
	}

	if (!place && loader_check_room(l, l->settings->n_events, "events") < 0)
		return;

	place = place ?: LOADER_APPEND(l, l->settings->events, l->settings->n_events);
	if (place) {
		event_setting_clear(place);
		*place = *event;
		*event = (EventSetting){};
	}
}

static void end_event(Loader *l)
{
	if (l->settings->n_problems == l->draft.n_problems && !l->error)
		keep_draft(l);
	event_setting_clear(&l->draft.event);
}

const Section event_section = {
	.name = "Event",
	.keys =
		(const Key[]){
			{ .name = "Source", .set = set_source },
			{ .name = "Period", .set = set_period },
			{ .name = "Hz", .set = set_hz },
			{ .name = "BootHz", .set = set_boot_hz },
			{ .name = "Stack", .set = set_stack },
			{ .name = "Raw", .set = set_raw },
			{ .name = "Addr", .set = set_addr },
			{ .name = "Func", .set = set_func },
			{ .name = "Enabled", .set = set_enabled },
			{},
		},
	.begin = begin_event,
	.end = end_event,
};

void loader_finish_events(Loader *l)
{
	Settings *s = l->settings;
	size_t n_running = 0;

	while (s->default_events && parameter_defaults[n_running].name)
		n_running++;

	for (size_t i = 0; i < s->n_events;) {
		EventSetting *event = &s->events[i];
		const EventSetting *replaced =
			s->default_events ? parameter_find_default(event->name) : NULL;

		if (replaced && !parameter_same_source(replaced->source, event->source)) {
			loader_problem_at(l, event->file, event->line,
					  "[Event %s]: The name belongs to the default event %s. "
					  "Choose another.",
					  event->name, replaced->source);
			remove_event(s, event);
		} else if (!replaced && ++n_running > PARAMETER_MAX_EVENTS) {
			refuse(l, event, "No more than 128 events can run, with the defaults.");
			remove_event(s, event);
		} else {
			i++;
		}
	}
}
