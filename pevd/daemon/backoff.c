/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/backoff.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>

#include "base/file.h"
#include "base/log.h"

/* One byte for each start that has not got through. */
#define STARTS_FILE "starts"
#define FREE_STARTS 5
#define MAX_DOUBLINGS 8

void backoff_wait(int dir_fd)
{
	unsigned int seconds;
	struct stat st;

	if (file_write(dir_fd, STARTS_FILE, O_CREAT | O_APPEND, ".") < 0 ||
	    fstatat(dir_fd, STARTS_FILE, &st, 0) < 0 || st.st_size <= FREE_STARTS)
		return;

	seconds = 1U << MIN(st.st_size - FREE_STARTS - 1, MAX_DOUBLINGS);
	log_warning("The last %jd starts have failed; waiting %u s. The kernel goes on counting.",
		    (intmax_t)st.st_size - 1, seconds);

	while (seconds > 0) {
		unsigned int step = MIN(seconds, 10);

		(void)sd_notify(false, "WATCHDOG=1");
		sleep(step);
		seconds -= step;
	}
}

void backoff_reset(int dir_fd)
{
	(void)unlinkat(dir_fd, STARTS_FILE, 0);
}
