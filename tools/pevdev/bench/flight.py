# SPDX-License-Identifier: GPL-2.0
"""What the kernel's flight recorder costs."""

from ..ui import DevError
from .hits import bare_guest
from .meter import Options
from .table import Figure, Row

REGION = "reserve_mem=4M:4096:flight perf_persistent_flight=flight"
ROUNDS = 20_000


def _measure(title: str, append: str, options: Options) -> tuple[float, Figure]:
    """When perf had been initialized, in seconds, and the cost of one wake-up with its switch."""
    with bare_guest(title, f"perf_persistent_waits=0 {append}", options) as guest:
        log = guest.run("dmesg | grep '] perf_persistent:'").splitlines()
        if len(log) != 1:
            raise DevError(f"the kernel has not taken the parameters: {log}")
        started = float(log[0][1:].partition("]")[0])
        return started, guest.each("perf bench sched pipe -l {n}", ROUNDS)


def run(options: Options) -> list[Row]:
    started, plain = _measure("no flight recorder", "", options)
    later, recorded = _measure("the flight recorder", REGION, options)
    return [
        Row("starting the flight recorder", f"{(later - started) * 1e3:.1f} M"),
        Row("recording two wake-ups and two switches", (recorded - plain).text(),
            f"a message and its answer through pipes {plain.text()}"),
    ]
