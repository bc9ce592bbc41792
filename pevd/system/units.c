/* SPDX-License-Identifier: GPL-2.0 */
#include "system/units.h"

#include <inttypes.h>

#include "base/clock.h"

#define HEADER "pevd-units 1"
/* As systemd has it. */
#define MAX_NAME 255
/* The default RestartSec=. */
#define RESTART_DELAY (NSEC_PER_SEC / 10)
#define UNIT_PATH SYSTEMD_PATH "/unit"

void units_init(Units *u)
{
	*u = (Units){};
	pool_init(&u->names);
}

void units_clear(Units *u)
{
	pool_clear(&u->names);
	buffer_clear(&u->starts);
}

/* Returns the unit's ID. */
static int add(Units *u, const char *name, bool *is_new)
{
	int id = pool_add(&u->names, name);

	*is_new = id >= 0 && (size_t)id == u->starts.size / sizeof(UnitStart);
	if (*is_new)
		buffer_put(&u->starts, &(UnitStart){}, sizeof(UnitStart));

	return u->starts.error ?: id;
}

/* To systemd, a service that waits out its RestartSec= has begun to start. */
static int forget_if_waiting(sd_bus *bus, const char *path, UnitStart *unit)
{
	CLEANUP(freep) char *state = NULL;
	int r = sd_bus_get_property_string(bus, SYSTEMD, path, SYSTEMD_UNIT, "SubState", NULL,
					   &state);

	if (r >= 0 && startswith(state, "auto-restart"))
		unit->start = 0;
	return MIN(r, 0);
}

/* From version 254 on, it does not stamp the start anew once that wait is over. */
static int skip_restart_delay(sd_bus *bus, const char *path, UnitStart *unit)
{
	uint32_t restarts;
	uint64_t usec;
	int r = sd_bus_get_property_trivial(bus, SYSTEMD, path, SYSTEMD_SERVICE, "NRestarts", NULL,
					    'u', &restarts);

	if (r < 0 || restarts == 0)
		return MIN(r, 0);

	r = systemd_version(bus);
	if (r < 254)
		return MIN(r, 0);

	r = sd_bus_get_property_trivial(bus, SYSTEMD, path, SYSTEMD_SERVICE, "RestartUSec", NULL,
					't', &usec);
	if (r >= 0 && usec <= (unit->end - unit->start) / 1000)
		unit->start += usec * 1000;
	return MIN(r, 0);
}

/* Each question costs PID 1 time, in the initramfs just before switch-root, so they are few. */
static int ask_times(sd_bus *bus, const char *name, const char *path, UnitStart *unit)
{
	int r = systemd_timestamp(bus, path, SYSTEMD_UNIT, "InactiveExit", &unit->start);
	const char *type = strrchr(name, '.');

	if (r == 0 && unit->start != 0)
		r = systemd_timestamp(bus, path, SYSTEMD_UNIT, "ActiveEnter", &unit->end);
	if (r == 0 && unit->end < unit->start)
		r = systemd_timestamp(bus, path, SYSTEMD_UNIT, "InactiveEnter", &unit->end);
	if (unit->end < unit->start)
		unit->end = 0;

	if (r < 0 || unit->start == 0 || !type || !streq(type, ".service"))
		return r;
	if (unit->end == 0)
		return forget_if_waiting(bus, path, unit);

	return unit->end - unit->start < RESTART_DELAY ? 0 : skip_restart_delay(bus, path, unit);
}

/* Returns the unit's ID. */
static int load(Units *u, sd_bus *bus, const char *name)
{
	CLEANUP(freep) char *path = NULL;
	bool is_new;
	int id = add(u, name, &is_new), r;

	if (id < 0 || !is_new)
		return id;
	if (u->deadline != 0 && clock_now(CLOCK_MONOTONIC) > u->deadline)
		return -ETIME;

	r = sd_bus_path_encode(UNIT_PATH, name, &path);
	if (r >= 0)
		r = ask_times(bus, name, path, units_at(u, id));
	if (r < 0)
		*units_at(u, id) = (UnitStart){};
	return r < 0 ? r : id;
}

