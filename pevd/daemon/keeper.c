/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/keeper.h"

#include <inttypes.h>

#include "base/log.h"
#include "system/child.h"

#define FILES_PER_RUN 64

static int on_done(sd_event_source *source, const siginfo_t *info, void *userdata)
{
	Manager *m = userdata;

	m->keeper = sd_event_source_disable_unref(m->keeper);
	if (!m->failed)
		keeper_run(m);
	return 0;
}

void keeper_run(Manager *m)
{
	const char *argv[1 + 3 * FILES_PER_RUN + 1] = { PEVD_LIBEXECDIR "/pevd-keep" };
	State *state = m->collector->state;
	char pids[FILES_PER_RUN][12];
	size_t n = 0;
	int r;

	if (m->keeper || !state->has_new_files)
		return;

	for (uint32_t i = 0; i < state->profile->objects.n && n < FILES_PER_RUN; i++) {
		Object *object = profile_object(state->profile, i);

		if (object->pid == 0 || object->kept || object->key.identity == STRING_EMPTY)
			continue;

		object->kept = true;
		snprintf(pids[n], sizeof(pids[n]), "%" PRIu32, object->pid);
		argv[3 * n + 1] = pids[n];
		argv[3 * n + 2] = profile_string(state->profile, object->key.identity);
		argv[3 * n + 3] = profile_string(state->profile, object->key.name);
		n++;
	}

	state->has_new_files = n == FILES_PER_RUN;
	if (n == 0)
		return;

	r = child_spawn(m->loop, (char **)argv, (int[]){ -1, -1, -1 }, on_done, m, &m->keeper);
	if (r < 0)
		log_warning_errno(r, "Cannot run %s, so deleted programs will go unnamed", argv[0]);
}
