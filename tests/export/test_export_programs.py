# SPDX-License-Identifier: GPL-2.0
"""Names in programs and libraries, and how pevd-keep makes them last."""

import os
import random
import re
import shutil
import subprocess
import time
from dataclasses import replace

import pytest

from exporting import FILE, Object, run
from programs import SOURCE, compile_to, frames, object_of, offsets, unnamed

NO_BUILD_ID = "-Wl,--build-id=none"
NAMES = ["main", "hidden"]


@pytest.fixture
def program(tmp_path):
    return tmp_path / "bin/program"


def copies(pevd):
    """The bytes that each kept copy takes, however many names it has."""
    return {path.stat().st_ino: path.stat().st_blocks * 512 for path in pevd.store.iterdir()}


@pytest.mark.parametrize("flag", ["-pie", "-no-pie", "-static", NO_BUILD_ID])
def test_a_program_is_named_in_place_and_once_deleted(pevd, program, flag):
    stack = frames(compile_to(program, flag), *NAMES)
    assert pevd.names(*stack) == NAMES

    pevd.keep(stack[0][0])
    program.unlink()
    assert pevd.names(*stack) == NAMES

    kept = pevd.store / stack[0][0].identity
    assert kept.stat().st_mode & 0o777 == 0o600
    assert kept.stat().st_blocks * 512 < 200_000 < kept.stat().st_size
    kept.unlink()
    assert pevd.names(*stack) == unnamed(stack)


@pytest.mark.parametrize("flag", ["-pie", NO_BUILD_ID])
def test_a_replacement_never_lends_its_names(pevd, program, flag):
    stack = frames(compile_to(program, flag), *NAMES)
    newer = compile_to(program.with_name("new"), flag, "-Dhidden=other").read_bytes()
    sampled = time.time_ns() + 10**6
    while program.stat().st_ctime_ns <= sampled:
        program.write_bytes(newer)  # In place, so that only its time tells.

    pevd.keep(stack[0][0])
    assert list(pevd.store.iterdir()) == []
    assert pevd.names(*stack) == unnamed(stack)


def test_a_deleted_program_is_kept_while_it_runs(pevd, program):
    stack = frames(compile_to(program), *NAMES)
    with subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.read(1)
        program.unlink()
        pevd.keep(replace(stack[0][0], name=f"{program} (deleted)"), pid=process.pid)
    # Only root may follow /proc/PID/map_files.
    assert pevd.names(*stack) == (NAMES if os.geteuid() == 0 else unnamed(stack))


def test_a_stripped_library_names_only_what_it_exports(pevd, program):
    source = SOURCE + "static void after(void) {}"
    offset = offsets(compile_to(program, "-shared", "-fPIC", source=source))
    run("strip", program)
    stack = [(object_of(program), at) for at in (offset["main"] - 1, offset["after"])]
    assert pevd.names(*stack) == ["shown", *unnamed(stack[1:])]


@pytest.mark.parametrize("flag, place", [
    ("-pie", "{debug}/.build-id/{id:.2}/{rest}.debug"),
    ("-no-pie", "{bin}/.debug/program.debug"),
    (NO_BUILD_ID, "{bin}/program.debug"),
    (NO_BUILD_ID, "{debug}{bin}/program.debug"),
])
def test_only_its_own_debug_file_names_a_stripped_program(pevd, program, flag, place):
    offset = offsets(compile_to(program, flag, "-g"))
    build_id = object_of(program).identity
    debug = pevd.root / place.format(debug=pevd.root / "usr/lib/debug", bin=program.parent,
                                     id=build_id, rest=build_id[2:])
    debug.parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", program, debug)
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", program)
    stripped = object_of(program)
    stack = [(stripped, offset[name]) for name in NAMES]

    pevd.keep(stripped)
    program.unlink()
    assert pevd.names(*stack) == NAMES

    compile_to(debug, flag, "-Dhidden=other")
    assert pevd.names(*stack) == unnamed(stack)


