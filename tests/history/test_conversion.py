# SPDX-License-Identifier: GPL-2.0
"""The store turns a release's records into version 2, and loses nothing of them on the way."""

import json
import os
import shutil
import signal

import pytest

import tables
from recording import REAL_RECORDS, boot_id, load, record, save, stored_name
from test_record_store import names, strace

NEW = 99


def old_name(n):
    return stored_name(n, ".json.gz")


@pytest.fixture
def folder(home):
    (home / "boots").mkdir()
    (home / "boots").chmod(0o777)
    return home / "boots"


@pytest.fixture
def store(tool, home, folder):
    new = save(home / "new.json.gz", record(NEW))
    return lambda call=tool, **options: call("store", new, folder, 100, 1 << 30, **options)


def test_real_records_come_out_whole_under_their_numbers(store, pevctl, folder):
    originals = [min(case.iterdir()) for case in sorted(REAL_RECORDS.iterdir())][-2:]
    boots = [load(path) for path in originals]
    for n, (path, boot) in enumerate(zip(originals, boots), 7):
        shutil.copyfile(path, folder / f"{n:08}-{boot['boot_id']}.json.gz")
    store()

    assert [name[7] + name[-4:] for name in names(folder)] == ["7.tar", "8.tar", "9.tar"]
    for n, (name, boot) in enumerate(zip(names(folder), boots), 7):
        assert tables.read(folder / name) == tables.parts_of({**boot, "number": n})
        assert json.loads(pevctl("show", folder / name)) == {**boot, "number": n}


def test_a_record_that_someone_has_added_to_is_kept_inside_the_new_one(store, folder):
    data = save(folder / old_name(1), record(1, ticket="A-17")).read_bytes()
    store()
    assert tables.members(folder / stored_name(1))["original.json.gz"] == data


def test_nor_is_it_removed_for_a_conversion_that_lacks_what_was_added(store, folder):
    save(folder / old_name(1), record(1, ticket="A-17"))
    save(folder / stored_name(1), record(1))
    store()
    assert load(folder / old_name(1))["ticket"] == "A-17"


def test_what_is_damaged_or_is_the_users_own_stays_as_it_is(store, folder):
    save(folder / old_name(1), record(1, profile={"samples": [[0]]}))
    save(folder / "golden.json.gz", record(2))
    save(folder / old_name(3), record(3, version=2))
    before = {path: path.read_bytes() for path in folder.iterdir()}
    store()
    assert {path: path.read_bytes() for path in before} == before and len(names(folder)) == 4


@pytest.mark.parametrize("call", ["write", "fsync", "/^rename", "/^unlink"])
def test_a_writer_that_dies_half_way_loses_no_boot_and_the_next_one_finishes(store, tool, pevctl,
                                                                             folder, call):
    for n in 1, 2, 3:
        save(folder / old_name(n), record(n))
    done = store(tool.run, before=strace(tool, "-e", f"inject={call}:signal=KILL:when=3"))
    assert done.returncode == -signal.SIGKILL and old_name(1) in names(folder)
    assert [boot["boot_id"] for boot in pevctl.json("boots", "-D", folder)["boots"]] == [
        boot_id(n) for n in (1, 2, 3, NEW)]

    store()
    assert names(folder)[:-1] == [stored_name(n) for n in (1, 2, 3)]


def test_a_damaged_conversion_is_made_again_from_the_original(store, folder):
    save(folder / old_name(1), record(1))
    damaged = tables.with_changed_bit(tables.pack(record(1)), "profile")
    (folder / stored_name(1)).write_bytes(damaged)
    store()
    assert tables.read(folder / stored_name(1)) == tables.parts_of(record(1, number=1))
    assert old_name(1) not in names(folder)


def test_on_a_full_disk_the_originals_stay(store, tool, folder):
    for n in 1, 2:
        save(folder / old_name(n), record(n))
    done = store(tool.run, before=strace(tool, "-o", "trace", "-e",
                                         "inject=fsync:error=ENOSPC:when=3+"))
    assert done.returncode == 0 and "Cannot convert the older records" in done.stderr
    assert sorted(os.listdir(folder))[:-1] == [old_name(1), old_name(2)]
