/* SPDX-License-Identifier: GPL-2.0 */

/*
 * Questions are sent without waiting for the answers. systemd answers them in order, and before it
 * runs another job, so in the initramfs they are not overtaken by switch-root. What changes after an
 * answer comes as a signal, which stays in the socket for however long we take to read it.
 *
 * A question costs PID 1 about 100,000 instructions, and a signal five times as many. So none is asked
 * before it is known to matter, and nobody listens for longer than it must.
 */

#include "system/unit-watch-parts.h"

#include "model/chain.h"

#define UNIT_PATH SYSTEMD_PATH "/unit"
#define PROPERTIES "org.freedesktop.DBus.Properties"
#define ANSWER_USEC (25 * USEC_PER_SEC)
/* dbus-daemon allows 128. */
#define MAX_OPEN_ON_BUS 100
#define COMMAND "sasbttttuii"
#define COMMANDS "a(" COMMAND ")"
/* The default RestartSec=. */
#define RESTART_DELAY_USEC (100 * USEC_PER_MSEC)

static const struct {
	const char *interface, *name, *type;
} properties[N_PROPERTIES] = {
	[INACTIVE_EXIT] = { SYSTEMD_UNIT, "InactiveExitTimestampMonotonic", "t" },
	[ACTIVE_ENTER] = { SYSTEMD_UNIT, "ActiveEnterTimestampMonotonic", "t" },
	[INACTIVE_ENTER] = { SYSTEMD_UNIT, "InactiveEnterTimestampMonotonic", "t" },
	[SUB_STATE] = { SYSTEMD_UNIT, "SubState", "s" },
	[AFTER] = { SYSTEMD_UNIT, "After", "as" },
	[MAIN_START] = { SYSTEMD_SERVICE, "ExecMainStartTimestampMonotonic", "t" },
	[RESTARTS] = { SYSTEMD_SERVICE, "NRestarts", "u" },
	[RESTART_DELAY] = { SYSTEMD_SERVICE, "RestartUSec", "t" },
	[RESTART_STEPS] = { SYSTEMD_SERVICE, "RestartSteps", "u" },
	[EXEC_CONDITION] = { SYSTEMD_SERVICE, "ExecCondition", COMMANDS },
	[EXEC_START_PRE] = { SYSTEMD_SERVICE, "ExecStartPre", COMMANDS },
	[EXEC_START] = { SYSTEMD_SERVICE, "ExecStart", COMMANDS },
	[CONDITION] = { SYSTEMD_UNIT, "ConditionTimestampMonotonic", "t" },
};

typedef struct Question {
	int unit;
	Property property;
	uint64_t cookie;
} Question;

void unit_watch_init(UnitWatch *w, sd_bus *bus)
{
	*w = (UnitWatch){ .bus = bus };
	units_init(&w->units);
}

void unit_watch_clear(UnitWatch *w)
{
	units_clear(&w->units);
	buffer_clear(&w->states);
	buffer_clear(&w->orders);
	buffer_clear(&w->questions);
}

static size_t n_questions(const UnitWatch *w)
{
	return w->questions.size / sizeof(Question);
}

static Question *question_at(const UnitWatch *w, size_t i)
{
	return (Question *)w->questions.data + i;
}

int unit_watch_add(UnitWatch *w, const char *name)
{
	int id = units_add(&w->units, name);

	if (id >= 0 && (size_t)id == w->states.size / sizeof(UnitState))
		buffer_put(&w->states, &(UnitState){}, sizeof(UnitState));

	return w->states.error ?: id;
}

void unit_watch_ask(UnitWatch *w, int id, Property property)
{
	if (!(unit_watch_state(w, id)->asked & 1U << property))
		buffer_put(&w->questions, &(Question){ .unit = id, .property = property },
			   sizeof(Question));
	unit_watch_state(w, id)->asked |= 1U << property;
}

/* A service can have its count of restarts set back, and can be restarted without ever being down. */
static void ask_about_restart(UnitWatch *w, int id)
{
	const uint64_t *values = unit_watch_state(w, id)->values;

	unit_watch_ask(w, id, RESTARTS);
	unit_watch_ask(w, id, INACTIVE_ENTER);
	if (values[RESTARTS] == 0 &&
	    (values[INACTIVE_ENTER] == 0 || values[INACTIVE_ENTER] > values[INACTIVE_EXIT]))
		return;

	for (Property property = RESTART_DELAY; property <= EXEC_START; property++)
		unit_watch_ask(w, id, property);
}

