/* SPDX-License-Identifier: GPL-2.0 */
/*
 * pevd-soft-reboot runs last before a soft reboot. systemd will run its generators and load its units
 * before it starts pevd again, so the log of waits has to begin here.
 */
#include "base/clock.h"
#include "base/log.h"
#include "base/usage.h"
#include "config/settings.h"
#include "kernel/wait-log.h"
#include "kernel/wait-programs.h"
#include "model/boot-request.h"
#include "sources/sources.h"
#include "system/running-boot.h"
#include "system/sandbox.h"

static int run(void)
{
	CLEANUP(settings_clear) Settings settings = {};
	const char *step;
	int r = running_boot_announce();

	if (r < 0)
		return log_error_errno(r, "Cannot note the soft reboot in " PEVD_RUNTIME_DIR);

	r = settings_load(&settings);
	if (r < 0)
		return log_error_errno(r, "Cannot read the settings");

	wait_programs_unpin();
	(void)unlink(PEVD_RUNTIME_DIR "/" WAIT_LOG_FILE);
	if (!settings.waits || sources_are_turned_off())
		return 0;

	r = wait_programs_start(clock_now(CLOCK_MONOTONIC) + BOOT_KEEP_NS, &step);
	return r < 0 ? log_error_errno(r,
				       "The soft reboot's first waits will be missing: cannot %s",
				       step) :
		       0;
}

static const char help[] =
	"Usage: pevd-soft-reboot\n"
	"\n"
	"Starts the log of waits for a soft reboot. pevd-soft-reboot.service runs it; see pevd(8).";

int main(int argc, char **argv)
{
	if (usage_answer(argc, argv, help))
		return EXIT_SUCCESS;

	return (sandbox_enter(SANDBOX_DAEMON) ?: run()) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
