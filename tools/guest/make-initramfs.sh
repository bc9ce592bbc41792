#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Runs inside the guest's root. Makes an initramfs of the given kind, and unpacks it into /mnt.
set -euo pipefail

kind=$1 release=$2
archive=/var/tmp/initramfs
drivers=(virtio_pci virtio_blk ext4 crc32c_generic)

run_dracut() {
	SYSTEMD_LOG_LEVEL=warning dracut --stdlog 3 \
		--no-hostonly --no-compress --no-early-microcode --nostrip --nohardlink --nofscks \
		--fwdir /usr/lib/firmware \
		--omit "crypt dm i18n kernel-modules-extra lunmask nvdimm overlay-root qemu resume" \
		--omit "hwdb shutdown terminfo usrmount virtfs virtiofs" \
		--drivers "${drivers[*]}" "$@" "$archive" "$release"
	# A later dracut puts the modules that are compressed already into an archive of their own,
	# before the rest. Each cpio reads one archive.
	n_archives=$(grep -aoP '07070[12][[:xdigit:]]{88}0000000B[[:xdigit:]]{8}\KTRAILER' "$archive" |
		wc -l)
	for _ in $(seq "$n_archives"); do
		# Only real root may make device nodes, and init mounts devtmpfs over them at once.
		cpio --extract --quiet --make-directories --no-preserve-owner --directory /mnt \
			--nonmatching 'dev/*'
	done <"$archive"
}

run_mkinitramfs() {
	printf '%s\n' "${drivers[@]}" >/etc/initramfs-tools/modules
	printf '%s\n' MODULES=list RESUME=none COMPRESS=gzip COMPRESSLEVEL=1 FSTYPE=ext4 \
		>/etc/initramfs-tools/conf.d/dev
	# All that it wants from the kernel's configuration.
	[ -e "/boot/config-$release" ] || echo CONFIG_RD_GZIP=y >"/boot/config-$release"
	mkinitramfs -o "$archive" "$release"
	# From Debian 13 on, modules that are compressed already come first, in an archive of their own.
	unmkinitramfs "$archive" /mnt
}

case $kind in
dracut) run_dracut --add systemd --install /etc/systemd/system.conf.d/dev.conf ;;
dracut-no-systemd) run_dracut --omit "systemd systemd-battery-check systemd-initrd dracut-systemd" ;;
initramfs-tools) run_mkinitramfs ;;
esac
