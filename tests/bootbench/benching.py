# SPDX-License-Identifier: GPL-2.0
"""Running the installed pevd-bootbench against fake-qemu."""

import gzip
import json
import os
import signal
import subprocess
import time
import zlib
from pathlib import Path

FAKE_QEMU = Path(__file__).with_name("fake-qemu")
EVERY_BYTE = bytes(range(256))


def boot_id(number):
    return f"{number:032x}"


def record(number, seconds=2, **changes):
    phases = [{"start_ns": -10**6, "end_ns": 0}, {"start_ns": 0, "end_ns": seconds * 10**9 - 10**6}]
    content = {"format": "pevd-boot", "version": 1, "boot_id": boot_id(number), "end": "finished",
               "phases": phases}
    return gzip.compress(json.dumps(content | changes).encode(), mtime=0)


def message(kind, body=b""):
    return b"pevd-bootbench %s %d %08x\n%s" % (kind.encode(), len(body), zlib.crc32(body), body)


def link(data):
    return ["link", data.decode("latin-1")]


def console(text):
    return ["console", text.replace("\n", "\r\n")]


HELLO = link(message("hello"))


def good_boot(number, **changes):
    return [console(f"boot {number}\n"), HELLO, link(message("record", record(number, **changes)))]


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def _default_signals():
    """A shell ignores some of them for a job in the background."""
    for number in (signal.SIGHUP, signal.SIGINT):
        signal.signal(number, signal.SIG_DFL)


class Bench:
    def __init__(self, installed, folder):
        self.program = installed / "usr/bin/pevd-bootbench"
        self.folder = folder
        self.out = folder / "out"
        self.scratch = folder / "tmp, too"
        self.scratch.mkdir()
        for name in ("kernel", "initrd", "disk"):
            (folder / name).write_text(name)
        self.plan(good_boot(1))

    def plan(self, *boots):
        self.boots = len(boots)
        (self.folder / "boots.json").write_text(json.dumps(boots))

    def start(self, *args, **streams):
        """A later option replaces the one that is given here."""
        return subprocess.Popen(
            [self.program, "--qemu", FAKE_QEMU, "--kernel", "kernel", "--initrd", "initrd",
             "--boots", str(self.boots), "-o", "out", *args],
            cwd=self.folder, text=True, preexec_fn=_default_signals,
            env=os.environ | {"FAKE_QEMU": str(self.folder), "TMPDIR": str(self.scratch),
                              "TERM": "xterm"},
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams)

    def finish(self, process):
        with process:
            try:
                stdout, stderr = process.communicate(timeout=60)
            finally:
                process.kill()
        eventually(lambda: not any(alive(run["pid"]) for run in self.runs()))
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def run(self, *args, status=0, **streams):
        done = self.finish(self.start(*args, **streams))
        assert done.returncode == status, done.stderr
        assert list(self.scratch.iterdir()) == []
        return done

    def error(self, *args):
        done = self.run("--json", *args, status=2)
        error = json.loads(done.stdout)["error"]
        assert f"pevd-bootbench: {error['message']}\n" in done.stderr
        return error

    def runs(self):
        path = self.folder / "runs"
        return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []

    def given(self, option):
        """What followed the option, each time, on QEMU's latest command line."""
        args = self.runs()[-1]["args"]
        return [value for name, value in zip(args, args[1:]) if name == option]

    def cmdline(self):
        return self.given("-append")[0].split()

    def files(self):
        return sorted(path.name for path in self.out.iterdir())
