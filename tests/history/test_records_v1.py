# SPDX-License-Identifier: GPL-2.0
"""Records that real boots wrote in version 1. Every later pevctl has to open them whole."""

import json
import shutil
from collections import Counter

import pytest

from recording import REAL_RECORDS, load


@pytest.fixture
def records(home):
    """The first of each kind of boot, by the path of a copy that anyone can read."""
    firsts = sorted({min(path.parent.glob("*.json.gz"))
                     for path in REAL_RECORDS.rglob("*.json.gz")})
    paths = [shutil.copyfile(path, home / f"{n}.json.gz") for n, path in enumerate(firsts)]
    assert len(paths) > 1
    return {path: load(path) for path in paths}


@pytest.fixture
def fullest(records):
    path = max(records, key=lambda path: len(records[path]["profile"]["samples"]))
    return path, records[path]


def test_all_are_listed(pevctl, records):
    oldest_first = sorted(records.values(), key=lambda boot: boot["realtime_ns"])
    assert [boot["boot_id"] for boot in pevctl.json("boots", "-D", ".")["boots"]] == [
        boot["boot_id"] for boot in oldest_first]


def test_nothing_is_lost_or_changed_in_reading(tool, fullest):
    path, boot = fullest
    assert json.loads(tool("read", "all", path)) == boot


def test_blame_adds_up_and_has_every_owner(pevctl, records):
    for path, boot in records.items():
        phases = pevctl.json("blame", path)["phases"]
        assert [sum(owner["share_ns"] for owner in phase["owners"]) + phase["remainder_ns"]
                for phase in phases] == [p["end_ns"] - p["start_ns"] for p in boot["phases"]]
        assert sum(len(p["owners"]) for p in phases) == len(boot["initcalls"] + boot["units"])


def test_the_changes_of_the_initcalls_add_up_to_the_change_of_their_total(pevctl, records):
    def total(path):
        return sum(call["duration_ns"] for call in records[path]["initcalls"]
                   if call["phase"] == "kernel" and "module" not in call)

    first, *_, last = records
    assert sum(row["change_ns"] for row in pevctl.json("diff", first, last)["initcalls"]) == (
        total(last) - total(first))


def test_counts_and_events_are_the_records(pevctl, fullest):
    path, boot = fullest
    assert pevctl.json("counts", "-b", path)["counts"] == {
        name: sum(map(sum, event["counts"].values())) for name, event in boot["events"].items()}
    assert pevctl.json("events", "-b", path)["events"] == boot["recorded"] != []


@pytest.mark.parametrize("event", ["cpu_clock", "off_cpu"])
def test_every_stack_comes_out_with_its_weight(pevctl, fullest, event):
    path, boot = fullest
    events, names, calls, samples = (boot["profile"][key]
                                     for key in ("events", "names", "calls", "samples"))
    expected = Counter()
    for which, _, call, task, *_, weight, _ in samples:
        frames = ()
        while call >= 0:
            call, name, _ = calls[call]
            frames = (names[name], *frames)
        if events[which] == event:
            expected[names[task], frames] += weight

    stacks = json.loads(pevctl.run("profile", "-b", path, "--event", event, "--json").stdout)
    assert {(stack["task"], tuple(stack["frames"])): stack["weight"]
            for stack in stacks["stacks"]} == expected != {}
