# SPDX-License-Identifier: GPL-2.0
"""Seeds for the unwinder's fuzz targets: a small program, and requests about stacks in it."""

import struct
import tempfile
from pathlib import Path

from . import cache, paths, proc

# The functions of tests/fuzz/tables.s.
ENTRY, THREAD, PLAIN, FRAMED, SIGNAL, REALIGNED, PLT, BARE = range(8)
CODE, STACK = 0x7f0000000000, 0x7ffe00000000
# See model/unwinding.h and fuzz-request.c.
KERNEL, SAMPLER, SLEEPS, REQUEST = range(4)
BOOTING, RELEASE = 1, 2
FIRST_POSITION = 2**64 - 1024
FILES = b"aa /code\0 [vdso]\0inode-1-1 /gone\0 //anon\0"
PERF_REGISTERS = 0xff0fff


def program(*flags: str) -> bytes:
    """Of little more than a kilobyte, so that mutation often hits its tables."""
    with tempfile.TemporaryDirectory() as name:
        proc.run(["gcc", "-shared", "-s", "-nostdlib", *flags,
                  "-Wl,-e,_start,-z,noseparate-code,-z,norelro,-z,max-page-size=16",
                  paths.TESTS / "fuzz/tables.s", "-o", Path(name) / "code"])
        return (Path(name) / "code").read_bytes()


def table_seeds(programs: Path) -> list[bytes]:
    return [program(), program("-Wl,--no-eh-frame-hdr"), program("-Wl,--no-as-needed", "-lc")]


def go_seeds(programs: Path) -> list[bytes]:
    """The table of the smallest program that Go makes."""
    def build(out: Path) -> None:
        (out / "empty.go").write_text("package main\nfunc main() {}\n")
        proc.run(["go", "build", "empty.go"], cwd=out,
                 env={"GOCACHE": str(out / "cache"), "GO111MODULE": "off"})
        proc.run(["objcopy", "-O", "binary", "-j", ".gopclntab", "empty", "table"], cwd=out)

    folder = cache.artefact("go-table", cache.key(proc.output(["go", "version"])), build)
    return [(folder / "table").read_bytes()]


def _words(*words: int) -> bytes:
    return struct.pack(f"={len(words)}Q", *words)


def _step(target: int, body: bytes) -> bytes:
    body += bytes(-len(body) % 8)
    return struct.pack("=BxHI", target, len(body) // 8, 0) + body


def _copy(source: int, key: int, pc: int, fp: int, stack: list[int]) -> bytes:
    places, n = ({8: pc, 6: fp, 7: STACK}, 20) if source == KERNEL else \
        ({16: pc, 4: fp, 19: STACK}, 21)
    header = struct.pack("=8xQ2I2Q", key, 2, 2, STACK, PERF_REGISTERS * (source == KERNEL))
    return _step(source, header + _words(*(places.get(i, 0) for i in range(n)), *stack))


def _job(source: int, key: int, chain: list[int], continues: bool = False) -> bytes:
    return struct.pack("=Q4I2HI", key, 2, 2, 0, 4, source, continues, len(chain)) + _words(*chain)


def _request(flags: int, jobs: bytes, release: int = 0) -> bytes:
    regions = b"".join(_words(CODE + n * 4096, CODE + (n + 1) * 4096, 0, n) for n in range(4))
    return _step(REQUEST, _words(flags, *[0] * 8, release, len(regions), len(jobs), len(FILES))
                 + regions + jobs + FILES)


def request_seeds(programs: Path) -> list[bytes]:
    entry, = struct.unpack_from("=Q", program(), 24)
    at = [CODE + entry + 16 * function + 4 for function in range(8)]
    stacks = [
        (at[PLAIN], STACK + 16, [0, at[FRAMED], 0, at[THREAD]]),
        (at[PLT], 0, [at[SIGNAL], STACK + 32, at[PLAIN], 0, 0, at[ENTRY]]),
        (at[REALIGNED], STACK + 8, [STACK + 32, 0, 0, at[THREAD]]),
        (at[BARE], STACK + 8, [0, STACK + 24, CODE + 3 * 4096 + 1, 0, at[THREAD]]),
    ]
    sleep = _copy(SLEEPS, 1, *stacks[0])
    return [
        *(_copy(n % 2, 1, *stack) + _request(BOOTING, _job(n % 2, 1, [stack[0]]))
          for n, stack in enumerate(stacks)),
        _request(0, _job(SAMPLER, 0, [at[FRAMED], at[FRAMED], at[THREAD]])
                 + _job(SAMPLER, 0, [CODE + 4096 + 0xa00]) + _job(SAMPLER, 0, [CODE + 2 * 4096])),
        sleep + _request(RELEASE, b"", FIRST_POSITION + len(sleep) - 8)
        + _request(0, _job(SLEEPS, 1, [at[PLAIN]], True) + _job(SLEEPS, 1, [at[PLAIN]])),
    ]
