/* SPDX-License-Identifier: GPL-2.0 */
/* A shutdown's causes and steps, in words. */
#include "path/stops.h"

#include <inttypes.h>

#include "path/sleeps.h"

#define BETWEEN_JOBS "systemd: running jobs"

static const char *state_of(const StopNode *node)
{
	return node->stage ? node->stage->state : "";
}

/* NULL if none was seen. */
static const StopTask *task_of(const StopNode *node)
{
	return node && node->stage && known(node->stage->task.pid) ? &node->stage->task : NULL;
}

static const char *program_of(const StopTask *task)
{
	return task->file ?: task->name ?: "a program";
}

static bool is_final(const StopNode *node)
{
	return !node->job->manager && streq(node->job->name, JOB_FINAL);
}

/* That of the command which runs in this state, or NULL. */
static const char *setting_of(const StopNode *node)
{
	static const char *const settings[][2] = {
		{ "stop", "ExecStop" },		  { "stop-pre", "ExecStopPre" },
		{ "stop-post", "ExecStopPost" },  { "start", "ExecStart" },
		{ "start-pre", "ExecStartPre" },  { "start-post", "ExecStartPost" },
		{ "condition", "ExecCondition" },
	};

	for (size_t i = 0; i < ELEMENTSOF(settings); i++)
		if (streq(state_of(node), settings[i][0]))
			return settings[i][1];

	return NULL;
}

/* To follow "was". */
static const char *say_doing(Arena *arena, const StopTask *task)
{
	const char *sleep = sleep_words(arena, task->stack);

	if (streq(task->state ?: "", TASK_RUNS))
		return "running";
	if (streq(task->state ?: "", TASK_IS_STOPPED))
		return "stopped by a signal";

	return arena_printf(arena, "asleep%s%s", sleep[0] ? " " : "", sleep);
}

static const char *say_process(Arena *arena, const StopTask *task, const char *unit)
{
	bool is_elsewhere = task->unit && !streq(task->unit, unit);

	return arena_printf(arena, "%s (PID %" PRId64 "%s%s)", program_of(task), task->pid,
			    is_elsewhere ? ", of " : "", is_elsewhere ? task->unit : "");
}

static const char *say_survival(const StopNode *node, const StopTask *task)
{
	if (endswith(state_of(node), "-sigkill"))
		return "outlived SIGKILL";
	if (!endswith(state_of(node), "-sigterm"))
		return "did not end on SIGABRT";
	if (streq(task->sigterm ?: "", TASK_IGNORES))
		return "ignored SIGTERM";

	return node->stage->has_timed_out || !known(node->job->end) ? "did not end on SIGTERM" :
								      "was slow to end on SIGTERM";
}

/* To follow the unit's name. */
static const char *say_stage(Arena *arena, const StopNode *node)
{
	const char *state = state_of(node), *setting = setting_of(node), *unit = node->job->name;
	const StopTask *task = task_of(node);

	if (streq(state, STAGE_BUSY) && task)
		return arena_printf(arena, ", which could not be unmounted. It was kept busy by %s",
				    say_process(arena, task, unit));
	if (stage_sends_signal(state) && task)
		return arena_printf(arena, ", whose process %s %s", say_process(arena, task, unit),
				    say_survival(node, task));
	if (stage_sends_signal(state))
		return ", whose processes were ending";
	if (setting)
		return arena_printf(arena, ", whose %s= runs %s", setting,
				    task ? program_of(task) : "a command");
	if (endswith(unit, ".mount"))
		return ", being unmounted";
	if (endswith(unit, ".swap"))
		return ", being turned off";

	return state[0] ? arena_printf(arena, ", in the state %s", state) : "";
}

static const char *say_outcome(const StopPath *p, const StopNode *node)
{
	const StopStage *next = node->stage ? stop_stage_next(p->graph.boot, node->stage) : NULL;

	if (node->stage && node->stage->has_timed_out && !stage_sends_signal(state_of(node)))
		return ". systemd ended it when its time-out ran out";
	if (node->stage && node->stage->has_timed_out)
		return next && stage_is_kill_of(next->state, state_of(node)) ?
			       ". systemd killed it when its time-out ran out" :
			       ". systemd gave up on it when its time-out ran out";
	if (next || streq(state_of(node), STAGE_BUSY))
		return "";

	return stop_job_has_result(node->job, "failed")	 ? ". That failed" :
	       stop_job_has_result(node->job, "timeout") ? ". Its job timed out" :
							   "";
}

