# SPDX-License-Identifier: GPL-2.0
"""The benchmark's parts, by name."""

from collections.abc import Callable, Iterable, Sequence

from .. import apt, packages
from ..ui import DevError
from . import (boots, flight, hits, initramfs, loads, memory, naming, replay, resting, stored,
               unwinding)
from .meter import Options
from .table import HEADER, Row

PARTS: dict[str, Callable[[Options], Iterable[Row]]] = {
    "hits": hits.run,
    "unwinding": unwinding.run,
    "flight": flight.run,
    "boots": boots.run,
    "loads": loads.run,
    "resting": resting.run,
    "naming": naming.run,
    "memory": memory.run,
    "initramfs": initramfs.run,
    "cpus": memory.many_cpus,
    "replay": replay.run,
    "stored": stored.run,
}


def run(chosen: Sequence[str], options: Options) -> int:
    """A missed target shows in the table, and is no failure."""
    if unknown := [name for name in chosen if name not in PARTS]:
        raise DevError(f"no part named {unknown[0]}; there are: {' '.join(PARTS)}")
    apt.install(packages.BENCH)
    print(HEADER, flush=True)
    for name in chosen or PARTS:
        for row in PARTS[name](options):
            print(row, flush=True)
    return 0
