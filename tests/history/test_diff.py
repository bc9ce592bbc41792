# SPDX-License-Identifier: GPL-2.0
"""`pevctl diff`: what changed from one boot to another."""

import json
import re

import pytest

from recording import MS, event, initcall, phases, record, save, unit


@pytest.fixture
def diff(pevctl, home):
    def diff(before, after, *options):
        return pevctl.json("diff", save(home / "a", before), save(home / "b", after), *options)
    return diff


def running_on(**facts):
    return record(system={**record()["system"], **facts})


def rows(result, key):
    return [(row["name"], row["status"], row["change_ns"] and row["change_ns"] / MS)
            for row in result[key]]


def test_like_boots_have_no_differences(diff):
    result = diff(record(1), running_on(memory_bytes=(1 << 30) - 8192))
    assert [result[key] for key in ("changes", "initcalls", "modules", "units")] == [[]] * 4


def test_what_the_boots_ran_on_is_compared(diff):
    after = running_on(kernel="6.12.2", cpus=4, memory_bytes=2 << 30, product=None)
    del after["off_cpu"]
    after["events"]["cpu_clock"]["definition"] = "cpu-clock,hz=99"
    assert [change["text"] for change in diff(record(), after)["changes"]] == [
        "kernel: 6.12.1 -> 6.12.2", "CPUs: 2 -> 4", "memory: 1024 MiB -> 2048 MiB",
        "product: Some PC -> unknown",
        "events: added cpu-clock,hz=99; removed cpu-clock,hz=19,stack off_cpu"]


@pytest.mark.parametrize("before, after, added, removed", [
    ("a b c", "a c d=1", ["d=1"], ["b"]), ("a", 'a x="b c" "y', ['x="b c"', '"y'], []),
    ("a a", "a", [], ["a"]), ("a b", "b  a", [], []), ("", "a", ["a"], [])])
def test_a_command_line_is_compared_by_words(diff, before, after, added, removed):
    [change] = diff(running_on(cmdline=before), running_on(cmdline=after))["changes"]
    assert (change["what"], change["added"], change["removed"]) == ("cmdline", added, removed)


def test_a_phase_or_a_count_that_one_boot_lacks_is_unknown_and_not_zero(diff):
    after = record(phases=phases(-10, 1200, 3000), events={
        "sched_switch": event("s", ([300], [3], [0])), "new": event("n", ([1], [1], [1]))})
    result = diff(record(), after)
    assert [(row["name"], row["change_ns"]) for row in result["phases"]] == [
        ("kernel", 200 * MS), ("initrd", -200 * MS), ("userspace", None), ("boot", -4000 * MS)]
    assert [(row["name"], row["before"], row["after"], row["change"])
            for row in result["counts"][:3]] == [("sched_switch", 333, 303, -30),
                                                 ("new", None, 3, None),
                                                 ("cpu_clock", 4 * MS, None, None)]


def test_gaps_during_the_boot_are_shown_with_what_they_affect(diff, pevctl):
    gaps = [[0, 3000 * MS, 3500 * MS], [1, 6900 * MS, 8000 * MS], [0, 9000 * MS, 9900 * MS]]
    after = record(events={"syncs": event("s", source="perf", gaps=gaps),
                           "module_load": event("m", source="bpf", gaps=gaps[:1], samples=1),
                           "later": event("l", source="perf", gaps=gaps[2:])})
    expected = [{"name": "syncs", "before_ns": 0, "after_ns": 600 * MS, "in_count": True},
                {"name": "module_load", "before_ns": 0, "after_ns": 500 * MS, "in_count": False}]

    assert diff(record(), record())["gaps"] == []
    assert diff(record(), after)["gaps"] == expected
    assert json.loads(pevctl.run("check", "--json", "./b").stdout)["gaps"] == expected
    for text in pevctl("diff", "a", "b"), pevctl.run("check", "./b").stdout:
        assert re.search("syncs, so its count is too low: .* -> 600.000 ms\n"
                         "  module_load, in its samples only: .* -> 500.000 ms\n", text)


