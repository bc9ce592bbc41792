pevd-bootbench(1) "pevd"
; SPDX-License-Identifier: GPL-2.0

# NAME

pevd-bootbench - boot an image in QEMU, and collect a record of each boot

# SYNOPSIS

*pevd-bootbench* *--kernel* _FILE_ *--initrd* _FILE_ [*--disk* _FILE_]
*--boots* _N_ *-o* _DIR_ [_OPTIONS_] [*--* _QEMU ARGS_]

# DESCRIPTION

The image needs systemd and *pevd*(8). It is never changed, and the guest has no
network. The host needs QEMU, and no root. *pevctl check* compares the records.

# OPTIONS

*--kernel* _FILE_, *--initrd* _FILE_
	What QEMU loads. Without a disk, the initramfs is the whole system.

*--disk* _FILE_
	Raw or qcow2; the guest's _/dev/vda_.

*--root* _DEVICE_
	The kernel's *root=*; with a disk, _/dev/vda_.

*--boots* _N_, *-o*, *--output* _DIR_
	Add _N_ records to _DIR_.

*--append* _ARGS_
	Add to the kernel command line. It repeats.

*--cpus* _N_, *--memory* _SIZE_
	The guest's; *2* and *2G*.

*--timeout* _SPAN_
	For each boot; *15min*.

*--icount*
	One instruction takes one nanosecond, so the kernel phase repeats closely.

*--kvm*
	Use KVM. The default is software emulation.

*--qemu* _PROGRAM_
	The default is *qemu-system-x86_64*.

*--json*
	Print the result as JSON.

*-h*, *--help*, *--version*
	Print a summary, or the version.

# EXIT STATUS

0 if every boot gave a record, and 2 otherwise. The console of the boot that
failed is in _DIR/failed-boot.log_.

# EXAMPLE

```
pevd-bootbench --kernel old/bzImage --initrd old/initrd --boots 20 -o before
pevd-bootbench --kernel new/bzImage --initrd new/initrd --boots 3 -o after
pevctl check --baseline before after
```

# SEE ALSO

*pevctl*(1), *pevd*(8)
