/* SPDX-License-Identifier: GPL-2.0 */
#include "system/stop-watch.h"

#include <sys/socket.h>
#include <sys/un.h>

#include "base/clock.h"
#include "system/stop-tasks.h"
#include "system/systemd.h"

#define MAX_SYSTEM_SIZE (32 << 20)
/* A user's manager is that user's to replace. */
#define MAX_USER_SIZE (256 << 10)
/* systemd begins the first jobs together. One that began longer before ours was not the shutdown's. */
#define MAX_HEAD_START_NS (2 * (int64_t)NSEC_PER_SEC)

static int64_t now(void)
{
	return (int64_t)clock_now(CLOCK_BOOTTIME);
}

/* Nothing is sent to a socket that is not that user's. */
static int connect_to_manager(uid_t uid)
{
	CLEANUP(closep) int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct sockaddr_un address = { AF_UNIX, SYSTEMD_SOCKET };
	socklen_t size = sizeof(struct ucred);
	struct ucred peer;

	if (uid != (uid_t)-1)
		snprintf(address.sun_path, sizeof(address.sun_path), "/run/user/%u/systemd/private",
			 uid);
	if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ||
	    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
		return negative_errno();

	return uid == (uid_t)-1 || peer.uid == uid ? TAKE_FD(fd) : -EPERM;
}

static void follow_user(void *userdata, const Followed *unit)
{
	const char *uid = startswith(unit->job.name, "user@");
	StopWatch *w = userdata;
	StopJobs *user = &w->users[w->n_users];
	int fd = uid && w->n_users < STOP_WATCH_MAX_USERS ?
			 connect_to_manager(strtoul(uid, NULL, 10)) :
			 -1;

	if (fd < 0)
		return;

	w->n_users++;
	*user = (StopJobs){ .manager = unit->job.name,
			    .suspended = w->system.suspended,
			    .max_size = MAX_USER_SIZE };
	(void)stop_jobs_start(user, w->loop, fd, SD_EVENT_PRIORITY_IDLE);
}

static void on_hung_up(void *userdata)
{
	StopWatch *w = userdata;

	w->sync = (StopStage){ .state = STAGE_SYNC, .start = w->system.clock, .task.pid = UNKNOWN };
	w->hung_up(w->userdata);
}

int stop_watch_start(StopWatch *w, sd_event *loop, void (*hung_up)(void *userdata), void *userdata)
{
	int r = connect_to_manager((uid_t)-1);

	w->loop = loop;
	w->began = now();
	w->hung_up = hung_up;
	w->userdata = userdata;
	w->system = (StopJobs){ .suspended = (int64_t)clock_time_suspended(),
				.max_size = MAX_SYSTEM_SIZE,
				.job_added = follow_user,
				.hung_up = on_hung_up,
				.userdata = w };
	r = r < 0 ? r : stop_jobs_start(&w->system, loop, r, SD_EVENT_PRIORITY_IMPORTANT);
	if (r == 0)
		w->own = stop_jobs_ask_state(&w->system, STOP_WATCH_UNIT);
	return r;
}

void stop_watch_clear(StopWatch *w)
{
	while (w->n_users > 0)
		stop_jobs_clear(&w->users[--w->n_users]);
	stop_jobs_clear(&w->system);
}

void stop_watch_look(StopWatch *w)
{
	stop_jobs_look(&w->system);
	for (size_t i = 0; i < w->n_users; i++)
		stop_jobs_look(&w->users[i]);
}

void stop_watch_begin_last(StopWatch *w)
{
	w->last_sigterm =
		(StopStage){ .state = STAGE_LAST_SIGTERM, .start = now(), .task.pid = UNKNOWN };
}

void stop_watch_look_at_last(StopWatch *w)
{
	stop_task_of_survivors(&w->system.arena, NULL, &w->last_sigterm.task);
}

const char *stop_watch_action(const StopWatch *w)
{
	static const char *const actions[] = { "reboot", "poweroff", "halt", "kexec",
					       ACTION_SOFT_REBOOT };
	char target[32];

	for (size_t i = 0; i < ELEMENTSOF(actions); i++) {
		snprintf(target, sizeof(target), "%s.target", actions[i]);
		if (stop_jobs_find(&w->system, target))
			return actions[i];
	}

	return NULL;
}

bool stop_watch_is_through(const StopWatch *w)
{
	const Followed *last = stop_jobs_find(&w->system, "final.target");

	return last && known(last->job.end);
}

static int64_t find_start(const StopWatch *w)
{
	int64_t own = w->own && w->own->changed ? w->own->changed : w->began, start = own;

	FOR_EACH(unit, w->system.units)
		if ((*unit)->job.result && (*unit)->job.start > own - MAX_HEAD_START_NS)
			start = MIN(start, (*unit)->job.start);

	return MAX(start, 0);
}

static void export_job(Boot *boot, StopJob job, const StopStage *stages, size_t n_stages)
{
	Arena *arena = &boot->arenas[PART_SHUTDOWN];
	BootStops *stops = &boot->stops;

	if (stops->jobs.n == SHUTDOWN_MAX_JOBS || stops->stages.n + n_stages > SHUTDOWN_MAX_STAGES)
		return;

	for (size_t i = 0; i < n_stages; i++) {
		StopStage stage = stages[i];

		stage.job = (int32_t)stops->jobs.n;
		list_add(arena, &stops->stages, stage);
	}
	list_add(arena, &stops->jobs, job);
}

static void export_jobs(const StopWatch *w, const StopJobs *jobs, Boot *boot)
{
	FOR_EACH(unit, jobs->units)
		if ((*unit)->job.result && *unit != w->own)
			export_job(boot, (*unit)->job, (*unit)->stages.items, (*unit)->stages.n);
}

void stop_watch_export(const StopWatch *w, ShutdownSeen seen, Boot *boot)
{
	const StopStage last[] = { w->sync, w->last_sigterm };

	boot->shutdown = (BootShutdown){ true, stop_watch_action(w), find_start(w), now(), seen };
	boot->stops = (BootStops){};
	export_jobs(w, &w->system, boot);
	for (size_t i = 0; i < w->n_users; i++)
		export_jobs(w, &w->users[i], boot);
	if (w->sync.state)
		export_job(boot,
			   (StopJob){ JOB_FINAL, NULL, w->sync.start, UNKNOWN,
				      .result = JOB_RUNNING },
			   last, w->last_sigterm.state ? 2 : 1);
}
