/* SPDX-License-Identifier: GPL-2.0 */
#include "base/progress.h"

#include <pthread.h>
#include <stdarg.h>

#include "base/clock.h"

#define DELAY_NS (NSEC_PER_SEC / 2)
#define TICK_USEC (100 * USEC_PER_MSEC)

#define ERASE "\r\033[K"
/* A line that wrapped could not be erased. */
#define UNWRAPPED(text) "\033[?7l" text "\033[?7h"

static bool is_enabled, has_thread;

/* These are under the lock of stderr. */
static Progress *innermost;
static uint64_t began;
static bool is_drawn;

static void erase(void)
{
	if (is_drawn)
		fputs(ERASE, stderr);
	is_drawn = false;
}

static void draw(void)
{
	uint64_t passed = clock_now(CLOCK_MONOTONIC) - began;
	pid_t foreground = tcgetpgrp(STDERR_FILENO);
	const Progress *shown = innermost;
	char count[64] = "";

	if (passed < DELAY_NS || (foreground > 0 && foreground != getpgrp()))
		return;

	for (const Progress *p = innermost; p; p = p->outer)
		if (p->total > 0)
			shown = p;
	if (shown->total > 0)
		snprintf(count, sizeof(count), ": %zu of %zu", (size_t)shown->done, shown->total);

	fprintf(stderr, ERASE UNWRAPPED("%s%s (%u s)"), shown->what, count,
		(unsigned int)(passed / NSEC_PER_SEC));
	is_drawn = true;
}

static void *keep_drawing(void *unused)
{
	for (;;) {
		usleep(TICK_USEC);
		flockfile(stderr);
		if (innermost)
			draw();
		funlockfile(stderr);
	}

	return NULL;
}

void progress_enable(void)
{
	is_enabled = isatty(STDERR_FILENO) && !streq(getenv("TERM") ?: "", "dumb");
}

void progress_begin(Progress *p, const char *what, size_t total)
{
	pthread_t thread;

	if (!is_enabled)
		return;

	flockfile(stderr);
	if (!innermost)
		began = clock_now(CLOCK_MONOTONIC);
	*p = (Progress){ what, total, 0, innermost };
	innermost = p;
	funlockfile(stderr);

	has_thread = has_thread || pthread_create(&thread, NULL, keep_drawing, NULL) == 0;
}

void progress_end(Progress *p)
{
	if (!p->what)
		return;

	flockfile(stderr);
	p->what = NULL;
	innermost = p->outer;
	if (!innermost)
		erase();
	funlockfile(stderr);
}

void progress_print_above(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	flockfile(stderr);
	erase();
	vfprintf(stderr, format, args);
	funlockfile(stderr);
	va_end(args);
}
