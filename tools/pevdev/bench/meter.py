# SPDX-License-Identifier: GPL-2.0
"""Guests whose work is counted: by QEMU in instructions, or by the hardware in cycles."""

import dataclasses
import functools
import shlex
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from .. import guest, image, qemu, qmp
from ..ui import DevError, say
from .table import Figure

PROGRAMS = f"/{image.TEST_PROGRAMS}"
LOOP = f"{PROGRAMS}/bench-loop"
CPUTIME = f"{PROGRAMS}/bench-cputime"
UNWINDER = "$(pgrep -x pevd-unwind)"

OFF = "perf_persistent=off"
# No systemd: the kernel passes over the initramfs, and only the script runner runs.
BARE = f"rdinit=/none init={PROGRAMS}/bench-init"
# Nothing at all runs, not even that.
KERNEL_ALONE = "rdinit=/none init=/bin/sleep -- infinity"
NO_PEVD = image.Setup(pevd=False)
WITHOUT_RECORD = "systemd.mask=pevd-record.service"

# With these, tests/programs/bench/finish.c pauses the guest when systemd has finished the boot.
PAUSE_AT_FINISH = f"LD_PRELOAD={PROGRAMS}/bench-finish.so modprobe.blacklist=pvpanic_pci"
PAUSE_DEVICE = ["-device", "pvpanic-pci,addr=0x10", "-action", "panic=pause"]

# A guest that does less than this in each of so many seconds has nothing left to do.
QUIET_INSTRUCTIONS, QUIET_SECONDS = 1_000_000, 3
SCRIPT_SECONDS = 900

T = TypeVar("T")


@dataclass(frozen=True)
class Options:
    repeats: int = 3
    jobs: int = 1
    kvm: bool = False
    cases: Sequence[str] = ()  # Of the part `boots`. None means all.
    kernel: str = "patched"  # Of the bare guests.

    def map(self, work: Sequence[Callable[[], T]]) -> list[T]:
        """A guest that counts instructions has one thread, and does not mind a busy host."""
        with ThreadPoolExecutor(1 if self.kvm else self.jobs) as pool:
            return [job.result() for job in [pool.submit(job) for job in work]]


class Monitor:
    """QEMU's count of a guest's instructions."""

    def __init__(self, client: qmp.Client, on_pause: Callable[[], object]) -> None:
        self._call = client.call
        self._on_pause = on_pause
        self.at_finish: int | None = None  # The instructions until the guest paused itself.

    def instructions(self) -> int:
        """All that the guest has executed since power-on. Time spent halted is not in it."""
        return int(self._call("query-replay")["icount"])

    def instructions_once_quiet(self) -> int:
        deadline = time.monotonic() + SCRIPT_SECONDS
        readings = [self.instructions()]
        while len(readings) <= QUIET_SECONDS:
            if time.monotonic() > deadline:
                raise DevError("the guest never fell idle")
            time.sleep(1)
            now = self.instructions()
            quiet = not self._resume() and now - readings[-1] < QUIET_INSTRUCTIONS
            readings = [*readings, now] if quiet else [now]
        return readings[-1]

    def _resume(self) -> bool:
        if self._call("query-status")["status"] != "guest-panicked":
            return False
        if self.at_finish is not None:
            raise DevError("the guest paused a second time")
        self.at_finish = self.instructions()
        self._on_pause()
        self._call("cont")
        return True


class Metered:
    def __init__(self, running: guest.Guest, monitor: Monitor | None, boot: int,
                 repeats: int) -> None:
        self.boot = boot  # Instructions from power-on until it fell idle.
        self.finish = monitor.at_finish if monitor else None  # Likewise, with PAUSE_AT_FINISH.
        self.guest, self._monitor, self._repeats = running, monitor, repeats

    def run(self, script: str) -> str:
        return self.guest.run(script, SCRIPT_SECONDS).stdout

    def number(self, script: str) -> int:
        return int(self.run(script))

    def cost(self, script: str) -> int:
        """Of all that the guest does meanwhile."""
        if not self._monitor:
            self.run(f"perf stat -a -x, -o /run/cycles -e cycles bash -ec {shlex.quote(script)}")
            cycles = self.run("grep cycles /run/cycles").split(",")[0]
            if not cycles.isdecimal():
                raise DevError("this guest cannot count cycles; leave out --kvm")
            return int(cycles)
        before = self._monitor.instructions()
        self.run(script)
        return self._monitor.instructions() - before

    def repeat(self, measure: Callable[[], float]) -> Figure:
        return Figure.of(measure() for _ in range(self._repeats))

    def each(self, command: str, n: int, measure: Callable[[str], int] | None = None) -> Figure:
        """Of one round of a command that takes their number as {n}, without its start and end."""
        cost = measure or self.cost
        cost(command.format(n=1))  # Fills the caches.
        fixed = min(cost(command.format(n=1)) for _ in range(self._repeats))
        return self.repeat(lambda: (cost(command.format(n=n + 1)) - fixed) / n)


@functools.cache
def built(kernel: str, setup: image.Setup) -> image.Image:
    return image.build(kernel, setup)


@contextmanager
def boot(title: str, machine: qemu.Machine, options: Options,
         disks: image.Image | None = None,
         on_pause: Callable[[], object] = lambda: None,
         on_idle: Callable[[], object] = lambda: None) -> Iterator[Metered]:
    say(f"measuring {title}")
    # Unlike ./dev vm --icount, an idle guest waits. Else its clock would race ahead whenever it
    # waits for the host, and run timers by the thousand.
    counting = ["-icount", "shift=0,sleep=on"]
    monitor, booted = None, 0

    def wait(running: guest.Guest) -> None:
        nonlocal monitor, booted
        if not options.kvm:
            monitor = Monitor(running.monitor, on_pause)
        if not monitor or BARE in machine.append:
            running.wait_for_boot()
            return
        booted = monitor.instructions_once_quiet()
        on_idle()
        if KERNEL_ALONE not in machine.append:
            state = running.run("systemctl is-system-running", check=False).stdout.strip()
            if state != "running":
                failed = running.run("systemctl status --failed", check=False).stdout
                raise DevError(f"{title}: the guest fell idle while it was {state}\n{failed}")

    machine = dataclasses.replace(
        machine, kvm=options.kvm, append=f"nokaslr norandmaps {machine.append}",
        qemu_args=[*machine.qemu_args, *([] if options.kvm else counting)])
    with guest.boot(machine, disks or built(machine.kernel, machine.setup), wait) as running:
        yield Metered(running, monitor, booted, options.repeats)
