# SPDX-License-Identifier: GPL-2.0
"""What users do to a folder of records changes neither its boots nor their order."""

import json
import os
import subprocess

import pytest

import tables
from histories import History
from recording import boot_id, record, save, stored_name
from test_check_verdicts import made, sleeper


def copy_an_old_one(folder, paths):
    (folder / "good.tar").write_bytes(paths[4].read_bytes())


def copy_one_under_a_later_number(folder, paths):
    (folder / stored_name(99)).write_bytes(paths[4].read_bytes())


def rename_an_old_one(folder, paths):
    paths[4].rename(folder / "good.tar")


def rename_the_last(folder, paths):
    paths[-1].rename(folder / "0-bad.tar")


def rename_all_backwards(folder, paths):
    for n, path in enumerate(reversed(paths)):
        path.rename(folder / f"{n}.tar")


def unpack_beside(folder, paths):
    for path in paths[-2:]:
        subprocess.run(["tar", "-xf", path, "--one-top-level"], cwd=folder, check=True)


def shout(folder, paths):
    for path in paths[::2]:
        path.rename(path.with_name(path.name.upper()))


def download_again(folder, paths):
    paths[-1].rename(paths[-1].with_stem(paths[-1].stem + " (1)"))


def move_to(folder, paths):
    folder.mkdir()
    for path in paths:
        path.rename(folder / path.name)


def archive_the_first(folder, paths):
    move_to(folder / "old", paths[:12])


def link_the_last(folder, paths):
    move_to(folder.parent / "elsewhere", paths[-3:])
    for name in "a", "b":
        (folder / name).symlink_to("../elsewhere")


def begin_again_in_a_subfolder(folder, paths):
    (folder / "a").mkdir()
    for n, path in enumerate(paths[-3:], 1):
        path.rename(folder / "a" / f"{n:08}{path.name[8:]}")


def begin_again_beside(folder, paths):
    for n, path in enumerate(paths[-3:], 1):
        path.rename(folder / f"{n:08}{path.name[8:]}")


def begin_again_after_rotation(folder, paths):
    for n, path in enumerate(paths, 1):
        path.rename(folder / f"{n + 100 if n <= 20 else n - 20:08}{path.name[8:]}")


def put_a_date_in_front(folder, paths):
    paths[4].rename(folder / f"20231115{paths[4].name[8:]}")


def keep_an_early_record(folder, paths):
    save(folder / "0-gate.json.gz", made(23, end="early"))


@pytest.mark.parametrize("change", [
    copy_an_old_one, copy_one_under_a_later_number, rename_an_old_one, rename_the_last,
    rename_all_backwards, unpack_beside, shout, download_again, archive_the_first, link_the_last,
    begin_again_in_a_subfolder, begin_again_beside, begin_again_after_rotation,
    put_a_date_in_front, keep_an_early_record])
def test_the_verdict_and_the_offsets_stay(pevctl, home, change):
    def answers():
        listed = pevctl.json("boots", "-D", "boots")["boots"]
        alone = pevctl.run("check", "--json", "--config", "conf", "boots")
        return ([(boot["offset"], boot["boot_id"], boot["end"]) for boot in listed],
                history.check(), alone.stdout, pevctl.json("diff", "-D", "boots", -1, 0))

    history = History(pevctl, home)
    history.add(20)
    history.add(3, **sleeper())
    before = answers()
    change(history.folder, sorted(history.folder.iterdir()))
    assert answers() == before and before[1]["verdict"] == "regression"


def order(pevctl):
    return [boot["boot_id"] for boot in pevctl.json("boots", "-D", "boots")["boots"]]


@pytest.mark.parametrize("clock", [lambda n: None, lambda n: 10**9, lambda n: 2 * 10**18 // n],
                         ids=["none", "stopped", "backwards"])
def test_a_new_record_keeps_its_place_without_its_name_or_a_clock(pevctl, tool, home, clock):
    for n in range(1, 6):
        (home / "new").write_text(json.dumps(record(n, realtime_ns=clock(n))))
        tool("store", "new", "boots", 100, 1 << 30)
    assert order(pevctl) == [boot_id(n) for n in range(1, 6)]

    rename_all_backwards(home / "boots", sorted((home / "boots").iterdir()))
    assert order(pevctl) == [boot_id(n) for n in range(1, 6)]


def test_without_a_clock_an_old_record_that_has_lost_its_number_is_not_the_latest(pevctl, home):
    for n in range(1, 6):
        name = "good.tar" if n == 3 else stored_name(n)
        save(home / "boots" / name, record(n, realtime_ns=10**9 + (n == 3)))
    assert order(pevctl) == [boot_id(n) for n in (3, 1, 2, 4, 5)]


def test_a_damaged_copy_does_not_hide_the_good_one(pevctl, home):
    path = save(home / "boots" / stored_name(1), record(1))
    data = path.read_bytes()
    (home / "boots/spare.tar").write_bytes(data)
    path.write_bytes(tables.with_changed_bit(data, "profile"))

    done = pevctl.run("blame", "--json", "-D", "boots")
    assert json.loads(done.stdout)["boot_id"] == boot_id(1) and path.name in done.stderr


def test_a_lost_link_and_a_record_that_was_packed_anew_are_named(pevctl, home):
    save(home / "boots" / stored_name(1), record(1))
    (home / "boots/nas").symlink_to("/no/such/mount")
    (home / "boots/2.json.zst").write_bytes(b"\x28\xb5\x2f\xfd" + os.urandom(50))

    warnings = pevctl.run("boots", "-D", "boots").stderr
    assert "Skipping boots/nas" in warnings and "Skipping boots/2.json.zst" in warnings
