# SPDX-License-Identifier: GPL-2.0
"""All that a sample of a real program costs, from the interrupt to a stack with names."""

import re
from dataclasses import dataclass

from ..ui import DevError
from . import hits, meter
from .meter import Metered, Options
from .table import Figure, Row

HZ = 499
SAMPLING = f"perf_persistent=clear perf_persistent=cpu-clock,hz={HZ},stack"
LIMIT = 0.2

# Debian's programs, which have no frame pointers. Each round runs the same instructions.
WORK = """
    cat >/run/work <<'END'
    export PYTHONHASHSEED=0
    for ((round = 0; round < $1; round++)); do
        python3 -Sc 'import json
for n in range(30): json.loads(json.dumps([{"n": str(i)} for i in range(2000)], indent=1))'
        seq 100000 | sort -r --parallel=1 | gzip -9
        jq -n 'range(10000) | {a: ., b: tostring} | tojson | fromjson'
    done >/dev/null
END"""
ROUNDS = 2


@dataclass(frozen=True)
class Run:
    recording: Figure  # the work is in it
    reading: Figure
    samples: int


def _pevd(options: Options) -> Run:
    with hits.bare_guest("whole samples", SAMPLING, options) as guest:
        hits.start_daemon(guest)
        guest.run(f"{WORK}\nbash /run/work 1")

        def status() -> list[int]:
            keys = ".events.cpu_clock.samples, (.user_stacks | .samples_whole, .samples_cut)"
            return [int(n) for n in guest.run(f"pevctl status --json | jq '{keys}'").split()]

        before = status()
        recording = Figure.of([guest.cost(f"bash /run/work {ROUNDS}; pevctl counts >/dev/null")])
        samples, whole, cut = (new - old for new, old in zip(status(), before))
        if whole < 0.95 * (whole + cut):
            raise DevError(f"only {whole} of {whole + cut} user stacks were whole")
        # It also names the samples of the first round, which is to perf's advantage.
        reading = guest.repeat(lambda: guest.cost("pevctl profile >/dev/null"))
        return Run(recording, reading, samples)


def _perf(guest: Metered) -> Run:
    recording = Figure.of([guest.cost(
        f"perf record -q -a -e cpu-clock -F {HZ} --call-graph dwarf --no-buildid -o /run/data "
        f"bash /run/work {ROUNDS}")])
    reading = Figure.of([guest.cost(
        "perf report -i /run/data --stdio --no-inline --no-children -g folded &>/dev/null")])
    counted = re.findall(r"SAMPLE events: +(\d+)", guest.run("perf report -i /run/data --stats"))
    return Run(recording, reading, int(counted[0]))


def _peer(options: Options) -> tuple[Figure, Run]:
    """Also the work alone."""
    with hits.bare_guest("perf's whole samples", meter.OFF, options) as guest:
        guest.run(f"{WORK}\nbash /run/work 1; perf record -q -o /run/data true; "
                  "perf report -i /run/data &>/dev/null || true")
        return Figure.of([guest.cost(f"bash /run/work {ROUNDS}")]), _perf(guest)


def run(options: Options) -> list[Row]:
    work, perf = _peer(options)
    ours = _pevd(options)

    def each(side: Run) -> Figure:
        return (side.recording - work + side.reading) / side.samples

    def parts(side: Run) -> str:
        return (f"{each(side).text()}, of which {(side.reading / side.samples).text()} to report; "
                f"{side.samples:,} samples")

    ratio = each(ours) / each(perf)
    return [Row("a whole sample of Python, sort, gzip and jq: taken, unwound and named",
                f"{parts(ours)}; {ratio.text('×', 3)}",
                f"`perf record --call-graph dwarf` and `perf report` {parts(perf)}",
                f"≤ {LIMIT}×", ratio.median <= LIMIT)]
