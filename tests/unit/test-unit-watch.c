/* SPDX-License-Identifier: GPL-2.0 */
/* A child process plays a systemd 257 that has one service. Times are in microseconds. */
#include <sys/socket.h>
#include <sys/wait.h>

#include "harness.h"
#include "system/unit-watch.h"

#define NAME "a.service"

typedef struct Service {
	uint64_t failed, began, ended; /* InactiveEnter, InactiveExit and ActiveEnter */
	uint32_t restarts, steps;
	bool has_start_pre;
	uint64_t start_pre, start; /* 0 after a reload */
} Service;

static int reply_commands(sd_bus_message *call, bool is_set, uint64_t start)
{
	return sd_bus_reply_method_return(call, "v", "a(sasbttttuii)", is_set, "/bin/true", 1,
					  "true", false, UINT64_MAX, start, UINT64_MAX, UINT64_MAX,
					  7, 0, 0);
}

static int reply_property(sd_bus_message *call, const Service *s, const char *name)
{
	if (streq(name, "Version"))
		return sd_bus_reply_method_return(call, "v", "s", "257.9");
	if (streq(name, "NRestarts") || streq(name, "RestartSteps"))
		return sd_bus_reply_method_return(call, "v", "u",
						  name[0] == 'N' ? s->restarts : s->steps);
	if (streq(name, "ExecStart"))
		return reply_commands(call, true, s->start);
	if (startswith(name, "Exec"))
		return reply_commands(call, streq(name, "ExecStartPre") && s->has_start_pre,
				      s->start_pre);

	return sd_bus_reply_method_return(call, "v", "t",
					  streq(name, "RestartUSec")	    ? UINT64_C(100000) :
					  startswith(name, "InactiveEnter") ? s->failed :
					  startswith(name, "InactiveExit")  ? s->began :
									      s->ended);
}

static int on_call(sd_bus_message *call, void *userdata, sd_bus_error *error)
{
	const char *name;

	if (sd_bus_message_is_method_call(call, NULL, "ListUnitsByPatterns") > 0)
		return sd_bus_reply_method_return(call, "a(ssssssouso)", 1, NAME, "", "loaded",
						  "active", "running", "", "/", 0, "", "/");
	if (sd_bus_message_is_method_call(call, NULL, "Get") > 0 &&
	    sd_bus_message_read(call, "ss", NULL, &name) > 0)
		return reply_property(call, userdata, name);

	return 0;
}

static void serve(int fd, Service *service)
{
	sd_bus *bus;
	int r = sd_bus_new(&bus);

	r = r < 0 ? r : sd_bus_set_fd(bus, fd, fd);
	r = r < 0 ? r : sd_bus_set_server(bus, true, (sd_id128_t){ .bytes = { 1 } });
	r = r < 0 ? r : sd_bus_add_filter(bus, NULL, on_call, service);
	r = r < 0 ? r : sd_bus_start(bus);
	while (r >= 0 && (r = sd_bus_process(bus, NULL)) >= 0)
		r = r > 0 ? r : sd_bus_wait(bus, UINT64_MAX);
	_exit(0);
}

static void assert_start(Service service, uint64_t offset, uint64_t since, uint64_t expected)
{
	CLEANUP(unit_watch_clear) UnitWatch watch = {};
	sd_bus *bus;
	int fds[2];
	pid_t pid;

	assert_ok(socketpair(AF_UNIX, SOCK_STREAM, 0, fds));
	pid = fork();
	close(fds[pid == 0]);
	if (pid == 0)
		serve(fds[0], &service);

	assert_ok(sd_bus_new(&bus));
	assert_ok(sd_bus_set_fd(bus, fds[1], fds[1]));
	assert_ok(sd_bus_start(bus));
	unit_watch_init(&watch, bus);
	watch.offset = offset * 1000;
	watch.since = since * 1000;
	assert_ok(unit_watch_load(&watch));
	sd_bus_close_unref(bus);
	assert_int_equal(waitpid(pid, NULL, 0), pid);

	assert_int_equal(units_at(&watch.units, 0)->start, expected * 1000);
}

TEST(a_restart_begins_with_its_first_command_however_long_the_wait_was)
{
	assert_start((Service){ 999999, 1000000, 9000000, 2, 3, true, 4000000, 8000000 }, 0, 0,
		     4000000);
	assert_start((Service){ 999999, 1000000, 9000000, 2, 3, .start = 8000000 }, 0, 0, 8000000);
	/* It has set its count back, with RESTART_RESET=1. */
	assert_start((Service){ 999999, 1000000, 9000000, 0, 3, .start = 8000000 }, 0, 0, 8000000);
}

TEST(a_first_start_begins_when_systemd_says)
{
	assert_start((Service){ 0, 1000000, 9000000, 0, 3, .start = 8000000 }, 0, 0, 1000000);
}

TEST(after_a_reload_only_a_wait_of_fixed_length_is_known)
{
	assert_start((Service){ 999999, 1000000, 9000000, 2, 0, true, 0, 8000000 }, 0, 0, 1100000);
	assert_start((Service){ 999999, 1000000, 9000000, 2, 3, true, 0, 8000000 }, 0, 0, 0);
}

TEST(a_soft_reboot_has_only_its_own_starts_and_has_them_by_its_own_clock)
{
	const Service service = { .began = 1000000, .ended = 9000000, .start = 999000 };

	assert_start(service, 50000000, 50500000, 51000000);
	assert_start(service, 50000000, 60000000, 0);
}
