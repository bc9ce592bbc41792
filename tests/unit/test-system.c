// SPDX-License-Identifier: GPL-2.0
#include <signal.h>

#include "harness.h"
#include "system/child.h"
#include "system/cpus.h"

TEST(a_cpu_list_is_expanded)
{
	static const uint32_t expected[] = { 0, 1, 2, 8, 1022, 1023 };
	CLEANUP(buffer_clear) Buffer cpus = {};

	assert_ok(cpus_parse("\n", &cpus));
	assert_ok(cpus_parse("0-2,8,1022-1023\n", &cpus));
	assert_int_equal(cpus.size, sizeof(expected));
	assert_memory_equal(cpus.data, expected, sizeof(expected));
}

TEST(values_are_spread_over_cpus_with_holes_between_them)
{
	static const uint64_t expected[] = { 10, 11, 0, 0, 12, 13, 0, 14 };
	uint64_t values[] = { 10, 11, 12, 13, 14, 99, 99, 99 };
	CLEANUP(buffer_clear) Buffer cpus = {};

	assert_ok(cpus_parse("0-1,4-5,7\n", &cpus));
	assert_int_equal(cpus_limit(&cpus), ELEMENTSOF(expected));
	cpus_spread(&cpus, values);
	assert_memory_equal(values, expected, sizeof(expected));
}

TEST(a_bad_cpu_list_is_refused)
{
	static const char *const lists[] = {
		"3-1", "0-", "0- 3", "-1", "0,,1", "x", "0-4294967296"
	};
	CLEANUP(buffer_clear) Buffer cpus = {};

	for (size_t i = 0; i < ELEMENTSOF(lists); i++)
		assert_int_equal(cpus_parse(lists[i], &cpus), -EINVAL);
}

static int on_exit_status(sd_event_source *source, const siginfo_t *info, void *userdata)
{
	return sd_event_exit(sd_event_source_get_event(source), info->si_status);
}

TEST(a_child_does_not_inherit_blocked_signals)
{
	char *argv[] = { "/bin/grep", "-q", "^SigBlk:.0*$", "/proc/self/status", NULL };
	CLEANUP(sd_event_unrefp) sd_event *loop = NULL;
	CLEANUP(sd_event_source_unrefp) sd_event_source *child = NULL;
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGTERM);
	assert_ok(sigprocmask(SIG_BLOCK, &signals, NULL));
	assert_ok(sd_event_new(&loop));
	assert_ok(child_spawn(loop, argv, (int[]){ -1, -1, -1 }, on_exit_status, NULL, &child));
	assert_int_equal(sd_event_loop(loop), 0);
}
