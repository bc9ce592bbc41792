# SPDX-License-Identifier: GPL-2.0
"""Anonymous code, named from the /tmp/perf-PID.map that its process sees."""

import os
import socket
import struct
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from exporting import FILE, Object
from namespaces import contained

KEEP_REST = 4
BASE = 0x7f0000001000


class Jit:
    def __init__(self, pevd, pid, own_pid):
        self.pevd, self.pid = pevd, pid
        self.map = Path(f"/proc/{pid}/root/tmp/perf-{own_pid}.map")
        now = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
        self.code = Object(FILE, "//anon", f"jit-{pid}-{now}")

    def keep(self, text=None, mode="wb"):
        if text is not None:
            with open(self.map, mode) as file:
                file.write(text)
        self.pevd.keep(self.code, pid=self.pid)

    def keep_rest(self):
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with ours, theirs:
            words = [f"{word}\0".encode() for word in (self.pid, self.code.identity, "//anon")]
            ours.send(b"".join(struct.pack("Q", len(word)) + word for word in words)
                      + struct.pack("Q", KEEP_REST))
            ours.shutdown(socket.SHUT_WR)
            subprocess.run([self.pevd.keeper, "-"], stdin=theirs, env=self.pevd.env, check=True)

    def names(self, *offsets):
        names = self.pevd.names(*((self.code, BASE + offset) for offset in offsets))
        return [None if name == f"anon+{BASE + offset:#x}" else name
                for name, offset in zip(names, offsets)]


def line(offset, size, name, end=b"\n"):
    return b"%x %x %s%s" % (BASE + offset, size, name, end)


@contextmanager
def running(pevd):
    with contained(Path("/tmp"), "echo; read -r _ || :") as pid:
        yield Jit(pevd, pid, pid)


@pytest.fixture
def jit(pevd):
    with running(pevd) as made:
        yield made


def test_a_line_names_just_its_bytes_also_after_the_process_has_ended(pevd):
    with running(pevd) as jit:
        jit.keep(line(16, 16, b"first") + line(48, 1, b"second"))
    assert jit.names(15, 16, 31, 32, 48, 49) == [None, "first", "first", None, "second", None]


@pytest.mark.parametrize("text, name", [
    (line(0, 8, b"f", b"\r\n"), "f"),
    (b"\xef\xbb\xbf" + line(0, 8, b"f"), "f"),
    (b"  0x%016X\t0X8  f\n" % BASE, "f"),
    (b"\n# words\nzz 1 g\n" + line(0, 8, b"f") + b"\n%x\n%x -1 g\n1%016x 8 g\n" % ((BASE,) * 3),
     "f"),
    (line(0, 8, b"JS:*run /node_modules/@a/b c.js:1:2"), "JS:*run /node_modules/@a/b c.js:1:2"),
    (line(0, 8, b"\xff\0\x1b\r\xc3\xa9"), "\\xff\\x00\\x1b\\x0dé"),
    (line(0, 8, b"x" * 100_000), "x" * 1023),
    (line(0, 2**64 - 1, b"f"), "f"),
    (line(0, 0, b"f"), None),
    (line(0, 8, b"function_cut_sh", b""), None),
    (line(0, 8, b"old") + line(0, 8, b"ne", b""), None),
    (line(0, 8, b"f") + b"7f00", "f"),
], ids=["crlf", "bom", "spelling", "junk", "at-sign", "bytes", "long", "endless", "empty", "cut",
        "cut-replacement", "cut-address"])
def test_a_map_is_read_as_programs_really_write_it(jit, text, name):
    jit.keep(text)
    assert jit.names(4) == [name]


def test_later_lines_replace_earlier_ones_as_the_map_grows_or_is_written_anew(jit):
    jit.keep(line(0, 64, b"old") + line(16, 16, b"in", b""))
    jit.keep(b"ner\n" + line(24, 16, b"new"), "ab")
    assert jit.names(0, 16, 24, 39, 40) == ["old", "inner", "new", "new", "old"]

    jit.keep(line(0, 8, b"anew" * 50))
    assert jit.names(0, 16) == ["anew" * 50, None]


