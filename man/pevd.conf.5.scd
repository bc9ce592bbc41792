pevd.conf(5) "pevd"
; SPDX-License-Identifier: GPL-2.0

# NAME

pevd.conf - settings of pevd and pevctl

# SYNOPSIS

_pevd.conf_ and _pevd.conf.d/\*.conf_ in _/etc/pevd_, _/run/pevd_,
_/usr/local/lib/pevd_ and _/usr/lib/pevd_

# DESCRIPTION

The first _pevd.conf_ is read, and then all the drop-ins in the order of their
names. A later value wins, and an empty one brings back the default. Of two files
of one name, the one in the earlier folder hides the other. A link to _/dev/null_
masks it.

*pevd*(8) warns of a wrong line and goes on; *pevctl check-config* is strict.
*systemctl reload pevd* applies a change. The initramfs has its own copy, so
rebuild it too. Ready drop-ins are in _/usr/share/pevd/profiles_.

# [Daemon]

*SummaryIntervalSec=*
	The time between summaries in the journal; *1h*. *no* leaves only the one at
	shutdown.

*OffCpu=*
	When to record where tasks wait: *boot* (the default), *always* or *no*.

*Waits=*
	Whether to log the boot's sleeps and wake-ups, which *pevctl why* needs. The
	default is *yes*.

# [History]

*DeadlineSec=*
	How long after the real root has started an unfinished boot is recorded as it
	stands, and checked; *10min*. If it finishes later, it is recorded again. A
	boot that takes twice its usual time is recorded sooner, but not checked.

*MaxRecords=*, *MaxSize=*
	How many records are kept, and their total size; *100* and *64M*.

*Minutes=*
	Whether to keep counts, profiles and rare events by the minute, in
	_/var/lib/pevd/history_; *yes*. With *no*, what is there already stays.

*MinutesMaxAgeSec=*, *MinutesMaxSize=*
	For how long they are kept, and in how much room; *7d* and *128M*.

# [Check]

*BaselineBoots=*
	How many earlier boots *pevctl check* compares with, from 10 up; *20*.

# [Budget]

A boot over a budget is a regression, whatever the history.

*Boot=*, *Kernel=*, *Initrd=*, *Userspace=*
	The longest that the boot, or a phase, may take, as in *2.5s*.

*Initcall=*, *Module=*, *Unit=*
	A name or a glob, and the longest that each match may take. They repeat. A
	unit's name is completed as *systemctl*(1) does it.

*Count=*
	An event, and its highest count in a boot. It repeats.

# [Kernel]

The patched kernel takes this section and the next from its command line. Add
what *pevctl cmdline* prints, and reboot. Until then, and on a stock kernel, pevd
runs a new event itself.

*DefaultEvents=*
	*no* drops the default events.

*RingSize=*
	Each CPU's ring of samples, from *4K* to *256M*; *512K*.

*TimeFunctions=*
	Globs of kernel functions to time. It repeats.

# [Event NAME]

*Source=*
	A tracepoint such as *sched:sched_waking*, a software event such as
	*page-faults*, a hardware event such as *cycles*, or *ftrace:function*. The
	last two, and an event with *Addr=*, run only from the patched kernel's command
	line. Without *Source=*, the section changes the event of that name.

*Period=*, *Hz=*, *BootHz=*
	Sample every so many hits, or so many times a second; *BootHz=* holds until the
	boot has finished.

*Stack=*, *Raw=*
	*yes* gives each sample its stack, or the tracepoint's fields.

*Addr=*
	The field that is each sample's data address.

*Func=*
	The glob of functions for *ftrace:function*.

*Enabled=*
	*no* removes what an earlier section defined.

# EXAMPLE

```
[Budget]
Boot=30s

[Event page_allocations]
Source=kmem:mm_page_alloc
Hz=99
Stack=yes
```

# SEE ALSO

*pevctl*(1), *pevd*(8), _/usr/share/doc/pevd_