/* Ask what the answer about `property` has made relevant. */
static void ask_on(UnitWatch *w, int id, Property property)
{
	const uint64_t *values = unit_watch_state(w, id)->values;
	uint64_t start = values[INACTIVE_EXIT], end = unit_state_end(unit_watch_state(w, id));

	if (start == 0)
		return;

	if (property == INACTIVE_EXIT)
		unit_watch_ask(w, id, ACTIVE_ENTER);
	else if (property == ACTIVE_ENTER && end == 0)
		unit_watch_ask(w, id, INACTIVE_ENTER);

	if (streq(unit_watch_name(w, id), GATE_UNIT))
		unit_watch_ask(w, id, MAIN_START);
	/* One that is still starting is asked about when it has ended, if we shall hear of that. */
	if (w->version >= 254 && endswith(unit_watch_name(w, id), ".service") &&
	    (end != 0 ? end >= start + RESTART_DELAY_USEC :
			property >= INACTIVE_ENTER && !w->listens))
		ask_about_restart(w, id);
}

static int read_orders(UnitWatch *w, sd_bus_message *message, int id)
{
	int r = sd_bus_message_enter_container(message, SD_BUS_TYPE_ARRAY, "s");
	const char *name;

	while (r >= 0 && (r = sd_bus_message_read(message, "s", &name)) > 0) {
		r = unit_watch_add(w, name);
		if (r < 0)
			return r;

		buffer_put(&w->orders, &(UnitOrder){ r, id }, sizeof(UnitOrder));
		/* The others have been listed, or were not loaded and so have not started. */
		if (!unit_takes_time(name) && !endswith(name, ".target"))
			unit_watch_ask(w, r, ACTIVE_ENTER);
	}

	return r < 0 ? r : w->orders.error ?: sd_bus_message_exit_container(message);
}

/* systemd keeps the units' times over a soft reboot. */
static uint64_t own_time(const UnitWatch *w, uint64_t usec)
{
	return usec != 0 && usec + w->offset / 1000 >= w->since / 1000 ? usec + w->offset / 1000 :
									 0;
}

/* The arguments are not read, for they may be secret. */
static int read_first_command(const UnitWatch *w, sd_bus_message *message, uint64_t *usec)
{
	int r = sd_bus_message_enter_container(message, SD_BUS_TYPE_ARRAY, NULL);

	if (r > 0)
		r = sd_bus_message_enter_container(message, SD_BUS_TYPE_STRUCT, COMMAND);
	if (r > 0)
		r = sd_bus_message_skip(message, "sasbt");
	if (r > 0)
		r = sd_bus_message_read(message, "t", usec);
	if (r > 0)
		*usec = MAX(own_time(w, *usec), 1U);

	return r;
}

static int read_value(UnitWatch *w, sd_bus_message *message, int id, Property property)
{
	const char *type = properties[property].type, *text = "";
	int r = sd_bus_message_enter_container(message, SD_BUS_TYPE_VARIANT, type);
	uint32_t number = 0;
	uint64_t usec = 0;

	if (r < 0)
		return r;

	switch (type[0]) {
	case SD_BUS_TYPE_ARRAY:
		/* These come only as answers, of which the rest may stay unread. */
		if (property != AFTER)
			return read_first_command(w, message,
						  &unit_watch_state(w, id)->values[property]);
		r = read_orders(w, message, id);
		break;
	case SD_BUS_TYPE_STRING:
		r = sd_bus_message_read(message, type, &text);
		unit_watch_state(w, id)->values[property] = !!startswith(text, "auto-restart");
		break;
	case SD_BUS_TYPE_UINT32:
		r = sd_bus_message_read(message, type, &number);
		unit_watch_state(w, id)->values[property] = number;
		break;
	default:
		/* A unit that systemd has dropped and loaded again has lost its times. */
		r = sd_bus_message_read(message, type, &usec);
		usec = property == RESTART_DELAY ? usec : own_time(w, usec);
		unit_watch_state(w, id)->values[property] =
			MAX(unit_watch_state(w, id)->values[property], usec);
	}

	return r < 0 ? r : sd_bus_message_exit_container(message);
}

static int take_answer(UnitWatch *w, sd_bus_message *reply, uint64_t cookie)
{
	Question question;
	int r;

	if (w->n_answered == w->n_sent || question_at(w, w->n_answered)->cookie != cookie)
		return -EBADMSG;

	question = *question_at(w, w->n_answered++);
	r = -sd_bus_message_get_errno(reply) ?:
					       read_value(w, reply, question.unit, question.property);
	if (r < 0)
		return r;

	ask_on(w, question.unit, question.property);
	unit_watch_update_start(w, question.unit);
	return 0;
}

