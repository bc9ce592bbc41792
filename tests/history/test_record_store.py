# SPDX-License-Identifier: GPL-2.0
"""Writing records: atomically, durably and within the limits."""

import gzip
import json
import os
import re
import resource
import signal
import stat

import pytest

import tables
from recording import boot_id, load, record, stored_name, three_lines

NO_LIMIT = 1 << 31


@pytest.fixture
def folder(home):
    return home / "lib/boots"


def source(home, boot):
    path = home / f"{boot['boot_id'][:32].replace('/', '')}.in"
    path.write_text(json.dumps(boot))
    return path


@pytest.fixture
def store(tool, home, folder):
    def store(boot, records=NO_LIMIT, size=NO_LIMIT, call=tool, as_id=(), **options):
        return call("store", source(home, boot), folder, records, size, *as_id, **options)
    return store


def names(folder):
    return sorted(set(os.listdir(folder)) - {".pevd"})


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def strace(tool, *options):
    tool.env["ASAN_OPTIONS"] = "detect_leaks=0"  # LeakSanitizer needs ptrace for itself.
    return ["strace", "-qq", *options]


def test_a_record_is_private_and_opens_with_tar_and_zstd(store, folder):
    store(dict(reversed(record().items())))
    path = folder / stored_name(1)
    assert tables.read(path) == tables.parts_of(record(number=1))
    assert [stat.S_IMODE(p.stat().st_mode) for p in (path, folder)] == [0o600, 0o700]


def test_records_are_numbered_as_they_come_whatever_the_wall_clock_says(store, folder):
    for n in (7, 3, 5):
        store(record(n))
    assert names(folder) == [f"0000000{i}-{boot_id(n)}.tar"
                             for i, n in ((1, 7), (2, 3), (3, 5))]


def test_a_second_record_of_a_boot_replaces_the_first(store, folder):
    store(record(1))
    store(record(2, end="deadline"))
    store(record(2), records=2)
    assert names(folder) == [stored_name(1), stored_name(2)]
    assert tables.read(folder / stored_name(2))["summary"][""]["end"] == "finished"


def test_the_oldest_records_go_by_number_and_by_size_but_never_the_new_one(store, folder):
    for n in range(1, 6):
        store(record(n), records=3)
    assert names(folder) == [stored_name(n) for n in (3, 4, 5)]

    store(record(6), size=(folder / stored_name(5)).stat().st_size * 5 // 2)
    assert names(folder) == [stored_name(5), stored_name(6)]

    store(record(7), size=1)
    assert names(folder) == [stored_name(7)]


def test_retention_leaves_files_that_the_store_did_not_name(store, folder):
    store(record(1))
    others = ["golden.json.gz", "notes.txt", stored_name(1) + ".bak", ".#golden.json.gz.1",
              "0" + stored_name(1)]
    for name in others:
        (folder / name).write_bytes(three_lines(record(9)))
    (folder / stored_name(2)).symlink_to("golden.json.gz")
    (folder / stored_name(3)).mkdir()

    store(record(4), records=1)
    assert names(folder) == sorted(others + [stored_name(n) for n in (2, 3, 4)])


def test_the_file_and_the_folder_are_synced_before_anything_is_removed(store, tool):
    store(record(1))
    done = store(record(2), records=1, call=tool.run,
                 before=strace(tool, "-y", "-e", "trace=/^(fsync|rename|unlink)"))
    calls = re.findall(r"^(fsync|rename|unlink)\w*\((?:\d+<[^>]*/|\"lib/boots/)([^/>]*)",
                       done.stderr, re.M)
    steps = [(call, name[:2]) for call, name in calls]
    assert steps[:3] == [("fsync", ".#"), ("rename", "bo"), ("fsync", "bo")]
    # The retired record's copy without stacks is on the disk before the whole one goes.
    assert steps[-5:] == [("rename", "bo"), ("fsync", ".#"), ("rename", ".p"), ("fsync", ".p"),
                          ("unlink", ".p")]


@pytest.mark.parametrize("call", ["write", "fsync", "/^rename"])
def test_a_writer_that_dies_leaves_the_history_as_it_was_and_the_next_one_tidies_up(
        store, tool, folder, call):
    store(record(1))
    done = store(record(1, end="early"), records=1, call=tool.run,
                 before=strace(tool, "-e", f"inject={call}:signal=KILL"))
    assert done.returncode == -signal.SIGKILL and len(names(folder)) == 2
    assert json.loads(tool("read", "all", folder)) == record(1, number=1)

    store(record(2))
    assert names(folder) == [stored_name(1), stored_name(2)]


def test_a_write_that_fails_half_way_loses_nothing(store, tool, folder):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    store(record(1))
    before = contents(folder)
    for n in (1, 2):
        assert "File too large" in store(record(n), records=1, call=tool.error,
                                         preexec_fn=limit_files)
    assert contents(folder) == before


@pytest.mark.parametrize("fault, message", [
    ("fsync:error=ENOSPC", "No space left"), ("fsync:error=EIO", "Input/output error"),
    ("write:error=ENOSPC:when=1", "No space left"),
    ("/^rename:error=EROFS", "Read-only file system")])
def test_a_full_or_failing_disk_loses_nothing(store, tool, folder, fault, message):
    store(record(1))
    before = contents(folder)
    assert message in store(record(2), records=1, call=tool.error,
                            before=strace(tool, "-o", "trace", "-e", f"inject={fault}"))
    assert contents(folder) == before


def test_writers_at_the_same_time_each_get_a_number(store, tool, folder):
    writers = [store(record(n), call=tool.start) for n in range(1, 9)]
    assert [(w.communicate(timeout=120)[1], w.returncode) for w in writers] == [(b"", 0)] * 8
    assert [int(name[:8]) for name in names(folder)] == list(range(1, 9))


def test_a_record_that_would_not_read_back_is_not_stored(store, tool, folder):
    store(record(1))
    assert "would not read back" in store(record(2), 1, call=tool.error, as_id=["../x"])
    assert names(folder) == [stored_name(1)]


def test_writing_to_a_link_replaces_its_target(tool, home):
    (home / "target").write_text("old")
    (home / "link").symlink_to("target")
    with open(home / "target") as old:
        tool("write", source(home, record()), "link")
        assert old.read() == "old"
    assert (home / "link").is_symlink() and load(home / "target") == record()


def test_stdout_and_a_pipe_are_written_in_place(tool, home):
    packed = tool("write", source(home, record()), "-", text=False)
    assert json.loads(gzip.decompress(packed)) == record()

    os.mkfifo(home / "pipe")
    (home / "pipe").chmod(0o666)
    with open(os.open(home / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        tool("write", source(home, record()), "pipe")
        assert pipe.read() == packed
