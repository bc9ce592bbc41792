/* SPDX-License-Identifier: GPL-2.0 */
#include "model/unit-starts.h"

#include <inttypes.h>

#define HEADER "pevd-units 1"
/* As systemd has it. */
#define MAX_NAME 255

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

bool unit_takes_time(const char *name)
{
	const char *type = strrchr(name, '.') ?: "";

	return streq(type, ".service") || streq(type, ".mount") || streq(type, ".swap");
}

int units_add(Units *u, const char *name)
{
	int id = pool_add(&u->names, name);

	if (id >= 0 && (size_t)id == u->starts.size / sizeof(UnitStart))
		buffer_put(&u->starts, &(UnitStart){}, sizeof(UnitStart));

	return u->starts.error ?: id;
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
		int id;

		if (!text || !take_number(&line, &start) || !take_number(&line, &end) ||
		    !take_number(&line, &critical) || start == 0 || (end != 0 && end < start) ||
		    !line[0] || strlen(line) > MAX_NAME)
			return -EBADMSG;

		id = units_add(u, line);
		if (id < 0)
			return id;
		*units_at(u, id) = (UnitStart){ start, end, critical != 0 };
	}

	return 0;
}
