# SPDX-License-Identifier: GPL-2.0
"""Boot records made from docs/record-format.md alone, and a pevctl with no daemon to read them."""

import gzip
import json
import os
import shutil
import subprocess
from pathlib import Path

import tables

MS = 1_000_000
PHASES = ["kernel", "initrd", "userspace"]
OWNERS = ["initcalls", "modules", "units"]
REST = ["functions", "recorded", "profile"]
REAL_RECORDS = Path(__file__).parent.parent / "fixtures/records-v1"
WAITS = Path(__file__).parent.parent / "fixtures/waits"
NOBODY = 65534


def boot_id(n):
    return f"b{n:07x}" * 4


def ns(ms):
    return None if ms is None else round(ms * MS)


def initcall(name, start, duration, running=None, phase="kernel", **more):
    """Times are in milliseconds, here and below."""
    return {"name": name, "phase": phase, "start_ns": ns(start), "duration_ns": ns(duration),
            "running_ns": ns(running), "result": 0, **more}


def unit(name, start, duration, phase="userspace", critical=False, times=(None, None, None)):
    return {"name": name, "phase": phase, "start_ns": ns(start), "duration_ns": ns(duration),
            "critical": critical,
            **dict(zip(["running_ns", "waiting_ns", "blocked_ns"], map(ns, times)))}


def phases(*marks):
    return [{"name": name, "start_ns": ns(start), "end_ns": ns(end), "counted_until_ns": ns(end)}
            for name, start, end in zip(PHASES, marks, marks[1:])]


def event(definition, counts=([0, 0],) * 3, unit="hits", **more):
    return {"unit": unit, "source": "persistent", "definition": definition, "since_ns": 0,
            "counts": dict(zip(PHASES, map(list, counts))), **more}


def function(name, calls, total, own, sleep):
    return {"name": name, "calls": calls, "total_ns": ns(total), "self_ns": ns(own),
            "sleep_ns": ns(sleep)}


def profile(*samples, events=("cpu_clock", "off_cpu")):
    """Of (event, phase, "task;outer;inner", unit, cpu, weight). A kernel frame ends in _[k]."""
    names, calls, rows = {}, {}, []
    for name, phase, stack, owner, cpu, weight in samples:
        task, *frames = stack.split(";") if isinstance(stack, str) else stack
        call = -1
        for frame in frames:
            position = names.setdefault(frame.removesuffix("_[k]"), len(names))
            call = calls.setdefault((call, position, int(frame.endswith("_[k]"))), len(calls))
        rows.append([events.index(name), PHASES.index(phase), call,
                     names.setdefault(task, len(names)), names.setdefault(owner, len(names)),
                     cpu, -1, weight, 1])
    return {"events": list(events), "names": list(names), "calls": list(map(list, calls)),
            "samples": rows}


def record(n=1, **changes):
    """A small boot with every key. Its phases end at 1, 3 and 7 seconds."""
    return {
        "format": "pevd-boot", "version": 1, "boot_id": boot_id(n), "machine_id": "ab" * 16,
        "hostname": "board", "realtime_ns": (1_700_000_000 + 3600 * n) * 10**9,
        "end": "finished", "pevd_version": "0.1", "mode": "persistent",
        "system": {"architecture": "x86_64", "cpu_model": "Some CPU", "product": "Some PC",
                   "kernel": "6.12.1", "kernel_build": "#1 SMP", "cmdline": "root=/dev/vda quiet",
                   "os": "Debian 12", "cpus": 2, "memory_bytes": 1 << 30},
        "log_offset_ns": 50 * MS,
        "phases": phases(-10, 1000, 3000, 7000),
        "events": {
            "sched_switch": event("sched:sched_switch", ([1, 2], [10, 20], [100, 200])),
            "cpu_clock": event("cpu-clock,hz=19,stack", ([MS, 0], [MS, MS], [0, MS]), "ns",
                               samples=4, lost=0),
            "initcall_start": event("initcall:initcall_start,raw", samples=1, lost=0, unlisted=0),
            "module_load": event("module:module_load,raw", samples=1, lost=0, unlisted=0),
        },
        "off_cpu": {"since_ns": 1100 * MS, "lost": 0},
        "unavailable": {"cycles": "this machine has no such counter"},
        "faults": {"side_band_lost": 0, "malformed": 0, "folded": 0, "calls_missed": 0,
                   "initcalls_missed": 0},
        "initcalls": [
            initcall("pci_init", 100, 300, 280),
            initcall("acpi_init", 400, 200, 20),
            initcall("loop_init", 3600, 100, 90, "userspace", module="loop", unit="udev.service"),
        ],
        "modules": [{"name": "loop", "time_ns": 3590 * MS}],
        "units": [
            unit("mount.service", 1500, 1000, "initrd", True, (100, 10, 890)),
            unit("udev.service", 3500, 1000, times=(400, 50, 550)),
            unit("net.service", 5000, 1500, critical=True, times=(5, 1, 1494)),
            unit("simple.service", 6600, 0, times=(300, 20, 80)),
        ],
        "functions": {"kernel": [function("vfs_read", 1, 1, 1, 0)],
                      "initrd": [function("vfs_read", 2, 4, 3, 1),
                                 function("vfs_write", 5, 9, 8, 0)],
                      "userspace": [function("vfs_read", 4, 10, 6, 3)]},
        "recorded": [
            {"name": "initcall_start", "time_ns": -2 * MS, "cpu": 0,
             "fields": {"func": 0xffffffff81000000, "symbol": "pci_init"}},
            {"name": "module_load", "time_ns": 3590 * MS, "cpu": 1,
             "fields": {"taints": 0, "name": "loop"}},
        ],
        "profile": profile(
            ("cpu_clock", "kernel", "swapper/0;kernel_init_[k];pci_init_[k]", "[none]", 0, 280),
            ("cpu_clock", "initrd", "mount;main;do_mount_[k]", "mount.service", 1, 100),
            ("cpu_clock", "userspace", "udevd;main;parse", "udev.service", 0, 300),
            ("cpu_clock", "userspace", "udevd;main;parse", "udev.service", 1, 100),
            ("off_cpu", "userspace", "net;main;do_nanosleep_[k]", "net.service", -1, 1494 * MS)),
        **changes,
    }


