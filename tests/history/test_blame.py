# SPDX-License-Identifier: GPL-2.0
"""`pevctl blame`: who had each phase's time."""

import random
import re
from collections import Counter
from fractions import Fraction

import pytest

from causes import cause
from recording import (MS, REAL_RECORDS, initcall, load, ns, phases, record, save, unit,
                       with_waits)


def module(name, start, duration, loader):
    return initcall(f"{name}_init", start, duration, phase="userspace", module=name, unit=loader)


@pytest.fixture
def blame(pevctl, home):
    """Of a userspace phase from 100 to 200 ms."""
    def blame(units, initcalls=(), *options, **more):
        save(home / "boot", record(phases=phases(0, 50, 100, 200), units=units,
                                   initcalls=list(initcalls), **more))
        [phase] = pevctl.json("blame", "boot", "--phase", "userspace", *options)["phases"]
        assert sum(o["share_ns"] for o in phase["owners"]) + phase["remainder_ns"] == 100 * MS
        return phase
    return blame


def shares(phase):
    return {owner["name"]: owner["share_ns"] / MS for owner in phase["owners"]}


def test_the_kernel_phase_belongs_to_its_initcalls(pevctl, home):
    kernel = pevctl.json("blame", save(home / "boot", record()))["phases"][0]
    assert shares(kernel) == {"pci_init": 300, "acpi_init": 200}
    assert (kernel["duration_ns"], kernel["remainder_ns"]) == (1010 * MS, 510 * MS)
    assert [(o["running_ns"], o["blocked_ns"], o["critical"]) for o in kernel["owners"]] == [
        (280 * MS, None, True), (20 * MS, None, True)]


def test_units_that_start_together_share_equally(blame):
    assert shares(blame([unit("a", 110, 40), unit("b", 130, 30)])) == {"a": 30, "b": 20}


def test_a_critical_unit_has_its_time_to_itself(blame):
    phase = blame([unit("other", 110, 60), unit("chain", 120, 40, critical=True)])
    assert shares(phase) == {"chain": 40, "other": 20}
    assert [(o["name"], o["critical"], o["duration_ns"]) for o in phase["owners"]] == [
        ("chain", True, 40 * MS), ("other", False, 60 * MS)]


def test_a_module_takes_its_time_from_the_unit_that_loaded_it(blame):
    phase = blame([unit("a", 100, 40), unit("b", 100, 40), unit("c", 150, 30, critical=True)],
                  [module("m", 110, 20, "a"), module("n", 160, 10, "c")])
    assert shares(phase) == {"a": 10, "m": 10, "b": 20, "c": 20, "n": 10}
    assert {o["name"] for o in phase["owners"] if o["critical"]} == {"c", "n"}


def test_a_module_whose_unit_is_already_up_gets_only_time_that_no_unit_has(blame):
    phase = blame([unit("udevd", 100, 5), unit("b", 120, 10)], [module("m", 110, 50, "udevd")])
    assert shares(phase) == {"udevd": 5, "b": 10, "m": 40}


def test_owners_are_clipped_to_the_phase(blame):
    assert shares(blame([unit("early", 90, 20), unit("late", 190, 50), unit("hung", 170, None),
                         unit("after", 300, 5), unit("other phase", 110, 50, "initrd")])) == {
        "early": 10, "hung": 25, "late": 5, "after": 0}


def test_units_without_a_share_are_listed_with_their_own_times(blame, pevctl):
    phase = blame([unit("simple", 150, 0, times=(30, 2, 18)),
                   unit("forgotten", None, None, times=(7, 1, 0)), unit("idle.target", 150, 0),
                   unit("idle.socket", 150, 0)])
    assert [[o[key] for key in ("name", "share_ns", "duration_ns", "running_ns", "waiting_ns")]
            for o in phase["owners"]] == [["simple", 0, 0, 30 * MS, 2 * MS],
                                          ["forgotten", 0, None, 7 * MS, MS],
                                          ["idle.socket", 0, 0, None, None],
                                          ["idle.target", 0, 0, None, None]]
    table = pevctl("blame", "boot")
    assert "simple" in table and "forgotten" in table and "idle.target" not in table
    assert "idle.target" in pevctl("blame", "boot", "--limit", 0)


