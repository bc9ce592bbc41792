# SPDX-License-Identifier: GPL-2.0
"""A real ring as that of up to 1,024 CPUs, through the collector, under callgrind."""

import re
import tempfile
from pathlib import Path

from .. import guest, proc, product, qemu
from ..ui import DevError, say
from . import meter
from .table import Row, mebibytes

SIZES = [(4, 64 << 10), (32, 64 << 10), (32, 256 << 10), (1024, 64 << 10)]
# The merge's heap adds a step to each record whenever the CPUs double.
SLACK = 1.5

CAPTURE = f"""
    cd /mnt/share; PYTHONPATH={meter.PROGRAMS} python3 -B - <<'END'
import mmap, os
from syscalls import *
page = mmap.PAGESIZE
ring = mmap.mmap(perf_open(SAMPLES), page + (512 << 10))
open("ring.bin", "wb").write(ring[page:])
open("events.bin", "wb").write(os.read(perf_open(EVENTS), 1 << 20))
END"""


def _capture(folder: Path) -> None:
    """With no daemon, the ring still holds the boot from its start."""
    say("capturing a boot's ring")
    machine = qemu.Machine(setup=meter.NO_PEVD, cpus=1, share=folder)
    with guest.boot(machine, meter.built(machine.kernel, machine.setup)) as running:
        running.run(CAPTURE)


def run(_: meter.Options) -> list[Row]:
    program, rows = product.build() / "tests/programs/bench/bench-replay", []
    with tempfile.TemporaryDirectory() as name:
        _capture(Path(name))
        first = None
        for cpus, size in SIZES:
            say(f"replaying it as {cpus} CPUs")
            command = [str(program), str(cpus), str(size)]
            records, samples, heap, fds = map(int, proc.output(command, cwd=Path(name)).split())
            if samples == 0:
                raise DevError("the ring holds no sample")
            proc.output(["valgrind", "--tool=callgrind", "--toggle-collect=collector_drain",
                         "--callgrind-out-file=counted", *command], cwd=Path(name))
            total = re.findall(r"^summary: (\d+)", Path(name, "counted").read_text(), re.MULTILINE)
            each = int(total[0]) / records
            first = first or (each, heap / records)
            rows.append(Row(
                f"a replay of {records:,} records on {cpus:,} CPUs",
                f"{each:,.0f} a record; heap {mebibytes(heap)}; {fds} descriptors", "",
                "linear" if rows else "",
                each <= SLACK * first[0] and heap / records <= first[1] if rows else None))
    return rows
