# SPDX-License-Identifier: GPL-2.0
"""A damaged part is counted, and the rest is read."""

import os
import resource
import signal
import struct
import subprocess
import zlib

import pytest

from folders import DAY, NEW_YEAR, SECOND, boot_id, chunk

PAGE = 4096


@pytest.fixture
def file(folder):
    """Three blocks of five minutes and one page each."""
    folder.write(*(chunk(1, start, start + 300) for start in (0, 300, 600)))
    assert folder.files()[0].stat().st_size == 3 * PAGE
    return folder.files()[0]


def lacks_one_block(folder):
    answer = folder.ask("detail=stacks", fast=True)
    return (answer["covered"], answer["weight"], answer["damaged"]) == (600 * SECOND, 600, 1)


@pytest.mark.parametrize("filler", [b"", b"\0", b"\xa5"], ids=["cut", "zeroed", "torn"])
def test_a_last_write_that_stopped_anywhere_costs_only_itself(folder, file, filler):
    whole = file.read_bytes()
    end = len(whole.rstrip(b"\0"))

    for at in range(2 * PAGE + 1, end):
        file.write_bytes(whole[:at] + filler * (len(whole) - at))
        assert lacks_one_block(folder), at

    torn = file.read_bytes()
    assert folder.write(f"end {boot_id(1)}", chunk(1, 600, 900)).split()[0] == str(600 * SECOND)
    assert (folder.seconds(), file.read_bytes()) == (900, torn)


def test_any_changed_byte_of_a_block_is_noticed(folder, file):
    whole = file.read_bytes()

    for at in range(PAGE, len(whole[:2 * PAGE].rstrip(b"\0"))):
        file.write_bytes(whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1:])
        assert lacks_one_block(folder), at


def test_later_blocks_lose_only_the_frames_of_a_lost_one(folder, file):
    file.write_bytes(bytes(PAGE) + file.read_bytes()[PAGE:])
    answer = folder.ask("detail=stacks")

    assert {entry["stack"]: entry["weight"] for entry in answer["entries"]} == {
        "[damaged];from_300": 300, "[damaged];from_600": 300}
    assert answer["units"] == {"web.service": 600}


def test_damage_is_reported_only_where_it_may_lie(folder, file):
    folder.write(chunk(2, 0, 60, wall=NEW_YEAR + DAY), chunk(3, 0, 60, wall=NEW_YEAR + 2 * DAY))
    os.truncate(file, 2 * PAGE + 50)

    assert [folder.ask(words)["damaged"] for words in (
        f"from={NEW_YEAR + 700} to={NEW_YEAR + 800}", f"boot={boot_id(1)}",
        f"from={NEW_YEAR + 2 * DAY}", f"boot={boot_id(2)}")] == [1, 1, 0, 0]


def test_a_block_of_a_later_version_is_counted_apart_and_left_alone(folder, file):
    data = bytearray(file.read_bytes())
    struct.pack_into("<H", data, 2 * PAGE + 4, 2)
    struct.pack_into("<I", data, 2 * PAGE + 84, zlib.crc32(
        data[2 * PAGE:2 * PAGE + 84] + data[2 * PAGE + 88:2 * PAGE + 104]))
    file.write_bytes(data)
    folder.write(chunk(1, 900, 960))

    assert (folder.ask()["newer"], folder.ask()["damaged"], folder.seconds()) == (1, 0, 660)
    assert file.read_bytes() == data


def test_what_only_has_a_files_name_is_counted_and_anything_else_ignored(folder, file):
    def named(n):
        return folder.path / f"{n:010}-{boot_id(2)}.pevh"

    os.mkfifo(named(2))
    named(3).mkdir()
    named(4).symlink_to("/dev/zero")
    named(5).write_bytes(file.read_bytes())
    named(6).touch()
    os.truncate(named(6), 1 << 40)
    (folder.path / "notes.txt").write_text("mine")

    assert (folder.ask()["damaged"], folder.seconds()) == (5, 900)


@pytest.mark.parametrize("boot, room", [(1, 3 * PAGE + 100), (2, 100)], ids=["append", "new file"])
def test_a_write_that_finds_no_room_leaves_the_folder_as_it_was(folder, file, boot, room):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    before = file.read_bytes()
    done = subprocess.run([folder.tool, "write", folder.path], input=chunk(boot, 900, 960),
                          preexec_fn=limit, capture_output=True, text=True)

    assert "File too large" in done.stderr
    assert (folder.files(), file.read_bytes()) == ([file], before)
