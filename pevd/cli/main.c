/* SPDX-License-Identifier: GPL-2.0 */
#include <malloc.h>
#include <poll.h>

#include "base/log.h"
#include "cli/commands.h"
#include "cli/stored-last.h"
#include "system/sandbox.h"
#include "worker/worker.h"

#define EXIT_ERROR 2

static const struct {
	const char *name;
	int (*run)(const Arguments *args);
	unsigned int allowed;
} commands[] = {
	{ "status", command_status, 0 },
	{ "counts", command_counts, ARG_NAMES | ARG_PER_CPU | ARG_PHASE | ARG_SPAN | ARG_STORED },
	{ "top", command_top,
	  ARG_SAMPLES | ARG_PHASE | ARG_SPAN | ARG_BY | ARG_LIMIT | ARG_STORED | ARG_DEBUGINFOD },
	{ "profile", command_profile,
	  ARG_SAMPLES | ARG_PHASE | ARG_SPAN | ARG_FORMAT | ARG_OUTPUT | ARG_STORED |
		  ARG_DEBUGINFOD },
	{ "functions", command_functions, ARG_PHASE | ARG_STORED },
	{ "events", command_events, ARG_NAMES | ARG_SPAN | ARG_STORED },
	{ "timeline", command_timeline, ARG_SPAN | ARG_SAMPLES | ARG_LIMIT | ARG_STORED },
	{ "metrics", command_metrics, ARG_OUTPUT },
	{ "record", command_record, ARG_OUTPUT | ARG_DIRECTORY | ARG_NOW | ARG_ONCE | ARG_FOLLOW },
	{ "boots", command_boots, ARG_DIRECTORY },
	{ "show", command_show, ARG_NAMES | ARG_DIRECTORY | ARG_OUTPUT | ARG_DEBUGINFOD },
	{ "why", command_why,
	  ARG_NAMES | ARG_STORED | ARG_UNTIL | ARG_LIMIT | ARG_STEPS | ARG_SHUTDOWN },
	{ "trace", command_trace, ARG_NAMES | ARG_STORED | ARG_UNTIL | ARG_OUTPUT },
	{ "blame", command_blame, ARG_NAMES | ARG_DIRECTORY | ARG_PHASE | ARG_LIMIT },
	{ "diff", command_diff, ARG_NAMES | ARG_DIRECTORY | ARG_LIMIT | ARG_SPAN | ARG_SAMPLES },
	{ "check", command_check, ARG_COMPARISON | ARG_FORMAT | ARG_LOG | ARG_BUDGETS_ONLY },
	{ "accept", command_accept, ARG_NAMES | ARG_DIRECTORY },
	{ "report", command_report,
	  ARG_COMPARISON | ARG_OUTPUT | ARG_SPAN | ARG_SAMPLES | ARG_BOOT },
	{ "check-config", command_check_config, ARG_NAMES },
	{ "cmdline", command_cmdline, ARG_CONFIG | ARG_FLIGHT },
};

