pevctl(1) "pevd"
; SPDX-License-Identifier: GPL-2.0

# NAME

pevctl - show the kernel's counts and samples, and what made a boot slow

# SYNOPSIS

*pevctl* [_COMMAND_] [_OPTIONS_]

# DESCRIPTION

*pevctl* asks *pevd*(8) over D-Bus, which needs root or a granted group. Commands
that are given files need neither the daemon nor root.

Root needs no system bus, so *pevctl* also works in rescue and emergency mode,
and in the emergency shell of the initramfs.

A _BOOT_ is an offset or ID as *journalctl -b* takes them, or a record's path.

A _SPAN_ is *--since*, *--until* or both, or *--last*. *counts*, *top*, *profile*,
*events*, *timeline*, *diff* and *report* answer for it from the history, which
only root may read. The answer says what time it covers, and what part has no data.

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

*timeline* [_SPAN_]
	For each interval, the rates of events and the heaviest units. Reboots, steps
	of the clock and gaps are marked. The default span is the last hour.

*metrics*
	The counts as Prometheus text.

*record*
	Wait for the boot to finish, and store its record. In the initramfs it needs
	*-o*, and does not wait.

*boots*
	List the recorded boots, with their phases and how each stopped: *shutdown*,
	*panic*, *unclean* or *unknown*.

*show* [_BOOT_]
	The whole record, as JSON.

*why* [_BOOT_]
	What the boot waited for, and what removing each cause would save. For a
	boot that has not finished, also what it is waiting for now. With
	*--shutdown*, what held up that boot's shutdown.

*trace* [_BOOT_] *-o* _FILE_
	The boot as a trace for Perfetto: its tasks, units and initcalls, and its
	critical path. With *--until* _UNIT_, that path ends at the unit.

*blame* [_BOOT_]
	Who had each phase's time on the critical path, and each one's slack.

*diff* _BOOT_|_DIR_ _BOOT_|_DIR_
	What changed from the first to the second. Of folders of records it compares
	the medians, and says whether the change in the boot's time is real or noise.
	Five boots in each are enough for an answer.

*diff* _TIME_.._TIME_ _TIME_.._TIME_, *diff* _SPAN_
	The rates of events, units and functions in two spans, or in one span and as
	much time before it.

*check* [_BOOT_...]
	Whether the boots are slower than earlier ones, and why. It compares the times
	of phases, initcalls, modules and units, and how long each cause was asleep.

*accept* [_BOOT_]
	Make the speed of that boot, and of those after it, the new normal. Until
	then, *check* reports a regression for as long as it lasts.

*report* [_BOOT_...] *-o* _FILE_
	The check as an HTML page, with a timeline and a flame graph.

*report* _SPAN_ *-o* _FILE_
	The span as an HTML page. Dragging on its time axis selects the flame graph.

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
	For *top*, *profile* and the other commands that take a _SPAN_ and show samples:
	a sampled event. The default is *cpu_clock*;
	*off_cpu* is the time that tasks were asleep.

*--last* _LENGTH_
	The recent past, as in *5min* or *2d*. It goes back by whole minutes, and
	excludes *--phase*. With *--boot* it is the end of that boot, and with *--until*
	it ends then.

*-S*, *--since* _TIME_, *-U*, *--until* _TIME_
	A span of the history, with times as in *systemd.time*(7): *03:10*,
	*"2026-12-30 03:10"*, *yesterday* or *-1h*. For *why* and *trace*, *--until*
	takes a unit.

*--unit* _UNIT_, *--cpu* _N_
	Where *--event* applies: only this systemd unit, or this CPU. A unit is named
	as for *systemctl*(1), so *.service* may be left out, and a glob selects many.

*--by* _WHAT_
	For *top*: *symbol*, *object*, *task*, *unit* or *address*. An object is a
	program, a library, a module or the kernel. With *off_cpu*, the symbol is the
	function that wanted the sleep, and not the scheduler.

*--limit* _N_
	For *top*, *timeline*, *why*, *blame* and *diff*: how many rows; *0* for all.

*--shutdown*
	For *why*: explain the shutdown in place of the boot. Without a _BOOT_ it is
	the last one that was recorded.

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
	With a _SPAN_, and for *timeline*, take only that boot's part of the history.

*--debuginfod*
	For *show*, and for *top* and *profile* of a recorded boot: fetch the symbols
	that the record and this machine lack from the servers in *DEBUGINFOD_URLS*.
	Without it, pevctl asks no server.

*-D*, *--directory* _DIR_
	Where the records are, in place of _/var/lib/pevd/boots_. With a _SPAN_, a copy
	of _/var/lib/pevd_ or of its folder _history_.

*--now*
	For *record*: take the boot as it stands.

*--once*
	For *record*: store none if the finished boot has its record.

*--follow*
	For *record*: also record a boot that is overdue, once there is a writable
	disk, and again at doubling intervals until it has finished. Check the record
	that is made at the deadline. Try three times to make each record.

*--baseline* _PATH_
	For *check* and *report*: compare with this record, or folder of them.

*--config* _FILE_
	For *check*, *report* and *cmdline*: read these settings, not the usual ones.

*--flight*
	Let *cmdline* add the parameters that reserve memory for the flight recorder. After
	a panic or a reset, *why* then says how that boot died, and *--boot* with *--last*
	gives its last seconds. In GRUB, their *$* needs a backslash.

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

What ran at ten past three, and in the last two minutes of the previous boot?

	pevctl timeline --since 03:00 --until 03:30++
pevctl top --boot -1 --last 2min

Are the last three boots slower than those before?

	pevctl check -2 -1 0

# SEE ALSO

*pevd*(8), *pevd.conf*(5), *pevd-bootbench*(1), _/usr/share/doc/pevd_
