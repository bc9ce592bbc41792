# SPDX-License-Identifier: GPL-2.0
"""`pevctl why` on very large boots, and on odd ones, made from docs/record-format.md alone."""

import json
from itertools import chain, repeat

import pytest

from metering import measure
from pevdev import slices
from pevdev.slices import FORKED, GOES_ON, RESUMED, TIMER, UNSEEN, WOKEN, Slice
from recording import boot_id, save

SECONDS, MEGABYTES = 2, 64
STACKS = ["__schedule;ep_poll", "__schedule;pipe_read", "__schedule;do_nanosleep"]
IN_POLL, ON_PIPE, ON_TIMER = 1, 2, 3
SYSTEMD = {"kind": "thread", "parent": -1, "start_ns": 0, "name": "systemd", "pid": 1, "tid": 1}


def actor(kind, parent, pid, name, start=0, **more):
    """Times are microseconds, here and below."""
    return {"kind": kind, "parent": parent, "start_ns": start * 1000, "name": name, "pid": pid,
            "tid": pid, "unit": f"{name}.service",
            **({"file": f"/bin/{name}"} if kind == "program" else {}), **more}


def job(name, start, end, after=None):
    return {"name": name, "start_ns": start and start * 1000, "end_ns": end * 1000,
            "result": "done", "after": after}


def boot(end, actors, runs, jobs=(), until=None, **more):
    """Of `runs`, each is a slice or a pair: some slices, and how often they come."""
    texts = (repeat("".join(s.text() for s in run[0]), run[1]) if not isinstance(run, Slice) else
             [run.text()] for run in runs)
    return {"format": "pevd-boot", "version": 1, "boot_id": boot_id(1), "end": "finished",
            "phases": [{"name": "userspace", "start_ns": 0, "end_ns": end * 1000}],
            "waits": {"since_ns": 0, "until_ns": (until or end) * 1000, "lost": 0},
            "jobs": list(jobs), "actors": actors, "wait_stacks": STACKS,
            "slices": slices.pages(chain.from_iterable(texts)), **more}


