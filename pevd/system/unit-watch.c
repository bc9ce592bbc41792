/* SPDX-License-Identifier: GPL-2.0 */

/*
 * Questions are sent without waiting for the answers. systemd answers them in order, and before it
 * runs another job, so in the initramfs they are not overtaken by switch-root. What changes after an
 * answer comes as a signal, which stays in the socket for however long we take to read it.
 */

#include "system/unit-watch.h"

#define UNIT_PATH SYSTEMD_PATH "/unit"
#define PROPERTIES "org.freedesktop.DBus.Properties"
#define ANSWER_USEC (25 * USEC_PER_SEC)
/* dbus-daemon allows 128. */
#define MAX_OPEN_ON_BUS 100
/* The default RestartSec=. */
#define RESTART_DELAY_USEC (100 * USEC_PER_MSEC)

typedef enum Property {
	INACTIVE_EXIT,
	ACTIVE_ENTER,
	INACTIVE_ENTER,
	SUB_STATE,
	AFTER,
	BEFORE,
	MAIN_START,
	RESTARTS,
	RESTART_DELAY,
	N_PROPERTIES
} Property;

static const struct {
	const char *interface, *name, *type;
} properties[N_PROPERTIES] = {
	[INACTIVE_EXIT] = { SYSTEMD_UNIT, "InactiveExitTimestampMonotonic", "t" },
	[ACTIVE_ENTER] = { SYSTEMD_UNIT, "ActiveEnterTimestampMonotonic", "t" },
	[INACTIVE_ENTER] = { SYSTEMD_UNIT, "InactiveEnterTimestampMonotonic", "t" },
	[SUB_STATE] = { SYSTEMD_UNIT, "SubState", "s" },
	[AFTER] = { SYSTEMD_UNIT, "After", "as" },
	[BEFORE] = { SYSTEMD_UNIT, "Before", "as" },
	[MAIN_START] = { SYSTEMD_SERVICE, "ExecMainStartTimestampMonotonic", "t" },
	[RESTARTS] = { SYSTEMD_SERVICE, "NRestarts", "u" },
	[RESTART_DELAY] = { SYSTEMD_SERVICE, "RestartUSec", "t" },
};

typedef struct UnitState {
	/* Times are in microseconds. SUB_STATE is 1 while a service waits out its RestartSec=. */
	uint64_t values[N_PROPERTIES];
	uint32_t asked; /* a bit for each property */
} UnitState;

typedef struct Order {
	int first, second;
} Order;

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

static UnitState *state_of(const UnitWatch *w, int id)
{
	return (UnitState *)w->states.data + id;
}

static const char *name_of(const UnitWatch *w, int id)
{
	return pool_get(&w->units.names, id);
}

static bool has_type(const UnitWatch *w, int id, const char *type)
{
	return streq(strrchr(name_of(w, id), '.') ?: "", type);
}

static size_t n_questions(const UnitWatch *w)
{
	return w->questions.size / sizeof(Question);
}

static Question *question_at(const UnitWatch *w, size_t i)
{
	return (Question *)w->questions.data + i;
}

/* Returns the unit's ID. */
static int add(UnitWatch *w, const char *name)
{
	int id = units_add(&w->units, name);

	if (id >= 0 && (size_t)id == w->states.size / sizeof(UnitState))
		buffer_put(&w->states, &(UnitState){}, sizeof(UnitState));

	return w->states.error ?: id;
}

/* Each question costs PID 1 time, so none is asked twice, or before it is known to matter. */
static void ask(UnitWatch *w, int id, Property property)
{
	if (!(state_of(w, id)->asked & 1U << property))
		buffer_put(&w->questions, &(Question){ .unit = id, .property = property },
			   sizeof(Question));
	state_of(w, id)->asked |= 1U << property;
}

/* Returns the unit's ID. */
static int load(UnitWatch *w, const char *name)
{
	int id = add(w, name);

	if (id >= 0)
		ask(w, id, INACTIVE_EXIT);
	if (id >= 0 && w->follows)
		ask(w, id, AFTER);
	return id;
}

/* 0 if the unit is still starting. */
static uint64_t end_of(const uint64_t *values)
{
	uint64_t end = values[values[ACTIVE_ENTER] >= values[INACTIVE_EXIT] ? ACTIVE_ENTER :
									      INACTIVE_ENTER];

	return end >= values[INACTIVE_EXIT] ? end : 0;
}

