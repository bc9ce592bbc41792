# SPDX-License-Identifier: GPL-2.0
"""Seeds with waits: a real record cut down to a few units, and a log that tells the same."""

import struct
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from . import slices
from .slices import Slice

Record = dict[str, Any]

# See kernel/wait-abi.h and fuzz-waits.c.
LOST, SWITCH, STACK, TASK, FORK, EXEC, SIGNAL, WAKE, POST, QUEUE, TAKE, ENTER, LEAVE = range(1, 14)
RUNNABLE, INTERRUPTIBLE, BLOCKED, DEAD = range(4)
CALLS = ["initcall", "work", "async", "probe"]
FUNCTIONS = ["ep_poll", "do_nanosleep", "io_schedule", "rcu_barrier", "__mutex_lock", "lock_inode",
             "do_wait", "unix_", "pipe_", "futex_"]
SIGCHLD, SIGTERM, CLD_EXITED = 17, 15, 1
IN_BLOCKS, FINISHED = 1, 2
START_NS = 10**6
RECORDS_IN_BLOCK = 8


def _chosen(record: Record, real: list[Slice], times: list[int], units: list[str]) -> list[int]:
    """The units' first and last slices, PID 1's at those times, one of each sort, and senders."""
    actors, starts = record["actors"], list(accumulate(s.start for s in real))
    sorts = {(s.input, s.origin, s.flags, actors[s.actor]["kind"]): i for i, s in enumerate(real)
             if s.input != slices.ASLEEP}
    of_manager = [i for i, s in enumerate(real) if actors[s.actor].get("tid") == 1]
    chosen = {0, *list(sorts.values())[::3]}
    for time in times:
        chosen.update([i for i in of_manager if starts[i] <= time][-2:])
    for actor in {s.actor for s in real if actors[s.actor].get("unit") in units}:
        own = [i for i, s in enumerate(real) if s.actor == actor]
        before, after = max(zip(own, own[1:] or own), key=lambda p: starts[p[1]] - starts[p[0]])
        chosen.update([own[0], before, after, own[-1]])
    return sorted(chosen | {i - real[i].sender for i in chosen if real[i].origin == slices.TASK})


