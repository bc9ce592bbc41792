# SPDX-License-Identifier: GPL-2.0
"""How a boot stopped: amending its record, and the stub of a boot that has none."""

import gzip
import os
import shutil

import pytest

import tables
from recording import NOBODY, WAITS, boot_id, history, record, save, stored_name
from test_boot_names import now_running


@pytest.fixture
def store(home):
    folder = home / "var/lib/pevd/boots"
    folder.mkdir(parents=True)
    if os.geteuid() == 0:
        os.chown(folder, NOBODY, NOBODY)
    return folder


def listed(pevctl, *words):
    return [(boot["boot_id"], boot["stopped"]) for boot in pevctl.json("boots", *words)["boots"]]


def test_only_the_running_boot_has_not_stopped(pevctl, tool, home, store):
    history(store, 1, 2, 3, 4, 5)
    now_running(home, 5)
    for n, how in (2, "shutdown"), (3, "panic"), (4, "unclean"):
        tool("stop", store, boot_id(n), how)

    words = ["unknown", "shutdown", "panic", "unclean"]
    assert listed(pevctl) == list(zip(map(boot_id, range(1, 6)), [*words, None]))
    assert [line.split()[-2] for line in pevctl("boots").splitlines()] == ["STOPPED", *words, "-"]

    assert listed(pevctl, "-D", store) == listed(pevctl)
    now_running(home, 9)
    assert [how for _, how in listed(pevctl, "-D", store)] == [*words, "unknown"]


def test_the_other_parts_are_copied_as_they_are(pevctl, tool, home, store):
    real = shutil.copyfile(WAITS / "ordinary.tar", home / "real.tar")
    before = pevctl.json("show", real)
    path = shutil.copyfile(real, store / f"00000007-{before['boot_id']}.tar")
    tool("stop", store, before["boot_id"], "panic")

    assert pevctl.json("show", path) == {**before, "number": 7, "stopped": "panic"}
    assert [name for name, data in tables.members(real).items()
            if data != tables.members(path)[name]] == ["summary.tsv.zst"]


def test_a_record_of_version_1_keeps_the_keys_that_pevd_does_not_know(tool, store):
    save(store / stored_name(1, ".json.gz"), record(1, notes={"by": "a script"}))
    for how in "unclean", "panic":
        tool("stop", store, boot_id(1), how)

    assert os.listdir(store) == [stored_name(1)]
    original = tables.members(store / stored_name(1))["original.json.gz"]
    assert b"a script" in gzip.decompress(original)


def test_a_damaged_record_is_left_as_it_is(tool, store):
    path, = history(store, 1)
    path.write_bytes(damaged := tables.with_changed_bit(path.read_bytes(), "summary"))
    assert "is damaged" in tool.error("stop", store, boot_id(1), "panic")
    assert path.read_bytes() == damaged


@pytest.mark.parametrize("is_recorded", [False, True])
def test_an_added_boot_comes_before_the_running_one(pevctl, tool, home, store, is_recorded):
    history(store, 1, 2)
    now_running(home, 5)
    if is_recorded:
        save(store / f"00000003-{boot_id(5)}.tar", record(5))
    tool("stop", store, boot_id(3), "unclean")
    tool("stop", store, boot_id(4), "panic")

    last = 5 if is_recorded else 4
    assert sorted(os.listdir(store)) == [stored_name(n) for n in range(1, last + 1)]
    assert [name for name, _ in listed(pevctl)] == [boot_id(n) for n in range(1, last + 1)]
    assert pevctl.json("show", "-1")["stopped"] == "panic"


def test_of_two_copies_the_one_that_knows_the_end_counts(pevctl, tool, home, store):
    history(home / "both/a", 1, 2)
    history(store, 1, 2)
    tool("stop", store, boot_id(2), "unclean")
    (store / stored_name(2)).chmod(0o644)
    shutil.copytree(store, home / "both/b")
    assert listed(pevctl, "-D", "both") == [(boot_id(1), "unknown"), (boot_id(2), "unclean")]


def test_a_stub_has_no_times_and_commands_say_so(pevctl, tool, store):
    history(store, 1)
    tool("stop", store, boot_id(2), "unclean")

    stub = pevctl.json("boots")["boots"][-1]
    assert (stub["end"], stub["duration_ns"], stub["phases_ns"]) == ("unknown", None, {})
    assert pevctl("boots").splitlines()[-1].split()[2:] == [
        *"-----", "unclean", "-,", "never", "recorded"]
    for words in ("blame", "why", "check", "accept", "diff 1", "counts -b", "profile -b", "top -b",
                  "events -b", "functions -b", "trace -o t", "report -o r"):
        assert "never recorded" in pevctl.error(*words.split(), "2"), words


def test_stubs_change_no_verdict(pevctl, tool, store):
    def verdicts():
        return [pevctl.run(*words, "--json").stdout for words in (
            ["check", "-D", store], ["check", store], ["check", "--baseline", store, boot_id(12)],
            ["diff", store, "other/"])]

    history(store.parents[3] / "other", 31, 32)
    history(store, *range(1, 13))
    before = verdicts()
    assert '"pass"' in before[0]
    for n in 20, 21:
        tool("stop", store, boot_id(n), "unclean")
    assert verdicts() == before


def test_a_machine_that_dies_again_and_again_keeps_its_first_and_last_stubs(pevctl, tool, store):
    history(store, 1)
    for n in range(2, 42):
        tool("stop", store, boot_id(n), "unclean")
    assert [name for name, _ in listed(pevctl)] == list(map(boot_id, [1, 2, *range(11, 42)]))


@pytest.fixture
def marks(home, store):
    store.parent.chmod(0o777)
    home.chmod(0o777)
    return store.parent / "marks"


def test_the_next_boot_turns_a_mark_into_how_its_boot_stopped(pevctl, tool, home, store, marks):
    for n, state in enumerate(["running", "left", "shutdown", "running", "running", "running"], 1):
        now_running(home, n)
        tool("mark")
        tool("mark")
        assert os.listdir(marks) == [f"{boot_id(n)}.running"]
        (marks / f"{boot_id(n)}.running").rename(marks / f"{boot_id(n)}.{state}")
        if n == 4:
            save(store / stored_name(n), record(n))
        if n == 5:
            tool("stop", store, boot_id(n), "panic")

    assert listed(pevctl) == list(zip(map(boot_id, range(1, 6)),
                                      ["unclean", "unknown", "shutdown", "unclean", "panic"]))
    here = os.uname().release
    assert [boot["kernel"] for boot in pevctl.json("boots")["boots"]] == [
        here, here, here, "6.12.1", here]


@pytest.mark.parametrize("size, kernel", [(None, "6.12."), (600, None), (0, None)])
def test_a_real_mark_is_read_and_a_damaged_one_still_lists_its_boot(pevctl, tool, home, marks, size,
                                                                    kernel):
    real, = (WAITS.parent / "shutdowns").glob("*.running")
    now_running(home, 1)
    tool("mark")
    (marks / real.name).write_bytes(real.read_bytes()[:size])
    tool("mark")

    boot, = pevctl.json("boots")["boots"]
    assert (boot["boot_id"], boot["stopped"], boot["kernel"] and boot["kernel"][:5]) == (
        real.stem, "unclean", kernel)
