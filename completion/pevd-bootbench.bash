# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash

_pevd_bootbench() {
	COMPREPLY=()
	case $3,$2 in
	--boots,* | --root,* | --append,* | --cpus,* | --memory,* | --timeout,*) ;;
	--qemu,*) mapfile -t COMPREPLY < <(compgen -c -- "${2:-qemu-system-}") ;;
	*,-*)
		mapfile -t COMPREPLY < <(compgen -W "--kernel --initrd --disk --root --boots --output
			--append --cpus --memory --timeout --qemu --json --icount --kvm --help
			--version" -- "$2")
		;;
	*) compopt -o default ;;
	esac
}

complete -F _pevd_bootbench pevd-bootbench
