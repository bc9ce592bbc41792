# SPDX-License-Identifier: GPL-2.0
"""QEMU's command line, and its process."""

import ctypes
import os
import shutil
import signal
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from .errors import Failure

PR_SET_PDEATHSIG = 1

KERNEL_ARGS = [
    "quiet", "systemd.show_status=1",  # The status is how console.py follows the boot.
    "panic=-1",  # With -no-reboot, a panic ends QEMU.
    "rd.shell=0", "rd.emergency=poweroff",  # So does an initramfs that gives up.
    "systemd.wants=pevd-bootbench.service",
    "systemd.mask=pevd-record.service", "systemd.mask=pevd-check.service",
]

QCOW2_MAGIC = b"QFI\xfb"
# Taken for raw, these would fail only when the guest had waited minutes for its root.
OTHER_MAGIC = {b"KDMV": "VMDK", b"vhdxfile": "VHDX", b"conectix": "VHD", b"<<< ": "VDI",
               b"\x1f\x8b\x08": "gzip", b"\xfd7zXZ\0": "xz", b"\x28\xb5\x2f\xfd": "zstd"}


@dataclass(frozen=True)
class Board:
    qemu_args: Sequence[str]
    emulated_cpu: str
    link_device: str
    kernel_args: Sequence[str]
    link_port: str


Q35 = Board(
    qemu_args=["-machine", "q35,sata=off,smbus=off"],
    emulated_cpu="qemu64",
    link_device="isa-serial,index=1",
    # The check of the timer fails at random on a busy host.
    kernel_args=["console=ttyS0", "8250.nr_uarts=2", "no_timer_check"],
    link_port="/dev/ttyS1",
)
# It has only one serial port of its own.
VIRT = Board(
    qemu_args=["-machine", "virt,gic-version=max"],
    emulated_cpu="cortex-a72",
    link_device="pci-serial",
    kernel_args=["console=ttyAMA0"],
    link_port="/dev/ttyS0",
)


@dataclass(frozen=True)
class Machine:
    program: str
    kernel: Path
    initrd: Path
    disk: Path | None
    root: str | None
    append: Sequence[str]
    cpus: int
    mebibytes: int
    icount: bool
    kvm: bool
    qemu_args: Sequence[str]


def _head(option: str, path: Path) -> bytes:
    try:
        if path.is_fifo():
            raise Failure("input", f"{option} {path} is a pipe. Give a file: each boot reads it.")
        with open(path, "rb") as file:
            head = file.read(8)
    except OSError as error:
        raise Failure("input", f"Cannot read {option} {path}: {error.strerror}.") from None
    if not head:
        raise Failure("input", f"{option} {path} is empty. Check the step that builds it.")
    return head


def _disk_format(disk: Path) -> str:
    head = _head("--disk", disk)
    for magic, name in OTHER_MAGIC.items():
        if head.startswith(magic):
            raise Failure("input", f"--disk {disk} is {name}. Unpack it, or convert it with "
                                   "qemu-img, to raw or qcow2.")
    return "qcow2" if head.startswith(QCOW2_MAGIC) else "raw"


def check(machine: Machine) -> None:
    _head("--kernel", machine.kernel)
    _head("--initrd", machine.initrd)
    if machine.disk:
        _disk_format(machine.disk)
    if not shutil.which(machine.program):
        raise Failure("input", f"There is no program {machine.program}. Install QEMU, or name it "
                               "with --qemu.")


def _escape(path: Path) -> str:
    # Absolute, or QEMU would take what comes before a colon for a protocol.
    return str(path.absolute()).replace(",", ",,")


def command(machine: Machine, console: Path, link: Path) -> list[str]:
    """The user's arguments come last, to QEMU and to the kernel, so that they win."""
    board = VIRT if "aarch64" in Path(machine.program).name else Q35
    append = [*board.kernel_args, *KERNEL_ARGS,
              f"systemd.setenv=PEVD_BOOTBENCH_PORT={board.link_port}"]
    args = [
        machine.program, "-nodefaults", "-no-user-config", "-no-reboot", "-display", "none",
        *board.qemu_args, "-nic", "none",
        *(["-accel", "kvm", "-cpu", "host"] if machine.kvm else
          ["-accel", "tcg", "-cpu", board.emulated_cpu]),
        "-smp", str(machine.cpus), "-m", f"{machine.mebibytes}M",
        "-kernel", str(machine.kernel.absolute()), "-initrd", str(machine.initrd.absolute()),
        "-device", "virtio-rng-pci",  # Or the boot may wait for entropy.
        # Files, because QEMU's serial port drops bytes when a pipe is full.
        "-chardev", f"file,id=pevd-console,path={_escape(console)}",
        "-serial", "chardev:pevd-console",
        "-chardev", f"file,id=pevd-link,path={_escape(link)}",
        "-device", f"{board.link_device},chardev=pevd-link",
    ]
    if machine.disk:
        args += ["-drive", f"file={_escape(machine.disk)},format={_disk_format(machine.disk)},"
                           "if=virtio,snapshot=on"]
    if machine.root:
        append += [f"root={machine.root}", "rw"]
    if machine.icount:
        args += ["-icount", "shift=0,sleep=off"]
        append.append("nokaslr")
    return [*args, "-append", " ".join([*append, *machine.append]), *machine.qemu_args]


@contextmanager
def running(args: Sequence[str], log: Path) -> Iterator["subprocess.Popen[bytes]"]:
    """QEMU ends with the block, even behind a wrapper script, and if we are killed."""
    prctl = ctypes.CDLL(None).prctl
    try:
        with open(log, "ab") as output:
            process = subprocess.Popen(
                args, stdin=subprocess.DEVNULL, stdout=output, stderr=output,
                start_new_session=True,
                preexec_fn=lambda: prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL)))
    except OSError as error:
        raise Failure("qemu", f"Cannot run {args[0]}: {error.strerror}. Check --qemu.") from None
    with process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
