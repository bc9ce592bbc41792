/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/keeper.h"

#include <limits.h>
#include <sys/socket.h>

#include "base/log.h"
#include "daemon/keeper-execs.h"
#include "daemon/keeper-processes.h"
#include "system/boot-watch.h"
#include "system/child.h"

#define KEEP_PATH PEVD_LIBEXECDIR "/pevd-keep"
#define RESTART_INTERVAL (60 * NSEC_PER_SEC)
/* So many bytes of requests leave most of the socket free. */
#define FEW_CHECKS 8192

struct Keeper {
	Core *core;
	uint64_t next_start;

	sd_event_source *child, *answers; /* NULL unless it runs */
	int socket;
	bool census_is_open;
	uint64_t census_trims; /* the state's `n_trims` when the last one began */
	ProcessChecks checks;
	ExecWatch watch; /* has no handler until it has been tried */
};

static void keeper_stop(Keeper *keeper)
{
	keeper->child = sd_event_source_disable_unref(keeper->child);
	keeper->answers = sd_event_source_disable_unref(keeper->answers);
	closep(&keeper->socket);
	keeper->socket = -1;
}

static int on_exit_early(sd_event_source *source, const siginfo_t *info, void *userdata)
{
	keeper_stop(userdata);
	return 0;
}

static void mark_missing(const Profile *profile, const char *identity)
{
	for (uint32_t i = 0; i < profile->objects.n; i++) {
		Object *object = profile_object(profile, i);

		if (object->kept && streq(profile_string(profile, object->key.identity), identity))
			object->kept |= KEPT_MISSING;
	}
}

static int on_answer(sd_event_source *source, int fd, uint32_t events, void *userdata)
{
	Keeper *keeper = userdata;
	char identity[NAME_MAX + 1] = "";
	ssize_t n = recv(fd, identity, sizeof(identity) - 1, MSG_DONTWAIT);

	if (n > 0 && !keeper->core->failed)
		mark_missing(keeper->core->collector->state->profile, identity);
	if (n == 0 || (n < 0 && errno != EAGAIN))
		return sd_event_source_set_enabled(source, SD_EVENT_OFF);

	return 0;
}

uint64_t keeper_count_missing(const Keeper *keeper)
{
	const Profile *profile = keeper->core->collector->state->profile;
	uint64_t n = 0;

	for (uint32_t i = 0; i < profile->objects.n; i++) {
		const Object *object = profile_object(profile, i);

		/* Most anonymous code has no map, and so has lost nothing. */
		if (is_anonymous(profile, object))
			continue;

		n += object->kept & KEPT_MISSING ||
		     (!keeper->child && !object->kept && is_sampled_file(object));
	}

	return n;
}

static int keeper_start(Keeper *keeper)
{
	int pair[2], r;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return negative_errno();

	keeper->socket = pair[0];
	keeper->census_is_open = false;
	keeper->census_trims = UINT64_MAX;
	process_checks_clear(&keeper->checks);
	r = child_spawn(keeper->core->loop, (char *[]){ KEEP_PATH, "-", NULL },
			(int[]){ pair[1], -1, -1 }, on_exit_early, keeper, &keeper->child);
	if (r >= 0)
		r = sd_event_add_io(keeper->core->loop, &keeper->answers, keeper->socket, EPOLLIN,
				    on_answer, keeper);

	closep(&pair[1]);
	if (r < 0)
		keeper_stop(keeper);
	return r;
}