static void update_start(UnitWatch *w, int id)
{
	const uint64_t *values = state_of(w, id)->values;
	uint64_t start = values[INACTIVE_EXIT], end = end_of(values);

	if (streq(name_of(w, id), GATE_UNIT))
		start = values[MAIN_START] >= start && (end == 0 || values[MAIN_START] <= end) ?
				values[MAIN_START] :
				0;
	/* To systemd, a service that waits out its RestartSec= has begun to start. */
	else if (end == 0 && values[SUB_STATE])
		start = 0;
	else if (end != 0 && values[RESTART_DELAY] <= end - start)
		start += values[RESTART_DELAY];

	units_at(&w->units, id)->start = start * 1000;
	units_at(&w->units, id)->end = start != 0 ? end * 1000 : 0;
}

/* Ask what the answer about `property` has made relevant. */
static void ask_on(UnitWatch *w, int id, Property property)
{
	const uint64_t *values = state_of(w, id)->values;
	uint64_t start = values[INACTIVE_EXIT], end = end_of(values);

	if (start == 0)
		return;

	if (property == INACTIVE_EXIT)
		ask(w, id, ACTIVE_ENTER);
	else if (property == ACTIVE_ENTER && end == 0)
		ask(w, id, INACTIVE_ENTER);
	else if (property == RESTARTS && values[RESTARTS] > 0)
		ask(w, id, RESTART_DELAY);

	if (streq(name_of(w, id), GATE_UNIT))
		ask(w, id, MAIN_START);
	/* From version 254 on, it does not stamp the start anew once RestartSec= is over. */
	if (w->version >= 254 && end >= start + RESTART_DELAY_USEC && has_type(w, id, ".service"))
		ask(w, id, RESTARTS);
}

static int read_orders(UnitWatch *w, sd_bus_message *message, int id, Property property)
{
	int r = sd_bus_message_enter_container(message, SD_BUS_TYPE_ARRAY, "s");
	const char *name;

	while (r >= 0 && (r = sd_bus_message_read(message, "s", &name)) > 0) {
		r = property == AFTER ? load(w, name) : add(w, name);
		if (r >= 0)
			buffer_put(&w->orders,
				   property == AFTER ? &(Order){ r, id } : &(Order){ id, r },
				   sizeof(Order));
	}

	return r < 0 ? r : w->orders.error ?: sd_bus_message_exit_container(message);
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
		r = read_orders(w, message, id, property);
		break;
	case SD_BUS_TYPE_STRING:
		r = sd_bus_message_read(message, type, &text);
		state_of(w, id)->values[property] = !!startswith(text, "auto-restart");
		break;
	case SD_BUS_TYPE_UINT32:
		r = sd_bus_message_read(message, type, &number);
		state_of(w, id)->values[property] = number;
		break;
	default:
		/* A unit that systemd has dropped and loaded again has lost its times. */
		r = sd_bus_message_read(message, type, &usec);
		state_of(w, id)->values[property] = MAX(state_of(w, id)->values[property], usec);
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
	update_start(w, question.unit);
	return 0;
}

