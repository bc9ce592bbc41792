# SPDX-License-Identifier: GPL-2.0
"""A damaged record among good ones, and a folder that cannot be written to."""

import gzip
import json
import random

import pytest

import tables
from recording import boot_id, history, record, save, stored_name, three_lines
from test_check_verdicts import made, sleeper


def changed_bit(data):
    return data[:-30] + bytes([data[-30] ^ 1]) + data[-29:]


DAMAGES = {
    "cut short": lambda data: data[:len(data) // 2],
    "a changed bit": lambda data: tables.with_changed_bit(data, "summary"),
    "zeros": lambda data: bytes(len(data)),
    "empty": lambda data: b"",
    "noise": lambda data: random.Random(0).randbytes(len(data)),
    "newer": lambda data: tables.pack_texts({"summary": b"format\tpevd-boot\nversion\t3\n"}),
    "a changed bit in version 1": lambda data: changed_bit(gzip.compress(three_lines(record()))),
}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def folder(home):
    """Twenty usual boots, and three in which a unit sleeps."""
    for n in range(1, 24):
        save(home / "boots" / stored_name(n), made(n, **(sleeper() if n > 20 else {})))
    return home / "boots"


@pytest.mark.parametrize("command", [
    ["boots"], ["blame", "-3"], ["diff", "-3", "0"], ["counts", "--boot", "-3"],
    ["profile", "--boot", "-3"], ["check", "-2", "-1", "0"], ["report", "-o", "page.html"],
], ids=lambda words: words[0])
def test_each_command_names_the_damaged_and_answers_as_if_they_were_not_there(
        pevctl, folder, command):
    def answer():
        done = pevctl.run(*command, "-D", "boots", "--json")
        result = json.loads(done.stdout)
        result.pop("skipped", None)
        result.pop("left_out", None)
        return (done.returncode, result), done.stderr

    expected, _ = answer()
    good = (folder / stored_name(20)).read_bytes()
    for n, damage in enumerate(DAMAGES.values()):
        (folder / f"00000020-c{n}.tar").write_bytes(damage(good))
    before = contents(folder)

    result, warnings = answer()
    assert result == expected and contents(folder) == before
    for n in range(len(DAMAGES)):
        assert f"Skipping boots/00000020-c{n}.tar: it" in warnings


def test_a_baseline_boot_with_damaged_stacks_costs_the_check_no_verdict(pevctl, folder):
    save(folder / stored_name(20), {**made(20), "profile": {"samples": [[0]]}})
    done = pevctl.run("check", "-D", "boots", "--json", "-2", "-1", "0")
    assert done.returncode == 1 and stored_name(20) in done.stderr
    assert json.loads(done.stdout)["findings"][0]["stack"]["task"] == "sleep"


@pytest.mark.parametrize("counts", [{"later": 5}, {"kernel": None}])
def test_counts_of_no_known_phase_are_unknown_to_the_check(pevctl, home, counts):
    save(home / "boots/1.json.gz", record(events={"sched_switch": {"counts": counts}}))
    (home / "conf").write_text("[Budget]\nCount=sched_switch 0\n")
    assert pevctl.run("check", "-D", "boots", "--config", "conf").returncode == 3


def test_a_new_record_goes_after_a_damaged_one_and_leaves_it_for_repair(tool, home):
    history(home / "boots", 1, 2)[1].write_bytes(b"\x1f\x8b")
    (home / "boots").chmod(0o777)
    before = contents(home / "boots")
    (home / "new").write_text(json.dumps(record(3)))

    tool("store", "new", "boots", 100, 1 << 30)
    after = contents(home / "boots")
    assert after.pop(stored_name(3)) and after == before


def test_a_read_only_folder_is_named_loses_nothing_and_can_be_read(tool, pevctl, home):
    history(home / "boots", 1, 2)
    (home / "boots").chmod(0o555)
    before = contents(home / "boots")
    (home / "new").write_text(json.dumps(record(3)))

    assert ("Cannot store the record in boots: Permission denied. The earlier ones are kept"
            in tool.error("store", "new", "boots", 1, 1))
    assert contents(home / "boots") == before
    assert pevctl.json("blame", "-D", "boots")["boot_id"] == boot_id(2)
