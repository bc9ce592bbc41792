/* SPDX-License-Identifier: GPL-2.0 */
/*
 * pevd-settle waits until the boot can get no further without the gate. After=multi-user.target
 * cannot say that: a unit that this target wants may be ordered after boot-complete.target, and so
 * after the gate, and systemd would break the cycle by dropping a job.
 */
#include "base/clock.h"
#include "base/log.h"
#include "base/table.h"
#include "base/usage.h"
#include "config/settings.h"
#include "system/running-boot.h"

#define RETRY_USEC (250 * USEC_PER_MSEC)
/* For systemd to be back from executing itself again. */
#define MAX_FAILURES 40

static const char *const goals[] = { "default.target", "graphical.target", "multi-user.target" };

typedef struct Job {
	uint64_t key; /* its ID */
} Job;

static uint32_t job_at(const Table *jobs, uint32_t i)
{
	return ((const Job *)table_at(jobs, i))->key;
}

/* Adds nothing if the unit has no job. */
static int add_job_of(sd_bus *bus, const char *unit, Table *jobs)
{
	CLEANUP(sd_bus_message_unrefp) sd_bus_message *reply = NULL;
	CLEANUP(freep) char *path = NULL;
	uint32_t id = 0;
	int r = sd_bus_path_encode(SYSTEMD_PATH "/unit", unit, &path);

	if (r >= 0)
		r = sd_bus_get_property(bus, SYSTEMD, path, SYSTEMD_UNIT, "Job", NULL, &reply,
					"(uo)");
	if (r >= 0)
		r = sd_bus_message_read(reply, "(uo)", &id, NULL);
	if (r >= 0 && id != 0)
		r = table_add(jobs, &(Job){ id });

	return MIN(r, 0);
}

/* GetJobAfter lists the jobs that wait for this one, and GetJobBefore those that it waits for. */
static int add_neighbours(sd_bus *bus, const char *method, uint32_t id, Table *jobs)
{
	CLEANUP(sd_bus_message_unrefp) sd_bus_message *reply = NULL;
	int r = sd_bus_call_method(bus, SYSTEMD, SYSTEMD_PATH, SYSTEMD_MANAGER, method, NULL,
				   &reply, "u", id);

	if (r >= 0)
		r = sd_bus_message_enter_container(reply, SD_BUS_TYPE_ARRAY, "(usssoo)");

	while (r >= 0 &&
	       (r = sd_bus_message_read(reply, "(usssoo)", &id, NULL, NULL, NULL, NULL, NULL)) > 0)
		r = table_add(jobs, &(Job){ id });

	return r;
}

/* `out` is a job that a goal waits for and that does not wait for the gate, or 0 if there is none. */
static int find_free_job(sd_bus *bus, uint32_t *out)
{
	CLEANUP(table_clear) Table held = TABLE_OF(Job);
	CLEANUP(table_clear) Table awaited = TABLE_OF(Job);
	int r = add_job_of(bus, GATE_UNIT, &held);

	for (uint32_t i = 0; i < held.n && r == 0; i++)
		r = add_neighbours(bus, "GetJobAfter", job_at(&held, i), &held);
	for (size_t i = 0; i < ELEMENTSOF(goals) && r == 0; i++)
		r = add_job_of(bus, goals[i], &awaited);

	*out = 0;
	for (uint32_t i = 0; i < awaited.n && r == 0 && *out == 0; i++)
		if (table_find(&held, table_at(&awaited, i)))
			r = add_neighbours(bus, "GetJobBefore", job_at(&awaited, i), &awaited);
		else
			*out = job_at(&awaited, i);

	return r;
}

/* A job can also go without a signal of its own, when systemd reloads its units. */
static bool may_have_ended(sd_bus_message *message, uint32_t job)
{
	uint32_t id;

	return sd_bus_message_is_signal(message, SYSTEMD_MANAGER, "Reloading") > 0 ||
	       (sd_bus_message_is_signal(message, SYSTEMD_MANAGER, "JobRemoved") > 0 &&
		sd_bus_message_read(message, "u", &id) > 0 && id == job);
}

/* On its own socket systemd signals everything, so what came since we asked is in the queue. */
static int wait_for_job(sd_bus *bus, uint32_t job, uint64_t from, uint64_t deadline)
{
	for (;;) {
		CLEANUP(sd_bus_message_unrefp) sd_bus_message *message = NULL;
		uint64_t passed = clock_now(CLOCK_MONOTONIC) - from;
		int r;

		if (passed >= deadline)
			return -ETIME;

		r = sd_bus_process(bus, &message);
		if (r == 0)
			r = sd_bus_wait(bus, (deadline - passed) / 1000 + 1);
		if (r < 0 && r != -EINTR)
			return r;
		if (message && may_have_ended(message, job))
			return 0;
	}
}

/* Each answer sets `failures` back. */
static int settle(uint64_t deadline, unsigned int *failures)
{
	CLEANUP(sd_bus_close_unrefp) sd_bus *bus = NULL;
	BootMarks marks = {};
	uint32_t job = 0;
	int r = systemd_connect(&bus) ?: running_boot_marks(bus, &marks);

	while (r == 0 && (r = find_free_job(bus, &job)) == 0 && job != 0) {
		*failures = 0;
		r = wait_for_job(bus, job, marks.userspace, deadline);
	}

	return r;
}

static int run(void)
{
	CLEANUP(settings_clear) Settings settings = {};
	unsigned int failures = 0;
	int r = settings_load(&settings);

	if (r < 0)
		return log_error_errno(r, "Cannot read the settings");

	for (; (r = settle(settings.deadline_ns, &failures)) < 0 && r != -ETIME; usleep(RETRY_USEC))
		if (++failures == MAX_FAILURES)
			return log_error_errno(r, "Cannot ask systemd what the boot waits for");

	/* A job may also wait for the gate in a way that systemd does not know of. */
	if (r == -ETIME)
		log_warning("The boot has not finished in time, and is judged as it stands.");

	return 0;
}

static const char help[] =
	"Usage: pevd-settle\n"
	"\n"
	"Waits until the rest of the boot waits for pevd-gate.service, which runs it; see pevd(8).";

int main(int argc, char **argv)
{
	if (usage_answer(argc, argv, help))
		return EXIT_SUCCESS;

	return run() < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
