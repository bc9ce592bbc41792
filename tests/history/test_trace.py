# SPDX-License-Identifier: GPL-2.0
"""pevctl trace, read by Google's protobuf library. tests/perfetto has Perfetto's own reader."""

import math
import os
import pty
import stat
import subprocess
from bisect import bisect
from collections import Counter, defaultdict

import pytest

from recording import MS, REAL_RECORDS, load, record, save, unit
from traces import US, WAITS, Trace, copy_of, ping_pong

STATES = "running", "runnable", "sleeping"
REAL = pytest.mark.parametrize("name", ["ordinary", "socket", "lock", "deferred-probe"])


@pytest.fixture
def trace(pevctl):
    return lambda *arguments: Trace(pevctl("trace", *arguments, "-o", "-", text=False))


@pytest.fixture
def real(home):
    return lambda name: copy_of(WAITS / f"{name}.tar", home)


def spans(slices):
    return [(found.name, found.start, found.end) for found in slices]


def assert_path_is(found, why):
    keys = "state", "task", "unit", "initcall", "reason"
    assert [(s.start, s.end - s.start, s.args.get("stack"), *map(s.args.get, keys))
            for s in found.of("step")] == [
        (s["start_ns"], s["duration_ns"], ";".join(s["stack"] or []) or None, *map(s.get, keys))
        for s in why["steps"]]
    assert sum(s.end - s.start for s in found.of("cause")) == why["duration_ns"]
    assert [s.parent.args.get("text") for s in found.of("step")] == [
        None if s["cause"] is None else why["causes"][s["cause"]]["text"] for s in why["steps"]]


@REAL
def test_the_path_is_that_of_why(pevctl, trace, real, name):
    assert_path_is(trace(real(name)), pevctl.json("why", real(name)))


def test_until_ends_the_path_and_nothing_else(pevctl, trace, real):
    boot = real("ordinary")
    whole, part = trace(boot), trace(boot, "--until", "sysinit.target")
    assert_path_is(part, pevctl.json("why", boot, "--until", "sysinit.target"))
    assert part.of("step")[-1].end < whole.of("step")[-1].end
    assert spans(part.of(*STATES)) == spans(whole.of(*STATES))
    assert "no job for none.service" in pevctl.error("trace", boot, "--until", "none", "-o", "out")


@REAL
def test_flows_lead_from_task_to_task_along_the_path(trace, real, name):
    found = trace(real(name))
    steps = found.of("step")
    tasks = {b.start: (a.args.get("task"), b.args.get("task")) for a, b in zip(steps, steps[1:])}
    flows = {out.start: (out, into) for (_, out), (_, into) in found.flows.values()}

    assert len(flows) == len(found.flows) > 100
    for time, (out, into) in flows.items():
        assert into.start == time and out.track is not into.track
        assert (into.args["from"], out.args["to"]) == tasks[time]

    # Whoever follows the arrows is on the thread that runs, in each step that does.
    runs, track = defaultdict(list), None
    for s in found.of("running"):
        runs[s.track.uuid].append((s.start, s.end))
    for step in steps:
        if step.start in flows:
            assert track in (None, flows[step.start][0].track.uuid)
            track = flows[step.start][1].track.uuid
        if step.args["state"] == "unknown":
            track = None
        if track and step.args["state"] == "running" and "folded" not in step.args:
            _, end = runs[track][bisect(runs[track], (step.start, math.inf)) - 1]
            assert end >= step.start


@REAL
def test_threads_have_one_state_at_a_time_and_cpus_one_thread(trace, real, name):
    found = trace(real(name))
    assert all(s.end is not None for s in found.of("task", "call", *STATES))
    assert {s.parent.category for s in found.of(*STATES)} == {"task", "call"}

    running = sorted((s.args["cpu"], s.start, s.end) for s in found.of("running"))
    assert len(running) > 5000
    assert all(a[0] != b[0] or a[2] <= b[1] for a, b in zip(running, running[1:]))


@REAL
def test_it_has_the_records_phases_jobs_and_calls(pevctl, trace, real, name):
    found, boot = trace(real(name)), pevctl.json("show", real(name))
    assert spans(found.of("phase")) == [(p["name"], p["start_ns"], p["end_ns"])
                                        for p in boot["phases"]]
    assert [s.name for s in found.of("initcall")] == [call["name"] for call in boot["initcalls"]]
    assert {(s.name, s.start, s.end, s.args.get("result"))
            for s in found.of("unit", "generator", "reload")} >= {
        (job["name"], job.get("start_ns") or job["end_ns"], job["end_ns"], job.get("result"))
        for job in boot["jobs"] if job.get("end_ns")}
    assert found.of("generator")

    calls = [s for s in found.of("call") if s.args["kind"] != "work"]
    assert {s.args["kind"] for s in calls} == {"initcall", "async", "probe"}
    assert Counter((s.name, s.start, s.end, s.args.get("device")) for s in calls) == Counter(
        (a["name"], a["start_ns"], a["end_ns"], a.get("device")) for a in boot["actors"]
        if a["kind"] in ("initcall", "async", "probe"))


def test_the_longest_sleep_of_the_path_is_on_its_thread_too(trace, real):
    found = trace(real("socket"))
    step = max(found.of("step"), key=lambda s: s.end - s.start)
    sleep, = [s for s in found.of("sleeping") if (s.start, s.end) == (step.start, step.end)]
    assert (sleep.track.thread.name, sleep.args["stack"], sleep.args["woken_by"]) == (
        step.args["task"], step.args["stack"], "timer")


