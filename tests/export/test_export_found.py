# SPDX-License-Identifier: GPL-2.0
"""Files that a profile knows only by their build IDs, and how `pevd-keep --find` finds them."""

import fcntl
import os
import shutil
import struct
import subprocess
import threading
from dataclasses import replace

import pytest

from exporting import FILE, Object, run
from programs import compile_to, frames, object_of

NAMES = ["main", "hidden"]


@pytest.fixture
def program(tmp_path):
    return compile_to(tmp_path / "bin/program")


@pytest.fixture
def found(pevd):
    (pevd.root / "run/pevd/found").mkdir()
    return pevd.root / "run/pevd/found"


def pathless(path, *names):
    """As the sampler has them, which pads a short build ID."""
    build_id = object_of(path).identity.ljust(40, "0")
    return [(Object(FILE, build_id, build_id), offset) for _, offset in frames(path, *names)]


def executed(path):
    return Object(FILE, str(path))


def find(pevd, stack, *others, pid=0, under=()):
    words = [os.fsencode(word) + b"\0" for file in (stack[0][0], *others)
             for word in (str(pid), file.identity, file.name)]
    run(*under, pevd.keeper, "--find", env=pevd.env,
        input=b"".join(struct.pack("Q", len(word)) + word for word in words))


@pytest.mark.parametrize("style", ["sha1", "md5"])
@pytest.mark.parametrize("clue", [object_of, executed])
def test_a_file_is_found_and_a_place_in_it_has_its_name(pevd, found, program, style, clue):
    stack = pathless(compile_to(program, f"-Wl,--build-id={style}"), *NAMES)
    where = stack[0][0]
    assert pevd.names(*stack) == [f"{where.name}+{offset:#x}" for _, offset in stack]

    find(pevd, stack, executed("/bin/sh"), executed("/nowhere"), clue(program))
    assert pevd.names(*stack, (where, 1)) == [*NAMES, "program+0x1"]


def test_another_file_at_that_path_lends_neither_its_symbols_nor_its_name(pevd, found, program):
    stack, known = pathless(program, *NAMES), object_of(program)
    compile_to(program, "-Dhidden=other")

    find(pevd, stack, known, executed(program))
    assert pevd.names(*stack) == [f"{known.identity}+{offset:#x}" for _, offset in stack]


def test_an_interpreter_and_its_library_are_found_through_a_script(pevd, found, tmp_path):
    library = compile_to(tmp_path / "lib/libown.so", "-shared", "-fPIC")
    interpreter = compile_to(tmp_path / "bin/interpreter", f"-L{library.parent}", "-lown",
                             "-Wl,-rpath,$ORIGIN/../lib",
                             source="int shown(void); int main(void) { return shown(); }")
    (tmp_path / "script").write_text(f"#! {interpreter} -e\n")
    stack = pathless(interpreter, "main") + pathless(library, "hidden")

    find(pevd, stack, stack[1][0], executed(tmp_path / "script"))
    assert pevd.names(*stack) == NAMES


@pytest.mark.parametrize("flag", ["-pie", "-no-pie"])
def test_a_deleted_program_is_found_among_its_mappings(pevd, found, program, flag):
    stack = pathless(compile_to(program, flag), *NAMES)
    with subprocess.Popen(program, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.read(1)
        program.unlink()
        find(pevd, stack, pid=process.pid)
    # Only root may follow /proc/PID/map_files.
    assert os.listdir(found) == ([stack[0][0].identity] if os.geteuid() == 0 else [])


def test_a_library_that_many_programs_need_is_looked_for_once(pevd, found, program, tmp_path):
    others = [executed(shutil.copy(program, tmp_path / str(i))) for i in range(20)]
    libc = Object(FILE, str(tmp_path / "lib/libc.so.6"), "cd" * 20)
    find(pevd, [(Object(FILE, "ab" * 20, "ab" * 20), 0)], libc, *others,
         under=["strace", "-o", tmp_path / "calls"])
    calls = (tmp_path / "calls").read_text()
    assert f'"{others[-1].name}"' in calls and calls.count(f'"{tmp_path}/lib"') == 1


def test_a_relative_path_is_tried_wherever_a_process_is(pevd, found, program):
    stack = pathless(program, *NAMES)
    with subprocess.Popen("cat", cwd=program.parent, stdin=subprocess.PIPE):
        find(pevd, stack, executed("./program"))
    assert pevd.names(*stack) == NAMES


def test_a_file_that_is_gone_is_found_in_a_copy_under_its_inode(pevd, found, program):
    stack = pathless(program, *NAMES)
    by_inode = replace(object_of(program), identity=f"inode-{program.stat().st_ino}-{10**18}")
    pevd.keep(by_inode)
    program.unlink()

    find(pevd, stack, by_inode)
    assert pevd.names(*stack) == NAMES


def test_what_the_profile_has_no_use_for_is_forgotten(pevd, found, program, tmp_path):
    other = compile_to(tmp_path / "other", "-Dhidden=other")
    find(pevd, pathless(program, "main"), executed(program))
    find(pevd, pathless(other, "main"), executed(other))
    assert os.listdir(found) == [object_of(other).identity]


def test_naming_waits_for_a_search_that_is_under_way(pevd, found, program):
    stack = pathless(program, *NAMES)
    folder = os.open(found, os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_SH)
    search = threading.Timer(0.5, lambda: (find(pevd, stack, executed(program)), os.close(folder)))
    search.start()
    assert pevd.names(*stack) == NAMES
    search.join()
