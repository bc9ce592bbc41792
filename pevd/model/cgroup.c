/* SPDX-License-Identifier: GPL-2.0 */
#include "model/cgroup.h"

#include <limits.h>

static bool has_suffix(const char *s, size_t length, const char *suffix)
{
	size_t n = strlen(suffix);

	return length > n && memcmp(s + length - n, suffix, n) == 0;
}

/* As systemd has it: the first part of the path that is not a slice, if that names a unit. */
int cgroup_add_unit(Profile *profile, const char *path)
{
	static const char *const types[] = { ".service", ".scope", ".socket", ".mount", ".swap" };
	char unit[NAME_MAX + 1];
	size_t length = 0;

	do {
		path += length;
		path += strspn(path, "/");
		length = strcspn(path, "/");
	} while (has_suffix(path, length, ".slice"));

	for (size_t i = 0; i < ELEMENTSOF(types); i++) {
		if (!has_suffix(path, length, types[i]))
			continue;

		/* systemd puts "_" before a name that could clash with the kernel's files. */
		snprintf(unit, sizeof(unit), "%.*s", (int)length, path);
		return pool_add(&profile->strings, unit + (unit[0] == '_'));
	}

	return STRING_NONE;
}
