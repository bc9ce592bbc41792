/* SPDX-License-Identifier: GPL-2.0 */
#include "cli/screen.h"

#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <termios.h>

#include "base/file.h"

/* The alternate screen, with no cursor and with long lines cut. */
#define ENTER "\033[?1049h\033[?25l\033[?7l"
#define LEAVE "\033[?7h\033[?25h\033[?1049l"
#define CLEAR "\033[H\033[J"
#define DEFAULT_LINES 24

/* For the signal handler. */
static bool has_keyboard;
static struct termios saved;

static void restore(void)
{
	(void)file_write_fd(STDOUT_FILENO, LEAVE, sizeof(LEAVE) - 1);
	if (has_keyboard)
		tcsetattr(STDIN_FILENO, TCSANOW, &saved);
}

static void on_signal(int number)
{
	restore();
	raise(number);
}

void screen_enter(void)
{
	static const int signals[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };
	const struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESETHAND };

	has_keyboard = tcgetattr(STDIN_FILENO, &saved) == 0;
	for (size_t i = 0; i < ELEMENTSOF(signals); i++)
		sigaction(signals[i], &action, NULL);

	if (has_keyboard) {
		struct termios keys = saved;

		keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
		keys.c_cc[VSUSP] = _POSIX_VDISABLE;
		tcsetattr(STDIN_FILENO, TCSANOW, &keys);
	}

	/* A frame goes out in one piece, or it would flicker. */
	setvbuf(stdout, NULL, _IOFBF, BUFSIZ);
	fputs(ENTER, stdout);
}

void screen_leave(void)
{
	fflush(stdout);
	restore();
}

unsigned int screen_begin_frame(void)
{
	struct winsize size;

	fputs(CLEAR, stdout);
	return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 0 ? size.ws_row :
										 DEFAULT_LINES;
}

bool screen_show(int msec)
{
	struct pollfd keyboard = { .fd = has_keyboard ? STDIN_FILENO : -1, .events = POLLIN };
	char key;

	fflush(stdout);
	return poll(&keyboard, 1, msec) <= 0 || (read(STDIN_FILENO, &key, 1) == 1 && key != 'q');
}
