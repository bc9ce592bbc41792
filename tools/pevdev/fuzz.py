# SPDX-License-Identifier: GPL-2.0
"""The fuzz targets' seeds, cut from the real fixtures, and the folder that a target runs in."""

import gzip
import json
import lzma
import shutil
import struct
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from . import fuzzunwind, fuzzwaits, minutes, paths, proc, regions

FIXTURES = paths.TESTS / "fixtures"
RECORDS = FIXTURES / "records-v1"
# Each input that has found a fault, in a folder for its target.
FOUND = paths.TESTS / "fuzz/found"

# See collect/batch.h.
BATCH_HEADER = 48
NO_RING = 2**64 - 1
SAMPLE, MMAP2, KSYMBOL, NOTE_OFF_CPU, NOTE_GAP = 9, 10, 17, 0x10006, 0x1000b
CHECKPOINT = FIXTURES / "checkpoint-v3"
# The rows of fuzz-record.c, and one more for the round trip.
RECORD_ROWS = 10
WHY_ROW = 8
# The real records that are cut down have none.
MAPPINGS = [{"name": "[kernel]"}, {"name": "gone", "build_id": "ab" * 16 + "0" * 8},
            {"name": "read", "build_id": "cd" * 20, "offset": 4096, "address": 8192, "size": 4096}]
RECORD_PARTS = ["summary", "owners", "functions", "recorded", "profile", "jobs", "waits",
                "shutdown"]
# Records with waits, and the jobs that a seed keeps of each.
WAITS = {
    "socket": ["lookup.socket", "lookup.service", "asker.service"],
    "twice": ["prepare.service", "first.service", "second.service"],
    "missing-disk": ["dev-disk-by\\x2dlabel-gone.device", "srv-gone.mount", "local-fs.target"],
    "endless": ["endless.service"],
}
CULPRIT = "systemd-tmpfiles-setup.service"
BUDGETS = """[Budget]
Boot=1s
Unit=* 20s
Initcall=* 2s
Module=* 2s
Count=sched_switch 1000000
"""

Record = dict[str, Any]


def batches() -> Iterator[bytes]:
    data = gzip.decompress((CHECKPOINT / "checkpoint.gz").read_bytes())
    at = first = 32
    while at < len(data):
        size, = struct.unpack_from("=I", data, at)
        if at > first:
            yield data[at + 8:at + 8 + size]
        at += 8 + size + -size % 8


def _thinned(batch: bytes) -> bytes:
    """With only the first two records of each kind."""
    kept, at = [batch[:BATCH_HEADER]], BATCH_HEADER
    seen: Counter[tuple[int, ...]] = Counter()
    while at < len(batch):
        kind, misc, size, event = struct.unpack_from("=IHHQ", batch, at + 8)
        key = (kind, misc, event if kind == SAMPLE else 0)
        seen[key] += 1
        if seen[key] <= 2:
            kept.append(batch[at:at + 8 + size])
        at += 8 + size
    return b"".join(kept)


def _item(kind: int, body: bytes, ring: int = NO_RING, misc: int = 0) -> bytes:
    body += bytes(8 - len(body) % 8 + 24)
    return struct.pack("=QIHH", ring, kind, misc, 8 + len(body)) + body


def _module_load() -> bytes:
    """The mapping of a module's init text, and the rare events of its load."""
    names = list(json.loads((CHECKPOINT / "status.json").read_text())["events"])
    text, rare_ring, in_kernel, executable = 0xffffffffc0000000, 1, 1, 5
    hits = {"module_load": struct.pack("=Q2H2H8s", 0, 0, 0, 16, 5, b"loop"),
            "initcall_start": struct.pack("=2Q", 0, text + 8),
            "initcall_finish": struct.pack("=2Qi4x", 0, text + 8, 0)}
    mapping = struct.pack("=2I3Q24x2I", 0, 0, text, 4096, 0, executable, 0) + b"[loop.init]"
    return _item(MMAP2, mapping, rare_ring, in_kernel) + b"".join(
        _item(SAMPLE, struct.pack("=2Q2I2QI", names.index(name) + 1, text, 1, 1, 10**9 + n, 1,
                                  len(raw) + 4) + raw + bytes(4), rare_ring, in_kernel)
        for n, (name, raw) in enumerate(hits.items()))


