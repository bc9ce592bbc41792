# SPDX-License-Identifier: GPL-2.0
"""The command line."""

import argparse
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from .qemu import Machine

USAGE = "%(prog)s --kernel FILE --initrd FILE [--disk FILE] --boots N -o DIR\n" \
        "                      [OPTIONS] [-- QEMU ARGS]"

DESCRIPTION = """\
Boot a kernel and an image in QEMU, again and again, and collect a record of each
boot for pevctl check. The image needs systemd and pevd. It is never changed, and
the guest has no network."""

EXAMPLES = """\
examples:
  pevd-bootbench --kernel old/bzImage --initrd old/initrd --disk old/root.img --boots 20 -o before
  pevd-bootbench --kernel new/bzImage --initrd new/initrd --disk new/root.img --boots 3 -o after
  pevctl check --baseline before after

  # The root is a partition, and time is counted in instructions
  pevd-bootbench --kernel bzImage --initrd initrd --disk os.qcow2 --root /dev/vda2 \\
      --icount --boots 3 -o boots

  # The initramfs is the whole system, on a CPU of your choice
  pevd-bootbench --kernel bzImage --initrd system.cpio --boots 3 -o boots -- -cpu Nehalem

It exits 0 if every boot gave a record, and 2 otherwise."""


@dataclass(frozen=True)
class Options:
    machine: Machine
    boots: int
    output: Path
    timeout: float
    json: bool


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See {self.prog} --help.\n")


def _count(text: str) -> int:
    if not re.fullmatch(r"0*[1-9][0-9]{0,7}", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 up")
    return int(text)


def _mebibytes(text: str) -> int:
    if not (match := re.fullmatch(r"(?i)([1-9][0-9]{0,7}) ?(?:([MG])(?:i?B)?)?", text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 512M or 4G")
    return int(match[1]) * (1024 if match[2] in ("G", "g") else 1)


def _seconds(text: str) -> float:
    match = re.fullmatch(r"([0-9]+(?:\.[0-9]+)?) ?(s|min|m|h)?", text)
    if not match or not float(match[1]):
        raise argparse.ArgumentTypeError(f"{text!r} is not a time such as 90, 90s or 5min")
    return float(match[1]) * {"m": 60, "min": 60, "h": 3600}.get(match[2], 1)


def _path(text: str) -> Path:
    if not text:  # An unset shell variable, which Path would take for this folder.
        raise argparse.ArgumentTypeError("the path is empty")
    return Path(text)


def _parser(version: str) -> argparse.ArgumentParser:
    parser = _Parser(prog="pevd-bootbench", usage=USAGE, description=DESCRIPTION, epilog=EXAMPLES,
                     formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False)
    add = parser.add_argument
    add("--version", action="version", version=f"%(prog)s {version}")
    add("--kernel", metavar="FILE", type=_path, required=True, help="the kernel's image")
    add("--initrd", metavar="FILE", type=_path, required=True,
        help="the initramfs; without a disk, it is the whole system")
    add("--disk", metavar="FILE", type=_path, help="raw or qcow2; the guest's /dev/vda")
    add("--root", metavar="DEVICE", help="the kernel's root= (with a disk, /dev/vda)")
    add("--boots", metavar="N", type=_count, required=True, help="how many records to add")
    add("-o", "--output", metavar="DIR", type=_path, required=True, help="where to add them")
    add("--append", metavar="ARGS", action="append", default=[],
        help="added to the kernel command line; may be repeated")
    add("--cpus", metavar="N", type=_count, default=2, help="the guest's CPUs (2)")
    add("--memory", metavar="SIZE", type=_mebibytes, default=2048, help="the guest's memory (2G)")
    # Longer than the guest's own default deadline, so that a stuck boot is still recorded.
    add("--timeout", metavar="SPAN", type=_seconds, default=900, help="for each boot (15min)")
    add("--qemu", metavar="PROGRAM", default="qemu-system-x86_64",
        help="%(default)s by default; with aarch64 in its name, the machine is virt")
    add("--json", action="store_true", help="print the result as JSON")
    speed = parser.add_mutually_exclusive_group()
    speed.add_argument("--icount", action="store_true",
                       help="make one instruction take one nanosecond, and add nokaslr")
    speed.add_argument("--kvm", action="store_true", help="use KVM, not software emulation")
    return parser


def parse(argv: Sequence[str], version: str) -> Options:
    end = argv.index("--") if "--" in argv else len(argv)
    parser = _parser(version)
    args = parser.parse_args(argv[:end])
    qemu_args = argv[end + 1:]
    if {"-append", "--append"} & set(qemu_args):
        parser.error("QEMU's -append would replace the whole kernel command line; "
                     "use --append, before the --")
    # Linux 6.12 then finds both ports all the same, and swaps their names.
    if fewer := re.search(r"\b8250\.nr[_-]uarts=[01]\b", " ".join(args.append)):
        parser.error(f"the record needs a second serial port; leave {fewer[0]} out of --append")
    machine = Machine(program=args.qemu, kernel=args.kernel, initrd=args.initrd, disk=args.disk,
                      root=args.root or ("/dev/vda" if args.disk else None), append=args.append,
                      cpus=args.cpus, mebibytes=args.memory, icount=args.icount, kvm=args.kvm,
                      qemu_args=qemu_args)
    return Options(machine, args.boots, args.output, args.timeout, args.json)
