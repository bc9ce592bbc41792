# SPDX-License-Identifier: GPL-2.0
"""Real ELF files, and what binutils say about them."""

import re
import time

from exporting import FILE, Object, run

SOURCE = """
#include <unistd.h>
const char ballast[1 << 20] = { 1 };
static int hidden(void) { return 1; }
int shown(void) { return hidden(); }
extern int __shown(void) __attribute__((alias("shown")));
int main(void) { char c; return write(1, "", 1) + read(0, &c, 1) + shown(); }
"""


def compile_to(path, *flags, source=SOURCE, language="c"):
    path.parent.mkdir(parents=True, exist_ok=True)
    run("gcc", "-x", language, "-", "-Wl,--build-id", "-o", path, *flags, input=source.encode())
    return path


def identity(path):
    if match := re.search(r"Build ID: (\w+)", run("readelf", "--notes", path).decode()):
        return match[1]
    return f"inode-{path.stat().st_ino}-{time.clock_gettime_ns(time.CLOCK_BOOTTIME) + 10**6}"


def object_of(path):
    return Object(FILE, str(path), identity(path))


def offsets(path):
    """Where each function begins in the file."""
    listing = run("objdump", "--disassemble", "--file-offsets", path).decode()
    found = re.findall(r"^\w+ <(.*)> \(File Offset: (\w+)\):$", listing, re.MULTILINE)
    return {name: int(offset, 16) for name, offset in found}


def segments(path):
    """The offset, address and size of each that holds code."""
    listing = run("readelf", "--wide", "--segments", path).decode()
    found = re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R.E", listing)
    return [tuple(int(number, 16) for number in numbers) for numbers in found]


def frames(path, *functions):
    where, offset = object_of(path), offsets(path)
    return [(where, offset[function] + 1) for function in functions]


def unnamed(stack):
    return [f"{where.name.rsplit('/')[-1]}+{offset:#x}" for where, offset in stack]


def mini_debug_info(path):
    """What goes into .gnu_debugdata, before it is packed: the functions that .dynsym lacks."""
    def functions(*flags):
        listing = run("nm", "--defined-only", *flags, path).decode()
        return set(re.findall(r" [Tt] (\S+)", listing))

    inner = path.with_suffix(".mini")
    run("objcopy", "--only-keep-debug", path, inner)
    run("objcopy", "--strip-all", *(f"-K{name}" for name in functions() - functions("-D")), inner)
    return inner.read_bytes()


def split_debug(path, debug):
    """Strips the program, and links it to its new debug file."""
    debug.parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", path, debug)
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", path)
