# SPDX-License-Identifier: GPL-2.0
"""`pevctl boots`, and the ways to name a BOOT."""

import os
import uuid

import pytest

from recording import MS, boot_id, history, phases, record, save, stored_name


@pytest.fixture
def store(home):
    return home / "var/lib/pevd/boots"


def now_running(home, n):
    path = home / "proc/sys/kernel/random/boot_id"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{uuid.UUID(boot_id(n))}\n")


def offsets(boots):
    return {boot["offset"]: boot["boot_id"] for boot in boots["boots"]}


@pytest.mark.parametrize("name, n", [
    ("0", 4), ("-0", 4), ("-1", 3), ("-3", 1), ("1", 1), ("+2", 2), ("4", 4), (boot_id(2), 2),
    (boot_id(2).upper(), 2), (str(uuid.UUID(boot_id(2))), 2), (boot_id(2) + "+2", 4),
    (boot_id(2) + "-1", 1), (f"var/lib/pevd/boots/{stored_name(3)}", 3)])
def test_a_boot_is_named_as_for_journalctl(pevctl, home, store, name, n):
    history(store, 1, 2, 3, 4)
    now_running(home, 4)
    assert pevctl.json("blame", name)["boot_id"] == boot_id(n)
    assert pevctl.json("blame", "-D", store, name)["boot_id"] == boot_id(n)


def test_negative_offsets_are_not_taken_for_options(pevctl, home, store):
    history(store, 1, 2, 3)
    now_running(home, 3)
    result = pevctl.json("diff", "-2", "-1")
    assert [result[side]["boot_id"] for side in ("before", "after")] == [boot_id(1), boot_id(2)]
    assert pevctl("counts", "--boot", "-1") == pevctl("counts", "-b", "2")


@pytest.mark.parametrize("name", ["-2", "3", "-" + "9" * 30, "9" * 30, boot_id(7),
                                  boot_id(2) + "+1", boot_id(1) + "-1", "last", "1x", ""])
def test_a_boot_that_is_not_there_points_to_the_list(pevctl, home, name):
    history(home / "d", 1, 2)
    assert "pevctl boots lists" in pevctl.error("blame", "-D", "d", name)


def test_until_the_running_boot_is_recorded_the_last_record_is_minus_one(pevctl, home, store):
    history(store, 1, 2)
    now_running(home, 3)
    assert offsets(pevctl.json("boots")) == {-2: boot_id(1), -1: boot_id(2)}
    assert pevctl.json("blame", "-1")["boot_id"] == boot_id(2)
    assert "running boot has no record yet" in pevctl.error("blame")
    assert pevctl.json("blame", "-D", store)["boot_id"] == boot_id(2)


@pytest.mark.parametrize("running", [1, 2, 3, 9])
def test_each_listed_offset_names_the_boot_beside_it(pevctl, home, store, running):
    history(store, 1, 2, 3)
    now_running(home, running)
    listed = offsets(pevctl.json("boots"))
    assert len(listed) == 3
    assert {offset: pevctl.json("blame", offset)["boot_id"] for offset in listed} == listed


def test_a_torn_record_is_named_and_skipped_and_the_others_work(pevctl, home, store):
    torn = history(store, 1, 2, 3)[1]
    torn.write_bytes(torn.read_bytes()[:-1100])
    now_running(home, 3)

    for command, shown in ((["boots"], [1, 3]), (["blame", "-1"], [1]),
                           (["diff", "-1", "0"], [1, 3])):
        done = pevctl.run(*command)
        assert done.returncode == 0
        assert done.stderr.count(f"{torn.name}: it is cut short") == 1
        assert [n for n in (1, 2, 3) if boot_id(n) in done.stdout] == shown
    assert torn.name in pevctl.run("boots", "--json").stdout
    assert "it is cut short" in pevctl.error("blame", boot_id(2))


def test_a_folder_is_in_version_order_with_its_subfolders_and_without_strays(pevctl, home):
    for n, name in enumerate(["a/9.json.gz", "a/10.json.gz", "b2.json.gz", "b10.json"], 1):
        save(home / "d" / name, record(n))
    save(home / "d/.hidden.json.gz", record(8))
    (home / "d/README").write_text("not a record")
    (home / "d/a/loop").symlink_to("..")
    assert list(offsets(pevctl.json("boots", "-D", "d")).values()) == [
        boot_id(n) for n in (1, 2, 3, 4)]


def test_a_record_is_found_by_its_id_whatever_its_file_is_called(pevctl, home):
    save(home / "d" / stored_name(1), record(5))
    assert pevctl.json("blame", "-D", "d", boot_id(5))["boot_id"] == boot_id(5)


def test_what_cannot_be_opened_is_named_and_does_not_stop_the_list(pevctl, home):
    history(home / "d", 1, 2)[1].chmod(0)
    os.mkfifo(home / "d/pipe.json.gz")
    (home / "d/dangling.json.gz").symlink_to("nowhere")
    (home / "d/closed").mkdir(0)

    done = pevctl.run("boots", "-D", "d")
    (home / "d/closed").chmod(0o700)
    assert done.returncode == 0 and boot_id(1) in done.stdout
    assert {line.split(": ")[1] for line in done.stderr.splitlines()} == {
        f"Skipping d/{name}"
        for name in (stored_name(2), "pipe.json.gz", "dangling.json.gz", "closed")}


def test_a_user_who_may_not_read_the_store_is_told_what_to_do(pevctl, store):
    history(store, 1)
    store.chmod(0)
    message = pevctl.error("boots")
    store.chmod(0o700)
    assert "Run as root" in message


def test_no_history_is_an_empty_list_but_a_missing_folder_is_an_error(pevctl):
    assert pevctl.json("boots") == {"boots": [], "skipped": []}
    assert "pevctl record" in pevctl.run("boots").stderr
    assert "nowhere: No such file" in pevctl.error("boots", "-D", "nowhere")
    assert "give it with -D" in pevctl.error("blame", "./")


def test_the_list_has_the_times_and_marks_a_boot_that_did_not_finish(pevctl, home):
    save(home / "d/1.json.gz", record(1))
    save(home / "d/2.json.gz", record(2, end="deadline", phases=phases(0, 500, 60500),
                                      realtime_ns=None))
    assert [line.split()[:1] + line.split()[2:]
            for line in pevctl("boots", "-D", "d").splitlines()[1:]] == [
        "-1 2023-11-14 23:13:20 UTC 1.010 s 2.000 s 4.000 s 7.010 s unknown 6.12.1".split(),
        "0 - 500.000 ms 60.000 s - 60.500 s unknown 6.12.1, unfinished at the deadline".split()]

    last = pevctl.json("boots", "-D", "d")["boots"][1]
    assert (last["end"], last["realtime_ns"], last["phases_ns"]) == (
        "deadline", None, {"kernel": 500 * MS, "initrd": 60000 * MS})
