/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The guest's side of pevd-bootbench: run a program, and send what it wrote over a serial port.
 * It is C so that an image needs no shell, and so that it adds little to the boot that is measured.
 *
 * A message is the line "pevd-bootbench KIND SIZE CRC32" and then SIZE bytes:
 *
 *   hello    empty, before the program runs
 *   stderr   what the program wrote there
 *   record   its stdout, if it succeeded
 *   failed   otherwise, how it ended
 */
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <termios.h>
#include <zlib.h>

#include "base/file.h"
#include "base/log.h"
#include "base/usage.h"

static int port_open(const char *path)
{
	/* Without O_NONBLOCK, this could wait for a carrier. */
	CLEANUP(closep) int fd = open(path, O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
	struct termios mode;

	if (fd < 0 || tcgetattr(fd, &mode) < 0)
		return negative_errno();

	cfmakeraw(&mode);
	mode.c_cflag |= CLOCAL;
	if (cfsetspeed(&mode, B115200) < 0 || tcsetattr(fd, TCSANOW, &mode) < 0 ||
	    fcntl(fd, F_SETFL, 0) < 0)
		return negative_errno();

	return TAKE_FD(fd);
}

static int send_message(int port, const char *kind, const void *data, size_t size)
{
	if (dprintf(port, "pevd-bootbench %s %zu %08lx\n", kind, size, crc32_z(0, data, size)) < 0)
		return negative_errno();

	return file_write_fd(port, data, size);
}

static int send_file(int port, const char *kind, int fd)
{
	CLEANUP(buffer_clear) Buffer content = {};
	int r = lseek(fd, 0, SEEK_SET) < 0 ? negative_errno() : file_read_fd(fd, &content);

	return r < 0 ? r : send_message(port, kind, content.data, content.size);
}

/* Returns the status as waitpid() gives it. */
static int run(char *const argv[], int out, int err)
{
	posix_spawn_file_actions_t actions;
	int status, r = posix_spawn_file_actions_init(&actions);
	pid_t pid;

	if (r != 0)
		return -r;

	r = posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
	if (r == 0)
		r = posix_spawn_file_actions_adddup2(&actions, err, STDERR_FILENO);
	if (r == 0)
		r = posix_spawn(&pid, argv[0], &actions, NULL, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	if (r != 0)
		return -r;

	return waitpid(pid, &status, 0) < 0 ? negative_errno() : status;
}

static int send_failure(int port, const char *program, int status)
{
	CLEANUP(buffer_clear) Buffer text = {};

	if (status < 0)
		buffer_printf(&text, "%s could not be run: %s", program, strerror(-status));
	else if (WIFSIGNALED(status))
		buffer_printf(&text, "%s was killed by signal %d", program, WTERMSIG(status));
	else
		buffer_printf(&text, "%s exited with %d", program, WEXITSTATUS(status));

	return text.error < 0 ? text.error : send_message(port, "failed", text.data, text.size);
}

static int run_and_send(int port, char *const argv[])
{
	CLEANUP(closep) int out = memfd_new("stdout");
	CLEANUP(closep) int err = memfd_new("stderr");
	int status, r;

	if (out < 0 || err < 0)
		return send_failure(port, argv[0], out < 0 ? out : err);

	r = send_message(port, "hello", "", 0);
	if (r < 0)
		return r;

	status = run(argv, out, err);
	r = send_file(port, "stderr", err);
	if (r < 0)
		return r;

	return status == 0 ? send_file(port, "record", out) : send_failure(port, argv[0], status);
}

static const char help[] = "Usage: pevd-bootbench-send PORT PROGRAM [ARGUMENT...]\n"
			   "\n"
			   "Sends the program's output to the host; see pevd-bootbench(1).\n"
			   "\n"
			   "Example:\n"
			   "  pevd-bootbench-send /dev/ttyS1 /usr/bin/pevctl record -o -";

int main(int argc, char *argv[])
{
	CLEANUP(closep) int port = -1;
	int r;

	if (usage_answer(argc, argv, help))
		return EXIT_SUCCESS;

	if (argc < 3 || !*argv[1]) {
		log_line(LOG_ERR, 0,
			 "Needs a serial port and a program. Run pevd-bootbench instead.");
		return EXIT_FAILURE;
	}

	port = port_open(argv[1]);
	r = port < 0 ? port : run_and_send(port, argv + 2);
	if (r < 0) {
		log_line(LOG_ERR, r, "Cannot send over the serial port %s", argv[1]);
		return EXIT_FAILURE;
	}

	return EXIT_SUCCESS;
}
