/* SPDX-License-Identifier: GPL-2.0 */
/* pevd-cycle notes how a boot stops. docs/shutdown.md says how its commands work together. */
#include "worker/cycle.h"

#include "base/log.h"
#include "base/usage.h"
#include "system/sandbox.h"

static const char help[] =
	"Usage: pevd-cycle mark|watch|release\n"
	"\n"
	"Marks the boot as running, and records its shutdown. pevd-mark.service and\n"
	"pevd-shutdown.service run it; see pevd(8).";

static int run(const char *command)
{
	if (streq(command, "mark"))
		return sandbox_enter(SANDBOX_CLIENT) ?: cycle_mark();
	if (streq(command, "watch"))
		return sandbox_enter(SANDBOX_DAEMON) ?: cycle_watch();
	if (streq(command, "release"))
		return cycle_release();

	return log_error(-EINVAL, "It takes one of mark, watch and release.");
}

int main(int argc, char **argv)
{
	if (usage_answer(argc, argv, help))
		return EXIT_SUCCESS;

	return run(argc == 2 ? argv[1] : "") < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
