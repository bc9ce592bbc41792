# SPDX-License-Identifier: GPL-2.0
"""The flight recorder's memory, as <linux/perf_flight.h> has it, for tests and the fuzzer."""

import lzma
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from . import paths

FIXTURES = paths.TESTS / "fixtures/flight-v1"
AREAS = ["symbols", "boot", "panic", "modules", "state", "rare",
         "task", "counts", "phases", "wakes", "clock", "samples"]
FIRST_LANE_AREA = AREAS.index("task")
HEADER = struct.Struct(f"=Q2I2Q2I{2 * len(AREAS)}I")
HEAD = struct.Struct("=IH2B2IQ")
SLOT = 64
PRIME = 0x61c8864680b583eb
# In place of a check, this has tests/fuzz/fuzz-flight.c put in the right one.
SEAL_ME = 0x5ea15ea1
# How many records a seed keeps of each area.
KEPT = {"boot": 12, "panic": 2, "modules": 2, "rare": 6, "phases": 3}


@dataclass(frozen=True)
class Record:
    offset: int
    position: int
    data: bytes

    @property
    def time(self) -> int:
        return int(HEAD.unpack_from(self.data)[-1])

    @property
    def body(self) -> bytes:
        return self.data[HEAD.size:]


def load(name: str) -> bytes:
    return lzma.decompress((FIXTURES / f"{name}.xz").read_bytes())


def digest(seed: int, data: bytes) -> int:
    for word, in struct.iter_unpack("=Q", data):
        seed = (seed ^ word) * PRIME % 2**64
        seed ^= seed >> 32
    return seed % 2**32


def place(region: bytes, area: str, lane: int = 0) -> range:
    offset, size = HEADER.unpack_from(region)[7 + 2 * AREAS.index(area):][:2]
    return range(offset + lane * size, offset + (lane + 1) * size)


def _scan(region: bytes, span: range) -> Iterator[Record]:
    nonce, ring = HEADER.unpack_from(region)[3], region[span.start:span.stop] * 2
    for at in range(0, len(span), SLOT):
        check, size, kind, _, _, lap, _ = HEAD.unpack_from(ring, at)
        data = ring[at:at + size]
        if (kind and HEAD.size <= size <= min(len(span), 4096) and size % 8 == 0 and
                check == digest((nonce + span.start + at) % 2**64, bytes(4) + data[4:])):
            yield Record(span.start + at, lap * len(span) + at, data)


def records(region: bytes, area: str, lane: int = 0) -> list[Record]:
    """Those that are intact, oldest first."""
    return sorted(_scan(region, place(region, area, lane)), key=lambda record: record.position)


def _cut(region: bytes, area: str, lane: int) -> bytes:
    found = records(region, area, lane)
    if area == "symbols":
        data = [found[0].data[:4] + struct.pack("=H", 1000) + found[0].data[6:1000]]
    else:
        n = KEPT.get(area, 2)
        data = [record.data for record in (found[:n] if area in ("boot", "panic") else found[-n:])]
    return b"".join(struct.pack("=I", SEAL_ME) + item[4:12] + bytes(4) + item[16:] +
                    bytes(-len(item) % SLOT) for item in data)


def _seed(region: bytes) -> bytes:
    header = list(HEADER.unpack_from(region))
    out = bytes(HEADER.size + -HEADER.size % SLOT)
    for number, area in enumerate(AREAS):
        lanes = [_cut(region, area, lane)
                 for lane in range(header[6] if number >= FIRST_LANE_AREA else 1)]
        size = max(map(len, lanes))
        header[7 + 2 * number:9 + 2 * number] = len(out), size
        out += b"".join(lane.ljust(size, b"\0") for lane in lanes)

    header[2], header[5] = SEAL_ME, len(out)
    return HEADER.pack(*header) + out[HEADER.size:]


def seeds(programs: Path) -> list[bytes]:
    """Each real region with a few records of each area, so that mutation often hits them."""
    return [_seed(load(path.stem)) for path in sorted(FIXTURES.glob("*.xz"))]
