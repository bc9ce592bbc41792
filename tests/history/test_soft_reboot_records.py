# SPDX-License-Identifier: GPL-2.0
"""Soft reboots among the records. tests/systemd has them in guests."""

import os

import pytest

from histories import History
from recording import MS, boot_id, ns, record, save, soft_reboot, soft_reboot_id
from test_boot_names import now_running
from test_check_verdicts import made
from test_stopped import listed, marks, store  # noqa: F401

KERNEL = boot_id(1)


def soft_reboot_now_running(home, number):
    now_running(home, 1)
    (home / "run/pevd").mkdir(parents=True, exist_ok=True)
    (home / "run/pevd/boot").write_text(f"{soft_reboot_id(KERNEL, number)} {number} 0 5 0 0\n")


def put(folder, number, boot):
    save(folder / f"{number:08}-{boot['boot_id']}.tar", boot)


def test_a_soft_reboot_is_listed_with_its_own_start_and_times(pevctl, home, store):  # noqa: F811
    put(store, 1, record(1, stopped="soft-reboot"))
    put(store, 2, soft_reboot(record(1), 1, 60_000))
    soft_reboot_now_running(home, 1)
    full, soft = pevctl.json("boots")["boots"]

    assert (full["offset"], full["stopped"], "soft_reboot" in full) == (-1, "soft-reboot", False)
    assert (soft["offset"], soft["stopped"]) == (0, None)
    assert soft["soft_reboot"] == {"kernel_boot_id": KERNEL, "number": 1}
    assert soft["realtime_ns"] - full["realtime_ns"] == 60_000 * MS
    assert (soft["phases_ns"], soft["startup_ns"]) == ({"userspace": 4000 * MS}, 6000 * MS)
    assert pevctl.json("show", "-1")["boot_id"] == KERNEL
    assert pevctl.json("diff", "-1", "0")["changes"][0]["text"] == "start: full boot -> soft reboot"


def test_the_boot_before_is_not_taken_for_one_without_a_record(pevctl, home, store):  # noqa: F811
    put(store, 1, record(1))
    soft_reboot_now_running(home, 1)

    assert "has no record yet" in pevctl.run("check").stderr
    assert [boot["offset"] for boot in pevctl.json("boots")["boots"]] == [-1]


@pytest.mark.parametrize("state", ["running", "left", "shutdown"])
def test_a_boot_whose_kernel_still_runs_has_ended_in_a_soft_reboot(
        pevctl, tool, home, marks, state):  # noqa: F811
    now_running(home, 1)
    tool("mark")
    (marks / f"{KERNEL}.running").rename(marks / f"{KERNEL}.{state}")
    for number in 1, 2:
        soft_reboot_now_running(home, number)
        tool("mark")
    now_running(home, 2)
    os.unlink(home / "run/pevd/boot")
    tool("mark")

    assert listed(pevctl) == [(KERNEL, "soft-reboot"), (soft_reboot_id(KERNEL, 1), "soft-reboot"),
                              (soft_reboot_id(KERNEL, 2), "unclean")]


def test_each_kind_of_boot_has_a_baseline_of_its_own(pevctl, home):
    def make(n, **how):
        return made(n, **how) if n % 2 else soft_reboot(made(n - 1, **how), 1, 60_000)

    history = History(pevctl, home, make)
    history.add(24)
    soft, full = history.check(), history.check("-1")

    assert (soft["verdict"], full["verdict"]) == ("pass", "pass")
    assert sorted(full["baseline"]) == [boot_id(n) for n in range(1, 23, 2)]
    assert sorted(soft["baseline"]) == [soft_reboot_id(boot_id(n), 1) for n in range(1, 23, 2)]


def test_a_record_whose_soft_reboot_lacks_a_value_is_refused(pevctl, home):
    boot = soft_reboot(record(1), 1, 60_000)
    boot["soft_reboot"] = {"number": 1, "start_ns": ns(60_000)}

    assert "its soft reboot lacks" in pevctl.run("show", save(home / "a.json.gz", boot)).stderr