static int read_changes(UnitWatch *w, sd_bus_message *signal, int id)
{
	int r = sd_bus_message_enter_container(signal, SD_BUS_TYPE_ARRAY, "{sv}");
	int n_wanted = SUB_STATE + 1;

	while (r >= 0 && n_wanted > 0 &&
	       (r = sd_bus_message_enter_container(signal, SD_BUS_TYPE_DICT_ENTRY, "sv")) > 0) {
		Property property = 0;
		const char *name;

		r = sd_bus_message_read(signal, "s", &name);
		if (r < 0)
			return r;

		while (property <= SUB_STATE && !streq(name, properties[property].name))
			property++;
		n_wanted -= property <= SUB_STATE;
		r = property <= SUB_STATE ? read_value(w, signal, id, property) :
					    sd_bus_message_skip(signal, "v");
		if (r >= 0)
			r = sd_bus_message_exit_container(signal);
	}

	return r;
}

static int take_signal(UnitWatch *w, sd_bus_message *signal)
{
	CLEANUP(freep) char *name = NULL;
	const char *interface;
	int id, r = sd_bus_message_read(signal, "s", &interface);

	if (r < 0 || !streq(interface, SYSTEMD_UNIT))
		return MIN(r, 0);

	r = sd_bus_path_decode(sd_bus_message_get_path(signal), UNIT_PATH, &name);
	if (r <= 0)
		return r;

	id = unit_watch_add(w, name);
	r = id < 0 ? id : read_changes(w, signal, id);
	if (r < 0)
		return r;

	unit_watch_state(w, id)->asked |= 1U << INACTIVE_EXIT | 1U << ACTIVE_ENTER |
					  1U << INACTIVE_ENTER;
	unit_watch_update_start(w, id);
	ask_on(w, id, SUB_STATE);
	return 0;
}

static int send_question(UnitWatch *w, Question *question)
{
	CLEANUP(sd_bus_message_unrefp) sd_bus_message *call = NULL;
	CLEANUP(freep) char *path = NULL;
	int r = sd_bus_path_encode(UNIT_PATH, unit_watch_name(w, question->unit), &path);

	if (r >= 0)
		r = sd_bus_message_new_method_call(w->bus, &call, SYSTEMD, path, PROPERTIES, "Get");
	if (r >= 0)
		r = sd_bus_message_append(call, "ss", properties[question->property].interface,
					  properties[question->property].name);

	return r < 0 ? r : sd_bus_send(w->bus, call, &question->cookie);
}

/* Send what there is to ask, and take or wait for one message. */
static int step(UnitWatch *w)
{
	CLEANUP(sd_bus_message_unrefp) sd_bus_message *message = NULL;
	size_t most = sd_bus_is_bus_client(w->bus) > 0 ? MAX_OPEN_ON_BUS : SIZE_MAX;
	int r = w->questions.error;
	uint64_t cookie;

	while (r >= 0 && w->n_sent < n_questions(w) && w->n_sent - w->n_answered < most)
		r = send_question(w, question_at(w, w->n_sent++));
	if (r >= 0)
		r = sd_bus_process(w->bus, &message);
	if (r == 0) {
		r = sd_bus_wait(w->bus, w->n_answered < w->n_sent ? ANSWER_USEC : UINT64_MAX);
		return r == 0 ? -ETIMEDOUT : r == -EINTR ? 0 : MIN(r, 0);
	}
	if (r < 0 || !message)
		return MIN(r, 0);

	if (sd_bus_message_get_reply_cookie(message, &cookie) >= 0)
		return take_answer(w, message, cookie);

	return w->listens && sd_bus_message_is_signal(message, PROPERTIES, "PropertiesChanged") >
				       0 ?
		       take_signal(w, message) :
		       0;
}

static int await_answers(UnitWatch *w)
{
	int r = 0;

	while (r == 0 && w->n_answered < n_questions(w))
		r = step(w);

	return r ?: w->questions.error;
}

int unit_watch_await(UnitWatch *w)
{
	bool has_questions = w->n_answered < n_questions(w);

	return await_answers(w) ?: has_questions;
}

/* It only queues the questions. */
static int load_all(UnitWatch *w)
{
	CLEANUP(sd_bus_message_unrefp) sd_bus_message *reply = NULL;
	const char *name, *state;
	int r = w->version = systemd_version(w->bus);

	if (r >= 0)
		r = sd_bus_call_method(w->bus, SYSTEMD, SYSTEMD_PATH, SYSTEMD_MANAGER,
				       "ListUnitsByPatterns", NULL, &reply, "asas", 1, "loaded", 4,
				       "*.service", "*.mount", "*.swap", "*.target");
	if (r >= 0)
		r = sd_bus_message_enter_container(reply, SD_BUS_TYPE_ARRAY, "(ssssssouso)");

	while (r >= 0 && (r = sd_bus_message_read(reply, "(ssssssouso)", &name, NULL, NULL, NULL,
						  &state, NULL, NULL, NULL, NULL, NULL)) > 0) {
		/* It ends on the real root, and would stand for all that systemd does until then. */
		if (streq(name, SWITCH_ROOT_UNIT))
			continue;

		r = unit_watch_add(w, name);
		if (r < 0)
			return r;

		if (!unit_takes_time(name)) {
			if (streq(state, "active"))
				unit_watch_ask(w, r, ACTIVE_ENTER);
			continue;
		}

		unit_watch_state(w, r)->is_listed = true;
		unit_watch_state(w, r)->values[SUB_STATE] = !!startswith(state, "auto-restart");
		unit_watch_ask(w, r, INACTIVE_EXIT);
	}

	return r;
}

