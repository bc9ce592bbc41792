# SPDX-License-Identifier: GPL-2.0
"""A real ring as that of up to 1,024 CPUs, through the collector, under callgrind."""

import base64
import gzip
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from .. import guest, proc, product, qemu
from ..ui import DevError, say
from . import hits, meter
from .table import Row, mebibytes

SIZES = [(4, 64 << 10), (32, 64 << 10), (32, 256 << 10), (1024, 64 << 10)]
# What a record may cost, against one of four CPUs.
LIMIT = 1.25
DEEP_RING = 4 << 20

CAPTURE = f"""
    cd /run; PYTHONPATH={meter.PROGRAMS} python3 -B - <<'END'
import mmap, os
from syscalls import *
ring = mmap.mmap(perf_open(SAMPLES), mmap.PAGESIZE + {DEEP_RING})
open("ring.bin", "wb").write(ring[mmap.PAGESIZE:])
open("events.bin", "wb").write(os.read(perf_open(EVENTS), 1 << 20))
END"""


@dataclass(frozen=True)
class Replay:
    records: int
    samples: int
    heap: int
    descriptors: int
    instructions: int

    @property
    def each(self) -> float:
        return self.instructions / self.records


def _capture(folder: Path, append: str, script: str = "true") -> None:
    """With no daemon, the ring still holds the boot from its start."""
    say("capturing a ring")
    machine = qemu.Machine(setup=meter.NO_PEVD, cpus=1,
                           append=f"perf_persistent_ring={DEEP_RING} {append}")
    with guest.boot(machine, meter.built(machine.kernel, machine.setup)) as running:
        running.run(f"{script}; {CAPTURE}")
        for name in "ring.bin", "events.bin":
            packed = base64.b64decode(running.run(f"gzip -1 </run/{name} | base64").stdout)
            (folder / name).write_bytes(gzip.decompress(packed))


def replay(folder: Path, cpus: int, size: int) -> Replay:
    say(f"replaying it as {cpus} CPUs")
    command = [str(product.build() / "tests/programs/bench/bench-replay"), str(cpus), str(size)]
    records, samples, heap, descriptors = map(int, proc.output(command, cwd=folder).split())
    if samples == 0:
        raise DevError("the ring holds no sample")
    proc.output(["valgrind", "--tool=callgrind", "--toggle-collect=collector_drain",
                 "--callgrind-out-file=counted", *command], cwd=folder)
    total, = re.findall(r"^summary: (\d+)", (folder / "counted").read_text(), re.MULTILINE)
    return Replay(records, samples, heap, descriptors, int(total))


def _row(cpus: int, ours: Replay, least: Replay) -> Row:
    return Row(f"a boot's ring as {ours.records:,} records of {cpus:,} CPUs",
               f"{ours.each:,.0f} a record; {ours.each / least.each:.2f}×; "
               f"heap {mebibytes(ours.heap)}; {ours.descriptors} descriptors", "", f"≤ {LIMIT}×",
               ours.each <= LIMIT * least.each
               and ours.heap / ours.records <= least.heap / least.records)


def run(_: meter.Options) -> list[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _capture(folder, f"{meter.BARE} perf_persistent=clear {hits.SAMPLING}",
                 hits.SAMPLE.format(n=hits.SAMPLES))
        deep = replay(folder, 1, DEEP_RING)
        _capture(folder, "")
        boots = [replay(folder, cpus, size) for cpus, size in SIZES]

    each = deep.instructions / deep.samples
    return [Row(f"draining a {hits.FRAMES}-frame sample, in user space alone", f"{each:,.0f}", "",
                "≤ 1,500", each <= 1500),
            *(_row(cpus, ours, boots[0]) for (cpus, _), ours in zip(SIZES, boots))]
