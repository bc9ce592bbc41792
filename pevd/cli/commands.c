/* SPDX-License-Identifier: GPL-2.0 */
#include "cli/commands.h"

/* Notes that several commands have. */
#define EVENT_AS_WORD ARG_EVENT, NULL, "The same as the argument NAME"
#define UNTIL_UNIT ARG_UNTIL, "UNIT", "End the critical path where this unit has started"
#define OUTCOME ARG_JSON, NULL, "Print what was done as JSON"

const Command commands[] = {
	{
		.group = "Explain a boot",
		.name = "why",
		.summary = "What a boot or a shutdown waited for, and what to change",
		.run = command_why,
		.words = WORDS_BOOT,
		.synopsis = "[BOOT]",
		.options = ARG_STORED | ARG_UNTIL | ARG_LIMIT | ARG_STEPS | ARG_SHUTDOWN,
		.formats = { "text", "json" },
		.about = "Lists what a boot waited for, longest first, and how much sooner it would "
			 "have finished without each cause. It also explains a boot that still "
			 "hangs, and one that died. The default is the running boot.",
		.notes = { { UNTIL_UNIT }, { ARG_LIMIT, NULL, "Show at most N causes; 0 shows all" } },
		.examples = {
			{ "Why did this boot take so long?", "" },
			{ "What held up the basic system in the boot before?", "-1 --until basic.target" },
			{ "Why was the last shutdown slow?", "--shutdown" },
		},
	},
	{
		.name = "blame",
		.summary = "Which initcalls, modules and units took each phase's time",
		.run = command_blame,
		.words = WORDS_BOOT,
		.synopsis = "[BOOT]",
		.options = ARG_STORED | ARG_PHASE | ARG_LIMIT,
		.formats = { "text", "json" },
		.about = "Divides each phase of a recorded boot among its initcalls, modules and "
			 "units, and says whether each was running, waiting for a CPU or asleep. "
			 "The default is the running boot.",
		.notes = { { ARG_PHASE, NULL, "Only kernel, initrd or userspace" } },
		.examples = {
			{ "All phases of this boot", "" },
			{ "The five slowest initcalls of the boot before", "-1 --phase kernel --limit 5" },
		},
	},
	{
		.name = "trace",
		.summary = "Write a boot as a trace for Perfetto",
		.run = command_trace,
		.words = WORDS_BOOT,
		.synopsis = "[BOOT] -o FILE",
		.options = ARG_STORED | ARG_UNTIL,
		.formats = { "perfetto" },
		.writes_file = true,
		.json_is_outcome = true,
		.about = "Writes a boot's tasks, units, initcalls and critical path as a trace that "
			 "Perfetto shows on one time axis. The default is the running boot.",
		.notes = { { UNTIL_UNIT }, { OUTCOME } },
		.examples = { { "This boot, to open at https://ui.perfetto.dev", "-o boot.pftrace" } },
	},
	{
		.name = "boots",
		.summary = "List the recorded boots",
		.run = command_boots,
		.options = ARG_DIRECTORY | ARG_SPAN | ARG_LIMIT,
		.formats = { "text", "json" },
		.about = "Lists the recorded boots, oldest first, with the length of each phase and "
			 "how each boot stopped. Other commands take the first column as a BOOT. A "
			 "span selects the boots that started in it.",
		.notes = { { ARG_LIMIT, NULL, "Show only the latest N boots" } },
		.examples = {
			{ "The last ten boots", "--limit 10" },
			{ "The boots of the last week", "--last 7d" },
		},
	},
	{
		.group = "Compare boots",
		.name = "check",
		.summary = "Say whether a boot is slower than earlier ones, and why",
		.run = command_check,
		.words = WORDS_BOOTS,
		.synopsis = "[BOOT|DIR...]",
		.options = ARG_COMPARISON | ARG_LOG | ARG_BUDGETS_ONLY,
		.formats = { "text", "json", "junit", "tap" },
		.about = "Compares a boot with earlier boots and with the budgets in the settings, "
			 "and names what has become slower. The default is the running boot. A DIR "
			 "can hold the records of many machines. The exit status is 0 for a pass, 1 "
			 "for a regression, 2 after an error and 3 if it cannot tell.",
		.examples = {
			{ "Is this boot slower than usual?", "" },
			{ "In CI, compare two folders of records, and write JUnit XML", "new --baseline old -o result.xml" },
			{ "Check a whole fleet", "fleet" },
		},
	},
	{
		.name = "accept",
		.summary = "Make a slower boot the new normal",
		.run = command_accept,
		.words = WORDS_BOOT,
		.synopsis = "[BOOT]",
		.options = ARG_STORED,
		.formats = { "text", "json" },
		.about = "Makes a boot, and those after it, the baseline of pevctl check. Until you "
			 "do that, the check reports a regression for as long as it lasts. The "
			 "default is the running boot.",
		.examples = { { "The boot has been slower since two boots ago, and that is intended", "-2" } },
	},
	{
		.name = "diff",
		.summary = "What changed between two boots, folders or spans of time",
		.run = command_diff,
		.words = WORDS_OTHER,
		.synopsis = "[BEFORE AFTER]",
		.options = ARG_STORED | ARG_LIMIT | ARG_SPAN | ARG_SAMPLES,
		.formats = { "text", "json" },
		.about = "Shows what changed from BEFORE to AFTER. Each is a BOOT or a folder of "
			 "records, and for folders it also says whether the change is more than "
			 "noise. Or both are spans, written TIME..TIME. With --since or --last in "
			 "their place, it compares that span with as much time before it. --event, "
			 "--unit and --cpu are for spans.",
		.notes = { { ARG_BOOT, NULL, "With --since or --last, only this boot's time" } },
		.examples = {
			{ "The boot before against this one", "-1 0" },
			{ "Did the new image really boot faster?", "old new" },
			{ "What was different after three o'clock?", "02:00..03:00 03:00..04:00" },
		},
	},
	{
		.name = "report",
		.summary = "Write a boot's check, or a span of time, as an HTML page",
		.run = command_report,
		.words = WORDS_BOOTS,
		.synopsis = "[BOOT|DIR...] -o FILE",
		.options = ARG_COMPARISON | ARG_SPAN | ARG_SAMPLES,
		.formats = { "html" },
		.writes_file = true,
		.json_is_outcome = true,
		.about = "Writes what pevctl check finds as one HTML page, with the critical path, a "
			 "timeline and a flame graph. With --since, --until or --last, the page "
			 "shows that span of time instead. --event, --unit and --cpu are for a span.",
		.notes = { { OUTCOME } },
		.examples = {
			{ "This boot", "-o boot.html" },
			{ "The last twelve hours", "--last 12h -o night.html" },
		},
	},
	{
		.group = "See what the machine does, or did",
		.name = "top",
		.summary = "Rank functions, tasks or units by their samples",
		.run = command_top,
		.words = WORDS_BOOT,
		.synopsis = "[BOOT]",
		.options = ARG_SAMPLES | ARG_PHASE | ARG_SPAN | ARG_STORED | ARG_BY | ARG_LIMIT | ARG_DEBUGINFOD,
		.formats = { "text", "json" },
		.about = "Ranks functions, programs, tasks or units by their share of the samples. On "
			 "a terminal it refreshes until you press q. For a BOOT, a phase or a span "
			 "of time it prints one table.",
		.examples = {
			{ "Which units used the CPU in the last five minutes?", "--last 5min --by unit" },
			{ "Which functions ran while the previous boot started up?", "-1" },
			{ "What ran in the last two minutes before the reboot?", "-1 --last 2min" },
		},
	},
	{
		.name = "profile",
		.summary = "Write the sampled stacks, such as for a flame graph",
		.run = command_profile,
		.words = WORDS_BOOT,
		.synopsis = "[BOOT]",
		.options = ARG_SAMPLES | ARG_PHASE | ARG_SPAN | ARG_STORED | ARG_DEBUGINFOD,
		.formats = { "folded", "svg", "pprof", "perf", "json" },
		.writes_file = true,
		.about = "Writes the sampled stacks as folded text, as a flame graph (FILE.svg), for "
			 "pprof (FILE.pb.gz) or for perf (FILE.data). Without a BOOT or a filter, "
			 "it has all samples since the kernel started.",
		.examples = {
			{ "A flame graph of this boot", "--phase boot -o boot.svg" },
			{ "Where tasks slept in the previous boot, for pprof", "-1 --event off_cpu -o asleep.pb.gz" },
		},
	},
	{
		.name = "timeline",
		.summary = "Show how busy the machine was over time, and with what",
		.run = command_timeline,
		.words = WORDS_BOOT,
		.synopsis = "[BOOT]",
		.options = ARG_SPAN | ARG_SAMPLES | ARG_LIMIT | ARG_STORED,
		.formats = { "text", "json" },
		.about = "Divides a span of time into intervals, and shows the rates of events and "
			 "the busiest units in each. Reboots and gaps are marked. The default is "
			 "the last hour, or all the time from a BOOT's start to its shutdown.",
		.notes = { { ARG_EVENT, NULL, "Show this event in place of the usual four" } },
		.examples = { { "What happened at three o'clock?", "--since 03:00 --until 03:30" } },
	},
	{
		.name = "counts",
		.summary = "Show how often each event happened",
		.run = command_counts,
		.words = WORDS_EVENTS,
		.synopsis = "[BOOT] [NAME...]",
		.options = ARG_STORED | ARG_PHASE | ARG_SPAN | ARG_EVENT | ARG_CPU | ARG_PER_CPU,
		.formats = { "text", "json" },
		.about = "Shows the count of each event, or of those that you name, since the kernel "
			 "started. For a span of time it also shows their rates.",
		.notes = { { EVENT_AS_WORD } },
		.examples = {
			{ "The context switches of each CPU", "sched_switch --per-cpu" },
			{ "All counts of the previous boot's initramfs", "-1 --phase initrd" },
		},
	},
	{
		.name = "events",
		.summary = "List rare events, such as OOM kills and machine checks",
		.run = command_events,
		.words = WORDS_EVENTS,
		.synopsis = "[BOOT] [NAME...]",
		.options = ARG_STORED | ARG_PHASE | ARG_SPAN | ARG_EVENT | ARG_CPU | ARG_LIMIT,
		.formats = { "text", "json" },
		.about = "Lists each hit of the rare events, or of those that you name, with its "
			 "time and fields. The table has the initcalls only if you name them.",
		.notes = { { EVENT_AS_WORD }, { ARG_LIMIT, NULL, "Show only the latest N hits" } },
		.examples = {
			{ "The modules that the initramfs loaded", "module_load --phase initrd" },
			{ "The OOM kills since yesterday", "mark_victim --since yesterday" },
		},
	},
	{
		.name = "functions",
		.summary = "Show the times of chosen kernel functions",
		.run = command_functions,
		.words = WORDS_BOOT,
		.synopsis = "[BOOT]",
		.options = ARG_STORED | ARG_PHASE | ARG_LIMIT,
		.formats = { "text", "json" },
		.about = "Shows the calls and times of the kernel functions that the boot parameter "
			 "perf_persistent_graph= selects. This needs the patched kernel.",
		.examples = { { "The ten that took longest before init ran", "--phase kernel --limit 10" } },
	},
	{
		.group = "Export",
		.name = "record",
		.summary = "Store the running boot's record, or write it to a file",
		.run = command_record,
		.options = ARG_DIRECTORY | ARG_NOW | ARG_ONCE | ARG_FOLLOW,
		.formats = { "json.gz", "tar", "json" },
		.writes_file = true,
		.json_is_outcome = true,
		.about = "Waits for the boot to finish, and stores its record in /var/lib/pevd/boots. "
			 "pevd-record.service does that at every boot, so you need it mainly for a "
			 "file that you can take to another machine.",
		.notes = { { ARG_DIRECTORY, NULL, "Store it in this folder" }, { OUTCOME } },
		.examples = { { "Save this boot, even if it hangs", "--now -o boot.tar" } },
	},
	{
		.name = "show",
		.summary = "Print a whole record as JSON, or convert it",
		.run = command_show,
		.words = WORDS_BOOT,
		.synopsis = "[BOOT]",
		.options = ARG_STORED | ARG_DEBUGINFOD,
		.formats = { "json", "json.gz", "tar" },
		.writes_file = true,
		.about = "Prints all that a boot's record holds. With -o it writes a copy, which can "
			 "be in another format. The default is the running boot.",
		.examples = { { "Copy the previous boot's record, to attach to a bug report", "-1 -o slow-boot.tar" } },
	},
	{
		.name = "metrics",
		.summary = "Print the counts and this boot's verdict for Prometheus",
		.run = command_metrics,
		.formats = { "prometheus", "json" },
		.writes_file = true,
		.about = "Prints the counts, the losses, and this boot's times and verdict as "
			 "Prometheus metrics. pevd-metrics.timer does that every minute, for the "
			 "textfile collector of node_exporter.",
		.examples = { { "Write them to a file", "-o pevd.prom" } },
	},
	{
		.group = "Set up pevd",
		.name = "status",
		.summary = "Show what pevd collects, and what that costs (the default)",
		.run = command_status,
		.formats = { "text", "json" },
		.about = "Shows pevd's mode, the events that run, any that do not and why, lost "
			 "samples, and pevd's own CPU time and memory.",
		.examples = { { "Is everything running?", "" } },
	},
	{
		.name = "check-config",
		.summary = "Check the settings for mistakes",
		.run = command_check_config,
		.words = WORDS_OTHER,
		.synopsis = "[FILE...]",
		.formats = { "text", "json" },
		.about = "Checks this machine's settings, or the files that you name, and gives the "
			 "line of each mistake. The exit status is 2 if there is one. See "
			 "pevd.conf(5).",
		.examples = { { "Check a file before you install it", "new.conf" } },
	},
	{
		.name = "cmdline",
		.summary = "Print the boot parameters that the settings need",
		.run = command_cmdline,
		.options = ARG_CONFIG | ARG_FLIGHT,
		.formats = { "text", "json" },
		.about = "Prints the parameters with which the patched kernel runs the events of the "
			 "settings from its start. Add them to the kernel's command line.",
		.examples = { { "The parameters for the settings in a file", "--config new.conf" } },
	},
	{},
};