int unit_watch_load(UnitWatch *w)
{
	return load_all(w) ?: await_answers(w);
}

static void ask_for_orders(UnitWatch *w)
{
	const UnitOrder *orders = (const UnitOrder *)w->orders.data;

	for (int id = 0; id < (int)pool_size(&w->units.names); id++)
		if (unit_state_has_run(unit_watch_state(w, id)) &&
		    !endswith(unit_watch_name(w, id), ".device") &&
		    !endswith(unit_watch_name(w, id), ".slice"))
			unit_watch_ask(w, id, AFTER);

	/* A unit whose condition fails never starts, but its job passes the order on. */
	for (size_t i = 0; i < w->orders.size / sizeof(*orders); i++) {
		const UnitState *first = unit_watch_state(w, orders[i].first);

		if (first->is_listed && !unit_state_has_run(first))
			unit_watch_ask(w, orders[i].first, CONDITION);
	}
}

int unit_watch_load_orders(UnitWatch *w)
{
	int r;

	do {
		ask_for_orders(w);
		r = unit_watch_await(w);
	} while (r > 0);

	return r;
}

static bool has_started(const UnitWatch *w, int id)
{
	return units_at(&w->units, id)->start != 0;
}

/* The answers about one unit on the chain lead to the next, until there is nothing left to ask. */
static int mark_chain(UnitWatch *w, int goal, uint64_t from, uint64_t until)
{
	Chain chain = {
		.goal = goal, .gate = unit_watch_add(w, GATE_UNIT), .from = from, .until = until
	};
	int r = MIN(chain.gate, 0);

	while (r == 0) {
		chain.orders = (const UnitOrder *)w->orders.data;
		chain.n_orders = w->orders.size / sizeof(UnitOrder);
		chain_mark(&chain, &w->units);

		for (int id = 0; id < (int)pool_size(&w->units.names); id++)
			if (units_at(&w->units, id)->critical) {
				unit_watch_ask(w, id, INACTIVE_EXIT);
				unit_watch_ask(w, id, AFTER);
			}
		if (w->n_answered == n_questions(w))
			return w->questions.error;

		r = await_answers(w);
	}

	return r;
}

int unit_watch_mark_critical(UnitWatch *w, const char *goal, uint64_t from, uint64_t until)
{
	int id = goal ? unit_watch_add(w, goal) : CHAIN_NO_UNIT;

	return goal && id < 0 ? id : mark_chain(w, id, from, until);
}

static bool is_another_starting(const UnitWatch *w, int goal)
{
	for (int id = 0; id < (int)pool_size(&w->units.names); id++)
		if (id != goal && has_started(w, id) && units_at(&w->units, id)->end == 0 &&
		    unit_takes_time(unit_watch_name(w, id)))
			return true;

	return false;
}

int unit_watch_follow(UnitWatch *w, const char *goal_name)
{
	int goal = unit_watch_add(w, goal_name), last = unit_watch_add(w, SWITCH_ROOT_UNIT),
	    r = MIN(MIN(goal, last), 0);

	/* Most of the chain is known by now. Asking for it leaves little to ask once time is short. */
	w->listens = true;
	if (r == 0)
		r = unit_watch_load(w) ?: mark_chain(w, CHAIN_NO_UNIT, 1, UINT64_MAX);
	if (r == 0)
		r = unit_watch_load_orders(w);

	while (r == 0 && !has_started(w, goal) && !has_started(w, last))
		r = step(w);
	if (r == 0)
		r = mark_chain(w, goal, 1, UINT64_MAX);
	if (r == 0)
		r = unit_watch_load_orders(w);

	while (r == 0 && !has_started(w, last) && is_another_starting(w, goal))
		r = step(w);
	w->listens = false;
	if (r < 0)
		return r;

	for (int id = 0; id < (int)pool_size(&w->units.names); id++)
		if (id == last ||
		    !(unit_takes_time(unit_watch_name(w, id)) || units_at(&w->units, id)->critical))
			*units_at(&w->units, id) = (UnitStart){};

	return 0;
}
