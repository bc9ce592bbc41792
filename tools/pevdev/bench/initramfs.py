# SPDX-License-Identifier: GPL-2.0
"""How much larger pevd makes the initramfs."""

import gzip
import os
import shutil
import tempfile
from pathlib import Path

from .. import image, proc
from . import meter
from .table import MIB, Row


def _archive(setup: image.Setup) -> bytes:
    """Stripped, as the packages' programs are."""
    with tempfile.TemporaryDirectory() as name:
        tree = Path(name, "initrd")
        shutil.copytree(meter.built("patched", setup).folder / "initrd", tree, symlinks=True)
        for program in tree.glob("usr/libexec/pevd/*"):
            if program.read_bytes().startswith(b"\x7fELF"):
                proc.output(["strip", program])
        names = "\0".join(sorted(str(path.relative_to(tree)) for path in tree.rglob("*")))
        return os.fsencode(proc.output(["cpio", "--create", "--null", "--format=newc"], cwd=tree,
                                       stdin=os.fsencode(names)))


def run(_: meter.Options) -> list[Row]:
    without, with_pevd = _archive(meter.NO_PEVD), _archive(image.Setup())
    base = len(gzip.compress(without, 6))
    packed = len(gzip.compress(with_pevd, 6)) - base
    return [Row("the initramfs", f"{packed / MIB:.2f} MiB more with gzip, "
                f"{(len(with_pevd) - len(without)) / MIB:.2f} MiB unpacked",
                f"no pevd: {base / MIB:.1f} MiB with gzip", "≤ 1 MiB", packed <= MIB)]