def test_a_place_has_one_name_whatever_else_was_sampled(pevd, program):
    compile_to(program, "-shared", "-Wa,--noexecstack", language="assembler", source="""
        outer: .skip 16; inner: .skip 8; .size inner, 8; .skip 8; .size outer, 32; .skip 8
        last: .skip 1; .size last, 1
        """)
    where, start = object_of(program), offsets(program)["outer"]
    stack = [(where, start + at) for at in (40, 32, 31, 24, 23, 16, 15, 0)]
    names = ["last", *unnamed(stack[1:2]), "outer", "outer", "inner", "inner", "outer", "outer"]
    assert pevd.names(*stack) == names == [pevd.names(frame)[0] for frame in stack]


def test_cpp_and_rust_names_are_demangled(pevd, program):
    rust = ["_ZN4core3fmt5write17h0123456789abcdefE", "_RNvNtCs1234_7mycrate3foo3bar"]
    source = f"""
        namespace n {{ template<class T> struct S {{ static void f(T) {{}} }}; }}
        extern "C" void {rust[0]}() {{}}
        extern "C" void {rust[1]}() {{}}
        int main() {{ n::S<int>::f(1); }}"""
    stack = frames(compile_to(program, source=source, language="c++"), "_ZN1n1SIiE1fEi", *rust)
    assert pevd.names(*stack) == ["n::S<int>::f", "core::fmt::write", "mycrate::foo::bar"]


def test_the_vdso_is_named_only_for_a_caller_of_our_own_kind(pevd, program, tmp_path):
    with open("/proc/self/maps") as maps, open("/proc/self/mem", "rb", buffering=0) as memory:
        start, end = (int(n, 16) for n in re.search(r"(\w+)-(\w+) .*vdso", maps.read()).groups())
        (tmp_path / "vdso").write_bytes(os.pread(memory.fileno(), end - start, start))
    symbols = run("nm", "--dynamic", tmp_path / "vdso").decode()
    frame = Object(FILE, "[vdso]"), int(re.search(r"(\w+) . \w*clock_getres", symbols)[1], 16)
    narrow = compile_to(tmp_path / "narrow", "-m32", "-shared", "-nostdlib", source="void f() {}")

    assert pevd.names(*frames(compile_to(program), "main"), frame)[1].endswith("clock_getres")
    assert pevd.names(*frames(narrow, "f"), frame) == ["f", *unnamed([frame])]
    assert pevd.names(frame) == unnamed([frame])