def test_with_a_limit_the_rest_is_one_row(blame):
    phase = blame([unit("a", 100, 30), unit("b", 130, 20), unit("c", 150, 10)], [], "--limit", 1)
    assert phase["owners"][1:] == [
        {"kind": "rest", "name": "[2 more]", "share_ns": 30 * MS, "count": 2}]


def by_the_rule(units, modules):
    """Each millisecond by itself, in fractions."""
    def under_way(owners):
        return [o for o in owners if 0 <= now - o["start_ns"] < o["duration_ns"]]

    result = Counter()
    for now in range(100 * MS, 200 * MS, MS):
        starting, loading = under_way(units), under_way(modules)
        holders = [u for u in starting if u["critical"]] or starting or loading
        for holder in holders:
            takers = [m for m in loading if m["unit"] == holder["name"]] or [holder]
            for taker in takers:
                name = taker.get("module", taker["name"])
                result[name] += Fraction(MS, len(holders) * len(takers))
    return result


@pytest.mark.parametrize("seed", range(10))
def test_any_tangle_adds_up_and_follows_the_rule(blame, seed):
    pick = random.Random(seed).randrange
    units = [unit(f"u{i}", pick(80, 210), pick(30), critical=pick(8) == 0) for i in range(15)]
    modules = [module(f"m{i}", pick(80, 210), pick(30), f"u{pick(17)}") for i in range(20)]
    expected = by_the_rule(units, modules)
    owners = blame(units, modules)["owners"]
    assert len(owners) == 35
    assert all(abs(o["share_ns"] - expected[o["name"]]) < 100 for o in owners)


def test_the_table_marks_the_chain_the_remainder_and_what_had_not_finished(pevctl, home):
    boot = record(end="deadline")
    boot["units"].append(unit("hung.service", 6800, None))
    lines = pevctl("blame", save(home / "boot", boot), "--phase", "userspace").splitlines()
    assert lines[0].endswith("7.010 s, unfinished at the deadline")
    assert [" ".join(line.split()) for line in lines[2:-3]] == [
        "userspace: 4.000 s",
        "SHARE % DURATION RUNNING WAITING FOR A CPU ASLEEP OWNER",
        "1.500 s 37.5% 1.500 s 5.000 ms 1.000 ms 1.494 s * net.service",
        "900.000 ms 22.5% 1.000 s 400.000 ms 50.000 ms 550.000 ms udev.service",
        "200.000 ms 5.0% unfinished - - - hung.service",
        "100.000 ms 2.5% 100.000 ms 90.000 ms - - module loop, for udev.service",
        "0 0.0% 0 300.000 ms 20.000 ms 80.000 ms simple.service",
        "1.300 s 32.5% [remainder]"]


def on_path(owner, time, slack):
    return {**owner, "path": {"time_ns": ns(time), "slack_ns": ns(slack)}}


def unowned(name, time, part, kind="generator", **more):
    return {**cause(name, 0, kind, time=time, **more), "unowned_ns": ns(part)}


def with_path(since=0, rows=None):
    """The boot waits 40 ms for server.service, while idle.service is starting all the time."""
    return {"waits": {"since_ns": ns(since), "until_ns": 200 * MS, "lost": 0}, "causes": [
        unowned("/lib/gen", 15, 15, text="It generates."), unowned("/bin/serve", 40, 0, "command"),
        unowned("vda", 30, 10, "disk"), unowned("early", 20, 20, phase="initrd"),
        unowned("systemd: starting a unit", 5, 5, "systemd", unit="a.path"),
    ] if rows is None else rows}


PATH_UNITS = [on_path(unit("idle.service", 100, 100), 0, None),
              on_path(unit("hog.service", 100, 10), 4, 70),
              on_path(unit("server.service", 150, 5, critical=True), 40, 0)]


def test_with_a_path_the_shares_are_its_and_causes_without_an_owner_have_rows(blame):
    phase = blame(PATH_UNITS, [on_path(module("needed", 110, 20, "idle.service"), 6, 0),
                               on_path(module("spare", 150, 5, "server.service"), 0, 30)],
                  **with_path())
    assert [(o["kind"], o["name"], o["share_ns"], o["slack_ns"], o["critical"])
            for o in phase["owners"]] == [
        ("unit", "server.service", 40 * MS, 0, True), ("cause", "/lib/gen", 15 * MS, 0, True),
        ("cause", "vda", 10 * MS, 0, True), ("module", "needed", 6 * MS, 0, True),
        ("cause", "systemd: starting a unit", 5 * MS, 0, True),
        ("unit", "hog.service", 4 * MS, 70 * MS, False), ("unit", "idle.service", 0, None, False),
        ("module", "spare", 0, 30 * MS, False)]
    assert (phase["remainder_ns"], phase["path_since_ns"]) == (20 * MS, 100 * MS)
    assert {"cause_kind": "generator", "unit": None, "text": "It generates.",
            "duration_ns": None}.items() <= phase["owners"][1].items()


