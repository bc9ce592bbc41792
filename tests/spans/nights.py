# SPDX-License-Identifier: GPL-2.0
"""Histories whose every minute is known, as minutes-tool takes them."""

import json
from dataclasses import dataclass, field
from datetime import datetime, timezone

SECOND = 10**9
MINUTE = 60 * SECOND
FIRST, SECOND_BOOT, THIRD = "a" * 32, "b" * 32, "c" * 32
EVENTS = {"cpu_clock": "ns,sampled", "sched_switch": "tracepoint", "page_faults": "-",
          "mark_victim": "recorded,tracepoint", "initcall_start": "recorded,tracepoint"}

WEB = ("web.service", "nginx", 0, "main@/usr/sbin/nginx;serve@/usr/sbin/nginx", 6)
BACKUP = ("backup.service", "tar", 1, "main@/usr/bin/tar;deflate@/usr/lib/libz.so", 45)
DISK = ("backup.service", "tar", 1, "main@/usr/bin/tar;vfs_read@[kernel]", 9)


def at(clock, day="2026-12-30"):
    """In seconds since 1970."""
    return int(datetime.fromisoformat(f"{day} {clock}").replace(tzinfo=timezone.utc).timestamp())


@dataclass
class Minute:
    """`work` has a unit, a task, a CPU, a stack and its seconds. `wall` is when it began."""
    boot: str
    uptime: int
    wall: int
    work: list = field(default_factory=lambda: [WEB])
    switches: int = 600
    victims: int = 0
    lost: int = 0
    events: tuple = tuple(EVENTS)
    is_suspended: bool = False

    def lines(self):
        yield "chunk", self.boot
        yield "clock", self.uptime, self.wall
        yield from (("event", name, EVENTS[name], name) for name in self.events)
        yield "slice", self.uptime, self.uptime + 60, "runtime", *["suspended"] * self.is_suspended
        if not self.is_suspended:
            yield from (line for line in self.data() if line[1] in self.events)
        yield "append",

    def data(self):
        busy = [sum(s * SECOND for _, _, cpu, _, s in self.work if cpu == n) for n in (0, 1)]
        yield "count", "cpu_clock", f"{busy[0]},{busy[1]}", self.lost
        yield "count", "sched_switch", f"{self.switches - 60},60"
        yield "count", "page_faults", "=120"
        yield "count", "mark_victim", f"0,{self.victims}"
        yield "count", "initcall_start", f"{int(self.uptime == 0)},0"
        for unit, task, cpu, stack, seconds in self.work:
            yield "sample", "cpu_clock", unit, task, cpu, 20 * seconds, seconds * SECOND, stack
        for n in range(self.victims):
            yield "hit", "mark_victim", self.uptime + 30 + n, 1, "pid=4242", "comm=tar"
        if self.uptime == 0:
            yield "hit", "initcall_start", 1, 0, "func=12"


def minutes(boot, first, n, wall, **more):
    return [Minute(boot, 60 * (first + i), wall + 60 * i, **more) for i in range(n)]


def night():
    """
    The first boot is up from 02:00:20 to 04:00:20, and has a backup from 03:10:20 to 03:15:20. The
    second begins at 04:10. Its clock goes from 04:20 to 05:20, and it sleeps from 05:25 to 05:30.
    The third begins at 05:40, and its clock goes back from 05:50 to 05:45.
    """
    first = minutes(FIRST, 0, 120, at("02:00:20"))
    for minute in first[70:75]:
        minute.work, minute.switches = [WEB, BACKUP, DISK], 6000
    first[72].victims = 1
    second = (minutes(SECOND_BOOT, 0, 10, at("04:10")) + minutes(SECOND_BOOT, 10, 5, at("05:20"))
              + minutes(SECOND_BOOT, 15, 5, at("05:25"), is_suspended=True)
              + minutes(SECOND_BOOT, 20, 5, at("05:30"), work=[WEB, DISK]))
    third = minutes(THIRD, 0, 10, at("05:40")) + minutes(THIRD, 10, 10, at("05:45"), work=[BACKUP])
    return first + second + third


def describe(history):
    return "".join("\t".join(map(str, line)) + "\n" for one in history for line in one.lines())


def touched(history, since, until):
    """The minutes with data that a span overlaps."""
    return [one for one in history
            if not one.is_suspended and one.wall < until and one.wall + 60 > since]


def span(since, until, folder="copy"):
    return "-D", folder, "--since", f"2026-12-30 {since}", "--until", f"2026-12-30 {until}"


def ask(pevctl, *arguments):
    """The JSON of a run that succeeds. What it lacks must be on stderr too."""
    done = pevctl.run(*arguments, "--json")
    assert done.returncode == 0, done.stderr
    answer = json.loads(done.stdout)
    assert [line.partition(": ")[2] for line in done.stderr.splitlines()] == [
        answer[key] for key in ("empty_reason", "shortfall") if key in answer]
    return answer


def weights(answer):
    return {row["name"]: row["weight"] / SECOND for row in answer["top"]}