def test_many_lines_over_many_addresses_take_no_more_than_their_sum(jit):
    jit.keep(line(0, 1 << 20, b"f") * 300_000)
    began = time.monotonic()
    assert jit.names(*range(30_000)) == ["f"] * 30_000
    assert time.monotonic() - began < 20


def test_the_pid_is_the_processs_own(pevd):
    with contained(Path("/tmp"), "echo; read -r _ || :", "--pid", "--fork") as parent:
        pid = int(Path(f"/proc/{parent}/task/{parent}/children").read_text())
        jit = Jit(pevd, pid, 1)
        jit.map.with_name(f"perf-{pid}.map").write_bytes(line(0, 8, b"outer"))
        jit.keep(line(0, 8, b"inner"))
    assert jit.names(0) == ["inner"]


def test_a_link_is_no_map(jit):
    jit.map.with_name("real").write_bytes(line(0, 8, b"f"))
    jit.map.symlink_to("real")
    jit.keep()
    assert jit.names(0) == [None]


def test_a_pipe_is_no_map(jit):
    os.mkfifo(jit.map)
    jit.keep()
    assert jit.names(0) == [None]


def test_a_later_process_with_the_pid_lends_no_names(jit):
    jit.code = Object(FILE, "//anon", f"jit-{jit.pid}-1")
    jit.keep(line(0, 8, b"f"))
    assert jit.names(0) == [None]


def test_a_map_that_an_earlier_process_has_left_is_not_read(pevd):
    script = "echo; read -r _; sh -c 'echo $$ >pid; read -r _' || :"
    with contained(Path("/tmp"), script, "--pid", "--fork") as parent:
        shell = int(Path(f"/proc/{parent}/task/{parent}/children").read_text())
        tmp = Path(f"/proc/{shell}/root/tmp")
        for own_pid in range(2, 10):
            (tmp / f"perf-{own_pid}.map").write_bytes(line(0, 8, b"stale"))
        time.sleep(0.05)
        Path(f"/proc/{shell}/fd/0").write_text("\n")
        while not ((tmp / "pid").exists() and (tmp / "pid").read_text()):
            time.sleep(0.01)

        jit = Jit(pevd, int(Path(f"/proc/{shell}/task/{shell}/children").read_text()),
                  int((tmp / "pid").read_text()))
        assert jit.map.exists()
        jit.keep()
        assert jit.names(0) == [None]
        jit.keep(line(0, 8, b"fresh"))
        assert jit.names(0) == ["fresh"]


@pytest.mark.parametrize("mode, names", [("ab", ["early", "late"]), ("wb", ["early", None])])
def test_only_what_was_appended_is_read_once_the_process_has_ended(pevd, mode, names):
    with contained(Path("/tmp"), "sleep 1000 & echo $! >pid; echo; read -r _ || :") as shell:
        pid = int(Path(f"/proc/{shell}/root/tmp/pid").read_text())
        jit = Jit(pevd, pid, pid)
        jit.keep(line(0, 8, b"early"))
        os.kill(pid, 9)
        with open(f"/proc/{shell}/root/tmp/{jit.map.name}", mode) as file:
            file.write(line(8, 8, b"late") * 3)
        jit.keep_rest()
    assert jit.names(0, 8) == names


def test_a_map_past_8_mib_gives_no_names_and_is_told_of_once(pevd, jit):
    first = line(0, 8, b"f")
    jit.keep(first + b"\n" * ((8 << 20) - len(first)))
    assert jit.names(0) == ["f"]

    told = []
    for _ in range(2):
        with open(jit.map, "ab") as file:
            file.write(b"\n")
        told.append(subprocess.run([pevd.keeper, str(jit.pid), jit.code.identity, "//anon"],
                                   env=pevd.env, capture_output=True, text=True).stderr)
    assert f"/tmp/{jit.map.name}: it has more than 8 MiB" in told[0] and told[1] == ""
    assert jit.names(0) == [None]