def test_an_initcall_that_waited_behind_other_work_does_not_get_that_time(pevctl, home):
    boot = record(initcalls=[on_path(initcall("oom_init", 100, 171), 1, 0),
                             on_path(initcall("beside_init", 300, 50), 0, 400)],
                  **with_path(-10, [unowned("unpack", 170, 170, "work", phase="kernel")]))
    kernel = pevctl.json("blame", save(home / "boot", boot))["phases"][0]
    assert shares(kernel) == {"unpack": 170, "oom_init": 1, "beside_init": 0}
    assert [o["critical"] for o in kernel["owners"]] == [True, True, False]


def test_the_table_has_the_slack_and_the_causes(blame, pevctl):
    blame(PATH_UNITS, **with_path())
    lines = pevctl("blame", "boot", "--phase", "userspace").splitlines()
    assert [" ".join(line.split()) for line in lines[3:-4]] == [
        "SHARE % SLACK DURATION RUNNING WAITING FOR A CPU ASLEEP OWNER",
        "40.000 ms 40.0% 0 5.000 ms - - - * server.service",
        "15.000 ms 15.0% * generator /lib/gen",
        "10.000 ms 10.0% * disk vda",
        "5.000 ms 5.0% * systemd: starting a unit, for a.path",
        "4.000 ms 4.0% 70.000 ms 10.000 ms - - - hog.service",
        "0 0.0% - 100.000 ms - - - idle.service",
        "26.000 ms 26.0% [remainder]"]
    assert lines[-3].startswith("A share is time on the critical path")


def test_the_time_before_the_path_is_shared_among_those_that_were_starting(blame, pevctl):
    """As on a stock kernel."""
    phase = blame(PATH_UNITS, [initcall("pci_init", 10, 30)], **with_path(120))
    assert {"idle.service": 15, "hog.service": 5 + 4, "server.service": 40,
            "/lib/gen": 15}.items() <= shares(phase).items()
    assert phase["path_since_ns"] == 120 * MS

    kernel = pevctl.json("blame", "boot")["phases"][0]
    assert shares(kernel) == {"pci_init": 30} and kernel["owners"][0]["critical"]
    assert "path_since_ns" not in kernel and "slack_ns" not in kernel["owners"][0]
    assert "The path begins at 120.000 ms." in pevctl("blame", "boot")


def test_a_cause_keeps_the_moment_before_the_patched_kernels_log(pevctl, home):
    boot = record(initcalls=[], **with_path(5, [
        unowned("start_kernel", 1010, 1010, "kernel", phase="kernel")]))
    kernel = pevctl.json("blame", save(home / "boot", boot))["phases"][0]
    assert (shares(kernel), kernel["remainder_ns"]) == ({"start_kernel": 1010}, 0)


@pytest.mark.parametrize("lacking", ["waits", "causes"])
def test_a_record_that_was_not_explained_has_no_path(blame, lacking):
    more = {key: value for key, value in with_path().items() if key != lacking}
    phase = blame(PATH_UNITS, **more)
    assert shares(phase) == {"idle.service": 90, "hog.service": 5, "server.service": 5}
    assert not any("slack_ns" in owner for owner in phase["owners"])


@pytest.mark.parametrize("since", [-2**60, 150 * MS, 200 * MS - 1, 2**60])
def test_a_path_that_claims_too_much_still_adds_up(blame, since):
    most = 2**50 / MS
    more = with_path(rows=[unowned(f"c{i}", 1, most) for i in range(500)])
    more["waits"]["since_ns"] = since
    phase = blame([on_path(unit(f"u{i}", 100, 100), most, most) for i in range(20_000)], **more)
    assert phase["remainder_ns"] == 0


@pytest.mark.parametrize("name, first, least", [
    ("socket", "lookup.service", 5000),
    ("missing-disk", r"dev-disk-by\x2dlabel-gone.device", 8000)])
