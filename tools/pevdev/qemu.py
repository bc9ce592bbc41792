# SPDX-License-Identifier: GPL-2.0
"""QEMU's command line."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from . import apt, packages, paths
from .image import Image, Setup

KERNEL_ARGS = [
    "root=/dev/vda", "rootfstype=ext4", "rw",
    "console=ttyS0", "quiet", "loglevel=5", "log_buf_len=4M",
    "panic=-1",  # With -no-reboot, a panic ends QEMU.
    "rd.shell=0", "rd.emergency=poweroff",  # So does an initramfs that gives up.
    "no_timer_check",  # The check fails at random on a busy host.
    "pty.legacy_count=0", "8250.nr_uarts=1",  # Fewer devices for udev.
]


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

    @property
    def slowness(self) -> int:
        """What to multiply a timeout by."""
        return (5 if self.kernel == "debug" else 1) * (3 if self.icount else 1)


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
    disk = image.disk(machine.overlay, scratch)
    append = [*KERNEL_ARGS, *kernel_args]
    args = [
        "setpriv", "--pdeathsig", "KILL",  # No guest outlives ./dev.
        "qemu-system-x86_64", "-nodefaults", "-no-user-config", "-no-reboot", "-display", "none",
        "-machine", "q35,sata=off,smbus=off", "-nic", "none",
        "-smp", str(machine.cpus), "-m", "2G" if machine.kernel == "debug" else "1G",
        "-kernel", str(image.kernel.image),
        "-initrd", str(image.initrd(machine.initrd_overlay, scratch)),
        "-drive", f"file={escape(disk)},format=raw,if=virtio,snapshot=on",
        "-device", "virtio-rng-pci",
        *(["-accel", "kvm", "-cpu", "host"] if machine.kvm else ["-accel", "tcg"]),
        *devices,
    ]
    if machine.icount:
        args += ["-icount", "shift=0,sleep=off"]
    if machine.share:
        args += ["-virtfs", f"local,path={escape(machine.share)},mount_tag=share,"
                            "security_model=none,multidevs=remap"]
        append.append("systemd.wants=mnt-share.mount")
    return [*args, "-append", " ".join([*append, machine.append]).strip(), *machine.qemu_args]