def _ring_seeds(programs: Path) -> list[bytes]:
    real = sorted(map(_thinned, batches()), key=len)
    # The fixture's batches have no module, and none of these.
    sleep = struct.pack("=6Q2I4H16s2Q", 96, 10**9, 20 * 10**9, 10**9, 10**6, 1, 1, 1, 0, 1, 1, 0,
                        b"sleep", 0xffffffff81000000, 0x401000)
    others = [_item(NOTE_OFF_CPU, sleep), _item(KSYMBOL, struct.pack("=QIHH", 1, 9, 1, 0) + b"f"),
              *(_item(kind, struct.pack("=IIQ", 1, 1, 8))
                for kind in range(0x10000, NOTE_GAP + 1) if kind != NOTE_OFF_CPU)]
    return [*real[-4:], real[len(real) // 2], real[-1] + _module_load() + others[0],
            real[0][:BATCH_HEADER] + b"".join(others)]


def _checkpoint_seeds(programs: Path) -> list[bytes]:
    rings, seeds = _ring_seeds(programs), []
    with workspace("checkpoint") as folder:
        for first, second in zip(rings, rings[1:] + rings):
            (folder / "first").write_bytes(first)
            (folder / "second").write_bytes(second)
            for names in ["first"], ["first", "second"]:
                proc.output([programs / "make-checkpoint", *names], cwd=folder)
                seeds.append((folder / "checkpoint").read_bytes())
    return seeds


def _cut_profile(profile: Record, initcalls: list[int]) -> Record:
    """The heaviest sample of a few kinds, with the innermost frames of its stack."""
    def kind(row: list[int]) -> tuple[int, bool, bool]:
        return row[0], profile["names"][row[4]] == CULPRIT, row[6] in initcalls

    names: dict[str, int] = {}
    calls: list[list[int]] = []
    rows = []

    def name(position: int) -> int:
        return names.setdefault(profile["names"][position], len(names))

    by_weight = sorted(profile["samples"], key=lambda row: int(row[7]))
    for row in {kind(row): row for row in by_weight}.values():
        stack, caller = [profile["calls"][row[2]]], -1
        while stack[0][0] >= 0 and len(stack) < 4:
            stack.insert(0, profile["calls"][stack[0][0]])
        for _, function, kernel in stack:
            calls.append([caller, name(function), kernel])
            caller = len(calls) - 1
        rows.append([*row[:2], caller, name(row[3]), name(row[4]), row[5],
                     initcalls.index(row[6]) if row[6] in initcalls else -1, *row[7:]])
    return {"events": profile["events"], "names": list(names), "calls": calls, "samples": rows,
            "mappings": MAPPINGS,
            "places": [[0, -1] if call[2] else [1 + n % 2, 4096 + n]
                       for n, call in enumerate(calls)]}


def _cut(path: Path) -> Record:
    """A real record of a few kilobytes."""
    record: Record = json.loads(gzip.decompress(path.read_bytes()))
    initcalls = [i for i, call in enumerate(record["initcalls"])
                 if call["name"] in ("acpi_init", "pev_delay_init") or "module" in call][:4]
    if "profile" in record:
        record["profile"] = _cut_profile(record["profile"], initcalls)
    return {
        **record,
        "events": {name: record["events"][name]
                   for name in ("sched_switch", "cpu_clock", "module_load")},
        "initcalls": [record["initcalls"][i] for i in initcalls],
        "units": [unit for unit in record["units"]
                  if unit["name"] in (CULPRIT, "sysroot.mount", "systemd-udevd.service")],
        "functions": {"kernel": [dict(name="f", calls=1, total_ns=3, self_ns=2, sleep_ns=1)]},
        "recorded": [hit for hit in record.get("recorded", []) if hit["name"] == "module_load"][:2],
    }


def _text(record: Record) -> bytes:
    return json.dumps(record, separators=(",", ":")).encode()


def _real(case: str) -> list[Path]:
    return sorted((RECORDS / case).glob("*.json.gz"))


def _tables(programs: Path, text: bytes) -> bytes:
    """The stored parts of a record, with form feeds between them."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "record.json").write_bytes(text)
        proc.output([programs / "../../pevd/cli/pevctl", "show", "record.json", "-o", "record.tar"],
                    cwd=folder)
        proc.output(["tar", "-xf", "record.tar"], cwd=folder)
        proc.output(["zstd", "-dq", *folder.glob("*.zst")])
        parts = [folder / f"{part}.tsv" for part in RECORD_PARTS]
        return b"\f".join(path.read_bytes() if path.exists() else b"" for path in parts)


def _cut_waits(programs: Path) -> Iterator[Record]:
    for name, units in WAITS.items():
        record = json.loads(proc.output([programs / "../../pevd/cli/pevctl", "show",
                                         FIXTURES / f"waits/{name}.tar"]))
        kept = ["format", "version", "boot_id", "end", "phases", "waits"]
        middle = record["waits"]["until_ns"] // 2
        yield {**{key: record[key] for key in kept},
               "wait_gaps": [[middle, middle + 10**8]] if name == "twice" else [],
               **fuzzwaits.cut(record, [*units, "multi-user.target"])}


def _cut_shutdown(programs: Path) -> Record:
    """The keys of a real one, with its slow jobs alone."""
    record = json.loads(proc.output([programs / "../../pevd/cli/pevctl", "show",
                                     FIXTURES / "shutdowns/slow.tar"]))
    slow = sorted({stage["job"] for stage in record["stop_stages"] if "pid" in stage})
    return {"stopped": record["stopped"], "shutdown": record["shutdown"],
            "firmware_ns": 3 * 10**9, "loader_ns": 10**8,
            "stop_jobs": [record["stop_jobs"][job] for job in slow],
            "stop_stages": [{**stage, "job": slow.index(stage["job"])}
                            for stage in record["stop_stages"] if stage["job"] in slow]}


def _waits_seeds(programs: Path) -> list[bytes]:
    return [fuzzwaits.log(record, in_blocks, with_loss=n == in_blocks)
            for n, record in enumerate(_cut_waits(programs)) for in_blocks in (False, True)]


def _record_seeds(programs: Path) -> list[bytes]:
    texts = [_text(_cut(_real(case)[-1])) for case in ("sleeping-unit", "slow-module")]
    forms = [texts[0], _tables(programs, texts[1])]
    shutdown = _cut_shutdown(programs)
    waits = [form for text in (_text({**record, **shutdown}) for record in _cut_waits(programs))
             for form in (text, _tables(programs, text))]
    return [*(b"%d%s" % (row, form) for row in range(RECORD_ROWS)
              for form in (waits if row == WHY_ROW else forms)),
            *(b"%d%s" % (RECORD_ROWS - 1, form) for form in waits[:2]),
            b"%d%s" % (RECORD_ROWS - 1, gzip.compress(texts[1], mtime=0))]


def _put_records(folder: Path) -> None:
    usual = [_cut(path) for path in _real("unchanged")[10:20]]
    slow = [_cut(path) for path in _real("sleeping-unit")]
    other = [{**record, "machine_id": "ab" * 16, "hostname": "other", "boot_id": f"{n:032x}"}
             for n, record in enumerate(usual[:3] + slow)]
    histories: dict[str, list[Record | None]] = {
        "alone": [None],
        "latest": [*usual, *slow[:2], None],
        "earlier": [*usual, None, *slow[:2], {**slow[2], "boot_id": "c" * 32}],
        "fleet": [*other, *usual, *slow[:2], None],
    }
    for name, records in histories.items():
        (folder / name).mkdir()
        for n, record in enumerate(records):
            if record:
                (folder / f"{name}/{n}.json").write_bytes(_text(record))
            else:
                (folder / f"{name}/{n}.json").symlink_to("../input.json")
    (folder / "good.json").write_bytes(_text(usual[-1]))
    (folder / "budgets.conf").write_text(BUDGETS)


def _files(*patterns: str) -> Callable[[Path], list[bytes]]:
    return lambda _: [path.read_bytes() for pattern in patterns
                      for path in sorted(paths.CHECKOUT.glob(pattern))]


def _settings_seeds(programs: Path) -> list[bytes]:
    files = _files("config/profiles/*.conf", "tests/settings/everything.conf")(programs)
    return [files[-1], *(b"".join(line for line in text.splitlines(True) if line[:1] != b"#")
                         for text in files[:-1])]


def _parameter_seeds(programs: Path) -> list[bytes]:
    real = json.loads((FIXTURES / "ledger-v2/status.json").read_text())["events"].values()
    return [line.encode() for line in [
        " ".join(f"perf_persistent={event['definition']}" for event in real),
        "perf_persistent=clear perf_persistent=sched:sched_waking,name=w,period=9,stack,addr=pid",
        'perf_persistent="ftrace:function,func=vfs_*,name=vfs" perf_persistent=cycles,hz=99',
        "perf-persistent-ring=1M perf_persistent_graph=acpi_*,pci_* perf_persistent_graph=a",
        "perf_persistent=off perf_persistent=on perf_persistent=task-clock,period=100000 -- x",
    ]]


def _frames_seeds(programs: Path) -> list[bytes]:
    """Libraries of two kilobytes, so that mutation often hits their tables."""
    ways: list[list[str]] = [[], ["-m32"], ["-Wl,--no-eh-frame-hdr"]]
    source = "void may_throw(); struct Guard { ~Guard(); };" + "".join(
        f"void f{n}() {{ {'Guard guard;' * (n % 2)} may_throw(); }}" for n in range(8))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "source.cc").write_text(source)
        for n, flags in enumerate(ways):
            proc.run(["gcc", "-shared", "-fPIC", "-Os", "-s", "-nostdlib", *flags,
                      "-Wl,-z,noseparate-code,-z,norelro,-z,max-page-size=16",
                      folder / "source.cc", "-o", folder / f"{n}.so"])
        return [path.read_bytes() for path in sorted(folder.glob("*.so"))]


def _mini_debug_seeds(programs: Path) -> list[bytes]:
    """The file that is packed, and a stripped library that has it."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "source.c").write_text("static void inner(void) {} void f(void) { inner(); }")
        proc.output(["gcc", "-shared", "-nostdlib", "source.c", "-o", "outer",
                     "-Wl,--build-id=none,-z,noseparate-code,-z,norelro,-z,max-page-size=16"],
                    cwd=folder)
        proc.output(["objcopy", "--only-keep-debug", "outer", "inner"], cwd=folder)
        inner = (folder / "inner").read_bytes()
        (folder / "packed").write_bytes(lzma.compress(inner, preset=0))
        proc.output(["objcopy", "-S", "--add-section=.gnu_debugdata=packed", "outer"], cwd=folder)
        return [inner, (folder / "outer").read_bytes()]


def _jit_seeds(programs: Path) -> list[bytes]:
    """In the manner of V8, of the JVM, and of an editor."""
    return [b"18c4000 300 Builtin:Entry\n7f3a1c003040 1a4 JS:~f /a/@b/c.js:1:2\n"
            b"7f3a1c003100 40 JS:*g \xff\x00\n7f3a1c003040 20 JS:*cut",
            b"0x00007f0000001000 0x0000000000000080 void Main.run(int)\n0X7F0000001040 0x8 stub\n",
            b"\xef\xbb\xbf 10\t10 a\r\n\r\nffffffffffffff00 fff b\r\n"]


SEEDS: dict[str, Callable[[Path], list[bytes]]] = {
    "ring": _ring_seeds,
    "checkpoint": _checkpoint_seeds,
    "handover": _files("tests/fixtures/ledger-v*/ledger", "tests/fixtures/summary-v*/summary",
                       "tests/fixtures/initrd-units-v*/initrd-units",
                       "tests/fixtures/initrd-jobs-v*/initrd-jobs"),
    "record": _record_seeds,
    "waits": _waits_seeds,
    "history": minutes.seeds,
    "settings": _settings_seeds,
    "kallsyms": _files("tests/fixtures/kallsyms"),
    "frames": _frames_seeds,
    "tables": fuzzunwind.table_seeds,
    "go": fuzzunwind.go_seeds,
    "request": fuzzunwind.request_seeds,
    "flight": regions.seeds,
    "jit": _jit_seeds,
    "minidebug": _mini_debug_seeds,
    "parameters": _parameter_seeds,
}


def write_seeds(target: str, programs: Path, folder: Path) -> list[Path]:
    """With the inputs that have found a fault. `programs` is tests/fuzz of a build folder."""
    folder.mkdir(parents=True, exist_ok=True)
    for n, seed in enumerate(SEEDS[target](programs)):
        (folder / f"seed-{n:02}").write_bytes(seed)
    for path in FOUND.glob(f"{target}/*"):
        shutil.copy(path, folder)
    return sorted(folder.iterdir())


@contextmanager
def workspace(target: str) -> Iterator[Path]:
    """In memory if that can be, since a target writes each input to a file."""
    with tempfile.TemporaryDirectory(dir="/dev/shm" if Path("/dev/shm").is_dir() else None) as name:
        shutil.copy(CHECKPOINT / "events.bin", name)
        if target == "record":
            _put_records(Path(name))
        if target == "request":
            (Path(name) / "code").write_bytes(fuzzunwind.program())
        yield Path(name)
