# SPDX-License-Identifier: GPL-2.0
"""Made-up profiles, and the programs under test in a system root of their own."""

import copy
import json
import os
import struct
import subprocess
from dataclasses import dataclass

KERNEL, UNKNOWN, FOLDED, FILE, MODULE, MODULE_INIT, KSYMBOL, NAMED = range(8)
CPU_FOLDED = 0xffff


def run(*command, **options):
    """The output of a command that must succeed without a word on stderr."""
    done = subprocess.run(command, capture_output=True, timeout=120, **options)
    assert (done.returncode, done.stderr.decode(errors="replace")) == (0, "")
    return done.stdout


@dataclass(frozen=True)
class Object:
    kind: int
    name: str = ""
    identity: str = ""
    size: int = 0


def named(*names):
    """Frames that need no file to have these names."""
    return [(Object(KSYMBOL, name), 0) for name in names]


CUT = (Object(NAMED, "[cut]"), 0)


class Request:
    def __init__(self, event="cpu_clock", ns=True, phases=(0, 3), unit="", cpu=-1):
        self.words = ["query", event, int(ns), *phases, unit, cpu]
        self.ids = {Object(kind): kind for kind in (KERNEL, UNKNOWN, FOLDED)}

    def add(self, frames, weight=1, task="task", unit="a.service", cpu=0, phase=0, address=0,
            samples=1, event=0):
        """Frames are (object, offset), outermost first."""
        stack = [word for where, offset in frames for word in (self.id_of(where), offset)]
        self.words += ["entry", event, task, unit, cpu, phase, address, weight, samples,
                       len(frames), *stack]
        return self

    def id_of(self, where):
        if where not in self.ids:
            self.ids[where] = len(self.ids)
            self.words += ["object", where.kind, where.name, where.identity, where.size]
        return self.ids[where]


class Pevd:
    def __init__(self, build_dir, root):
        self.build_dir, self.root = build_dir, root
        self.worker = build_dir / "pevd/worker/pevd-worker"
        self.keeper = build_dir / "pevd/worker/pevd-keep"
        self.env = {**os.environ, "PEVD_SYSROOT": str(root)}
        self.env.pop("DEBUGINFOD_URLS", None)
        self.store = root / "run/pevd/symbols"
        self.store.parent.mkdir(parents=True)

    def put(self, path, data):
        """Make one of the system's files."""
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_bytes(data if isinstance(data, bytes) else data.encode())

    def encode(self, request):
        words = os.fsencode("\0".join(map(str, request.words)) + "\0")
        return run(self.build_dir / "tests/export/make-request", input=words)

    def work(self, request, *arguments):
        return run(self.worker, *arguments, input=self.encode(request), env=self.env)

    def export(self, request, kind):
        path = self.root / f"profile.{kind}"
        path.write_bytes(self.work(request, "profile", kind))
        return path

    def top(self, request, *by):
        data, rows = self.work(request, "top", *by), []
        while data:
            size, = struct.unpack_from("Q", data)
            name, weight = struct.unpack_from(f"={size - 1}sxQ", data, 8)
            rows.append((name.decode(), weight))
            data = data[16 + size:]
        return rows

    def record(self, request):
        """The worker's draft, with what the recorder would add. Event 1 is off_cpu."""
        request = copy.deepcopy(request)
        request.words.append("boot")
        draft, path = self.root / "draft.tar", self.root / "boot.tar"
        draft.write_bytes(self.work(request, "boot", "tar"))
        boot = json.loads(self.ctl("show", draft).stdout)
        boot["phases"] = [{"name": "kernel", "start_ns": 0, "end_ns": 10**9}]
        boot["off_cpu"] = {"since_ns": 0}
        boot["events"] = {"cpu_clock": {"unit": "ns", "counts": {"kernel": [1, 1]}}}
        draft.write_text(json.dumps(boot))
        self.ctl("show", draft, "-o", path)
        return path

    def ctl(self, *arguments, status=0, **env):
        done = subprocess.run([self.build_dir / "pevd/cli/pevctl", *arguments], timeout=120,
                              env={**self.env, **env}, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done

    def names(self, *frames):
        folded = self.export(Request().add(frames), "folded").read_text()
        return folded.removesuffix(" 1\n").split(";")[1:]

    def names_and_warnings(self, *frames, **options):
        done = subprocess.run([self.worker, "profile", "folded"], env=self.env, check=True,
                              input=self.encode(Request().add(frames)), capture_output=True,
                              timeout=120, **options)
        return done.stdout.decode().removesuffix(" 1\n").split(";")[1:], done.stderr.decode()

    def keep(self, *files, pid=0):
        triples = [word for file in files for word in (str(pid), file.identity, file.name)]
        assert run(self.keeper, *triples, env=self.env) == b""
