# SPDX-License-Identifier: GPL-2.0
"""What the default events add to work that is done after the boot."""

import functools
import re
import shutil
import tempfile
from pathlib import Path

from .. import image, paths, qemu
from . import hits, meter
from .boots import TRACEPOINTS
from .meter import LOOP, OFF, WITHOUT_RECORD, Metered, Options
from .table import Figure, Row

COMPILER = ("gcc", "libc6-dev")
SOURCES = ["base/buffer.c", "base/pool.c", "base/span.c", "base/table.c", "base/text.c",
           "model/fold.c", "model/phase.c", "model/profile.c"]
COMPILE = (f"cd /run/src; printf '%s\\n' {' '.join(SOURCES)} | "
           "xargs -P4 -n1 gcc -O2 -I. -D_GNU_SOURCE -c")
ROUNDS = {"switch": 20_000, "fork": 1_000, "fault": 100_000, "nap": 5_000}

# The defaults that are only counted. With no ring of samples, the kernel writes no side band.
COUNTED = [name for name in TRACEPOINTS if name.startswith(("sched", "irq", "block"))]
FAULTS = [name for name in TRACEPOINTS if name.startswith("exceptions")]
COUNTS_ALONE = " ".join(f"perf_persistent={name}" for name in ["clear", "page-faults", *COUNTED])

Costs = dict[str, Figure]


def _hits(guest: Metered, script: str) -> int:
    """Of the counted defaults, according to ftrace."""
    folders = " ".join(name.replace(":", "/") for name in [*COUNTED, *FAULTS])
    printed = guest.run(f"""
        cd {hits.TRACING}/events
        for event in {folders}; do echo hist:keys=common_cpu >$event/trigger; done
        {script}
        for event in {folders}; do cat $event/hist; echo '!hist:keys=common_cpu' >$event/trigger
        done""")
    return sum(map(int, re.findall(r"Hits: (\d+)", printed)))


def _measure(title: str, append: str, share: Path, options: Options) -> Costs:
    machine = qemu.Machine(setup=image.Setup(pevd=append != OFF, extra=COMPILER), cpus=1,
                           append=f"{append} {WITHOUT_RECORD}", share=share)
    with meter.boot(f"loads with {title}", machine, options) as guest:
        costs = {kind: guest.each(f"{LOOP} {kind} {{n}}", n) for kind, n in ROUNDS.items()}
        if append != COUNTS_ALONE:
            guest.run(f"cp -r /mnt/share /run/src; {COMPILE}")
            costs["compile"] = guest.repeat(lambda: guest.cost(COMPILE))
        for kind, n in ROUNDS.items() if append == OFF else ():
            costs[f"{kind} hits"] = guest.each(f"{LOOP} {kind} {{n}}", n // 4,
                                               functools.partial(_hits, guest))
    return costs


def run(options: Options) -> list[Row]:
    with tempfile.TemporaryDirectory() as name:
        for folder in "base", "model":
            shutil.copytree(paths.CHECKOUT / "pevd" / folder, Path(name, folder))
        off, defaults, counts = options.map([
            functools.partial(_measure, title, append, Path(name), options) for title, append in
            [("no pevd", OFF), ("the defaults", ""), ("their counts alone", COUNTS_ALONE)]])
    increment = hits.bare_increment(options).median

    percent = (defaults["compile"] - off["compile"]) / off["compile"].median * 100
    rows = [Row("a parallel compile", percent.text("%", 2),
                f"no pevd: {off['compile'].median / 1e6:,.0f} M", "≤ 0.5%", percent.median <= 0.5)]
    for kind, title, rest in [("switch", "two context switches", "sampling"),
                              ("fork", "a fork, exit and wait", "side band and sampling"),
                              ("fault", "a page fault", "sampling"),
                              ("nap", "a sleep that lets the CPU idle", "the clock's timer")]:
        n_hits, counting = off[f"{kind} hits"].median, counts[kind] - off[kind]
        ratio = counting / (n_hits * increment)
        rows.append(Row(
            f"{title}, of {off[kind].median:,.0f}",
            f"counts {counting.text()}; {ratio.text('×', 2)}. "
            f"{rest.capitalize()} {(defaults[kind] - counts[kind]).text()} more",
            f"{n_hits:.1f} hits × {increment:.0f}", "≤ 1.3×", ratio.median <= 1.3))
    return rows
