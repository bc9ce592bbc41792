pevctl(1) "pevd"
; SPDX-License-Identifier: GPL-2.0

# NAME

pevctl - show the kernel's counts and samples, and what made a boot slow

# SYNOPSIS

*pevctl* [_COMMAND_] [_OPTIONS_]

# DESCRIPTION

*pevctl* asks *pevd*(8) over D-Bus, which needs root or a granted group. Commands
that are given files need neither the daemon nor root.

A _BOOT_ is an offset or ID as *journalctl -b* takes them, or a record's path.

# COMMANDS

*status*
	The mode, events, CPUs, losses and pevd's own cost. This is the default.

*counts* [_NAME_...]
	Counts since boot.

*top*
	Where the samples fall. On a terminal it is live; *q* ends it.

*profile*
	The sampled stacks.

*functions*
	Times of the kernel functions in *perf_persistent_graph=*.

*events* [_NAME_...]
	The recorded rare events, such as machine checks and OOM kills.

*metrics*
	The counts as Prometheus text.

*record*
	Wait for the boot to finish, and store its record.

*boots*
	List the recorded boots.

*show* [_BOOT_]
	The whole record, as JSON.

*why* [_BOOT_]
	What the boot waited for, and what removing each cause would save. For a
	boot that has not finished, also what it is waiting for now.

*trace* [_BOOT_] *-o* _FILE_
	The boot as a trace for Perfetto: its tasks, units and initcalls, and its
	critical path. With *--until* _UNIT_, that path ends at the unit.

*blame* [_BOOT_]
	Who had each phase's time on the critical path, and each one's slack.

*diff* _BOOT_|_DIR_ _BOOT_|_DIR_
	What changed from the first to the second. Of folders of records it compares
	the medians, and says whether the change in the boot's time is real or noise.
	Five boots in each are enough for an answer.

*check* [_BOOT_...]
	Whether the boots are slower than earlier ones, and why. It compares the times
	of phases, initcalls, modules and units, and how long each cause was asleep.

*accept* [_BOOT_]
	Make the speed of that boot, and of those after it, the new normal. Until
	then, *check* reports a regression for as long as it lasts.

*report* [_BOOT_...] *-o* _FILE_
	The check as an HTML page, with a timeline and a flame graph.

*check-config* [_FILE_...]
	Check the settings strictly; see *pevd.conf*(5).

*cmdline*
	Print the boot parameters that make the configured events persistent.

# OPTIONS

*--json*
	Print JSON. Every command takes it.

*--phase* _P_
	*kernel* (until init runs), *initrd* (until switch-root), *userspace* (until
	the boot has finished), *boot* (those three) or *runtime* (since).

*--event* _NAME_
	For *top* and *profile*: a sampled event. The default is *cpu_clock*;
	*off_cpu* is the time that tasks were asleep.

*--last* _SPAN_
	For *top* and *profile*: the recent past, as in *5min*. It goes back by whole
	minutes, and excludes *--phase*. More than an hour is an error.

*-S*, *--since* _TIME_, *-U*, *--until* _TIME_
	A span of the history, with times as in *systemd.time*(7): *03:10*,
	*"2026-12-30 03:10"*, *yesterday* or *-1h*.

*--unit* _UNIT_, *--cpu* _N_
	For *top* and *profile*: only this systemd unit, or this CPU. A unit is named
	as for *systemctl*(1), so *.service* may be left out, and a glob selects many.

*--by* _WHAT_
	For *top*: *symbol*, *object*, *task*, *unit* or *address*. An object is a
	program, a library, a module or the kernel. With *off_cpu*, the symbol is the
	function that wanted the sleep, and not the scheduler.

*--limit* _N_
	For *top*, *why*, *blame* and *diff*: how many rows; *0* for all.

*--steps*
	For *why*: also each step of the critical path.

*--per-cpu*
	For *counts*: each CPU's share.

*--format* _FORMAT_
	For *profile*: *folded*, *pprof*, *perf* or *svg*. For *check*: *text*, *junit*
	or *tap*.

*-o*, *--output* _FILE_
	For *profile*, *metrics*, *record*, *show*, *report* and *trace*: where to write.
	A record is a tar file if the name ends in _.tar_, and otherwise JSON in gzip.

*-b*, *--boot* _BOOT_
	Point *counts*, *top*, *profile*, *functions* or *events* at a recorded boot.

*--debuginfod*
	For *show*, and for *top* and *profile* of a recorded boot: fetch the symbols
	that the record and this machine lack from the servers in *DEBUGINFOD_URLS*.
	Without it, pevctl asks no server.

*-D*, *--directory* _DIR_
	Where the records are, in place of _/var/lib/pevd/boots_.

*--now*
	For *record*: take the boot as it stands.

*--once*
	For *record*: store none if the finished boot has its record.

*--follow*
	For *record*: check a record that was cut at the deadline, wait for the boot
	to finish, and replace the record. Try three times to make each record.

*--baseline* _PATH_
	For *check* and *report*: compare with this record, or folder of them.

*--config* _FILE_
	For *check*, *report* and *cmdline*: read these settings, not the usual ones.

*--budgets-only*
	Let *check* judge nothing but the budgets.

*--log*
	For *check*: send the verdict to the journal.

*-h*, *--help*, *--version*
	Print a summary, or the version.

# EXIT STATUS

0, or 2 after an error. *check* adds 1 for a regression and 3 for inconclusive.
An empty answer is not an error; stderr says why it is empty.

# EXAMPLES

A flame graph of the boot:

	pevctl profile --phase boot --format svg -o boot.svg

Are the last three boots slower than those before?

	pevctl check -2 -1 0

# SEE ALSO

*pevd*(8), *pevd.conf*(5), *pevd-bootbench*(1), _/usr/share/doc/pevd_
