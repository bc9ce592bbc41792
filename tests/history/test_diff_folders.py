# SPDX-License-Identifier: GPL-2.0
"""pevctl diff of many boots, and of their causes."""

import functools
import itertools
import math
import random
import statistics

import pytest

import histories
import tables
from causes import cause
from recording import MS, boot_id, phases, record, save, stored_name, unit


def lasting(n, ms, **changes):
    return record(n, phases=phases(0, 1000, 3000, ms), profile={}, **changes)


@pytest.fixture
def diff(pevctl, home):
    """Each call has folders of its own."""
    numbers = itertools.count()

    def diff(before, after, run=pevctl.json):
        folder = home / f"diff{next(numbers)}"
        for name, boots in (("old", before), ("new", after)):
            for n, boot in enumerate(boots, 1):
                save(folder / name / stored_name(n), boot)
        return run("diff", folder / "old", folder / "new")

    return diff


def sides(before, after):
    return ([lasting(n, ms) for n, ms in enumerate(before, 1)],
            [lasting(n, ms) for n, ms in enumerate(after, 1000)])


@functools.cache
def orders(n, m):
    """By how many pairs are out of order: the last boot is of one side, or of the other."""
    if not n or not m:
        return [1]
    return [a + b for a, b in itertools.zip_longest([0] * m + orders(n - 1, m), orders(n, m - 1),
                                                    fillvalue=0)]


@pytest.mark.parametrize("n, m", [(5, 5), (3, 9), (12, 7), (1, 199), (30, 40), (31, 33)])
def test_the_interval_is_that_of_the_rank_sum_test(diff, n, m):
    chance = random.Random(n)
    before, after = ([chance.randrange(7 * 10**9, 8 * 10**9) / MS for _ in range(size)]
                     for size in (n, m))
    differences = sorted(round(new * MS) - round(old * MS) for old in before for new in after)
    rank = sum(200 * tail <= math.comb(n + m, n) for tail in itertools.accumulate(orders(n, m)))

    interval = diff(*sides(before, after))["interval"]
    found = differences.index(interval["low_ns"]) + 1
    assert (interval["high_ns"], interval["confidence"]) == (differences[-found], 0.99)
    assert found == rank if min(n, m) <= 30 else rank - 2 <= found <= rank


@pytest.mark.parametrize("before, after, verdict, sentence", [
    (range(8000, 8005), range(7000, 7005), "faster",
     "The speed-up is real: the boot is faster by 996.000 ms to 1.004 s, with 99% confidence."),
    (range(7000, 7005), range(8000, 8005), "slower", "is slower by 996.000 ms to 1.004 s"),
    (range(7000, 7005), range(7001, 7006), "noise", "from 3.000 ms faster to 5.000 ms slower"),
    ([7000] * 9, [7000] * 9, "noise", "within the noise"),
    (range(8000, 8005), range(4000, 4004), "too_few", "Take at least 5 on each side."),
])
def test_it_says_whether_a_change_is_real(diff, pevctl, before, after, verdict, sentence):
    result = diff(*sides(before, after))
    assert result["verdict"] == verdict
    assert (result["interval"]["low_ns"] is None) == (verdict == "too_few")
    assert sentence in diff(*sides(before, after), run=pevctl)


def test_real_boots_differ_only_if_something_has_changed(diff):
    def boots(first, **how):
        return [histories.real(n, **how) for n in range(first, first + 20)]

    assert diff(boots(1), boots(21))["verdict"] == "noise"
    result = diff(boots(1, slower=3000), boots(21))
    assert result["verdict"] == "faster"
    assert result["interval"]["low_ns"] < -3000 * MS < result["interval"]["high_ns"]
    assert result["units"][0]["name"] == histories.UNIT
    assert result["phases"][-1]["after_ns"] == pytest.approx(statistics.median(
        boot["phases"][-1]["end_ns"] - boot["phases"][0]["start_ns"] for boot in boots(21)), abs=1)