static const char help[] =
	"Usage: pevctl [COMMAND] [OPTIONS]\n"
	"\n"
	"Shows what the kernel has counted and sampled since it started, and what made\n"
	"a boot slow.\n"
	"\n"
	"Commands:\n"
	"  status                    Mode, events, CPUs, losses and pevd's own cost\n"
	"  counts [NAME...] [--per-cpu] [--phase P]\n"
	"                            Counts since boot\n"
	"  top [FILTERS] [--by symbol|object|task|unit|address] [--limit N]\n"
	"                            Where the samples fall; live on a terminal\n"
	"  profile [FILTERS] [--format folded|pprof|perf|svg] [-o FILE]\n"
	"                            The sampled stacks\n"
	"  functions [--phase P]     Times of the functions in perf_persistent_graph=\n"
	"  events [NAME...]          The recorded rare events\n"
	"  metrics [-o FILE]         Counts, losses and this boot's verdict, for Prometheus\n"
	"\n"
	"By time:\n"
	"  timeline [SPAN] [--event NAME] [--unit UNIT] [--cpu N] [--limit N]\n"
	"                            Rates and the heaviest units; of the last hour by default\n"
	"  diff TIME..TIME TIME..TIME, diff SPAN\n"
	"                            Rates in two spans, or in one and the time before it\n"
	"  report SPAN -o FILE.html  A page with a time axis and a flame graph\n"
	"\n"
	"A SPAN is --since TIME, --until TIME or both, with times as for journalctl, or --last\n"
	"LENGTH. counts, top, profile and events take one too. --boot BOOT narrows it to that\n"
	"boot. -D DIR reads a copy of /var/lib/pevd.\n"
	"\n"
	"Boot history:\n"
	"  record [-o FILE] [--now] [--once] [--follow]\n"
	"                            Wait for the boot to finish, and store its record\n"
	"  boots                     The recorded boots\n"
	"  show [BOOT] [-o FILE]     Its whole record, as JSON\n"
	"  why [BOOT] [--until UNIT] [--limit N] [--steps]\n"
	"                            What it waited for, and what to change\n"
	"  why --shutdown [BOOT] [--limit N] [--steps]\n"
	"                            What held up its shutdown; by default the last one\n"
	"  trace [BOOT] [--until UNIT] -o FILE\n"
	"                            Its tasks, units and critical path, for Perfetto\n"
	"  blame [BOOT] [--phase P] [--limit N]\n"
	"                            Who had each phase's time\n"
	"  diff BOOT|DIR BOOT|DIR [--limit N]\n"
	"                            What changed; of folders, also whether it is real\n"
	"  check [BOOT...] [--baseline PATH] [--config FILE] [--format text|junit|tap] [--log]\n"
	"        [--budgets-only]    Is it slower than earlier boots, and why?\n"
	"  accept [BOOT]             Make it, and the boots after it, the new normal\n"
	"  report [BOOT...] [--baseline PATH] [--config FILE] -o FILE.html\n"
	"                            The check as a page, with a timeline and a flame graph\n"
	"\n"
	"Settings:\n"
	"  check-config [FILE...]    Check them strictly\n"
	"  cmdline [--config FILE] [--flight]\n"
	"                            The boot parameters for the configured events, and for\n"
	"                            the memory in which a panic or a hang leaves its traces\n"
	"\n"
	"A BOOT is an offset or ID as for journalctl -b, or a record's path. --boot BOOT points\n"
	"counts, top, profile, functions and events at it. -D DIR takes records from that folder.\n"
	"With --debuginfod, top, profile and show fetch the symbols that a record lacks.\n"
	"check and report also take a folder of many machines' records, and group like with like.\n"
	"\n"
	"Filters:\n"
	"  --event NAME              A sampled event; cpu_clock by default, off_cpu for time asleep\n"
	"  --phase P                 kernel, initrd, userspace, boot (those three) or runtime\n"
	"  --last LENGTH             As in 5min or 2d, by whole minutes\n"
	"  --unit UNIT, --cpu N      Only this unit (or glob), or this CPU\n"
	"\n"
	"Every command takes --json. The exit status is 0, or 2 after an error; check adds\n"
	"1 for a regression and 3 for inconclusive.\n"
	"\n"
	"Examples:\n"
	"  pevctl why\n"
	"  pevctl counts sched_switch --per-cpu\n"
	"  pevctl profile --phase boot --format svg -o boot.svg\n"
	"  pevctl top --last 5min --by unit\n"
	"  pevctl timeline --since 03:00 --until 03:30\n"
	"  pevctl top --boot -1 --last 2min\n"
	"  pevctl blame -1\n"
	"  pevctl check -2 -1 0\n"
	"  pevctl check /srv/boots";

static int run(int argc, char *argv[])
{
	char record[PATH_MAX];
	Arguments args;
	int r = arguments_parse(argc, argv, &args);

	if (r < 0)
		return r;

	if (args.given & (ARG_HELP | ARG_VERSION)) {
		puts(args.given & ARG_HELP ? help : "pevctl " PEVD_VERSION);
		return 0;
	}

	for (size_t i = 0; i < ELEMENTSOF(commands); i++)
		if (streq(commands[i].name, args.command))
			return arguments_check(&args, commands[i].allowed | ARG_JSON) ?:
				       stored_last_choose(&args, record)	      ?:
				       commands[i].run(&args);

	return log_error(-EINVAL, "There is no command called \"%s\". See pevctl --help.",
			 args.command);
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
