# SPDX-License-Identifier: GPL-2.0
"""A running guest, and scripts in it."""

import io
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from . import channel, proc, qemu, qmp, splats, stuck
from .image import Image
from .ui import DevError, say, tail

Sink = Callable[[bytes], object]

BOOT_SECONDS = 300
# A script with no time limit may be silent for this long before we ask if the guest still lives.
SILENCE_SECONDS = 60
ANSWER_SECONDS = 60
RECORD_SECONDS = 40
LOOK_SECONDS = 0.5

EMULATOR_FAULT = "QEMU ran a breakpoint that was no longer there"

# Its status only tells a clean boot from a degraded one. The record and its check follow the boot,
# and would disturb a script that counts. pevd starts them, and removes record-due once it has.
WAIT_FOR_BOOT = """
is_record_due() {{
    [[ -e /run/pevd/record-due || ! -e /run/pevd/boot-logged ]] &&
        [[ $(systemctl show -P LoadState pevd-record) = loaded ]] && systemctl -q is-active pevd
}}
# It misses the end if systemd executes itself again meanwhile.
while timeout 60 systemctl is-system-running --wait; (($? == 124)); do :; done
SECONDS=0
while ((SECONDS < {seconds})) && {{ is_record_due ||
    systemctl show -P ActiveState,Job pevd-record pevd-check | grep -qE '^(activ|[0-9])'; }}; do
    sleep 1
done
"""


class GuestError(DevError):
    """The guest died or hung, or a script failed or ran out of time."""


class GuestStopped(GuestError):
    """It has panicked, reset itself or powered off."""


class EmulatorFault(GuestError):
    """QEMU killed the guest's kernel, which was not to blame."""


@dataclass(frozen=True)
class Result:
    stdout: str
    stderr: str
    returncode: int


class Guest:
    def __init__(self, machine: qemu.Machine, link: socket.socket, monitor: qmp.Client,
                 scratch: Path) -> None:
        self.kernel = machine.kernel
        self.slowness = machine.slowness
        self.alive = True
        self.monitor = monitor
        self._channel = channel.Channel(link)
        self._scratch = scratch

    def console(self) -> str:
        return self._log("console.log")

    def run(self, script: str, timeout: float = 120, check: bool = True) -> Result:
        """Run a script as root under bash -e -o pipefail."""
        out, err = io.BytesIO(), io.BytesIO()

        def printed() -> str:
            return "".join(f"\n--- {title}\n{tail(data.decode(errors='replace'))}"
                           for title, data in [("script", code), ("stdout", out.getvalue()),
                                               ("stderr", err.getvalue())] if data)

        code = script.encode(errors="surrogateescape")
        try:
            status = self.stream(code, out.write, err.write, timeout * self.slowness,
                                 "-e -o pipefail")
        except GuestError as error:
            raise type(error)(f"{error}{printed()}") from None
        if check and status:
            raise GuestError(f"the script exited with {status}{printed()}")
        return Result(out.getvalue().decode(errors="surrogateescape"),
                      err.getvalue().decode(errors="surrogateescape"), status)

    def stream(self, script: bytes, stdout: Sink, stderr: Sink, timeout: float | None = None,
               options: str = "") -> int:
        """Run a script, passing on its output as it comes. Returns its exit status."""
        sinks = {channel.STDOUT: stdout, channel.STDERR: stderr}
        self._send(channel.RUN, options.encode() + b"\n" + script)
        if timeout is None:
            return self._wait_while_alive(sinks)
        if (status := self._wait(sinks, timeout)) is not None:
            return status
        self._send(channel.KILL)
        if self._wait(sinks, ANSWER_SECONDS * self.slowness) is None:
            raise self._hung("the guest hangs")
        raise self._error(f"the script did not finish in {timeout:g} s")

    def wait_for_agent(self) -> None:
        """It also answers in a boot that hangs."""
        seconds = BOOT_SECONDS * self.slowness
        deadline = time.monotonic() + seconds

        # QEMU's fault can reset a young kernel before it has printed a word.
        self._hold_when_stopped(True)
        while not self._receive(time.monotonic() + LOOK_SECONDS):
            self._end_if_held()
            if time.monotonic() >= deadline:
                raise self._hung(f"the guest did not boot in {seconds} s")
        self._hold_when_stopped(False)
        self._end_if_held()

    def wait_for_boot(self) -> None:
        self.wait_for_agent()
        try:
            self.run("set +e +o pipefail"
                     + WAIT_FOR_BOOT.format(seconds=RECORD_SECONDS * self.slowness),
                     BOOT_SECONDS, check=False)
        except GuestError as error:
            jobs = self.run("systemctl list-jobs", check=False).stdout if self.alive else ""
            raise type(error)(f"boot did not finish: {error}\n{jobs}") from None

    def wait_for_stop(self) -> None:
        """Until it panics, resets or powers off."""
        deadline = time.monotonic() + BOOT_SECONDS * self.slowness
        with suppress(GuestStopped):
            while self._receive(deadline):
                pass
            raise self._hung("the guest did not stop")

    def stop_by(self, script: str) -> None:
        """Run a script that makes it do so, now or soon."""
        with suppress(GuestStopped):
            self._send(channel.RUN, b"\n" + script.encode())
            self.wait_for_stop()

    def reboot(self) -> None:
        """Shut down in order. That ends its QEMU; lasting.py has the next boot."""
        self.stop_by("systemctl --no-block reboot")

    def _wait(self, sinks: dict[bytes, Sink], seconds: float) -> int | None:
        deadline = time.monotonic() + seconds
        while message := self._receive(deadline):
            kind, body = message
            if kind == channel.EXIT:
                return int(body)
            if kind in sinks:
                sinks[kind](body)
        return None

    def _wait_while_alive(self, sinks: dict[bytes, Sink]) -> int:
        while True:
            message = self._receive(time.monotonic() + SILENCE_SECONDS * self.slowness)
            if not message:
                self._send(channel.PING)
                message = self._receive(time.monotonic() + ANSWER_SECONDS * self.slowness)
            if not message:
                raise self._hung("the guest hangs")
            kind, body = message
            if kind == channel.EXIT:
                return int(body)
            if kind in sinks:
                sinks[kind](body)

    def _send(self, kind: bytes, body: bytes = b"") -> None:
        if not self.alive:
            raise self._error("the guest was lost earlier")
        try:
            self._channel.send(kind, body, ANSWER_SECONDS * self.slowness)
        except TimeoutError:
            raise self._hung("the guest hangs") from None
        except ConnectionError:
            raise self._stopped() from None

    def _receive(self, deadline: float) -> tuple[bytes, bytes] | None:
        try:
            return self._channel.receive(deadline)
        except TimeoutError:
            return None
        except ConnectionError:
            raise self._stopped() from None

    def _stopped(self) -> GuestError:
        panicked = "Kernel panic" in self.console()
        return self._lost("the guest's kernel panicked" if panicked else "the guest stopped",
                          GuestStopped)

    def _hold_when_stopped(self, hold: bool) -> None:
        with suppress(DevError):  # If QEMU has gone, the channel tells why.
            self.monitor.call("set-action", {"shutdown": "pause" if hold else "poweroff"})

    def _end_if_held(self) -> None:
        cpus = []
        with suppress(DevError):
            if self.monitor.call("query-status")["status"] == "shutdown":
                cpus = stuck.cpus(self.monitor.ask)
                self.monitor.call("quit")
        if self._is_emulators(cpus):
            raise self._lost(f"the guest reset: {EMULATOR_FAULT}", EmulatorFault)

    def _is_emulators(self, cpus: list[stuck.Cpu]) -> bool:
        return any(cpu.in_stale_trap for cpu in cpus) and not splats.first(self.console())

    def _hung(self, why: str) -> GuestError:
        try:
            cpus = stuck.cpus(self.monitor.ask)
        except DevError as error:
            return self._lost(f"{why}, and {error}")
        where = "".join(f"\n{cpu}" for cpu in cpus)
        if self._is_emulators(cpus):
            return self._lost(f"{why}: {EMULATOR_FAULT}{where}", EmulatorFault)
        return self._lost(why + where)

    def _lost(self, why: str, kind: type[GuestError] = GuestError) -> GuestError:
        self.alive = False
        return self._error(why, kind)

    def _error(self, why: str, kind: type[GuestError] = GuestError) -> GuestError:
        logs = [("console", self.console()), ("QEMU", self._log("qemu.log"))]
        shown = "".join(f"\n--- {title}\n{tail(text, 80)}" for title, text in logs if text)
        if splats.is_emulators(splats.first(self.console()) or ""):
            return EmulatorFault(f"{why}: {EMULATOR_FAULT}{shown}")
        return kind(why + shown)

    def _log(self, name: str) -> str:
        path = self._scratch / name
        return path.read_bytes().decode(errors="replace").replace("\r", "") if path.exists() else ""