def test_what_is_no_program_is_passed_over(pevd, program, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    (tmp_path / "text").write_text("#!/bin/sh\n" * 20)
    files = [Object(FILE, str(tmp_path / name), "abcd") for name in ("fifo", "text", "gone", "bin")]
    files += [Object(FILE, str(compile_to(program)), bad) for bad in ("", "../x", "inode-1")]
    stack = [(file, offsets(program)["main"]) for file in files]

    pevd.keep(*files, pid=os.getpid())
    assert list(pevd.store.iterdir()) == []
    assert pevd.names(*stack) == unnamed(stack)


def test_a_damaged_program_harms_nothing(pevd, program):
    whole, stack = compile_to(program, source="int main() {}").read_bytes(), []
    main, chance = offsets(program)["main"], random.Random(1)
    for i in range(200):
        data = bytearray(whole)
        for _ in range(30):
            data[chance.randrange(-3000, 900)] = chance.choice([0, 1, 128, 255])
        path = program.with_name(str(i))
        path.write_bytes(data if i % 8 else data[:chance.randrange(len(data))])
        stack.append((Object(FILE, str(path), f"inode-{path.stat().st_ino}-{2**62}"), main))

    pevd.keep(*(file for file, _ in stack))
    names, warnings = pevd.names_and_warnings(*stack)
    assert len(names) == len(stack)
    assert re.fullmatch(r"(pevd-worker: No names are taken from .*\n){0,10}", warnings)


def test_the_store_stays_within_16_mib(pevd, program):
    compile_to(program, NO_BUILD_ID)
    pevd.put("run/pevd/symbols/00", os.urandom((16 << 20) - 100_000))
    pevd.keep(*(object_of(shutil.copy(program, program.with_name(str(i)))) for i in range(20)))

    used = copies(pevd).values()
    assert 1 < len(used) < 20 and sum(used) <= 16 << 20


def execs_of(program, n):
    """A program without a build ID has another identity each time that it is run."""
    first = object_of(program)
    stem, _, when = first.identity.rpartition("-")
    return [replace(first, identity=f"{stem}-{int(when) + i}") for i in range(n)]


def test_a_program_without_a_build_id_is_stored_and_counted_once(pevd, program):
    execs = execs_of(compile_to(program, NO_BUILD_ID), 50)
    main = offsets(program)["main"]
    pevd.put("run/pevd/symbols/00", os.urandom((16 << 20) - 100_000))
    pevd.keep(*execs)
    assert len(copies(pevd)) == 2

    written = program.stat().st_ctime_ns
    newer = compile_to(program.with_name("new"), NO_BUILD_ID, "-Dhidden=other").read_bytes()
    while program.stat().st_ctime_ns == written:
        program.write_bytes(newer)
    stack = frames(program, "other")
    pevd.keep(stack[0][0])
    program.unlink()
    assert pevd.names(*((each, main) for each in execs), *stack) == ["main"] * 50 + ["other"]


def test_endless_execs_neither_fill_the_store_nor_shut_others_out(pevd, program):
    pevd.keep(*execs_of(compile_to(program, NO_BUILD_ID), 8300))
    assert len(list(pevd.store.iterdir())) == 8192 + 1

    other = object_of(shutil.copy(program, program.with_name("other")))
    execs = execs_of(program.with_name("other"), 100)
    pevd.keep(other, *execs)
    assert all((pevd.store / each.identity).exists() for each in [other, *execs])
    assert len(list(pevd.store.iterdir())) == 8192 + 3


def test_the_keeper_needs_few_libraries(pevd):
    needed = re.findall(r"NEEDED +(\w+)", run("objdump", "-p", pevd.keeper).decode())
    assert sorted(needed) == ["libc", "libelf"]


def unwind_tables(path):
    """The bytes of .eh_frame_hdr and .eh_frame, as slices of the file."""
    listing = run("readelf", "--wide", "--sections", path).decode()
    found = re.findall(r"\.eh_frame\w* +\w+ +\w+ (\w+) (\w+)", listing)
    assert len(found) == 2
    return [slice(int(at, 16), int(at, 16) + int(size, 16)) for at, size in found]


MANY_FUNCTIONS = SOURCE + "".join(f"void f{i}(void) {{}}" for i in range(2000))


@pytest.mark.parametrize("has_sections", [True, False])
def test_a_copy_has_the_unwind_tables(pevd, program, has_sections):
    where = object_of(compile_to(program, source=MANY_FUNCTIONS))
    tables, data = unwind_tables(program), bytearray(program.read_bytes())
    if not has_sections:
        data[40:48], data[60:64] = bytes(8), bytes(4)  # e_shoff; e_shnum and e_shstrndx
        program.write_bytes(data)

    pevd.keep(where)
    kept = (pevd.store / where.identity).read_bytes()
    assert [kept[table] for table in tables] == [data[table] for table in tables]
    assert sum(copies(pevd).values()) < 300_000


def test_unwind_tables_push_no_names_out(pevd, program):
    stack = frames(compile_to(program, source=MANY_FUNCTIONS), *NAMES)
    tables = unwind_tables(program)
    pevd.put("run/pevd/symbols/00", os.urandom((16 << 20) - 100_000))
    pevd.keep(stack[0][0])
    program.unlink()

    assert pevd.names(*stack) == NAMES and (pevd.store / "00").exists()
    assert not any((pevd.store / stack[0][0].identity).read_bytes()[tables[0]])
