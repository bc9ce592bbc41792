/* SPDX-License-Identifier: GPL-2.0 */

/*
 * stress COMMAND SEED N: loads and faults for the soak. Each prints how many it has made, and
 * SIGTERM ends it early.
 *
 *   hits      calls of sched_rr_get_interval(), in bursts on random CPUs
 *   flood     the same without a pause
 *   forks     children that each make one such call, 32 at a time
 *   hotplug   takes a random online CPU away, and brings it back
 *   kills     SIGKILL for pevd, while it starts or while it runs
 *   hogs      children that take memory until the kernel kills them
 */

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "check.h"
#include "system/bus-names.h"

static volatile sig_atomic_t ended;
static cpu_set_t online; /* at the start */

static void on_term(int number)
{
	ended = true;
}

static void write_file(const char *path, const char *text)
{
	CLEANUP(closep) int fd = open(path, O_WRONLY | O_CLOEXEC);

	if (fd < 0 || write(fd, text, strlen(text)) < 0)
		err(EXIT_FAILURE, "%s", path);
}

static int random_cpu(void)
{
	for (;;) {
		int cpu = (int)below(CPU_SETSIZE);

		if (CPU_ISSET(cpu, &online))
			return cpu;
	}
}

static long flood(long left)
{
	long n = MIN(left, 1 + below(100));

	for (long i = 0; i < n; i++)
		syscall(SYS_sched_rr_get_interval, 0, NULL);
	return n;
}

static long hits(long left)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(random_cpu(), &one);
	CHECK(sched_setaffinity(0, sizeof(one), &one) == 0 || errno == EINVAL);
	usleep(below(100000));
	return flood(left);
}

static long forks(long left)
{
	long n = MIN(left, 32);

	for (long i = 0; i < n; i++) {
		pid_t child = fork();

		CHECK(child >= 0);
		if (child == 0)
			_exit(flood(1) != 1);
	}
	for (int i = 0, status; i < n; i++)
		CHECK(wait(&status) > 0 && status == 0);
	return n;
}

static long hotplug(long left)
{
	char path[64];
	int cpu;

	CHECK(CPU_COUNT(&online) > 1);
	while ((cpu = random_cpu()) == 0)
		;

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%d/online", cpu);
	write_file(path, "0");
	usleep(below(10000));
	write_file(path, "1");
	return 1;
}

/* 0 until systemd's child has become pevd. */
static pid_t find_pevd(void)
{
	CLEANUP(fclosep)
	FILE *list = fopen("/sys/fs/cgroup/system.slice/pevd.service/cgroup.procs", "re");
	char line[32];

	while (list && fgets(line, sizeof(line), list)) {
		char path[64], program[PATH_MAX] = "";

		snprintf(path, sizeof(path), "/proc/%ld/exe", number(line));
		if (readlink(path, program, sizeof(program) - 1) > 0 &&
		    streq(basename(program), "pevd"))
			return (pid_t)number(line);
	}

	return 0;
}

static bool pevd_listens(void)
{
	static const struct sockaddr_un address = { AF_UNIX, PEVD_PRIVATE_SOCKET };
	CLEANUP(closep) int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	return connect(fd, (const struct sockaddr *)&address, sizeof(address)) == 0;
}

static long kills(long left)
{
	/* Every third start gets through, or pevd would back off as from a crash loop. */
	bool started = left % 3 == 0;
	pid_t pid;

	while (!(pid = find_pevd()) || (started && !pevd_listens()))
		usleep(20000);

	usleep(below(700000));
	CHECK(kill(pid, SIGKILL) == 0);
	while (kill(pid, 0) == 0)
		usleep(20000);
	return 1;
}

static long hogs(long left)
{
	pid_t child = fork();
	int status;

	if (child == 0) {
		write_file("/proc/self/oom_score_adj", "1000");
		for (;;)
			CHECK(mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1,
				   0) != MAP_FAILED);
	}

	CHECK(waitpid(child, &status, 0) == child && WTERMSIG(status) == SIGKILL);
	return 1;
}

int main(int argc, char *argv[])
{
	static const struct {
		const char *name;
		long (*step)(long left);
	} commands[] = {
		{ "hits", hits },	{ "flood", flood }, { "forks", forks },
		{ "hotplug", hotplug }, { "kills", kills }, { "hogs", hogs },
	};

	for (size_t i = 0; i < ELEMENTSOF(commands) && argc == 4; i++) {
		long done = 0;

		if (!streq(argv[1], commands[i].name))
			continue;

		signal(SIGTERM, on_term);
		srandom(number(argv[2]));
		CHECK(sched_getaffinity(0, sizeof(online), &online) == 0);
		while (done < number(argv[3]) && !ended)
			done += commands[i].step(number(argv[3]) - done);
		printf("%ld\n", done);
		return EXIT_SUCCESS;
	}

	errx(2, "Usage: stress COMMAND SEED N");
}
