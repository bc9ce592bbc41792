# SPDX-License-Identifier: GPL-2.0
"""Functions that have no symbol, against what readelf finds in .eh_frame."""

import bisect
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from exporting import Request, run
from programs import SOURCE, compile_to, object_of, offsets, segments, unnamed

LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")
THROWING = """
#include <string>
static void thrower(const std::string &s) { throw s; }
int main() { try { thrower(std::string(99, 'x')); } catch (...) { return 1; } }
"""


def readelf(*arguments):
    return run("readelf", "--wide", "--debug-dump=no-follow-links", *arguments).decode()


def functions(path):
    found = re.findall(r" FDE cie=\w+ pc=(\w+)\.\.(\w+)", readelf("--debug-dump=frames", path))
    return sorted((int(start, 16), int(end, 16)) for start, end in found if start != end)


def exported(path):
    found = re.findall(r": (\w+) +(\w+) I?FUNC +\w+ +\w+ +\d", readelf("--dyn-syms", path))
    return [range(int(start, 16), int(start, 16) + int(size, 0)) for start, size in found]


def name_each(pevd, where, places):
    request = Request()
    for offset in places:
        request.add([(where, offset)], task=str(offset))
    lines = pevd.work(request, "profile", "folded").decode().splitlines()
    return dict((int(task), name) for task, name in (line[:-2].split(";") for line in lines))


def check_against_readelf(pevd, path, prepare=lambda where: None):
    """Both ends of 1,500 functions, the bytes beside them, and places anywhere in the code."""
    (offset, address, size), = segments(path)
    known, symbols, chance = functions(path), exported(path), random.Random(1)
    wanted = {at for start, end in chance.sample(known, min(len(known), 1500))
              for at in (start - 1, start, end - 1, end)}
    wanted |= {address + chance.randrange(size) for _ in range(500)}
    wanted = sorted(at for at in wanted if address <= at < address + size)
    has_symbol = {at for symbol in symbols for at in wanted[
        bisect.bisect_left(wanted, symbol.start):bisect.bisect_left(wanted, symbol.stop)]}

    where = object_of(path)
    prepare(where)
    names = name_each(pevd, where, [at - address + offset for at in wanted])
    expected, covered = {}, 0
    for at in wanted:
        start, end = known[bisect.bisect(known, (at, 2**64)) - 1]
        if at in has_symbol:
            assert "+0x" not in names.pop(at - address + offset)
        else:
            covered += start <= at < end
            place = (start if start <= at < end else at) - address + offset
            expected[at - address + offset] = f"{path.name}+{place:#x}"
    assert names == expected
    assert 0 < covered < len(expected)


@pytest.mark.parametrize("path", ["/usr/bin/gzip", "/usr/bin/sort", "/usr/bin/python3",
                                  LIBRARIES / "libc.so.6", LIBRARIES / "libstdc++.so.6"],
                         ids=lambda path: Path(path).name)
def test_each_function_of_a_debian_program_is_one_frame(pevd, path):
    check_against_readelf(pevd, Path(path).resolve())


@pytest.mark.parametrize("flags", [
    ["-no-pie"], ["-static"], ["-Wl,--no-eh-frame-hdr"], ["-Wl,-z,noseparate-code"],
    ["-fno-pic", "-no-pie", "-mcmodel=large", "-fno-dwarf2-cfi-asm"],
], ids=" ".join)
def test_the_way_a_program_was_linked_makes_no_difference(pevd, tmp_path, flags):
    path = compile_to(tmp_path / "program", "-s", *flags, "-lstdc++", source=THROWING,
                      language="c++")
    check_against_readelf(pevd, path)


def test_nor_does_its_word_size(pevd, tmp_path):
    source = 'static int f(int n) { return n; } asm(".skip 8"); int g(int n) { return f(n); }'
    check_against_readelf(pevd, compile_to(tmp_path / "library", "-m32", "-shared", "-nostdlib",
                                           "-fPIC", "-s", source=source))


def test_a_kept_copy_tells_the_same(pevd, tmp_path):
    path = Path(shutil.copy("/usr/bin/gzip", tmp_path))
    check_against_readelf(pevd, path, lambda where: (pevd.keep(where), path.unlink()))


def test_code_without_an_entry_borrows_neither_a_name_nor_a_start(pevd, tmp_path):
    path = compile_to(tmp_path / "library", "-shared", "-Wa,--noexecstack", language="assembler",
                      source="""
        .globl named; named: .cfi_startproc; .skip 8; .size named, 8; .skip 8; .cfi_endproc
        .skip 8; .cfi_startproc; .skip 8; .cfi_endproc; .skip 8
        """)
    start = offsets(path)["named"]
    run("strip", path)
    where = object_of(path)
    assert pevd.names(*((where, start + at) for at in (7, 15, 16, 23, 24, 31, 32))) == [
        "named", *unnamed([(where, start + at) for at in (0, 16, 23, 24, 24, 32)])]


def test_little_is_read_of_large_tables(pevd, tmp_path):
    source = SOURCE + "".join(f"void f{i}(void) {{}}" for i in range(10000))
    path = compile_to(tmp_path / "program", source=source)
    start = offsets(path)["f7000"]
    run("strip", path)
    where = object_of(path)

    output = subprocess.run(
        ["strace", "-P", path, "-e", "trace=read,pread64,mmap", pevd.worker, "profile", "folded"],
        input=pevd.encode(Request().add([(where, start + 2)])), env=pevd.env, check=True,
        capture_output=True)
    assert output.stdout.decode() == f"task;program+{start:#x} 1\n"
    assert 0 < sum(map(int, re.findall(rb"\) += (\d+)\n", output.stderr))) < 20_000
    assert b"mmap" not in output.stderr