def cut(record: Record, units: list[str]) -> Record:
    """The keys that hold its waits, in a few kilobytes. The units are its only jobs."""
    since, real = record["waits"]["since_ns"], list(slices.read(record["slices"]))
    starts = list(accumulate(s.start for s in real))
    jobs = [{**job, "after": " ".join(n for n in job.get("after", "").split() if n in units)}
            for job in record["jobs"] if job["name"] in units]
    times = [job[key] for job in jobs for key in ("start_ns", "end_ns") if job[key]]
    times.append(record["phases"][-1]["end_ns"])
    chosen = _chosen(record, real, [(time - since) // 1000 for time in times], units)
    actors: dict[int, int] = {-1: -1}
    stacks = {0: 0}

    def actor(position: int) -> int:
        if position not in actors:
            actor(record["actors"][position]["parent"])
            actors[position] = len(actors) - 1
        return actors[position]

    def thinned(n: int, i: int) -> Slice:
        s = real[i]._replace(start=starts[i] - starts[chosen[max(n - 1, 0)]],
                             actor=actor(real[i].actor),
                             stack=stacks.setdefault(real[i].stack, len(stacks)))
        if not s.has_sender or s.origin != slices.TASK:
            return s
        return (s._replace(sender=n - chosen.index(i - s.sender)) if i - s.sender in chosen else
                s._replace(input=slices.RESUMED))

    pages = slices.pages([thinned(n, i).text() for n, i in enumerate(chosen)])
    return {
        "jobs": [{key: value for key, value in job.items() if value != ""} for job in jobs],
        "sources": record.get("sources", [])[:2],
        "actors": [{**record["actors"][i], "parent": actors[record["actors"][i]["parent"]]}
                   for i in list(actors)[1:]],
        "wait_stacks": [";".join(record["wait_stacks"][i - 1].split(";")[:5])
                        for i in list(stacks)[1:]],
        "wait_origins": record["wait_origins"],
        "slices": pages,
    }


def _told(record: Record) -> Iterator[tuple[int, int, int, int, int, int, bytes]]:
    """The time, type, detail, CPU, subject, value and data of each record of the log."""
    actors, real = record["actors"], list(slices.read(record["slices"]))
    units = [job["name"] for job in record["jobs"]]

    def address(position: int) -> int:
        actor = actors[position]
        return position + 1 if actor["kind"] == "thread" else address(actor["parent"])

    for n, stack in enumerate(record["wait_stacks"], 1):
        frames = [i + 2 for i, name in enumerate(FUNCTIONS) if name in stack] or [16]
        yield 0, STACK, 0, 0, n, 0, struct.pack("=2Q", 1, frames[0])

    seen: Counter[int] = Counter()
    for n, (s, start) in enumerate(zip(real, accumulate(s.start for s in real))):
        if s.input == slices.ASLEEP:
            continue
        actor, task, end = actors[s.actor], address(s.actor), start + s.length
        later = next((t for t in real[n + 1:] if address(t.actor) == task), None)
        name = actor.get("name", "").encode()
        if s.has_sender:
            kind = {slices.WOKEN: WAKE, slices.FORKED: FORK, slices.TAKEN: POST}.get(s.input, QUEUE)
            cpu = real[n - s.sender].cpu if s.origin == slices.TASK else s.cpu
            if s.flags & slices.KILLED:
                yield start - s.lead, SIGNAL, SIGTERM, cpu, task, 0, b""
            yield start - s.lead, kind, s.origin, cpu, task, 0, b""

        yield start, SWITCH, RUNNABLE, s.cpu, task, 0, b""
        if actor["kind"] in CALLS:
            yield start, ENTER, CALLS.index(actor["kind"]), s.cpu, task, s.actor, name + b"\0d\0"
            yield end, LEAVE, CALLS.index(actor["kind"]), s.cpu, task, 0, b""
        elif not seen[s.actor]:
            if actor["kind"] == "program":
                yield start, EXEC, 0, s.cpu, task, 0, actor["file"].encode() + b"\0"
            yield (start, TASK, actor.get("kernel", False), s.cpu, task,
                   units.index(actor["unit"]) + 1 if actor.get("unit") in units else 0,
                   struct.pack("=2I16s", actor.get("pid", 9), actor.get("tid", 9), name))
        seen[s.actor] += 1
        if s.input == slices.TAKEN:
            yield start, TAKE, 0, s.cpu, task, 0, b""
        if not later and "result" in actor:
            yield end, SIGNAL, SIGCHLD, s.cpu, 1, CLD_EXITED << 32, b""
        state = (DEAD if not later else RUNNABLE if not later.stack else
                 BLOCKED if later.flags & slices.BLOCKED else INTERRUPTIBLE)
        yield end, SWITCH, state, s.cpu, 0, later.stack if later else 0, b""


def log(record: Record, in_blocks: bool, with_loss: bool) -> bytes:
    """An input of fuzz-waits.c."""
    since, told = record["waits"]["since_ns"], sorted(_told(record), key=lambda row: row[0])
    if with_loss:
        time = told[len(told) // 2][0]
        told.insert(len(told) // 2, (time, LOST, 0, 0, START_NS + 900 * time, 1, b""))

    entries: list[bytearray] = []
    blocks: dict[int, bytearray] = {}
    counts: Counter[int] = Counter()
    for time, kind, detail, cpu, subject, value, data in told:
        if not in_blocks or counts[cpu] % RECORDS_IN_BLOCK == 0:
            blocks[cpu] = bytearray()
            entries.append(blocks[cpu])
        counts[cpu] += 1
        data += bytes(-len(data) % 8)
        blocks[cpu] += struct.pack("=2BHI3Q", kind, detail, 32 + len(data), cpu,
                                   START_NS + 1000 * time, subject, value) + data

    def moment(time: int | None) -> int:
        return START_NS + time - int(since) if time else 0

    jobs = "".join(f"{moment(job['start_ns'])} {moment(job['end_ns'])} {job['result'] or '-'} "
                   f"{job['name']} {job.get('after', '')}\n" for job in record["jobs"])
    return (struct.pack("=2I", IN_BLOCKS * in_blocks + FINISHED * (record["end"] == "finished"),
                        (record["phases"][-1]["end_ns"] - since) // 1000)
            + f"pevd-jobs 1\n{jobs}\0".encode()
            + b"".join(struct.pack("=Q", len(entry)) + entry for entry in entries))
