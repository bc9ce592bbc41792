# SPDX-License-Identifier: GPL-2.0
"""What the default events add to work that is done after the boot."""

import functools
import re

from .. import image, paths, proc
from ..ui import DevError
from . import hits, meter
from .boots import TRACEPOINTS
from .meter import LOOP, OFF, Metered, Options
from .table import Figure, Row

WITH_COMPILER = image.Setup(extra=("gcc", "libc6-dev"))
SOURCES = ["base/buffer.c", "base/pool.c", "base/span.c", "base/text.c", "model/phase.c"]
COMPILE = (f"cd /run/src; printf '%s\\n' {' '.join(SOURCES)} | "
           "xargs -P4 -n1 gcc -O2 -I. -D_GNU_SOURCE -c")
ROUNDS = {"switch": 20_000, "fork": 2_000, "fault": 100_000, "nap": 5_000}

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


def _copy_sources(guest: Metered) -> None:
    packed = proc.output(["sh", "-c", "tar -cz base model | base64"], cwd=paths.CHECKOUT / "pevd")
    guest.run(f"mkdir /run/src; base64 -d <<<'{packed}' | tar -xzC /run/src")


def _unwinding(guest: Metered, script: str) -> int:
    """The part of pevd-unwind, which must have found the callers."""
    look = (f"pevctl status --json | jq .user_stacks.samples_whole; "
            f"{meter.CPUTIME} {meter.UNWINDER}")
    whole, used, now_whole, now_used = map(int, guest.run(f"{look}; {script}; {look}").split())
    if now_whole == whole:
        raise DevError("no stack of the compiler was whole")
    return now_used - used


def _measure(title: str, append: str, options: Options) -> Costs:
    with hits.bare_guest(f"loads with {title}", append, options, WITH_COMPILER) as guest:
        if append != OFF:
            hits.start_daemon(guest)
        # In a guest's first second, a context switch can take 2% more than it does later.
        guest.run("sleep 3")
        costs = {kind: guest.each(f"{LOOP} {kind} {{n}}", n) for kind, n in ROUNDS.items()}
        if append != COUNTS_ALONE:
            _copy_sources(guest)
            guest.run(COMPILE)
            costs["compile"] = guest.repeat(lambda: guest.cost(COMPILE))
        if append == "":
            costs["unwinder"] = guest.repeat(lambda: _unwinding(guest, COMPILE))
        for kind, n in ROUNDS.items() if append == OFF else ():
            costs[f"{kind} hits"] = guest.each(f"{LOOP} {kind} {{n}}", n // 4,
                                               functools.partial(_hits, guest))
    return costs


def run(options: Options) -> list[Row]:
    meter.built("patched", WITH_COMPILER)
    off, defaults, counts = options.map([
        functools.partial(_measure, title, append, options) for title, append in
        [("no pevd", OFF), ("the defaults", ""), ("their counts alone", COUNTS_ALONE)]])
    increment = hits.bare_increment(options).median

    percent = (defaults["compile"] - off["compile"]) / off["compile"].median * 100
    unwinder = defaults["unwinder"] / off["compile"].median * 100
    rows = [Row("a parallel compile",
                f"{percent.text('%', 2)}, of which `pevd-unwind` {unwinder.text('%', 2)}",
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
            f"{n_hits:.1f} hits × {increment:.0f}", "≤ 1.3×", 0 < ratio.median <= 1.3))
    return rows
