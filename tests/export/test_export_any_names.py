# SPDX-License-Identifier: GPL-2.0
"""A task, a unit, a path and a symbol of any bytes, as each format's own reader finds them."""

import re
from xml.etree import ElementTree

import pytest

from exporting import FILE, KERNEL, Object, Request, run

NAME = bytes(byte for byte in range(1, 256) if byte not in b"\\/@\t\n") + "\u202e]]> 1".encode()
BASE = 0xffffffff81000000


def unescaped(text):
    assert text.isprintable()
    return re.sub(rb"\\x([0-9a-f]{2})", lambda found: bytes.fromhex(found[1].decode()),
                  text.encode())


@pytest.fixture
def request_(pevd):
    pevd.put("proc/kallsyms",
             b"%x T _stext\n%x t s%s\n%x T _etext\n" % (BASE, BASE, NAME, BASE + 9))
    name = NAME.decode(errors="surrogateescape")
    return Request(unit=f"u\n{name}").add(
        [(Object(FILE, f"/p\n{name}"), 1), (Object(KERNEL), BASE)], weight=7, task=f"t\n{name}",
        unit=f"u\n{name}")


STACK = [b"t\n" + NAME, b"p\n" + NAME + b"+0x1", b"s" + NAME]


def test_a_folded_line_has_them_whole(pevd, request_):
    line, = pevd.export(request_, "folded").read_text().splitlines()
    stack, weight = line.rsplit(" ", 1)
    assert ([unescaped(frame) for frame in stack.split(";")], weight) == (STACK, "7")


def test_the_flame_graph_is_xml_that_has_them_as_text(pevd, request_):
    root = ElementTree.parse(pevd.export(request_, "svg")).getroot()
    labels = [unescaped(box.find("{*}text").text) for box in root.find("*[@id='boxes']")]
    assert labels == [b"all", *STACK]
    assert b"unit u\n" + NAME in unescaped(root.find("*[@id='filters']").text)


def test_perf_prints_them_as_text(pevd, request_):
    printed = run("perf", "script", "-F", "comm,ip,sym", "-i", pevd.export(request_, "perf"))
    lines = [unescaped(line.strip()) for line in printed.decode().splitlines() if line]
    assert [name in line for name, line in zip([STACK[0], *STACK[:0:-1]], lines)] == [True] * 3
