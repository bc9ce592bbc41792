# SPDX-License-Identifier: GPL-2.0
"""A disk whose writes QEMU logs, to be seen as a power cut after each would leave it."""

import shutil
import struct
import subprocess

from pevdev import proc, qemu

SECTOR = 512
DISCARD = 4


class LoggedDisk:
    def __init__(self, folder):
        self.folder = folder
        proc.output(["mke2fs", "-q", "-t", "ext4", "-b", "4096", "-E", "lazy_itable_init=0",
                     folder / "empty", "16M"])
        shutil.copy(folder / "empty", folder / "disk")
        (folder / "log").touch()
        self.qemu_args = ["-drive", "if=virtio,driver=blklogwrites,log-super-update-interval=1,"
                          f"file.filename={qemu.escape(folder / 'disk')},"
                          f"log.filename={qemu.escape(folder / 'log')}"]

    def _entries(self):
        """In the format of dm-log-writes."""
        log, at = (self.folder / "log").read_bytes(), SECTOR
        for _ in range(struct.unpack_from("<QQQ", log)[2]):
            sector, n_sectors, flags = struct.unpack_from("<QQQ", log, at)
            size = 0 if flags & DISCARD else n_sectors * SECTOR
            yield sector * SECTOR, log[at + SECTOR:at + SECTOR + size]
            at += SECTOR + size

    def writes(self):
        return sum(1 for _ in self._entries())

    def after_each_cut(self, name, first):
        """The folder /NAME as the next boot would find it. A cut can also fall within a write."""
        image = bytearray((self.folder / "empty").read_bytes())
        for number, (offset, data) in enumerate(self._entries()):
            half = len(data) // 2 // SECTOR * SECTOR
            for end in sorted({half, len(data)} - {0}) if number >= first else ():
                yield self._recover(image[:offset] + data[:end] + image[offset + end:], name)
            image[offset:offset + len(data)] = data

    def _recover(self, image, name):
        cut, out = self.folder / "cut", self.folder / "out"
        cut.write_bytes(image)
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir()
        assert subprocess.run(["e2fsck", "-p", cut], capture_output=True,
                              env=proc.environment()).returncode in (0, 1)
        proc.output(["debugfs", "-R", f"rdump /{name} {out}", cut])
        return out / name
