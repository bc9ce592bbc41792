# SPDX-License-Identifier: GPL-2.0
"""The firmware, the loader and the shutdown are phases, and change nothing that was there."""

import json
import shutil

import pytest

from recording import MS, WAITS, record, save, stored_name, with_waits

NEW_KEYS = {"outer_phases", "startup_ns", "firmware", "loader", "shutdown", "stopped"}


def outer(n):
    """They grow with each boot, as a regression would."""
    return {"firmware_ns": 3000 * n * MS, "loader_ns": 500 * n * MS, "stopped": "shutdown",
            "shutdown": {"start_ns": 9000 * MS, "end_ns": (9000 + 2000 * n) * MS, "seen": "kill"}}


def without_new_keys(value):
    if isinstance(value, dict):
        return {key: without_new_keys(item) for key, item in value.items() if key not in NEW_KEYS}
    return list(map(without_new_keys, value)) if isinstance(value, list) else value


@pytest.mark.parametrize("words", [
    "boots -D d", "blame -D d", "diff -D d 1 0", "diff d/ other/", "check -D d",
    "check -D d --config budgets.conf", "check -D d --config budgets.conf --budgets-only",
    "why real.json.gz", "blame real.json.gz", "trace real.json.gz -o trace"])
def test_an_upgrade_changes_no_answer(pevctl, home, words):
    (home / "budgets.conf").write_text("[Budget]\nBoot=7100ms\nKernel=1100ms\n")
    real = pevctl.json("show", with_waits(home, "ordinary"))

    def answer(first_upgraded):
        for n in range(1, 21):
            save(home / ("d" if n > 5 else "other") / stored_name(n, ".json.gz"),
                 record(n, **outer(n) if n >= first_upgraded else {}))
        save(home / "real.json.gz", {**real, **(outer(1) if first_upgraded < 21 else {})})
        return without_new_keys(json.loads(pevctl(*words.split(), "--json")))

    assert answer(21) == answer(18) == answer(1)


def test_they_are_listed_wherever_phases_are(pevctl, home):
    for n in 1, 2:
        save(home / "d" / stored_name(n, ".json.gz"), record(n, **outer(n)))

    first = pevctl.json("boots", "-D", "d")["boots"][0]
    assert {name: time // MS for name, time in first["phases_ns"].items()} == {
        "firmware": 3000, "loader": 500, "kernel": 1010, "initrd": 2000, "userspace": 4000,
        "shutdown": 2000}
    assert (first["duration_ns"], first["startup_ns"]) == (7010 * MS, 10500 * MS)
    headings, row, _ = pevctl("boots", "-D", "d").splitlines()
    assert "TOTAL FIRMWARE LOADER SHUTDOWN" in " ".join(headings.split())
    assert "7.010 s 3.000 s 500.000 ms 2.000 s" in " ".join(row.split())

    assert [tuple(phase.values()) for phase in pevctl.json("blame", "-D", "d", "1")[
        "outer_phases"]] == [("firmware", -3500 * MS, 3000 * MS), ("loader", -500 * MS, 500 * MS),
                             ("shutdown", 9000 * MS, 2000 * MS)]
    text = pevctl("blame", "-D", "d", "1")
    assert "systemd-analyze has a total of 10.500 s" in text and "10.000 ms earlier" in text
    assert [(row["name"], row["change_ns"] // MS)
            for row in pevctl.json("diff", "-D", "d", "1", "2")["outer_phases"]] == [
        ("firmware", 3000), ("loader", 500), ("shutdown", 2000)]


def test_what_is_unknown_or_cut_off_has_no_length(pevctl, home):
    save(home / "d/1.json.gz", record(1, end="deadline", loader_ns=MS,
                                      shutdown={"start_ns": 1, "end_ns": 2}))
    boot, = pevctl.json("boots", "-D", "d")["boots"]
    assert (set(boot["phases_ns"]) & NEW_KEYS, boot["startup_ns"]) == ({"loader"}, None)


def test_the_report_has_them_beside_the_totals(show_one):
    assert show_one(record(1, **outer(1))).text("p.outer") == (
        "Outside the boot, and not judged: firmware 3.000 s, loader 500.000 ms, shutdown 2.000 s.")


def test_a_real_boot_through_systemd_boot_has_both_before_its_kernel(pevctl, home):
    path = shutil.copyfile(WAITS.parent / "shutdowns/efi.tar", home / "efi.tar")
    firmware, loader = pevctl.json("blame", path)["outer_phases"]
    assert (firmware["name"], loader["name"]) == ("firmware", "loader")
    assert firmware["start_ns"] < firmware["start_ns"] + firmware["duration_ns"] == loader[
        "start_ns"] == -loader["duration_ns"] < 0