def soft_reboot_id(kernel, number):
    return f"{(int(kernel[:8], 16) + number) % 2**32:08x}{kernel[8:12]}8{kernel[13:]}"


def soft_reboot(full, number, start):
    """That boot's userspace phase once more, from `start` on. The shutdown before it took 2 s."""
    phase = full["phases"][-1]
    shift = ns(start) - phase["start_ns"]
    return {
        **full, "boot_id": soft_reboot_id(full["boot_id"], number), "initcalls": [], "profile": {},
        "soft_reboot": {"kernel_boot_id": full["boot_id"], "number": number,
                        "ordered_ns": ns(start - 2000), "start_ns": ns(start)},
        "phases": [{"name": "userspace", "start_ns": ns(start), "end_ns": phase["end_ns"] + shift}],
        "units": [{**item, "start_ns": item["start_ns"] + shift}
                  for item in full["units"] if item["phase"] == "userspace"],
    }


def three_lines(boot):
    """The text of version 1, as the release lays it out."""
    head = [key for key in boot if key not in OWNERS + REST]
    lines = [json.dumps({key: boot[key] for key in keys if key in boot}, separators=(",", ":"))
             for keys in (head, OWNERS, REST)]
    return ("{" + ",\n".join(line[1:-1] for line in lines) + "}\n").encode()


def save(path, boot):
    """As version 2 if the name ends in .tar."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(tables.pack(boot) if path.suffix == ".tar" else
                     gzip.compress(three_lines(boot), 1))
    return path


def load(path):
    return json.loads(gzip.decompress(path.read_bytes()))


def with_waits(home, name):
    """A real boot of pevdev.slowboots, copied for a pevctl that may not read the checkout."""
    return Path(shutil.copyfile(WAITS / f"{name}.tar", home / f"{name}.tar"))


def stored_name(n, suffix=".tar"):
    return f"{n:08}-{boot_id(n)}{suffix}"


def history(folder, *numbers):
    return [save(folder / stored_name(n), record(n)) for n in numbers]


class Program:
    """Runs in `home`, which is also its system root, and as nobody if the tests run as root."""

    def __init__(self, path, home):
        self.path, self.home = path, home
        self.env = {"PEVD_SYSROOT": ".", "TZ": "UTC", "PATH": os.environ["PATH"],
                    "DBUS_SYSTEM_BUS_ADDRESS": "unix:path=no-such-bus"}

    def start(self, *arguments, before=(), **options):
        """Paths in `home` are made relative, since its parents may be closed to nobody."""
        words = [os.path.relpath(word, self.home)
                 if isinstance(word, Path) and word.is_relative_to(self.home) else str(word)
                 for word in arguments]
        if os.geteuid() == 0:
            options.update(user=NOBODY, group=NOBODY, extra_groups=[])
        # Likewise for the build folder.
        with open(self.path, "rb") as program:
            return subprocess.Popen([*before, f"/proc/self/fd/{program.fileno()}", *words],
                                    pass_fds=[program.fileno()], cwd=self.home, env=self.env,
                                    stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                    stderr=subprocess.PIPE, **options)

    def run(self, *arguments, input=b"", text=True, **options):
        with self.start(*arguments, **options) as child:
            try:
                out, err = child.communicate(input, timeout=120)
            finally:
                child.kill()
        return subprocess.CompletedProcess(arguments, child.returncode,
                                           out.decode() if text else out, err.decode())

    def __call__(self, *arguments, **options):
        """The output of a run that must succeed without a word on stderr."""
        done = self.run(*arguments, **options)
        assert (done.returncode, done.stderr) == (0, ""), done.stderr
        return done.stdout

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options))

    def error(self, *arguments, **options):
        """The message of a run that must fail."""
        done = self.run(*arguments, **options)
        assert (done.returncode, done.stdout) == (2, ""), done.stderr
        return done.stderr