def test_a_real_boot_gives_its_time_to_what_was_planted(pevctl, home, name, first, least):
    result = pevctl.json("blame", with_waits(home, name))["phases"]
    owners = result[2]["owners"]
    assert (owners[0]["name"], owners[0]["critical"], owners[0]["slack_ns"]) == (first, True, 0)
    assert owners[0]["share_ns"] > least * MS
    # The first only passes a wait on, and nothing waits for the others.
    assert all(o["share_ns"] < 1000 * MS for o in owners
               if o["name"] in ("asker.service", "idler.service", "dozer.service"))
    for phase in result:
        assert sum(o["share_ns"] for o in phase["owners"]) + phase["remainder_ns"] == \
            phase["duration_ns"]
    assert sum(p["remainder_ns"] for p in result) < sum(p["duration_ns"] for p in result) / 20


def task_times(pevctl, path, phase, name):
    """Running, waiting and blocked, as the JSON and as the table have them."""
    [owner] = [o for o in pevctl.json("blame", path, "--phase", phase)["phases"][0]["owners"]
               if o["name"] == name]
    [line] = [line for line in pevctl("blame", path, "--phase", phase, "--limit", 0).splitlines()
              if line.endswith(" " + name)]
    return ([owner[key] for key in ("running_ns", "waiting_ns", "blocked_ns")],
            owner.get("partial", False), re.findall(r">?[\d.]+ [mu]?s|\S+", line)[3:6])


@pytest.mark.parametrize("start, duration, off_cpu", [
    (1050, 100, {}), (2000, 3000, {}), (2000, 950, {}), (2950, 0, {}), (2000, None, {}),
    (2000, 100, {"until_ns": 2050 * MS}), (2000, 100, {"gap_ns": MS}), (2000, 100, {"lost": 1})])
def test_a_unit_that_was_counted_in_part_has_lower_bounds(pevctl, home, start, duration, off_cpu):
    boot = record(units=[unit("a.service", start, duration, "initrd", times=(20, 0, 0))])
    boot["phases"][1]["counted_until_ns"] = 2900 * MS
    boot["off_cpu"].update(off_cpu)
    assert task_times(pevctl, save(home / "boot", boot), "initrd", "a.service") == \
        ([20 * MS, None, None], True, [">20.000 ms", "-", "-"])


@pytest.mark.parametrize("name, duration, times, expected, shown", [
    ("dev-vda.device", 900, (0, 0, 0), [None] * 3, ["-"] * 3),
    ("simple.service", 0, (0, 0, 0), [None] * 3, ["-"] * 3),
    ("basic.target", 0, (0, 0, 0), [0] * 3, ["0"] * 3),
    ("busy.service", 20, (20, 0, 0), [20 * MS, 0, 0], ["20.000 ms", "0", "0"])])
def test_a_zero_is_shown_only_if_it_was_measured(pevctl, home, name, duration, times, expected,
                                                 shown):
    path = save(home / "boot", record(units=[unit(name, 4000, duration, times=times)]))
    assert task_times(pevctl, path, "userspace", name) == (expected, False, shown)


def test_the_switch_of_root_in_real_records_is_never_zero_nor_compared_as_zero(pevctl, home):
    name = "initrd-switch-root.service"
    seen, unseen = [save(home / path.name, load(path)) for path in
                    sorted((REAL_RECORDS / "burning-initramfs-unit").iterdir())[:2]]
    assert task_times(pevctl, seen, "initrd", name) == \
        ([48201828, 2966728, None], True, [">48.202 ms", ">2.967 ms", "-"])
    assert task_times(pevctl, unseen, "initrd", name) == ([None] * 3, True, ["-"] * 3)
    assert [u["running_change_ns"] for u in pevctl.json("diff", seen, unseen)["units"]
            if (u["name"], u["phase"]) == (name, "initrd")] == [None]


@pytest.mark.parametrize("words, reason", [
    (["--phase", "runtime"], "no runtime phase"), (["--phase", "x"], "no phase called"),
    (["--phase", "userspace"], "did not have or reach"), (["boot"], "use pevctl diff")])
def test_a_question_that_the_record_cannot_answer_is_an_error(pevctl, home, words, reason):
    save(home / "boot", record(phases=phases(0, 1, 2)))
    assert reason in pevctl.error("blame", "boot", *words)