@contextmanager
def boot(machine: qemu.Machine, image: Image,
         wait: Callable[[Guest], None] = Guest.wait_for_boot) -> Iterator[Guest]:
    """Yield a guest whose boot has finished, and discard it afterwards."""
    with ExitStack() as stack:
        try:
            guest = stack.enter_context(boot_once(machine, image, wait))
        except EmulatorFault:
            say("the boot died of a fault in QEMU's emulation of code patching; booting again")
            guest = stack.enter_context(boot_once(machine, image, wait))
        yield guest


@contextmanager
def boot_once(machine: qemu.Machine, image: Image,
              wait: Callable[[Guest], None]) -> Iterator[Guest]:
    ours, theirs = socket.socketpair()
    our_monitor, their_monitor = socket.socketpair()
    with (ours, theirs, our_monitor, their_monitor, qemu.scratch_folder() as scratch,
          closing(qmp.Client(our_monitor, ANSWER_SECONDS)) as monitor,
          open(scratch / "qemu.log", "w") as log):
        command = qemu.command(machine, image, scratch, [
            "-chardev", f"file,id=console,path={qemu.escape(scratch / 'console.log')}",
            "-serial", "chardev:console",
            "-chardev", f"socket,id=agent,fd={theirs.fileno()}",
            "-device", f"virtio-serial-{machine.board.virtio},max_ports=2",
            "-device", "virtserialport,chardev=agent,name=dev-agent",
            "-chardev", f"socket,id=qmp,fd={their_monitor.fileno()}",
            "-mon", "chardev=qmp,mode=control",
        ], ["systemd.getty_auto=no", "systemd.wants=dev-agent.service"])
        with subprocess.Popen(command, env=proc.environment(), stdin=subprocess.DEVNULL,
                              stdout=log, stderr=log,
                              pass_fds=[theirs.fileno(), their_monitor.fileno()]) as process:
            try:
                theirs.close()
                their_monitor.close()
                guest = Guest(machine, ours, monitor, scratch)
                wait(guest)
                if machine.share and guest.alive:
                    guest.run("systemctl start mnt-share.mount")
                yield guest
            finally:
                process.kill()


def shell(machine: qemu.Machine, image: Image) -> int:
    """Boot with the console on the terminal."""
    with qemu.scratch_folder() as scratch:
        return subprocess.call(qemu.command(machine, image, scratch, [
            "-chardev", "stdio,id=console,mux=on,signal=off",
            "-serial", "chardev:console", "-mon", "chardev=console",
        ]), env=proc.environment())