def test_initcalls_come_by_size_of_change_and_namesakes_add_up(diff):
    def boot(**times):
        return record(initcalls=[initcall(name.rstrip("_"), 0, ms) for name, ms in times.items()])

    result = diff(boot(same=5, faster=50, gone=7, init=1, init_=2),
                  boot(same=5, faster=20, new=90, init=1, init_=3))
    assert rows(result, "initcalls") == [("new", "new", 90), ("faster", "changed", -30),
                                         ("gone", "gone", -7), ("init", "changed", 1)]
    assert result["initcalls"][0]["before_ns"] is None


def test_modules_are_compared_with_and_without_an_init(diff):
    after = record()
    after["initcalls"][2]["duration_ns"] += 40 * MS
    after["modules"].append({"name": "library", "time_ns": 0})
    result = diff(record(), after)
    assert rows(result, "modules") == [("loop", "changed", 40), ("library", "new", None)]
    assert result["initcalls"] == []


def test_a_unit_can_change_by_running_longer_or_by_not_finishing(diff):
    def boot(running, hung, initrd):
        return record(units=[unit("simple", 4000, 0, times=(running, 0, 0)),
                             unit("hung", 4000, hung), unit("both", 4000, 10),
                             unit("always hung", 3000, None),
                             unit("both", 2000, initrd, "initrd")])

    result = diff(boot(10, 5, 10), boot(510, None, 30))
    assert rows(result, "units") == [("hung", "unfinished", None), ("simple", "changed", 0),
                                     ("both", "changed", 20), ("always hung", "unfinished", None)]
    assert result["units"][1]["running_change_ns"] == 500 * MS
    assert result["units"][2]["phase"] == "initrd"


def test_a_record_without_initcalls_does_not_make_them_all_gone(diff, pevctl):
    assert diff(record(), record(initcalls=[]))["initcalls"] is None
    assert "initcalls are not compared" in pevctl("diff", "a", "b")


def test_the_table_keeps_small_new_ones_and_says_how_many_it_leaves_out(diff, pevctl):
    before = record(units=[unit(f"u{i}", 4000, 1) for i in range(30)])
    after = record(units=[unit(f"u{i}", 4000, 2 + i) for i in range(30)] + [unit("tiny", 4000, 0)])
    result = diff(before, after, "--limit", 2)
    assert rows(result, "units") == [("u29", "changed", 30), ("u28", "changed", 29)]
    assert result["omitted"]["units"] == 29

    lines = [" ".join(line.split()) for line in pevctl("diff", "a", "b").splitlines()]
    assert lines[-3:-1] == ["1.000 ms 22.000 ms +21.000 ms +2100.0% - u20",
                            "- 0 0 - - tiny (new)"]
    assert lines[-1].startswith("20 more")


@pytest.mark.parametrize("words", [[], ["0"], ["0", "0", "0"]])
def test_it_takes_two_boots(pevctl, words):
    assert "takes two boots" in pevctl.error("diff", *words)


def test_a_partial_hardware_count_is_shown_as_such_and_not_compared(diff, pevctl, home):
    def boot(running):
        shares = {"kernel": [MS, MS], "initrd": [10**6 * MS, running]}
        return record(events={"cycles": event("cycles", [[1, 2]] * 3, shares=shares)})

    whole, partial = boot(10**6 * MS), boot(10**6 * MS - 1)
    assert [row["change"] for row in diff(whole, whole)["counts"]] == [0]
    assert [row["change"] for row in diff(whole, partial)["counts"]] == [None]

    assert re.search(r"cycles +9 +99\.99%", pevctl("counts", "--boot", home / "b"))
    assert re.search(r"cycles +3 +100\.00%",
                     pevctl("counts", "--boot", home / "b", "--phase", "kernel"))
