# SPDX-License-Identifier: GPL-2.0
"""Who runs a boot's instructions, as tests/programs/bench/tasks.c counts them inside QEMU."""

import re
import struct
from collections import Counter
from pathlib import Path

from .. import product, qemu
from ..kernel import Kernel
from .table import Row

SYMBOLS = ["rest_init", "__per_cpu_offset", "pcpu_hot", "init_task"]
COUNT = struct.Struct("=16sQQ")

# Each takes the tasks whose names match. In brackets is a child of systemd before its exec.
GROUPS = {
    "the daemon": "pevd",
    "`pevd-keep`": "pevd-keep",
    "`pevd-unwind`": "pevd-unwind",
    "`pevd-units`": "pevd-units",
    "`pevd-cycle`": "pevd-cycle",
    "`pevd-worker`": "pevd-worker",
    "`pevctl`": "pevctl",
    "systemd": r"systemd|\((pevd|vd-units|vd-cycle|pevctl|sh)\)",
    "the shell that ends the `initrd` phase": "sh",
    "journald and the system bus": "systemd-journal|dbus-daemon",
}
IN_KERNEL, NOISE = "all other tasks, in the kernel", "all other tasks, in user space"


def plugin(kernel: Kernel, counts: Path) -> list[str]:
    """QEMU's arguments."""
    addresses = {name: address for address, _, name in map(
        str.split, (kernel.folder / "System.map").read_text().splitlines())}
    library = product.build() / "tests/programs/bench/bench-tasks.so"
    return ["-plugin", ",".join([qemu.escape(library),
                                 *(f"{name}={addresses[name]}" for name in SYMBOLS),
                                 f"counts={qemu.escape(counts)}"])]


def read(counts: Path) -> Counter[str]:
    """By group, since power-on."""
    sums: Counter[str] = Counter()
    for padded, user, kernel in COUNT.iter_unpack(counts.read_bytes()):
        name = padded.partition(b"\0")[0].decode(errors="replace")
        group = next((group for group, names in GROUPS.items() if re.fullmatch(names, name)), None)
        sums[group or NOISE] += user
        sums[group or IN_KERNEL] += kernel
    return sums


def rows(ours: tuple[Counter[str], Counter[str]],
         base: tuple[Counter[str], Counter[str]]) -> list[Row]:
    """Each has the counts when its boot had finished, and when it was idle."""
    def row(group: str) -> Row:
        until, whole = ((a[group] - b[group]) / 1e6 for a, b in zip(ours, base))
        return Row(f"run by {group}", f"{until:z.1f} M until, {whole - until:z.1f} M after")

    return [row(group) for group in [*GROUPS, IN_KERNEL, NOISE]]
