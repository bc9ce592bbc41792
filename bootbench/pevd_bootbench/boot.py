# SPDX-License-Identifier: GPL-2.0
"""One boot, from starting QEMU until there is a record or a reason why there is none."""

import time
from collections.abc import Callable
from pathlib import Path

from . import qemu
from .console import Console, readable
from .errors import Failure
from .link import Link

POLL_SECONDS = 0.1
# How long the console may go on after a fatal line, to finish a stack trace.
TRACE_SECONDS = 1
# How long after the system is up the unit may still say hello.
HELLO_SECONDS = 3


class Boot:
    def __init__(self, machine: qemu.Machine, timeout: float, scratch: Path) -> None:
        self.console = Console()
        self.link = Link()
        self._machine = machine
        self._timeout = timeout
        self._console_file, self._link_file, self._qemu_file = files = [
            scratch / name for name in ("console", "link", "qemu")]
        for file in files:
            file.touch()
        self._first_seen: dict[str, float] = {}

    def run(self, tick: Callable[[str], None]) -> bytes:
        """Returns the record. `tick` is told again and again what the guest is doing."""
        command = qemu.command(self._machine, self._console_file, self._link_file)
        with open(self._console_file, "rb") as console, open(self._link_file, "rb") as link, \
                qemu.running(command, self._qemu_file) as process:
            while True:
                status = process.poll()  # First, so that all it wrote before it ended is read.
                self.console.feed(console.read())
                self.link.feed(link.read())
                # A boot that ends in emergency mode finishes too, and looks quick.
                if self.link.record is not None and not self.console.fatal:
                    return self.link.record
                if failure := self._ended(status) if status is not None else self._hopeless():
                    raise self._with_advice(failure)
                tick(self._activity())
                time.sleep(POLL_SECONDS)

    def log(self) -> bytes:
        return self._console_file.read_bytes()

    def qemu_output(self) -> list[str]:
        return readable(self._qemu_file.read_bytes()).splitlines()[-10:]

    def _activity(self) -> str:
        if self.link.receiving:
            come, size = self.link.receiving
            return f"receiving the record, {100 * come // size}%"
        return "starting services" if self.link.greeted else "booting"

    def _seconds_since(self, what: str) -> float:
        now = time.monotonic()
        return now - self._first_seen.setdefault(what, now)

    def _ended(self, status: int) -> Failure:
        if status == 0:
            return self.console.fatal or Failure(
                "stopped", "The guest reset or powered off before it gave a record.")
        how = f"exited with {status}" if status > 0 else f"was killed by signal {-status}"
        return Failure("qemu", "\n  ".join([f"{self._machine.program} {how}.",
                                            *self.qemu_output()]))

    def _hopeless(self) -> Failure | None:
        late = self._seconds_since("start") > self._timeout
        if self.console.fatal:
            return self.console.fatal if self._seconds_since("fatal") > TRACE_SECONDS else None
        # systemd says nothing about a wanted unit that does not exist.
        if self.console.system_is_up and not self.console.unit_starts and not self.link.greeted \
                and self._seconds_since("up") > HELLO_SECONDS:
            return Failure("no-pevd", "The guest came up without pevd-bootbench.service. Install "
                                      "pevd in the image, and boot it with systemd.")
        return self._timed_out() if late else None

    def _timed_out(self) -> Failure:
        if self.link.receiving:
            why = "Only {} of its {} bytes came. Raise --timeout.".format(*self.link.receiving)
        elif self.link.greeted:
            why = ("The boot had not finished, or the guest hangs. To get a record of such a boot, "
                   "raise --timeout above the deadline in the image's pevd.conf.")
        elif self.console.last_lines():
            why = ("pevd-bootbench.service never started: the guest hangs, is slow, or has no "
                   "pevd. See the console, or raise --timeout.")
        else:
            why = ("The console stayed empty. Check that the kernel is for this machine and has a "
                   "serial console, or try --append 'loglevel=7 earlyprintk=serial'.")
        return Failure("timeout", f"There was no record in {self._timeout:g} s. {why}")

    def _with_advice(self, failure: Failure) -> Failure:
        if not self.console.no_root:
            return failure
        if self._machine.root:
            advice = (f"It found no system on {self._machine.root}. Check --root, and that the "
                      "kernel or the initramfs has virtio_pci, virtio_blk and the file system.")
        else:
            advice = ("It looked for a root file system. Give --disk, or an initramfs that is the "
                      "whole system, with systemd as /init and no /etc/initrd-release.")
        return Failure(failure.cause, f"{failure} {advice}")
