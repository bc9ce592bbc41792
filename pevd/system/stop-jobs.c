/* SPDX-License-Identifier: GPL-2.0 */

/*
 * systemd tells its own socket of every change, with the time of it, so it does not matter how late we
 * read that. It is asked once what each job waits for, and more only about a job that is slow.
 *
 * Nothing here fails. What cannot be asked or read stays unknown.
 */

#include "system/stop-jobs.h"

#include <ctype.h>

#include "base/clock.h"
#include "system/stop-tasks.h"

#define UNIT_PATH SYSTEMD_PATH "/unit"
#define JOB_PATH SYSTEMD_PATH "/job/"
#define PROPERTIES "org.freedesktop.DBus.Properties"
#define JOB_TYPE "(usssoo)"

#define MAX_STAGES 32
/* Well within what a record takes. */
#define MAX_AFTER_SIZE 60000
#define FIRST_LOOK_NS ((int64_t)NSEC_PER_SEC / 10)
/* Between two looks, a stage grows by this part of its age. */
#define LOOK_GAP_SHARE 8

/* Those of a unit's or a job's properties that matter. The strings are "" if they did not come. */
typedef struct Changes {
	const char *active, *state, *result, *job_state;
	uint64_t usec;
} Changes;

static int64_t now(void)
{
	return (int64_t)clock_now(CLOCK_BOOTTIME);
}

static Followed *follow(StopJobs *jobs, const char *name)
{
	int id = pool_add(&jobs->names, name);

	if (id >= 0 && (size_t)id == jobs->units.n) {
		Followed *unit = arena_reserve(&jobs->arena, NULL, 1, sizeof(*unit));

		if (!unit)
			return NULL;

		*unit = (Followed){ jobs,
				    .job = { waits_keep_name(&jobs->arena, name), jobs->manager,
					     .start = UNKNOWN, .end = UNKNOWN } };
		list_add(&jobs->arena, &jobs->units, unit);
	}

	return id >= 0 && (size_t)id < jobs->units.n ? jobs->units.items[id] : NULL;
}

const Followed *stop_jobs_find(const StopJobs *jobs, const char *name)
{
	FOR_EACH(unit, jobs->units)
		if ((*unit)->job.result && streq((*unit)->job.name, name))
			return *unit;

	return NULL;
}

/* With NULL for `interface` it is that of the unit's type, and for `property` it is all of them. */
static void ask(Followed *unit, const char *interface, const char *property,
		sd_bus_message_handler_t take)
{
	const char *type = strrchr(unit->job.name, '.');
	CLEANUP(freep) char *path = NULL;
	char own[64];

	if (!type || !type[1] || sd_bus_path_encode(UNIT_PATH, unit->job.name, &path) < 0)
		return;

	snprintf(own, sizeof(own), SYSTEMD ".%c%s", toupper((uint8_t)type[1]), type + 2);
	(void)sd_bus_call_method_async(unit->jobs->bus, NULL, SYSTEMD, path, PROPERTIES,
				       property ? "Get" : "GetAll", take, unit,
				       property ? "ss" : "s", interface ?: own, property);
}

static int read_change(sd_bus_message *message, const char *name, Changes *out)
{
	const char **text = streq(name, "ActiveState") ? &out->active :
			    streq(name, "SubState")    ? &out->state :
			    streq(name, "Result")      ? &out->result :
			    streq(name, "State")       ? &out->job_state :
							 NULL;

	if (text)
		return sd_bus_message_read(message, "v", "s", text);
	if (streq(name, "StateChangeTimestampMonotonic"))
		return sd_bus_message_read(message, "v", "t", &out->usec);

	return sd_bus_message_skip(message, "v");
}

static Changes read_changes(sd_bus_message *message)
{
	int r = sd_bus_message_enter_container(message, SD_BUS_TYPE_ARRAY, "{sv}");
	Changes changes = { "", "", "", "", 0 };
	const char *name;

	while (r > 0 && sd_bus_message_enter_container(message, SD_BUS_TYPE_DICT_ENTRY, "sv") > 0 &&
	       sd_bus_message_read(message, "s", &name) > 0 &&
	       read_change(message, name, &changes) >= 0)
		r = sd_bus_message_exit_container(message);

	return changes;
}

