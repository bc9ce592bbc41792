#compdef pevd-bootbench
# SPDX-License-Identifier: GPL-2.0

_arguments -S \
	"--kernel=[the kernel's image]:file:_files" \
	'--initrd=[the initramfs]:file:_files' \
	'--disk=[raw or qcow2]:file:_files' \
	"--root=[the kernel's root=]:device:" \
	'--boots=[how many records to add]:number:' \
	{-o+,--output=}'[where to add them]:folder:_files -/' \
	'*--append=[add to the kernel command line]:arguments:' \
	"--cpus=[the guest's CPUs]:number:" \
	"--memory=[the guest's memory]:size:" \
	'--timeout=[for each boot]:span:' \
	'--qemu=[the QEMU to run]:program:_command_names -e' \
	'--json[print the result as JSON]' \
	'(--kvm)--icount[one instruction takes one nanosecond]' \
	'(--icount)--kvm[use KVM]' \
	'(- *)'{-h,--help}'[print a summary]' \
	'(- *)--version[print the version]'
