/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/keeper.h"

#include <inttypes.h>
#include <sys/socket.h>

#include "base/log.h"
#include "system/child.h"

#define KEEP_PATH PEVD_LIBEXECDIR "/pevd-keep"
#define RESTART_INTERVAL (60 * NSEC_PER_SEC)

struct Keeper {
	sd_event_source *child;
	int socket;
};

void keeper_stop(Manager *m)
{
	if (!m->keeper)
		return;

	sd_event_source_disable_unref(m->keeper->child);
	closep(&m->keeper->socket);
	free(TAKE_PTR(m->keeper));
}

static int on_exit_early(sd_event_source *source, const siginfo_t *info, void *userdata)
{
	keeper_stop(userdata);
	return 0;
}

static int keeper_start(Manager *m)
{
	int pair[2], r;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return negative_errno();

	m->keeper = malloc(sizeof(Keeper));
	if (m->keeper) {
		*m->keeper = (Keeper){ .socket = TAKE_FD(pair[0]) };
		r = child_spawn(m->loop, (char *[]){ KEEP_PATH, "-", NULL },
				(int[]){ pair[1], -1, -1 }, on_exit_early, m, &m->keeper->child);
	} else {
		r = -ENOMEM;
	}

	closep(&pair[0]);
	closep(&pair[1]);
	if (r < 0)
		keeper_stop(m);
	return r;
}

static int ask_to_keep(const Keeper *keeper, const Profile *profile, const Object *object)
{
	CLEANUP(buffer_clear) Buffer request = {};
	char pid[12];

	snprintf(pid, sizeof(pid), "%" PRIu32, object->pid);
	buffer_put_string(&request, pid);
	buffer_put_string(&request, profile_string(profile, object->key.identity));
	buffer_put_string(&request, profile_string(profile, object->key.name));
	if (request.error)
		return request.error;

	if (send(keeper->socket, request.data, request.size, MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
		return negative_errno();

	return 0;
}

void keeper_run(Manager *m)
{
	State *state = m->collector->state;

	if (!m->keeper && m->sources->status.time >= m->next_keeper_start) {
		int r = keeper_start(m);

		m->next_keeper_start = m->sources->status.time + RESTART_INTERVAL;
		if (r < 0)
			log_warning_errno(r, "Cannot run " KEEP_PATH
					     ", so deleted programs will go unnamed");
	}

	if (!m->keeper || !state->has_new_files)
		return;

	for (uint32_t i = 0; i < state->profile->objects.n; i++) {
		Object *object = profile_object(state->profile, i);

		if (object->pid == 0 || object->kept || object->key.identity == STRING_EMPTY)
			continue;
		/* If it is behind, the rest waits for the next drain. */
		if (ask_to_keep(m->keeper, state->profile, object) < 0)
			return;
		object->kept = true;
	}

	state->has_new_files = false;
}
