/* SPDX-License-Identifier: GPL-2.0 */
#include <malloc.h>
#include <poll.h>

#include "base/log.h"
#include "base/progress.h"
#include "cli/help.h"
#include "cli/output.h"
#include "cli/stored-last.h"
#include "cli/usage.h"
#include "system/sandbox.h"
#include "worker/worker.h"

static int run(int argc, char *argv[])
{
	const Command *command = NULL;
	char record[PATH_MAX];
	Arguments args;
	int r = arguments_parse(argc, argv, &args) ?: usage_find_command(&args, &command);

	if (r != 0)
		return r;
	if (args.given & ARG_HELP) {
		help_print(command);
		return 0;
	}
	if (args.given & ARG_VERSION) {
		puts("pevctl " PEVD_VERSION);
		return 0;
	}

	r = usage_check(command, &args) ?: output_choose_format(command, &args);
	if (r != 0)
		return r;

	if (!(args.given & ARG_JSON))
		progress_enable();
	return stored_last_choose(&args, record) ?: output_run(command, &args);
}

/* Where SIGPIPE is ignored, as it is under systemd. errno may be of a later call by now. */
static bool reader_has_left(void)
{
	struct pollfd output = { .fd = STDOUT_FILENO };

	return poll(&output, 1, 0) > 0 && output.revents & (POLLERR | POLLHUP);
}

int main(int argc, char *argv[])
{
	int r;

	if (streq(program_invocation_short_name, "pevd-worker"))
		return worker_main(argc, argv);

#ifdef M_TRIM_THRESHOLD
	/* Records are read and freed in turn, and each would otherwise fault its memory in anew. */
	mallopt(M_TRIM_THRESHOLD, 1 << 20);
#endif

	r = sandbox_enter(SANDBOX_CLIENT) ?: run(argc, argv);
	if (r >= 0 && (fflush(stdout) != 0 || ferror(stdout)) && !reader_has_left())
		r = log_error_errno(negative_errno(), "Cannot write the output");

	return r < 0 ? EXIT_ERROR : r;
}