def states_of(found, tid):
    return [(s.name, s.start // US, s.end // US) for s in found.of(*STATES)
            if s.track.thread.tid == tid]


def test_a_threads_states_are_those_of_its_slices(trace, home):
    found = trace(save(home / "boot", ping_pong(3)))
    assert states_of(found, 1) == [("running", 2, 10), ("asleep on a pipe", 10, 20),
                                   ("waiting for a CPU", 20, 22), ("running", 22, 30)]
    assert found.of("sleeping")[0].args == {"woken_by": "task", "waker": "pong",
                                            "stack": "__schedule;schedule;pipe_read"}


def test_nothing_is_drawn_where_records_were_lost(trace, home):
    gap = 35 * US, 55 * US
    found = trace(save(home / "boot", ping_pong(11, wait_gaps=[gap])))
    assert spans(found.of("missing")) == [("records were lost", *gap)]
    assert ("unexplained", *gap) in spans(found.of("cause"))
    assert [s for s in found.of(*STATES, "flow") if s.end > gap[0] and s.start < gap[1]] == []
    assert {("running", 32, 35), ("running", 55, 60)} <= set(states_of(found, 2))


def test_jobs_that_overlap_or_have_no_start_or_end(trace, home):
    jobs = [{"name": "a.service", "start_ns": 10, "end_ns": 30, "result": "failed"},
            {"name": "a.service", "start_ns": 20, "end_ns": 40, "result": "done"},
            {"name": "b.service", "start_ns": 50, "result": "running"},
            {"name": "dev-vda.device", "end_ns": 60, "result": "done"},
            {"name": "c.service", "result": "waiting"},
            {"name": "daemon-reload", "start_ns": 70, "end_ns": 80, "result": "done"}]
    found = trace(save(home / "boot", ping_pong(3, jobs=jobs, end="deadline")))
    assert spans(found.of("reload")) == [("daemon-reload", 70, 80)]
    assert {(s.name, s.start, s.end, s.args["result"], s.parent) for s in found.of("unit")} == {
        ("a.service", 10, 30, "failed", None), ("a.service", 20, 40, "done", None),
        ("b.service", 50, None, "running", None), ("dev-vda.device", 60, 60, "done", None),
        ("c.service", 30 * US, 30 * US, "waiting", None)}


def test_a_record_without_waits_has_phases_initcalls_and_units(pevctl, home):
    path = copy_of(min((REAL_RECORDS / "sleeping-initcall").iterdir()), home)
    done, boot = pevctl.run("trace", path, "-o", "-", text=False), load(path)
    found = Trace(done.stdout)
    assert done.returncode == 0 and "has no waits" in done.stderr
    assert {s.category for s in found.slices} == {"phase", "initcall", "unit"}
    for category, key in ("initcall", "initcalls"), ("unit", "units"):
        assert [(s.name, s.start, s.end and s.end - s.start) for s in found.of(category)] == [
            (owner["name"], owner["start_ns"], owner["duration_ns"]) for owner in boot[key]
            if owner["start_ns"] is not None]
    assert "has no waits" in pevctl.error("trace", path, "--until", "a", "-o", "out")


def test_times_before_zero_shift_the_trace(pevctl, home):
    boot = save(home / "boot", record(units=[unit("a.service", 5, 1)]))
    assert '"offset_ns":10000000' in pevctl.run("trace", boot, "-o", "out", "--json").stdout
    found = Trace((home / "out").read_bytes())
    assert (found.of("phase")[0].start, found.of("unit")[0].start) == (0, 15 * MS)


def test_the_file_is_private_and_is_what_stdout_gets(pevctl, home):
    boot = save(home / "boot", ping_pong(2000))
    assert pevctl.json("trace", boot, "-o", "out") == {"boot_id": record()["boot_id"],
                                                       "path": "out", "offset_ns": 0}
    assert stat.S_IMODE((home / "out").stat().st_mode) == 0o600
    assert (home / "out").read_bytes() == pevctl("trace", boot, "-o", "-", text=False)


def test_a_write_that_fails_midway_leaves_the_old_file(pevctl, home):
    boot = save(home / "boot", ping_pong(2000))
    (home / "out").write_text("old")
    assert "Cannot write out: File too large" in pevctl.error(
        "trace", boot, "-o", "out", before=["prlimit", "--fsize=100000"])
    assert (home / "out").read_text() == "old" and sorted(os.listdir(home)) == ["boot", "out"]
    assert "No space left" in pevctl.error("trace", boot, "-o", "/dev/full")


@pytest.mark.parametrize("arguments, message", [
    ([], "trace needs a file"), (["-o", "-", "--json"], "both want stdout"),
    (["-o", "a.tar"], "named like a boot record"), (["./boot", "-o", "out"], "takes one boot")])
def test_bad_arguments_are_refused(pevctl, home, arguments, message):
    assert message in pevctl.error("trace", save(home / "boot", ping_pong(3)), *arguments)
    assert os.listdir(home) == ["boot"]


def test_a_terminal_gets_no_trace(pevctl, home):
    ours, theirs = pty.openpty()
    with open(ours), open(theirs):
        done = subprocess.run([pevctl.path, "trace", save(home / "boot", ping_pong(3)), "-o", "-"],
                              stdout=theirs, stderr=subprocess.PIPE, text=True, timeout=60)
    assert done.returncode == 2 and "binary" in done.stderr


def test_a_large_trace_takes_little_more_memory_than_why(pevctl, home):
    def peak_kib(*arguments):
        done = pevctl.run(*arguments, before=["/usr/bin/time", "-f", "%M"])
        assert done.returncode == 0, done.stderr
        return int(done.stderr)

    boot = save(home / "boot", ping_pong(500_001))
    assert peak_kib("trace", boot, "-o", "out") < peak_kib("why", boot) + 4096
    assert (home / "out").stat().st_size > 50 << 20
    (home / "out").unlink()
