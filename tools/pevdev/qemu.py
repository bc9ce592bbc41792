# SPDX-License-Identifier: GPL-2.0
"""QEMU's command line."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from . import apt, packages, paths
from .image import Image, Setup
from .kernel import ARM64_FLAVOURS, FRAGMENTS

KERNEL_ARGS = [
    "root=/dev/vda", "rootfstype=ext4", "rw",
    "quiet", "loglevel=5", "log_buf_len=4M",
    "panic=-1",  # With -no-reboot, a panic ends QEMU.
    "rd.shell=0", "rd.emergency=poweroff",  # So does an initramfs that gives up.
    # A guest that the host keeps waiting would take that for a lockup of its own.
    "rcupdate.rcu_cpu_stall_timeout=120", "watchdog_thresh=60",
]


@dataclass(frozen=True)
class Board:
    program: str
    args: Sequence[str]
    virtio: str  # how the names of its virtio devices end
    kernel_args: Sequence[str]


Q35 = Board("qemu-system-x86_64",
            ["-machine", "q35,sata=off,smbus=off", "-device", "virtio-rng-pci"], "pci", [
                "console=ttyS0",
                "no_timer_check",  # The check fails at random on a busy host.
                "pty.legacy_count=0", "8250.nr_uarts=1",  # Fewer devices for udev.
            ])
# Its PMU has seven counters. They count a cycle each nanosecond, and with -icount instructions.
VIRT = Board("qemu-system-aarch64", ["-machine", "virt,gic-version=3", "-cpu", "cortex-a72"],
             "device", ["console=ttyAMA0"])


@dataclass(frozen=True)
class Kept:
    """The files that hold a guest's disk and memory."""

    disk: Path
    memory: Path


@dataclass(frozen=True)
class Machine:
    kernel: str = "patched"
    setup: Setup = Setup()
    cpus: int = 2
    append: str = ""
    share: Path | None = None
    overlay: Path | None = None
    initrd_overlay: Path | None = None
    icount: bool = False
    kvm: bool = False
    qemu_args: Sequence[str] = ()
    kept: Kept | None = None

    @property
    def slowness(self) -> int:
        """What to multiply a timeout by."""
        has_lockdep = self.kernel in (*ARM64_FLAVOURS, "latest-rt")
        factor = 5 if self.kernel.endswith("debug") else 3 if has_lockdep else 1
        return factor * (3 if self.icount else 1)

    @property
    def accelerator(self) -> list[str]:
        """
        With a thread for each CPU, QEMU 7.2 can miss that one has patched code which another is
        just translating. On a stock kernel each start of pevd patches code that runs all the time.
        """
        if self.kvm:
            return ["-accel", "kvm", "-cpu", "host"]
        return ["-accel", "tcg,thread=single" if self.kernel.startswith("stock") else "tcg"]

    @property
    def board(self) -> Board:
        return VIRT if self.kernel in ARM64_FLAVOURS else Q35


def escape(path: Path) -> str:
    return str(path).replace(",", ",,")


@contextmanager
def scratch_folder() -> Iterator[Path]:
    # Inside the cache, because hard links do not cross file systems.
    with tempfile.TemporaryDirectory(prefix="guest-", dir=paths.cache()) as name:
        yield Path(name)


def command(machine: Machine, image: Image, scratch: Path, devices: Sequence[str],
            kernel_args: Sequence[str] = ()) -> list[str]:
    """The caller's devices say where the console goes."""
    apt.install(packages.VM)
    disk = (escape(machine.kept.disk) if machine.kept else
            f"{escape(image.disk(machine.overlay, scratch))},snapshot=on")
    memory = "2G" if machine.kernel.endswith("debug") else "1G"
    board = machine.board
    append = [*KERNEL_ARGS, *board.kernel_args, *kernel_args]
    # They slow emulation down. On the newest Linux a later mitigations= cannot undo this one.
    if machine.kernel in FRAGMENTS and "mitigations=" not in machine.append:
        append.append("mitigations=off")
    args = [
        "setpriv", "--pdeathsig", "KILL",  # No guest outlives ./dev.
        board.program, "-nodefaults", "-no-user-config", "-no-reboot", "-display", "none",
        *board.args, "-nic", "none",
        "-smp", str(machine.cpus), "-m", memory,
        "-kernel", str(image.kernel.image),
        "-initrd", str(image.initrd(machine.initrd_overlay, scratch)),
        "-drive", f"file={disk},format=raw,if=none,id=root",
        "-device", f"virtio-blk-{board.virtio},drive=root",
        *machine.accelerator,
        *devices,
    ]
    if machine.kept:
        args += ["-object", f"memory-backend-file,id=ram,size={memory},share=on,"
                            f"mem-path={machine.kept.memory}", "-machine", "memory-backend=ram"]
    if machine.icount:
        args += ["-icount", "shift=0,sleep=off"]
    if machine.share:
        args += ["-fsdev", f"local,id=share,path={escape(machine.share)},"
                           "security_model=none,multidevs=remap",
                 "-device", f"virtio-9p-{board.virtio},fsdev=share,mount_tag=share"]
        append.append("systemd.wants=mnt-share.mount")
    return [*args, "-append", " ".join([*append, machine.append]).strip(), *machine.qemu_args]