static const char *say_final(Arena *arena, const StopNode *node)
{
	const StopTask *task = task_of(node);

	if (!streq(state_of(node), STAGE_LAST_SIGTERM))
		return "systemd, syncing the disks after its last job.";
	if (!task)
		return "systemd, ending the processes that were left.";

	return arena_printf(arena, "%s, which outlived all jobs, and %s. It was %s.",
			    say_process(arena, task, ""), say_survival(node, task),
			    say_doing(arena, task));
}

static const char *say_node(StopPath *p, const StopNode *node)
{
	const StopJob *job = node->job;
	const StopTask *task = streq(state_of(node), STAGE_BUSY) ? NULL : task_of(node);
	Arena *arena = &p->graph.arena;

	if (is_final(node))
		return say_final(arena, node);

	return arena_printf(arena, "%s%s%s%s%s%s%s%s%s.", job->name, job->manager ? " in " : "",
			    job->manager ?: "", say_stage(arena, node), task ? ". It was " : "",
			    task ? say_doing(arena, task) : "", say_outcome(p, node),
			    job->file ? ". Look at " : "", job->file ?: "");
}

static const char *unit_of(const StopNode *node)
{
	return !is_final(node) ? node->job->name : task_of(node) ? task_of(node)->unit : NULL;
}

StopWords stop_node_words(StopPath *p, const StopNode *node)
{
	const StopTask *task = task_of(node);
	StopWords words = { BETWEEN_JOBS, "systemd",
			    .text = "systemd, between one job and the next." };

	if (!node)
		return words;

	words = (StopWords){ node->job->name, "unit", unit_of(node), task ? task->stack : NULL,
			     say_node(p, node) };
	if (endswith(node->job->name, ".mount")) {
		words.kind = "mount";
	} else if (task) {
		words.name = program_of(task);
		words.kind = "command";
	} else if (is_final(node)) {
		words.kind = "systemd";
	}

	return words;
}

/* Where no process was seen, it is systemd that is known to have waited. */
Step stop_step_plain(const StopStep *step)
{
	const StopTask *task = task_of(step->node);
	bool runs = !step->node || (task && streq(task->state ?: "", TASK_RUNS));

	return (Step){ step->start, step->duration,
		       step->position < 0 ? STEP_UNKNOWN :
		       runs		  ? STEP_RUNNING :
					    STEP_SLEEPING,
		       .position = step->position };
}

StepWords stop_step_words(StopPath *p, const StopStep *step)
{
	const StopNode *node = step->node;
	const StopTask *task = task_of(node);
	Arena *arena = &p->graph.arena;

	if (step->position < 0)
		return (StepWords){ .reason = "no job was seen" };
	if (!node)
		return (StepWords){ .task = "systemd", .reason = BETWEEN_JOBS };

	return (StepWords){ .task = task ? task->name : "systemd",
			    .unit = unit_of(node),
			    .reason = arena_printf(arena, "for %s%s%s", node->job->name,
						   node->stage ? ", in " : "", state_of(node)),
			    .stack = task ? task->stack : NULL };
}

const char *stop_path_unseen(const StopPath *p)
{
	static const char *const sentences[] = {
		[SEEN_PART] =
			"This is the shutdown as it was last saved. It may have gone on for as "
			"long again.",
		[SEEN_UNTIL_UNMOUNT] = "pevd saw the shutdown until the disk with its records was "
				       "unmounted, and nothing after that.",
		[SEEN_UNTIL_KILL] =
			"pevd saw the shutdown until systemd killed the last processes. "
			"The last unmounts, the initramfs, the kernel and the firmware "
			"came after that.",
	};
	const BootShutdown *whole = &p->graph.boot->shutdown;

	if (whole->seen == SEEN_UNTIL_KILL && streq(whole->action ?: "", ACTION_SOFT_REBOOT))
		return "pevd saw the shutdown until systemd had done its jobs. A soft reboot came after that.";

	return sentences[whole->seen];
}