/* A unit keeps the result of its first failure, so a later time-out shows only in what follows it. */
static void enter_stage(Followed *unit, const char *state, int64_t time)
{
	StopStage *last = list_last(unit->stages);
	Arena *arena = &unit->jobs->arena;

	if ((last && streq(last->state, state)) || unit->stages.n == MAX_STAGES)
		return;

	if (last && stage_is_kill_of(state, last->state))
		last->has_timed_out = true;

	time = last ? MAX(time, last->start) : time;
	unit->job.start = last ? unit->job.start : time;
	unit->next_look = time + FIRST_LOOK_NS;
	list_add(arena, &unit->stages,
		 { .state = waits_keep_name(arena, state), .start = time, .task.pid = UNKNOWN });
}

static void take_result(Followed *unit, const char *result)
{
	if (!streq(result, "timeout") || unit->has_timed_out)
		return;

	unit->has_timed_out = true;
	if (unit->stages.n > 0)
		list_last(unit->stages)->has_timed_out = true;
}

/* For a time-out from before we listened, which no later stage must be blamed for. */
static int on_result(sd_bus_message *reply, void *userdata, sd_bus_error *error)
{
	Followed *unit = userdata;
	const char *result;

	if (sd_bus_message_read(reply, "v", "s", &result) > 0)
		unit->has_timed_out |= streq(result, "timeout");
	return 0;
}

/* Returns the time of the unit's last change, or UNKNOWN. */
static int64_t take_changes(Followed *unit, Changes changes)
{
	StopJobs *jobs = unit->jobs;
	int64_t time = now();

	/* It comes before the state that follows from it. */
	take_result(unit, changes.result);
	if (changes.usec == 0 || changes.usec > (uint64_t)time / 1000)
		return UNKNOWN;

	time = (int64_t)changes.usec * 1000 + jobs->suspended;
	jobs->clock = MAX(jobs->clock, time);
	if (endswith(changes.active, "activating") && !known(unit->job.end) && changes.state[0] &&
	    !startswith(changes.state, "auto-restart"))
		enter_stage(unit, changes.state, time);
	return time;
}

static int on_state(sd_bus_message *reply, void *userdata, sd_bus_error *error)
{
	Followed *unit = userdata;
	int64_t time = take_changes(unit, read_changes(reply));

	unit->changed = known(time) ? time : unit->changed;
	return 0;
}

Followed *stop_jobs_ask_state(StopJobs *jobs, const char *name)
{
	Followed *unit = follow(jobs, name);

	if (unit)
		ask(unit, SYSTEMD_UNIT, NULL, on_state);
	return unit;
}

static int on_awaited(sd_bus_message *reply, void *userdata, sd_bus_error *error)
{
	int r = sd_bus_message_enter_container(reply, SD_BUS_TYPE_ARRAY, JOB_TYPE);
	CLEANUP(buffer_clear) Buffer text = {};
	Followed *unit = userdata;
	const char *name;

	while (r > 0 &&
	       (r = sd_bus_message_read(reply, JOB_TYPE, NULL, &name, NULL, NULL, NULL, NULL)) >
		       0 &&
	       text.size + strlen(name) < MAX_AFTER_SIZE)
		buffer_printf(&text, "%s%s", text.size > 0 ? " " : "", name);

	if (text.size > 0 && !text.error)
		unit->job.after = arena_escape(&unit->jobs->arena, (char *)text.data);
	return 0;
}

static void run_job(Followed *unit)
{
	if (!stop_job_has_result(&unit->job, JOB_WAITING))
		return;

	unit->job.result = JOB_RUNNING;
	unit->job.start = known(unit->job.start) ? unit->job.start : unit->jobs->clock;
}

static void add_job(StopJobs *jobs, uint32_t id, const char *name, bool is_running)
{
	Followed *unit = follow(jobs, name);

	if (!unit || unit->id == id)
		return;

	if (jobs->job_added && !unit->job.result)
		jobs->job_added(jobs->userdata, unit);

	unit->id = id;
	unit->job.result = JOB_WAITING;
	unit->job.end = UNKNOWN;
	if (is_running) {
		run_job(unit);
		ask(unit, NULL, "Result", on_result);
		(void)stop_jobs_ask_state(jobs, name);
	} else {
		(void)sd_bus_call_method_async(jobs->bus, NULL, SYSTEMD, SYSTEMD_PATH,
					       SYSTEMD_MANAGER, "GetJobBefore", on_awaited, unit,
					       "u", id);
	}
}

