# SPDX-License-Identifier: GPL-2.0
"""A guest whose disk and memory last from one boot to the next.

Each boot is a QEMU of its own, which ends when the guest resets. So the next one may have another
kernel or command line, and finds the memory as a reset leaves it.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from . import guest, proc, qemu
from .image import Image


class Lasting:
    def __init__(self, kept: qemu.Kept) -> None:
        self.kept = kept

    @contextmanager
    def boot(self, machine: qemu.Machine, image: Image,
             wait: Callable[[guest.Guest], None] = guest.Guest.wait_for_boot
             ) -> Iterator[guest.Guest]:
        """
        Only the image's kernel and initramfs are used. Leaving the block presses reset, unless the
        guest has stopped by then; see Guest.reboot() and Guest.wait_for_stop().
        """
        with guest.boot_once(replace(machine, kept=self.kept), image, wait) as running:
            yield running

    def cut_power(self) -> None:
        """Between two boots. The disk has what the guest had sent to it, and the memory nothing."""
        os.truncate(self.kept.memory, 0)


@contextmanager
def create(image: Image, overlay: Path | None = None) -> Iterator[Lasting]:
    """Its disk begins as the image's."""
    with qemu.scratch_folder() as scratch, open(os.memfd_create("guest"), "rb") as memory:
        disk = scratch / "kept.img"
        proc.run(["cp", "--sparse=always", image.disk(overlay, scratch), disk])
        yield Lasting(qemu.Kept(disk, Path(f"/proc/{os.getpid()}/fd/{memory.fileno()}")))