static int read_changes(UnitWatch *w, sd_bus_message *signal, int id)
{
	int r = sd_bus_message_enter_container(signal, SD_BUS_TYPE_ARRAY, "{sv}");

	while (r >= 0 &&
	       (r = sd_bus_message_enter_container(signal, SD_BUS_TYPE_DICT_ENTRY, "sv")) > 0) {
		Property property = 0;
		const char *name;

		r = sd_bus_message_read(signal, "s", &name);
		if (r < 0)
			return r;

		while (property <= SUB_STATE && !streq(name, properties[property].name))
			property++;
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

	id = add(w, name);
	r = id < 0 ? id : read_changes(w, signal, id);
	if (r < 0)
		return r;

	state_of(w, id)->asked |= 1U << INACTIVE_EXIT | 1U << ACTIVE_ENTER | 1U << INACTIVE_ENTER;
	update_start(w, id);
	if (!w->follows || units_at(&w->units, id)->start == 0)
		return 0;

	/* A unit that has been loaded since we asked is in none of the answers. */
	if (!(state_of(w, id)->asked & 1U << AFTER) && !has_type(w, id, ".device")) {
		ask(w, id, AFTER);
		ask(w, id, BEFORE);
	}
	ask_on(w, id, SUB_STATE);
	return 0;
}

static int send_question(UnitWatch *w, Question *question)
{
	CLEANUP(sd_bus_message_unrefp) sd_bus_message *call = NULL;
	CLEANUP(freep) char *path = NULL;
	int r = sd_bus_path_encode(UNIT_PATH, name_of(w, question->unit), &path);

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

/* It only queues the questions. */
static int load_all(UnitWatch *w)
{
	CLEANUP(sd_bus_message_unrefp) sd_bus_message *reply = NULL;
	const char *name, *state;
	int r = w->version = systemd_version(w->bus);

	if (r >= 0)
		r = sd_bus_call_method(w->bus, SYSTEMD, SYSTEMD_PATH, SYSTEMD_MANAGER,
				       "ListUnitsByPatterns", NULL, &reply, "asas", 1, "loaded", 3,
				       "*.service", "*.mount", "*.swap");
	if (r >= 0)
		r = sd_bus_message_enter_container(reply, SD_BUS_TYPE_ARRAY, "(ssssssouso)");

	while (r >= 0 && (r = sd_bus_message_read(reply, "(ssssssouso)", &name, NULL, NULL, NULL,
						  &state, NULL, NULL, NULL, NULL, NULL)) > 0) {
		r = load(w, name);
		if (r >= 0)
			state_of(w, r)->values[SUB_STATE] = !!startswith(state, "auto-restart");
	}

	return r;
}

int unit_watch_load(UnitWatch *w)
{
	return load_all(w) ?: await_answers(w);
}

int unit_watch_follow(UnitWatch *w, const char *goal, const char *last)
{
	int goal_id, last_id, r;

	last_id = load(w, last);
	w->follows = w->listens = true;
	goal_id = load(w, goal);
	r = MIN(MIN(goal_id, last_id), 0) ?: load_all(w);

	while (r == 0 && units_at(&w->units, goal_id)->start == 0 &&
	       units_at(&w->units, last_id)->start == 0)
		r = step(w);
	if (r == 0)
		r = await_answers(w);

	/* Nothing that starts from here on can be on the chain, so there is nothing more to ask. */
	w->follows = false;
	while (r == 0 && units_at(&w->units, last_id)->start == 0)
		r = step(w);
	if (r == 0)
		*units_at(&w->units, last_id) = (UnitStart){};

	w->listens = false;
	return r;
}

/* Of the two, the one that ended later within the span. `best` may be -1, for none. */
static int later(const Units *u, int best, int other, uint64_t from, uint64_t until)
{
	const UnitStart *unit = units_at(u, other);

	if (unit->critical || unit->start < from || unit->end == 0 || unit->end > until)
		return best;

	return best < 0 || unit->end > units_at(u, best)->end ? other : best;
}

static int latest(const Units *u, uint64_t from, uint64_t until)
{
	int best = -1;

	for (uint32_t i = 0; i < pool_size(&u->names); i++)
		best = later(u, best, (int)i, from, until);

	return best;
}

/* Returns -1 if the unit waited for none. */
static int awaited_by(const UnitWatch *w, int id, uint64_t from, uint64_t until)
{
	const Order *orders = (const Order *)w->orders.data;
	int best = -1;

	until = units_at(&w->units, id)->start ?: until;
	if (streq(name_of(w, id), GATE_UNIT))
		return latest(&w->units, from, until);

	for (size_t i = 0; i < w->orders.size / sizeof(Order); i++)
		if (orders[i].second == id)
			best = later(&w->units, best, orders[i].first, from, until);

	return best;
}

int unit_watch_mark_critical(UnitWatch *w, const char *goal, uint64_t from, uint64_t until)
{
	int id = goal ? load(w, goal) : latest(&w->units, from, until);

	if (goal && id < 0)
		return id;

	for (; id >= 0; id = awaited_by(w, id, from, until)) {
		int r;

		units_at(&w->units, id)->critical = true;
		ask(w, id, AFTER);
		r = await_answers(w);
		if (r < 0)
			return r;
	}

	return 0;
}
