pevd(8) "pevd"
; SPDX-License-Identifier: GPL-2.0

# NAME

pevd - count and sample kernel events from boot on

# SYNOPSIS

*pevd.service*

*pevd* [*-h*|*--help*] [*--version*]

# DESCRIPTION

*pevd* starts in the initramfs and collects for as long as the machine runs. It
answers as *org.pevd* on the system bus, to root only, and writes to the journal
as *pevd*. It opens no network port. Use *pevctl*(1) to ask it.

On a kernel with pevd's patches the events run from before the first initcall,
and the mode is *persistent*. On another kernel the mode is *stock*.

After a restart the new process goes on from a checkpoint. Persistent events lose
nothing, and neither do those that pevd runs by pinned BPF programs; only those
that are left to ordinary perf events get a gap. The system boots with pevd
missing, crashing or hung, and does not wait for it. pevd does not start in a
crash kernel.

The hooks for *dracut*(8) and *initramfs-tools*(7) put pevd and its settings
into the initramfs. Where that has no systemd, the helper *pevd-initrd* starts
pevd, and stops it before the switch to the real root.

# UNITS

*pevd.service*
	The daemon. Mask it to keep it from running on the real root. There it has
	a sandbox, which it enters itself because _pevd.service.d/sandbox.conf_ sets
	*PEVD_SANDBOX* to the folders that stay writable.

*pevd-record.service*, *pevd-check.service*
	Store a record of each boot, and compare it with the last ones. pevd starts
	the first when the boot has finished or is overdue, which is at twice its
	usual time. They do not fail, whatever the verdict.

*pevd-recover.service*
	Records the last boot from the flight recorder, if that boot died. pevd starts
	it. With *-D* _DIR_ _FILE_, its program *pevd-recover* reads a saved region.

*pevd-mark.service*, *pevd-shutdown.service*, *pevd-release.service*
	Note on the disk that the boot is running, and record its shutdown. Their
	helper is *pevd-cycle*. The last exists only where the records are not on the
	root file system, and has the shutdown saved before that is unmounted.

*pevd-soft-reboot.service*
	Runs last before a soft reboot, which gets a record of its own. It has the
	shutdown saved, and starts the log of waits.

*pevd-history.service*
	Stores counts, profiles and rare events by the minute. pevd reloads it for each
	write, and its stop writes the last minutes.

*pevd-units.service*
	In the initramfs, saves when its units started.

*pevd-gate.service*
	If enabled, a boot that is over a budget does not reach *boot-complete.target*.
	Its helper *pevd-settle* first waits for the rest of the boot.

*pevd-metrics.timer*
	If enabled, writes the counts for node_exporter's textfile collector.

# SIGNALS

*SIGHUP*
	Read the settings again, as *systemctl reload pevd* does.

*SIGTERM*, *SIGINT*
	Exit.

# KERNEL COMMAND LINE

All but *perf_persistent=off* need the patched kernel. *pevctl cmdline* makes them
from the settings.

*perf_persistent=*_EVENT_[,_OPTION_...]
	Add an event. *clear* drops the earlier ones, and *off* turns all off.

*perf_persistent_ring=*_SIZE_
	Each CPU's ring of samples.

*perf_persistent_stacks=*_SIZE_
	The size of the ring for copies of user stacks, from which their callers
	are found. With 0 none are made.

*perf_persistent_waits=*_SIZE_
	The most memory for the log of the boot's waits; *0* turns it off.

*perf_persistent_flight=*_NAME_|_SIZE_@_ADDRESS_
	Keep the kernel's last moments in this region of reserved memory, for the
	next boot to read. *pevctl cmdline* can give the parameters.

*perf_persistent_graph=*_GLOB_[,_GLOB_...]
	Time these kernel functions.

# FILES

_/run/pevd/_
	The checkpoint, and the symbols of programs that are gone.

_/var/lib/pevd/boots/_
	A record of each boot.

_/var/lib/pevd/flight_
	Tells which region has been recorded, so that none is recorded twice.

_/var/lib/pevd/marks/_
	The running boot's mark, from which the next boot learns how it stopped.

_/var/lib/pevd/history/_
	The last week, by the minute. Its files can be deleted at any time.

_/var/lib/pevd/modules/_
	The symbols of kernel modules, saved so that each is unpacked only once. It
	can be deleted at any time.

_/sys/fs/bpf/pevd\_\*_
	BPF programs and maps, pinned so that they outlive the process. They go on
	counting and sampling after *systemctl stop pevd*, a clock for five minutes.
	Remove them to end that.

# EXAMPLES

	busctl call org.pevd /org/pevd org.pevd.Manager1 Snapshot

	journalctl -b -t pevd

# SEE ALSO

*pevctl*(1), *pevd.conf*(5), _/usr/share/doc/pevd_
