# SPDX-License-Identifier: GPL-2.0
"""The blocks of a history file, by docs/history-format.md alone, and its fuzz target's seeds."""

import struct
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

PAGE, FIXED = 4096, 88
# As in fuzz-history.c.
BOOT_ID = "f" * 32


@dataclass
class Block:
    offset: int
    header: bytes
    parts: list[bytes]


def blocks(data: bytes) -> Iterator[Block]:
    offset = 0
    while offset < len(data):
        at = offset + FIXED + 16 * data[offset + 7]
        block = Block(offset, data[offset:at], [])
        for size in struct.unpack_from("<4I", data, offset + 64):
            block.parts.append(data[at:at + size])
            at += size
        yield block
        offset = at + -at % PAGE


def _unpacked(data: bytes) -> bytes:
    """Each header, and each part with its size in front, for the target to pack again."""
    out = b""
    for block in blocks(data):
        out += block.header
        for part in block.parts:
            raw = part and subprocess.check_output(["zstd", "-dc"], input=part)
            out += struct.pack("=H", len(raw)) + raw
    return out


def _chunk(start: int, more: str) -> str:
    return f"""
        chunk {BOOT_ID}
        clock 0 5
        clock {start + 30} 1798761600
        event cpu_clock ns,sampled cpu-clock 9
        event oom recorded,tracepoint
        slice {start} {start + 20} initrd
        count cpu_clock 5,600 1
        sample cpu_clock a.service a 0 2 14 main@/bin/a;f;sys@[kernel]
        slice {start + 20} {start + 60}
        count cpu_clock =7
        count oom - 0 1 2
        sample cpu_clock a.service a 0 1 7 main@/bin/a;f;sys@[kernel]
        sample cpu_clock b.service b 1 300 9 [folded];g{start}
        hit oom {start + 40} 1 pid=-7 comm=x
        {more}
        append"""


def seeds(programs: Path) -> list[bytes]:
    histories = [_chunk(0, ""),
                 _chunk(0, "slice 60 70\nopen") + _chunk(60, "slice 120 999 runtime suspended")]
    found = []
    for text in histories:
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run([programs / "../minutes/minutes-tool-fast", "write", folder],
                           input=text.encode(), check=True)
            found += [path.read_bytes() for path in Path(folder).iterdir()]
    return [*map(_unpacked, found), found[0].rstrip(b"\0")]
