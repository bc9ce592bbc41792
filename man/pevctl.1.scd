pevctl(1) "pevd"
; SPDX-License-Identifier: GPL-2.0

# NAME

pevctl - show the kernel's counts and samples, and what made a boot slow

# SYNOPSIS

*pevctl* [_COMMAND_] [_OPTIONS_]

*pevctl help* [_COMMAND_]

# DESCRIPTION

*pevctl* asks *pevd*(8) over D-Bus, which needs root or a granted group. Commands
that are given files need neither the daemon nor root.

Root needs no system bus, so *pevctl* also works in rescue and emergency mode,
and in the emergency shell of the initramfs.

A _BOOT_ is an offset or ID as *journalctl -b* takes them, or a record's path. It can
be given as an argument or with *--boot*.

A _SPAN_ is *--since*, *--until* or both, or *--last*. *counts*, *top*, *profile*,
*events*, *timeline*, *diff* and *report* answer for it from the history, which
only root may read. The answer says what time it covers, and what part has no data.

An option that a command does not take is an error, and so is a filter that is
given twice. Work that takes more than half a second shows its
progress on stderr, if that is a terminal and the output is not JSON.

# COMMANDS

*status*
	The mode, events, CPUs, losses and pevd's own cost. This is the default.

*counts* [_BOOT_] [_NAME_...]
	Counts since boot.

*top* [_BOOT_]
	Where the samples fall. On a terminal it is live; *q* ends it.

*profile* [_BOOT_]
	The sampled stacks.

*functions* [_BOOT_]
	Times of the kernel functions in *perf_persistent_graph=*.

*events* [_BOOT_] [_NAME_...]
	The recorded rare events, such as machine checks and OOM kills.

*timeline* [_BOOT_] [_SPAN_]
	For each interval, the rates of events and the heaviest units. Reboots, steps
	of the clock and gaps are marked. The default span is the last hour.

*metrics*
	The counts as Prometheus text.

*record*
	Wait for the boot to finish, and store its record. In the initramfs it needs
	*-o*, and does not wait.

*boots* [_SPAN_]
	List the recorded boots, with their phases and how each stopped: *shutdown*,
	*panic*, *unclean* or *unknown*. A _SPAN_ selects those that started in it.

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

*help* [_COMMAND_]
	List the commands, or show one command's options and examples.

# OPTIONS

*--json*
	The same as *--format json*. For *record*, *report* and *trace*, it prints what
	was done as JSON, and leaves the format of their file alone.

*--phase* _P_
	*kernel* (until init runs), *initrd* (until switch-root), *userspace* (until
	the boot has finished), *boot* (those three) or *runtime* (since).

*--event* _NAME_
	For *top*, *profile* and the other commands that take a _SPAN_ and show samples:
	a sampled event. The default is *cpu_clock*;
	*off_cpu* is the time that tasks were asleep. For *counts* and *events*, it is
	the same as a _NAME_.

*--last* _LENGTH_
	The recent past, as in *5min* or *2d*. It goes back by whole minutes, and
	excludes *--phase*. With *--boot* it is the end of that boot, and with *--until*
	it ends then.

*-S*, *--since* _TIME_, *-U*, *--until* _TIME_
	A span of the history, with times as in *systemd.time*(7): *03:10*,
	*"2026-12-30 03:10"*, *yesterday* or *-1h*. For *why* and *trace*, *--until*
	takes a unit.

*-u*, *--unit* _UNIT_
	Only the samples of this systemd unit. It is named as for *systemctl*(1), so
	*.service* may be left out, and a glob selects many.

*--cpu* _N_
	Only this CPU's samples, counts or rare events.

*--by* _WHAT_
	For *top*: *symbol*, *object*, *task*, *unit* or *address*. An object is a
	program, a library, a module or the kernel. With *off_cpu*, the symbol is the
	function that wanted the sleep, and not the scheduler.

*-n*, *--limit* _N_
	For *top*, *timeline*, *why*, *blame*, *diff* and *functions*: how many rows to
	show. For *boots* and *events*: how many of the latest. *0* shows all.

*--shutdown*
	For *why*: explain the shutdown in place of the boot. Without a _BOOT_ it is
	the last one that was recorded.

*--steps*
	For *why*: also each step of the critical path.

*--per-cpu*
	For *counts*: each CPU's share.

*--format* _FORMAT_
	Most commands write *text* or *json*. *profile* writes *folded*, *svg*, *pprof*,
	*perf* or *json*, and *check* also *junit* or *tap*. *record* and *show* write
	*json*, *json.gz* or *tar*, *metrics* writes *prometheus* or *json*, *report*
	writes *html*, and *trace* writes *perfetto*.

*-o*, *--output* _FILE_
	Write to this file, or with *-* to stdout. Without *--format* or *--json*, the
	end of the name chooses the format, in either case: _.json_, _.json.gz_, _.tar_,
	_.folded_, _.svg_, _.pb.gz_ (pprof), _.data_ (perf), _.xml_ (junit), _.tap_,
	_.prom_, _.html_ or _.pftrace_. A name that promises a format which the command
	lacks is an error. Any other name gets the command's default.

*-b*, *--boot* _BOOT_
	The same as the argument _BOOT_. With a _SPAN_, and for *timeline*, it takes only
	that boot's part of the history.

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
	Print the command's help, or the version.

# EXIT STATUS

0, or 2 after an error. *check* adds 1 for a regression and 3 for inconclusive.
An empty answer is not an error; stderr says why it is empty.

# EXAMPLES

A flame graph of the boot:

	pevctl profile --phase boot -o boot.svg

What ran at ten past three, and in the last two minutes of the previous boot?

	pevctl timeline --since 03:00 --until 03:30++
pevctl top --boot -1 --last 2min

Are the last three boots slower than those before?

	pevctl check -2 -1 0

# SEE ALSO

*pevd*(8), *pevd.conf*(5), *pevd-bootbench*(1), _/usr/share/doc/pevd_