def test_a_median_counts_what_is_absent_as_zero_and_passes_over_what_is_unknown(diff):
    def boot(n, ms):
        return lasting(n, 7000, units=[] if ms is None else
                       [unit("always", 4000, 1)] + [unit("some", 4000, ms)] * (ms > 0),
                       causes=None if ms is None else [cause("nap", ms, time=1)])

    result = diff([boot(n, ms) for n, ms in enumerate([0, 10, 900, None, None], 1)],
                  [boot(n, ms) for n, ms in enumerate([30, 50], 10)])
    assert [(row["name"], row["before_ns"], row["after_ns"]) for row in result["units"]] == [
        ("some", 10 * MS, 40 * MS)]
    assert [row["asleep_change_ns"] for row in result["causes"]] == [30 * MS]


def test_boots_that_cannot_be_compared_are_left_out_and_counted(pevctl, home):
    other = {**record()["system"], "cpus": 64}
    old = [lasting(1, 7000), lasting(2, 7000), lasting(3, 90000, end="deadline"),
           *(lasting(n, 4000, system=other) for n in (4, 5, 6)), lasting(7, 7000), lasting(8, 7000)]
    paths = [save(home / "old" / stored_name(n), boot) for n, boot in enumerate(old, 1)]
    paths[6].write_bytes(tables.with_changed_bit(paths[6].read_bytes(), "owners"))
    done = pevctl.run("diff", "old", paths[7])
    assert done.returncode == 0 and paths[6].name in done.stderr
    assert done.stdout.splitlines()[:2] == [
        "Before: 2 boots, with a median of 7.000 s. Left out: 3 unlike, 1 unfinished, "
        "1 unreadable, 1 on the other side.", "After:  1 boot of 7.000 s."]


def test_of_too_many_boots_the_last_are_taken(diff):
    side = diff(*sides([7000] * 258, [7000]))["before"]
    assert side == {"boot_id": boot_id(258), "end": "finished",
                    "boots": [boot_id(n) for n in range(3, 259)],
                    "left_out": {"unlike": 0, "unfinished": 0, "unreadable": 0, "shared": 0,
                                 "surplus": 2}}


def test_sides_with_no_kind_in_common_are_compared_and_called_unlike(diff):
    result = diff([lasting(1, 7000)], [lasting(2, 5000, system={**record()["system"], "cpus": 64})])
    assert "64" in result["unlike"] and result["phases"][-1]["change_ns"] == -2000 * MS


def test_a_side_with_no_boot_is_an_error(pevctl, home):
    save(home / "old" / stored_name(1), record(1))
    (home / "empty").mkdir()
    assert "empty holds no finished boot that can be read" in pevctl.error("diff", "old", "empty")
    assert "that the other side lacks" in pevctl.error("diff", "old", "old")


def test_a_folder_does_not_take_the_place_of_a_boot_of_its_name(pevctl, home):
    for n, folder in enumerate(["boots", "boots", "1"], 1):
        save(home / folder / stored_name(n), record(n))
    assert pevctl.json("diff", "-D", "boots", "1", "2")["before"]["boot_id"] == boot_id(1)
    assert pevctl.json("diff", "-D", "boots", "1/", "2")["before"]["boots"] == [boot_id(3)]


def test_two_boots_list_the_causes_that_differ_if_both_have_them(pevctl, home):
    same = cause("same", 5, time=5)
    save(home / "a.tar", record(1, causes=[same, cause("sda", 50, "disk", time=50)]))
    save(home / "b.tar", record(2, causes=[same, cause("busy", 0, time=70),
                                           cause("nap", 200, unit="u.service", text="It naps.")]))
    save(home / "old.tar", record(3))

    rows = pevctl.json("diff", "a.tar", "b.tar")["causes"]
    assert rows[0] == {"name": "nap", "kind": "command", "unit": "u.service", "phase": "userspace",
                       "status": "new", "before_ns": 0, "after_ns": 0, "change_ns": 0,
                       "asleep_before_ns": 0, "asleep_after_ns": 200 * MS,
                       "asleep_change_ns": 200 * MS, "text": "It naps."}
    assert [(row["name"], row["status"], row["change_ns"]) for row in rows[1:]] == [
        ("busy", "changed", 70 * MS), ("sda", "gone", -50 * MS)]
    assert "0 0 0 0 200.000 ms +200.000 ms nap (command) in u.service (new)" in [
        " ".join(line.split()) for line in pevctl("diff", "a.tar", "b.tar").splitlines()]
    assert pevctl.json("diff", "a.tar", "b.tar", "--limit", 1)["omitted"]["causes"] == 2
    assert "causes" not in pevctl.json("diff", "old.tar", "b.tar")