static int on_listed(sd_bus_message *reply, void *userdata, sd_bus_error *error)
{
	int r = sd_bus_message_enter_container(reply, SD_BUS_TYPE_ARRAY, JOB_TYPE);
	const char *name, *state;
	uint32_t id;

	while (r > 0 &&
	       (r = sd_bus_message_read(reply, JOB_TYPE, &id, &name, NULL, &state, NULL, NULL)) > 0)
		add_job(userdata, id, name, streq(state, JOB_RUNNING));

	return 0;
}

static int on_mount_point(sd_bus_message *reply, void *userdata, sd_bus_error *error)
{
	Followed *unit = userdata;
	StopStage busy = { .state = STAGE_BUSY, .start = unit->job.end, .task.pid = UNKNOWN };
	const char *where;

	if (sd_bus_message_read(reply, "v", "s", &where) > 0 && known(busy.start))
		stop_task_of_mount(&unit->jobs->arena, where, &busy.task);
	if (known(busy.task.pid))
		list_add(&unit->jobs->arena, &unit->stages, busy);
	return 0;
}

/* The unit's last change has been told just before. */
static void end_job(Followed *unit, const char *result)
{
	unit->job.result = waits_keep_name(&unit->jobs->arena, result);
	unit->job.end = unit->jobs->clock;
	unit->job.start = known(unit->job.start) ? unit->job.start : unit->job.end;
}

static void take_removal(StopJobs *jobs, sd_bus_message *signal)
{
	const char *name, *result;
	Followed *unit;
	uint32_t id;

	if (sd_bus_message_read(signal, "uoss", &id, NULL, &name, &result) <= 0)
		return;

	unit = follow(jobs, name);
	if (!unit || (unit->id != 0 && unit->id != id))
		return;

	/* A job's own time-out changes no unit. */
	if (streq(result, "timeout"))
		jobs->clock = MAX(jobs->clock, now());
	end_job(unit, result);
	if (endswith(name, ".mount") && streq(result, "failed"))
		ask(unit, NULL, "Where", on_mount_point);
}

static void take_properties(StopJobs *jobs, sd_bus_message *signal)
{
	const char *path = sd_bus_message_get_path(signal), *id = startswith(path, JOB_PATH);
	CLEANUP(freep) char *name = NULL;
	Followed *unit;

	if (sd_bus_message_skip(signal, "s") < 0)
		return;

	if (id && streq(read_changes(signal).job_state, JOB_RUNNING)) {
		uint32_t number = strtoul(id, NULL, 10);

		FOR_EACH(each, jobs->units)
			if ((*each)->id == number)
				run_job(*each);
	} else if (sd_bus_path_decode(path, UNIT_PATH, &name) > 0 && (unit = follow(jobs, name))) {
		(void)take_changes(unit, read_changes(signal));
	}
}

static void hang_up(StopJobs *jobs)
{
	jobs->clock = MAX(jobs->clock, now());
	FOR_EACH(unit, jobs->units)
		if (stop_job_has_result(&(*unit)->job, JOB_RUNNING))
			end_job(*unit, "canceled");

	jobs->bus = sd_bus_close_unref(jobs->bus);
	if (jobs->hung_up)
		jobs->hung_up(jobs->userdata);
}

static int on_message(sd_bus_message *message, void *userdata, sd_bus_error *error)
{
	StopJobs *jobs = userdata;
	const char *name;
	uint32_t id;

	if (sd_bus_message_is_signal(message, "org.freedesktop.DBus.Local", "Disconnected") > 0 ||
	    jobs->arena.size > jobs->max_size) {
		hang_up(jobs);
		return 1;
	}

	if (sd_bus_message_is_signal(message, PROPERTIES, "PropertiesChanged") > 0)
		take_properties(jobs, message);
	else if (sd_bus_message_is_signal(message, SYSTEMD_MANAGER, "JobRemoved") > 0)
		take_removal(jobs, message);
	else if (sd_bus_message_is_signal(message, SYSTEMD_MANAGER, "JobNew") > 0 &&
		 sd_bus_message_read(message, "uos", &id, NULL, &name) > 0)
		add_job(jobs, id, name, false);

	return 0;
}

