/* SPDX-License-Identifier: GPL-2.0 */
#include "cli/screen.h"

#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>

/* The alternate screen, with no cursor and with long lines cut. */
#define ENTER "\033[?1049h\033[?25l\033[?7l"
#define LEAVE "\033[?7h\033[?25h\033[?1049l"
#define CLEAR "\033[H\033[J"
#define DEFAULT_LINES 24

struct Screen {
	int signal_fd;
	bool has_keyboard;
	struct termios saved;
};

int screen_enter(Screen **out)
{
	CLEANUP(freep) Screen *screen = calloc(1, sizeof(*screen));
	sigset_t signals;

	if (!screen)
		return -ENOMEM;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGHUP);
	screen->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC);
	if (screen->signal_fd < 0)
		return negative_errno();
	sigprocmask(SIG_BLOCK, &signals, NULL);

	screen->has_keyboard = tcgetattr(STDIN_FILENO, &screen->saved) == 0;
	if (screen->has_keyboard) {
		struct termios keys = screen->saved;

		keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
		tcsetattr(STDIN_FILENO, TCSANOW, &keys);
	}

	/* A frame goes out in one piece, or it would flicker. */
	setvbuf(stdout, NULL, _IOFBF, BUFSIZ);
	fputs(ENTER, stdout);

	*out = TAKE_PTR(screen);
	return 0;
}

Screen *screen_leave(Screen *screen)
{
	if (!screen)
		return NULL;

	fputs(LEAVE, stdout);
	fflush(stdout);
	if (screen->has_keyboard)
		tcsetattr(STDIN_FILENO, TCSANOW, &screen->saved);
	close(screen->signal_fd);
	free(screen);
	return NULL;
}

unsigned int screen_begin_frame(void)
{
	struct winsize size;

	fputs(CLEAR, stdout);
	return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 0 ? size.ws_row :
										 DEFAULT_LINES;
}

bool screen_show(Screen *screen, int msec)
{
	struct pollfd fds[] = {
		{ .fd = screen->signal_fd, .events = POLLIN },
		{ .fd = screen->has_keyboard ? STDIN_FILENO : -1, .events = POLLIN },
	};
	char key;

	fflush(stdout);
	if (poll(fds, ELEMENTSOF(fds), msec) <= 0)
		return true;

	return !fds[0].revents && read(STDIN_FILENO, &key, 1) == 1 && key != 'q';
}