static int send_request(const Keeper *keeper, const void *data, size_t size)
{
	return send(keeper->socket, data, size, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ?
		       negative_errno() :
		       0;
}

static int ask(const Keeper *keeper, KeepRequest what, const Profile *profile, const Object *object)
{
	CLEANUP(buffer_clear) Buffer request = {};

	keep_request_put(&request, what, object ? object->pid : 0, profile, object);
	return request.error ?: send_request(keeper, request.data, request.size);
}

static int send_checks(Keeper *keeper)
{
	Buffer *queue = &keeper->checks.queue;
	Reader rest = reader_of(queue->data, queue->size);

	while (rest.left > 0) {
		Reader after = rest, request = reader_blob(&after);
		int r = after.error ? 0 : send_request(keeper, request.data, request.left);

		if (r < 0) {
			memmove(queue->data, rest.data, rest.left);
			queue->size = rest.left;
			return r;
		}
		rest = after.error ? (Reader){} : after;
	}

	buffer_clear(queue);
	return 0;
}

static void on_exec(uint32_t pid, void *userdata)
{
	CLEANUP(buffer_clear) Buffer request = {};
	const Keeper *keeper = userdata;

	keep_request_put(&request, KEEP_EXECUTED, pid, NULL, NULL);
	if (keeper->child && !request.error)
		(void)send_request(keeper, request.data, request.size);
}

/* Not where nothing is sampled, and not in the initramfs, which would only load it a second time. */
static void watch_execs_if_due(Keeper *keeper, const State *state)
{
	int r;

	if (keeper->watch.handler || state->profile->stacks.n <= 1)
		return;

	keeper->watch = (ExecWatch){ .handler = on_exec, .userdata = keeper };
	r = in_initrd() ? 0 : exec_watch_start(&keeper->watch, keeper->core->loop);
	if (r < 0) {
		exec_watch_stop(&keeper->watch);
		log_info("Cannot watch execs, so a brief program in a container may go unnamed: %s",
			 strerror(-r));
	}
}

/* A trim is what takes objects out of the profile. A new keeper also knows of none. */
static void begin_census_if_due(Keeper *keeper, State *state)
{
	if (keeper->census_is_open || keeper->census_trims == state->n_trims)
		return;

	state->has_new_files = true;
	if (ask(keeper, KEEP_BEGIN_CENSUS, NULL, NULL) < 0)
		return;

	keeper->census_is_open = true;
	keeper->census_trims = state->n_trims;
	for (uint32_t i = 0; i < state->profile->objects.n; i++)
		if (profile_object(state->profile, i)->kept)
			profile_object(state->profile, i)->kept |= KEPT_UNCOUNTED;
}

/* Of the sampled files, those whose bits under `mask` are `bits`. */
static int ask_about_each(const Keeper *keeper, KeepRequest what, const Profile *profile,
			  uint32_t mask, uint32_t bits)
{
	for (uint32_t i = 0; i < profile->objects.n; i++) {
		Object *object = profile_object(profile, i);
		int r;

		if ((object->kept & mask) != bits || !is_sampled_file(object))
			continue;

		r = ask(keeper, what, profile, object);
		if (r < 0)
			return r;
		object->kept = (object->kept & ~KEPT_UNCOUNTED) | KEPT_ASKED;
	}

	return 0;
}

void keeper_run(Keeper *keeper)
{
	State *state = keeper->core->collector->state;

	if (!keeper->child && keeper->core->sources->status.time >= keeper->next_start) {
		int r = keeper_start(keeper);

		keeper->next_start = keeper->core->sources->status.time + RESTART_INTERVAL;
		if (r < 0)
			log_warning_errno(r, "Cannot run " KEEP_PATH
					     ", so deleted programs will go unnamed");
	}

	if (!keeper->child)
		return;

	watch_execs_if_due(keeper, state);
	begin_census_if_due(keeper, state);
	process_checks_add(&keeper->checks, state, keeper->core->sources->status.time);
	exec_watch_add_checks(&keeper->watch, &keeper->checks, state);

	/* Or else a file that only they can find would be reported as missing just before. */
	if (keeper->checks.queue.size <= FEW_CHECKS)
		(void)send_checks(keeper);

	/* New files first, for they may soon be gone. If it is behind, the rest waits for the next drain. */
	if (state->has_new_files &&
	    ask_about_each(keeper, KEEP_COPY, state->profile, KEPT_ASKED, 0) < 0)
		return;
	if (send_checks(keeper) < 0 || !state->has_new_files)
		return;

	if (keeper->census_is_open && (ask_about_each(keeper, KEEP_STILL_NEEDED, state->profile,
						      KEPT_UNCOUNTED, KEPT_UNCOUNTED) < 0 ||
				       ask(keeper, KEEP_END_CENSUS, NULL, NULL) < 0))
		return;

	keeper->census_is_open = false;
	state->has_new_files = keeper->census_trims != state->n_trims;
}

bool keeper_has_work(const Keeper *keeper)
{
	return keeper->child &&
	       (keeper->core->collector->state->has_new_files || keeper->checks.queue.size > 0);
}

int keeper_new(Core *core, Keeper **out)
{
	Keeper *keeper = malloc(sizeof(*keeper));

	if (!keeper)
		return -ENOMEM;

	*keeper = (Keeper){ .core = core, .socket = -1 };
	*out = keeper;
	return 0;
}

Keeper *keeper_free(Keeper *keeper)
{
	if (!keeper)
		return NULL;

	keeper_stop(keeper);
	exec_watch_stop(&keeper->watch);
	process_checks_clear(&keeper->checks);
	free(keeper);
	return NULL;
}
