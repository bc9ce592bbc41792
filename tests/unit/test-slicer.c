/* SPDX-License-Identifier: GPL-2.0 */
#include "harness.h"

#include "record/slicer.h"

#define TASK_ADDRESS 0x1000

static const char *no_unit(void *userdata, uint64_t cgroup)
{
	return NULL;
}

static void take(Slicer *s, WaitType type, uint8_t detail, const void *data, size_t size)
{
	const WaitRecord record = { type, detail, .subject = TASK_ADDRESS };

	assert_int_equal(slicer_take(&record, reader_of(data, size), s), 0);
}

static void take_name(Slicer *s, const char *name)
{
	WaitTask task = { .pid = 7, .tid = 7 };

	snprintf(task.comm, sizeof(task.comm), "%s", name);
	take(s, WAIT_TASK, 0, &task, sizeof(task));
}

/* A task called "sh" is switched out as "sleep" in that state, and then executes /bin/sleep. */
static void assert_names_around_exec(WaitState state, const char *before)
{
	CLEANUP(boot_freep) Boot *boot = boot_new();
	CLEANUP(slicer_freep) Slicer *s = NULL;
	const WaitNamer namer = { .unit = no_unit };
	const WaitStatus status = { .time = 1000 };
	const BootActor *program;

	assert_ok(slicer_new(boot, &status, &namer, false, &s));
	take_name(s, "sh");
	take_name(s, "sleep");
	take(s, WAIT_SWITCH, state, NULL, 0);
	take(s, WAIT_EXEC, 0, "/bin/sleep", sizeof("/bin/sleep"));
	assert_ok(slicer_finish(s, false));

	program = list_last(boot->waits.actors);
	assert_string_equal(program->file, "/bin/sleep");
	assert_string_equal(program->name, "sleep");
	assert_string_equal(boot->waits.actors.items[program->parent].name, before);
}

TEST(a_name_that_is_logged_within_an_exec_is_only_the_programs)
{
	assert_names_around_exec(WAIT_STATE_RUNNABLE, "sh");
	assert_names_around_exec(WAIT_STATE_BLOCKED, "sh");
}

TEST(a_task_that_has_slept_under_that_name_keeps_it)
{
	assert_names_around_exec(WAIT_STATE_INTERRUPTIBLE, "sleep");
}

/* PID 7, called `parent`, forks a child that runs `file`, and is then seen as "9". */
static void assert_name_of_child(const char *parent, const char *file, const char *expected)
{
	CLEANUP(boot_freep) Boot *boot = boot_new();
	CLEANUP(slicer_freep) Slicer *s = NULL;
	const WaitNamer namer = { .unit = no_unit };
	const WaitStatus status = { .time = 1000 };
	const WaitTask child = { 8, 8, "9" };
	WaitRecord record = { WAIT_FORK, .subject = 2 * TASK_ADDRESS };

	assert_ok(slicer_new(boot, &status, &namer, false, &s));
	take_name(s, parent);
	assert_ok(slicer_take(&record, reader_of(NULL, 0), s));
	record.type = WAIT_SWITCH;
	assert_ok(slicer_take(&record, reader_of(NULL, 0), s));
	take(s, WAIT_EXEC, 0, file, strlen(file) + 1);
	record.type = WAIT_TASK;
	assert_ok(slicer_take(&record, reader_of(&child, sizeof(child)), s));
	assert_ok(slicer_finish(s, false));

	assert_true(boot->waits.actors.n > 0);
	assert_string_equal(boot->waits.actors.items[boot->waits.actors.n - 1].file, file);
	assert_string_equal(boot->waits.actors.items[boot->waits.actors.n - 1].name, expected);
}

TEST(only_what_systemd_runs_through_a_descriptor_is_its_executor)
{
	assert_name_of_child("systemd", "/proc/self/fd/9", "systemd-executor");
	assert_name_of_child("systemd", "/usr/local/bin/9", "9");
	assert_name_of_child("runc", "/proc/self/fd/9", "9");
}
