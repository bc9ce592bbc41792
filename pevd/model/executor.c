/* SPDX-License-Identifier: GPL-2.0 */
#include "model/executor.h"

bool could_name_executor(const char *comm)
{
	return comm[0] >= '1' && comm[0] <= '9' && !comm[strspn(comm, "0123456789")];
}

/* It is the first program of a process that systemd has made. */
bool actor_is_executor(const BootWaits *waits, const BootActor *actor)
{
	const BootActor *process;

	if (actor->kind != ACTOR_PROGRAM || !startswith(actor->file ?: "", "/proc/self/fd/"))
		return false;

	process = &waits->actors.items[actor->parent];
	return process->kind == ACTOR_THREAD && process->parent >= 0 &&
	       streq(waits->actors.items[process->parent].name ?: "", MANAGER_NAME);
}