int units_load(Units *u, sd_bus *bus)
{
	CLEANUP(sd_bus_message_unrefp) sd_bus_message *reply = NULL;
	const char *name;
	int r = sd_bus_call_method(bus, SYSTEMD, SYSTEMD_PATH, SYSTEMD_MANAGER,
				   "ListUnitsByPatterns", NULL, &reply, "asas", 1, "loaded", 3,
				   "*.service", "*.mount", "*.swap");

	if (r >= 0)
		r = sd_bus_message_enter_container(reply, SD_BUS_TYPE_ARRAY, "(ssssssouso)");

	while (r >= 0 && (r = sd_bus_message_read(reply, "(ssssssouso)", &name, NULL, NULL, NULL,
						  NULL, NULL, NULL, NULL, NULL, NULL)) > 0)
		r = load(u, bus, name);

	return r;
}

/* Of the two, the one that ended later within the span. Either may be -1, for none. */
static int later(const Units *u, int best, int other, uint64_t from, uint64_t until)
{
	const UnitStart *unit = units_at(u, other);

	if (unit->critical || unit->start < from || unit->end == 0 || unit->end > until)
		return best;

	return best < 0 || unit->end > units_at(u, best)->end ? other : best;
}

/* `out` is -1 if the unit waited for none. */
static int find_awaited(Units *u, sd_bus *bus, int id, uint64_t from, uint64_t until, int *out)
{
	CLEANUP(sd_bus_message_unrefp) sd_bus_message *reply = NULL;
	CLEANUP(freep) char *path = NULL;
	const char *name;
	int r = sd_bus_path_encode(UNIT_PATH, pool_get(&u->names, id), &path);

	if (r >= 0)
		r = sd_bus_get_property(bus, SYSTEMD, path, SYSTEMD_UNIT, "After", NULL, &reply,
					"as");
	if (r >= 0)
		r = sd_bus_message_enter_container(reply, SD_BUS_TYPE_ARRAY, "s");

	*out = -1;
	while (r >= 0 && (r = sd_bus_message_read(reply, "s", &name)) > 0) {
		r = load(u, bus, name);
		if (r >= 0)
			*out = later(u, *out, r, from, units_at(u, id)->start ?: until);
	}

	return r;
}

int units_mark_critical(Units *u, sd_bus *bus, const char *goal, uint64_t from, uint64_t until)
{
	int id = goal ? load(u, bus, goal) : -1, r = goal ? MIN(id, 0) : 0;

	for (uint32_t i = 0; !goal && i < pool_size(&u->names); i++)
		id = later(u, id, (int)i, from, until);

	while (r == 0 && id >= 0) {
		units_at(u, id)->critical = true;
		r = find_awaited(u, bus, id, from, until, &id);
	}

	return r;
}

void units_encode(const Units *u, Buffer *out)
{
	buffer_printf(out, HEADER "\n");

	for (uint32_t i = 0; i < pool_size(&u->names); i++) {
		const UnitStart *unit = units_at(u, i);

		if (unit->start != 0)
			buffer_printf(out, "%" PRIu64 " %" PRIu64 " %d %s\n", unit->start,
				      unit->end, unit->critical, pool_get(&u->names, i));
	}
}

static bool take_number(char **text, uint64_t *out)
{
	const char *word = strsep(text, " ");
	char *end;

	if (!*text || word[0] < '0' || word[0] > '9')
		return false;

	errno = 0;
	*out = strtoull(word, &end, 10);
	return *end == '\0' && errno == 0;
}

int units_decode(Units *u, char *text)
{
	if (!streq(strsep(&text, "\n"), HEADER))
		return -EPROTONOSUPPORT;

	while (text && *text) {
		char *line = strsep(&text, "\n");
		uint64_t start, end, critical;
		bool is_new;
		int id;

		if (!text || !take_number(&line, &start) || !take_number(&line, &end) ||
		    !take_number(&line, &critical) || start == 0 || (end != 0 && end < start) ||
		    !line[0] || strlen(line) > MAX_NAME)
			return -EBADMSG;

		id = add(u, line, &is_new);
		if (id < 0)
			return id;
		*units_at(u, id) = (UnitStart){ start, end, critical != 0 };
	}

	return 0;
}
