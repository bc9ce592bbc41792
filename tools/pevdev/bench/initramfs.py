# SPDX-License-Identifier: GPL-2.0
"""How much larger pevd makes the initramfs."""

import gzip
import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from .. import image, proc
from . import meter
from .table import MIB, Row

LIMIT = 3 * MIB // 2


@dataclass(frozen=True)
class Share:
    """In bytes, with the libraries that only pevd needs."""

    packed: int
    unpacked: int
    packed_without: int


def _archive(built: image.Image) -> bytes:
    """Stripped, as the packages' programs are."""
    with tempfile.TemporaryDirectory() as name:
        tree = Path(name, "initrd")
        shutil.copytree(built.folder / "initrd", tree, symlinks=True)
        for program in image.programs_in(tree):
            proc.output(["strip", program])
        names = "\0".join(sorted(str(path.relative_to(tree)) for path in tree.rglob("*")))
        return os.fsencode(proc.output(["cpio", "--create", "--null", "--format=newc"], cwd=tree,
                                       stdin=os.fsencode(names)))


def measure(with_pevd: image.Image, without: image.Image) -> Share:
    larger, smaller = _archive(with_pevd), _archive(without)
    base = len(gzip.compress(smaller, 6))
    return Share(len(gzip.compress(larger, 6)) - base, len(larger) - len(smaller), base)


def run(_: meter.Options) -> list[Row]:
    share = measure(meter.built("patched", image.Setup()), meter.built("patched", meter.NO_PEVD))
    return [Row("the initramfs", f"{share.packed / MIB:.2f} MiB more with gzip, "
                f"{share.unpacked / MIB:.2f} MiB unpacked",
                f"no pevd: {share.packed_without / MIB:.1f} MiB with gzip",
                f"≤ {LIMIT / MIB:g} MiB", share.packed <= LIMIT)]
