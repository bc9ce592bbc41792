# SPDX-License-Identifier: GPL-2.0
"""What must hold after any fault: each hit is counted, and is a sample or is shown as lost."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from ..guest import Guest
from ..image import TEST_PROGRAMS

PROGRAMS = f"/{TEST_PROGRAMS}"
STRESS = f"{PROGRAMS}/stress"
CALLS = f"{PROGRAMS}/pmu-calls"
# Nothing in a guest makes this system call but the test programs.
HITS = "perf_persistent=syscalls:sys_enter_sched_rr_get_interval,name=hits,period=1,stack"
# Every hit of these is a sample.
EXACT = ["hits", "initcall_start", "initcall_finish", "module_load", "mark_victim", "mce_record"]
FOREVER = 1 << 60
# Until the last background job is one of our programs, and is ready for SIGTERM.
AWAIT_START = "until grep -q '^SigCgt:.0*4000$' /proc/$!/status; do sleep 0.1; done"


class Broken(Exception):
    pass


def require(condition: object, what: str) -> None:
    if not condition:
        raise Broken(what)


def pevctl(guest: Guest, arguments: str) -> Any:
    return json.loads(guest.run(f"pevctl --json {arguments}").stdout)


def numbers(guest: Guest, script: str, seconds: float) -> list[int]:
    return [int(word) for word in guest.run(script, 120 + seconds).stdout.split()]


def require_whole(events: dict[str, Any], names: Iterable[str]) -> None:
    for name in names:
        event = events[name]
        require(event["samples"] + event["lost"] == event["count"], f"{name} is off: {event}")


@dataclass
class Books:
    made: int = 0  # by the load's own count
    samples: int = 0
    lost: int = 0

    def __str__(self) -> str:
        return f"{self.made} hits = {self.samples} samples + {self.lost} lost"


@contextmanager
def kept(guest: Guest) -> Iterator[Books]:
    """The block adds the hits that it has made. The rest is filled in, and checked, afterwards."""
    books, before = Books(), pevctl(guest, "status")["events"]["hits"]
    yield books
    events = pevctl(guest, "status")["events"]
    counted, books.samples, books.lost = (events["hits"][key] - before[key]
                                          for key in ("count", "samples", "lost"))
    weight = sum(row["weight"]
                 for row in pevctl(guest, "top --event hits --by task --limit 0")["top"])

    require(counted == books.made, f"{books.made} hits were made, and {counted} counted")
    require_whole(events, EXACT)
    require(weight == events["hits"]["samples"], f"the profile weighs {weight}: {events['hits']}")


@contextmanager
def under_load(guest: Guest, seed: int) -> Iterator[Books]:
    """Kept books, with hits on every CPU throughout the block."""
    with kept(guest) as books:
        pid = guest.run(f"""
            rm -f /run/hits; {PROGRAMS}/stress hits {seed} {FOREVER} >/run/hits & echo $!
            {AWAIT_START}""").stdout
        try:
            yield books
        finally:
            if guest.alive:
                books.made += int(guest.run(f"""
                    kill {pid.strip()}; until [ -s /run/hits ]; do sleep 0.1; done
                    cat /run/hits""").stdout)