def chatter(switches, crowd=0):
    """
    A unit's two processes take turns of 10 us through a pipe, while another unit sleeps. The crowd
    waits for their CPU all that time.
    """
    exits = 210 + 10 * switches
    actors = [SYSTEMD, actor("thread", 0, 2, "chat", 50), actor("thread", 0, 3, "doze", 60),
              actor("program", 1, 2, "chat", 110, end_ns=exits * 1000, result=0),
              actor("thread", 3, 4, "chat", 200),
              *(actor("thread", -1, 5 + n, "crowd") for n in range(crowd))]
    turn = Slice(10, 10, 3, WOKEN, sender=1, stack=ON_PIPE)
    runs = [Slice(0, 100, 0, UNSEEN),
            *(Slice(0, 0, 5 + n, UNSEEN) for n in range(crowd)),
            Slice(100, 10, 1, FORKED, sender=1 + crowd, lead=50),
            Slice(0, 10, 2, FORKED, sender=2 + crowd, lead=40, cpu=1),
            Slice(10, 100, 3, GOES_ON), Slice(100, 10, 4, FORKED, sender=1, lead=10),
            ([turn, turn._replace(actor=4)], switches // 2 - 1), turn,
            Slice(10, 0, 2, WOKEN, TIMER, stack=ON_TIMER, cpu=1),
            *(Slice(0, 0, 5 + n, RESUMED) for n in range(crowd)),
            Slice(0, 100, 0, WOKEN, sender=2 + crowd, stack=IN_POLL)]
    return boot(exits + 90, actors, runs,
                [job("chat.service", 55, exits + 50), job("doze.service", 65, 65)])


def explain(pevctl, path):
    """The JSON, and the most CPU seconds and megabytes that either form takes."""
    text, *in_text = measure(pevctl, "why", path)
    answer, *in_json = measure(pevctl, "why", "--json", path)
    why = json.loads(answer)

    ends = [step["start_ns"] + step["duration_ns"] for step in why["steps"]]
    assert [step["start_ns"] for step in why["steps"]] == [0, *ends[:-1]]
    assert ends[-1] == why["duration_ns"] == why["unexplained_ns"] + sum(
        cause["time_ns"] for cause in why["causes"])
    assert "It waited for:" in text
    return why, *map(max, in_text, in_json)


def explain_chatter(pevctl, home, switches, crowd=0):
    why, *cost = explain(pevctl, save(home / "boot.tar", chatter(switches, crowd)))
    first, own_time = why["causes"][0], (100 + 10 * switches) * 1000

    assert (first["name"], first["unit"], first["time_ns"], first["saving_ns"]) == (
        "/bin/chat", "chat.service", own_time, own_time)
    assert why["unexplained_ns"] == 0 and len(why["steps"]) <= 20_000
    return cost


def test_half_a_million_switches_are_explained_in_two_seconds_and_64_mb(pevctl, home):
    seconds, megabytes = explain_chatter(pevctl, home, 500_000)
    assert seconds < SECONDS and megabytes < MEGABYTES


@pytest.mark.slow
def test_ten_times_as_many_take_ten_times_as_much(pevctl, home):
    few_seconds, few_megabytes = explain_chatter(pevctl, home, 500_000)
    seconds, megabytes = explain_chatter(pevctl, home, 5_000_000)
    assert seconds < 1.5 * 10 * few_seconds and megabytes < 10 * few_megabytes


def test_a_crowd_that_waits_for_the_cpu_costs_little_more(pevctl, home):
    assert explain_chatter(pevctl, home, 200_000, crowd=20_000)[0] < SECONDS


def many_marks(n=40_000):
    """In one slice, systemd wakes a task again and again, and then runs many jobs."""
    return boot(2 * n, [SYSTEMD, actor("thread", -1, 2, "woken")],
                [Slice(0, 2 * n, 0, UNSEEN), Slice(2 * n, 0, 1, UNSEEN),
                 *(Slice(0, 0, 1, WOKEN, sender=2 + i, lead=2 * n) for i in range(2 * n))],
                [job(f"{i}.target", 1 + i, 1 + i) for i in range(n)])


def deep_descent(n=15_000, depth=150_000):
    """At the end of a long line of forks, each of many programs runs the next."""
    actors = [SYSTEMD, *(actor("thread", i, 2, "fork") for i in range(depth)),
              *(actor("program", depth + i, 2, f"p{i}") for i in range(n))]
    return boot(n + 2, actors,
                [Slice(0, 1, 0, UNSEEN), Slice(1, 1, depth + 1, FORKED, sender=1),
                 *(Slice(1, 1, depth + 2 + i) for i in range(n - 1)),
                 Slice(1, 1, 0, WOKEN, sender=1)])


def circular_order(n=20_000):
    """After the log has ended, a job comes after itself and many others."""
    names = [f"{i}.x" for i in range(n)]
    return boot(1000, [SYSTEMD], [Slice(0, 100, 0, UNSEEN)],
                [*(job(name, 10, 10) for name in names),
                 job("last.x", 500, 500, " ".join([*names, "last.x"]))], until=100)


def restarts(n=20_000):
    """A unit with a long order has had many starts that systemd has forgotten."""
    actors = [SYSTEMD, *(actor("thread", 0, 2 + i, "loop", 1 + i) for i in range(n))]
    return boot(2 * n, actors, [Slice(0, 2 * n, 0, UNSEEN)],
                [job("loop.service", n + 1, n + 1, " ".join(f"{i}.x" for i in range(n)))])


def overlapping(n=100_000):
    """All slices have the one CPU at once, which no kernel logs."""
    return boot(2 * n, [SYSTEMD], [Slice(0, 2 * n, 0, UNSEEN),
                                   ([Slice(1, n, 0, WOKEN, sender=1, lead=1)], n)], until=3 * n)


@pytest.mark.parametrize("make", [many_marks, deep_descent, circular_order, restarts, overlapping])
def test_no_shape_of_a_boot_takes_quadratic_time(pevctl, home, make):
    _, seconds, megabytes = explain(pevctl, save(home / "boot.tar", make()))
    assert seconds < SECONDS and megabytes < 2 * MEGABYTES


@pytest.mark.parametrize("change, words", [
    ({"actors": [{**SYSTEMD, "file": "x" * 4097}]}, "actors[0] has a string of more than 4096"),
    ({"jobs": [job("x" * 4097, 1, 1)]}, "jobs[0] has a string of more than 4096"),
    ({"wait_origins": ["x" * 4097]}, "wait_origins[0] has a string of more than 4096"),
    ({"wait_stacks": ["x" * 16385]}, "wait_stacks[0] has a string of more than 16384"),
    ({"wait_gaps": [[-5, 5]]}, "wait_gaps[0] is out of order"),
], ids=lambda value: next(iter(value)) if isinstance(value, dict) else "")
def test_waits_beyond_their_limits_are_refused(pevctl, home, change, words):
    made = {**boot(100, [SYSTEMD], [Slice(0, 100, 0, UNSEEN)]), **change}
    assert words in pevctl.error("why", save(home / "boot.tar", made))


def test_a_kernel_thread_whose_name_begins_with_a_slash_has_no_cause(pevctl, home):
    made = boot(100, [SYSTEMD, actor("thread", -1, 2, "/0", kernel=True)],
                [Slice(0, 90, 1, UNSEEN), Slice(90, 10, 0, FORKED, sender=1)])
    assert explain(pevctl, save(home / "boot.tar", made))[0]["unexplained_ns"] == 90_000
