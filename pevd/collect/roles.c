/* SPDX-License-Identifier: GPL-2.0 */
#include "collect/roles.h"

/* A fork of systemd's that runs any other program has renamed itself before. */
ProcessRole role_after_exec(ProcessRole role, const char *comm)
{
	return role == ROLE_MANAGER && could_name_executor(comm) ? ROLE_EXECUTOR : ROLE_OTHER;
}

ProcessRole role_after_rename(ProcessRole role, const char *comm)
{
	return streq(comm, MANAGER_NAME) ? role : ROLE_OTHER;
}

/* After an upgrade, the one that still runs has been deleted. */
static bool is_program(const char *path, const char *name)
{
	const char *rest = startswith(basename(path), name);

	return rest && (!rest[0] || streq(rest, " (deleted)"));
}

/* From version 262 on, the two can be one file. */
ProcessRole role_after_mapping(ProcessRole role, const char *path)
{
	if (role != ROLE_OTHER && role != ROLE_FOUND)
		return role;
	if (is_program(path, EXECUTOR_NAME))
		return ROLE_EXECUTOR;

	return is_program(path, MANAGER_NAME) ? ROLE_MANAGER : role;
}