static int on_file(sd_bus_message *reply, void *userdata, sd_bus_error *error)
{
	Followed *unit = userdata;
	const char *path;

	if (sd_bus_message_read(reply, "v", "s", &path) > 0 && path[0] &&
	    !startswith(path, "/proc/") && !strstr(path, "/systemd/transient/") && !unit->job.file)
		unit->job.file = waits_keep_name(&unit->jobs->arena, path);
	return 0;
}

/*
 * While the process stays the same, what it did at most of the looks is kept. Another takes its place only
 * if it is seen twice, for a look may fall between the deaths of a process and of its child.
 */
static void take_look(Followed *unit, StopTask *kept, const StopTask *seen)
{
	bool is_new = known(kept->pid) && seen->pid != kept->pid && seen->pid != unit->last_seen;

	unit->last_seen = seen->pid;
	if (is_new)
		return;

	if (kept->pid == seen->pid && streq(kept->state, seen->state) &&
	    streq(kept->stack ?: "", seen->stack ?: "")) {
		unit->lead++;
	} else if (kept->pid == seen->pid && unit->lead > 0) {
		unit->lead--;
	} else {
		*kept = *seen;
		unit->lead = 0;
	}
}

/* A scope has no command, and answers with an error. */
static int on_command(sd_bus_message *reply, void *userdata, sd_bus_error *error)
{
	Followed *unit = userdata;
	StopStage *stage = list_last(unit->stages);
	StopTask seen = { .pid = UNKNOWN };
	uint32_t pid = 0;

	(void)sd_bus_message_read(reply, "v", "u", &pid);
	if (!unit->cgroup || known(unit->job.end))
		return 0;

	if (pid == 0 && stage_sends_signal(stage->state))
		stop_task_of_survivors(&unit->jobs->arena, unit->cgroup, &seen);
	else
		stop_task_of_command(&unit->jobs->arena, unit->cgroup, pid, &seen);
	if (known(seen.pid))
		take_look(unit, &stage->task, &seen);
	return 0;
}

static int on_cgroup(sd_bus_message *reply, void *userdata, sd_bus_error *error)
{
	Followed *unit = userdata;
	const char *path;

	if (sd_bus_message_read(reply, "v", "s", &path) > 0 && path[0])
		unit->cgroup = arena_copy(&unit->jobs->arena, path);
	return 0;
}

/* The looks grow rarer, so a shutdown that never ends costs little. */
void stop_jobs_look(StopJobs *jobs)
{
	int64_t time = now();

	FOR_EACH(each, jobs->units) {
		Followed *unit = *each;
		const StopStage *stage = list_last(unit->stages);

		if (!jobs->bus || !stage || !unit->job.result || known(unit->job.end) ||
		    time < unit->next_look)
			continue;

		unit->next_look = time + (time - stage->start) / LOOK_GAP_SHARE;
		if (!unit->cgroup) {
			ask(unit, SYSTEMD_UNIT, "SourcePath", on_file);
			ask(unit, SYSTEMD_UNIT, "FragmentPath", on_file);
			ask(unit, NULL, "ControlGroup", on_cgroup);
		}
		ask(unit, NULL, "ControlPID", on_command);
	}
}

int stop_jobs_start(StopJobs *jobs, sd_event *loop, int fd, int priority)
{
	int r = sd_bus_new(&jobs->bus);

	pool_init(&jobs->names);
	jobs->clock = now();
	if (r >= 0)
		r = sd_bus_set_fd(jobs->bus, fd, fd);
	if (r < 0) {
		close(fd);
		return r;
	}

	r = sd_bus_negotiate_fds(jobs->bus, false);
	if (r >= 0)
		r = sd_bus_add_filter(jobs->bus, NULL, on_message, jobs);
	if (r >= 0)
		r = sd_bus_start(jobs->bus);
	if (r >= 0)
		r = sd_bus_attach_event(jobs->bus, loop, priority);
	if (r >= 0)
		r = sd_bus_call_method_async(jobs->bus, NULL, SYSTEMD, SYSTEMD_PATH,
					     SYSTEMD_MANAGER, "ListJobs", on_listed, jobs, "");
	return MIN(r, 0);
}

void stop_jobs_clear(StopJobs *jobs)
{
	sd_bus_close_unref(jobs->bus);
	pool_clear(&jobs->names);
	arena_clear(&jobs->arena);
}
