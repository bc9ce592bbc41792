#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Runs the guest's own dracut inside ROOT and unpacks the result into TREE.
# ./dev calls this in a private mount namespace.
set -euo pipefail

root=$1 release=$2 tree=$3

mount --rbind /dev "$root/dev"
mount --rbind /proc "$root/proc"
mount -t tmpfs tmpfs "$root/var/tmp"

chroot "$root" env -i PATH=/usr/sbin:/usr/bin dracut --stdlog 3 \
	--no-hostonly --no-compress --no-early-microcode --nostrip --nohardlink --nofscks \
	--fwdir /usr/lib/firmware --add systemd \
	--omit "crypt dm i18n kernel-modules-extra lunmask nvdimm overlay-root qemu resume" \
	--omit "shutdown terminfo usrmount virtfs virtiofs" \
	--drivers "virtio_pci virtio_blk ext4 crc32c_generic" \
	--install /etc/systemd/system.conf.d/dev.conf \
	/var/tmp/initramfs "$release"

# Only real root may make device nodes, and systemd mounts devtmpfs over them at once.
cpio --extract --quiet --make-directories --no-preserve-owner --directory "$tree" \
	--nonmatching 'dev/*' <"$root/var/tmp/initramfs"
