# SPDX-License-Identifier: GPL-2.0
"""./dev's command line."""

import argparse
import itertools
import os
import signal
import sys
from dataclasses import replace
from pathlib import Path

from . import (drift, guest, image, kernel, kernelpackage, kerneltree, lint, package, packages,
               paths, proc, qemu, releases, scripts, soak, testing)
from .bench import boots, meter, parts
from .ui import DevError, say

# As env and timeout do, so that ./dev's own failure is unlikely to pass for a script's status.
FAILED = 125


def _folder(text: str) -> Path:
    if not os.path.isdir(text):
        raise argparse.ArgumentTypeError(f"{text} is not a folder")
    return Path(text).resolve()


def _contents(text: str) -> bytes:
    try:
        return sys.stdin.buffer.read() if text == "-" else Path(text).read_bytes()
    except OSError as error:
        raise argparse.ArgumentTypeError(f"cannot read {text}: {error.strerror}") from None


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text} is not a positive number")
    return int(text)


def _factor(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal() or float(text) == 0:
        raise argparse.ArgumentTypeError(f"{text} is not a positive number")
    return float(text)


def _add_kernel(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--kernel", choices=kernel.FLAVOURS, default="patched",
                        help="latest is the newest Linux, and the others are 6.12; debug adds "
                             "lockdep and KASAN; stock is Debian's (default: patched)")


def _add_guest(parser: argparse.ArgumentParser) -> None:
    _add_kernel(parser)
    parser.add_argument("--release", choices=releases.GUESTS,
                        help="the guest's release of Debian (default: the host's)")


def _add_machine(parser: argparse.ArgumentParser) -> None:
    _add_guest(parser)
    add = parser.add_argument
    add("--arch", choices=["x86_64", "arm64"], default="x86_64",
        help="arm64 has hardware events, and only the patched kernel (default: x86_64)")
    add("--kernel-package", type=Path, metavar="DEB",
        help="boot the kernel in this linux-image package")
    add("--initramfs", choices=packages.INITRAMFS, default="dracut", help="default: dracut")
    add("--bus", choices=packages.BUS, default="dbus-daemon", help="default: dbus-daemon")
    add("--cpus", type=_positive, default=2, metavar="N", help="default: 2")
    add("--append", action="append", default=[], metavar="ARGS",
        help="add to the kernel command line")
    add("--append-first", action="append", default=[], metavar="ARGS",
        help="likewise, for the first boot alone")
    add("--script", type=_contents, action="append", default=[], metavar="FILE",
        help="run this with bash, as root, once boot has finished; - is stdin. "
             "Each further one gets the guest's next boot, with its disk and memory kept")
    add("--timeout", type=_positive, metavar="SECONDS", help="limit each script's time")
    add("--share", type=_folder, metavar="DIR", help="make DIR writable at /mnt/share")
    add("--overlay", type=_folder, metavar="DIR", help="lay DIR over the root file system")
    add("--initrd-overlay", type=_folder, metavar="DIR", help="lay DIR over the initramfs")
    clock = parser.add_mutually_exclusive_group()
    clock.add_argument("--icount", action="store_true", help="one instruction is one nanosecond")
    clock.add_argument("--kvm", action="store_true", help="use KVM in place of emulation")


def _add_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, default=paths.CHECKOUT / "dist",
                        metavar="DIR", help="where the packages go (default: dist in the checkout)")


def _add_line(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--kernel", choices=["patched", "latest"], default="patched",
                        help="patched is Linux 6.12, and latest the newest (default: patched)")


def _add_tree(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
    parser.add_argument("tree", nargs="?", type=Path, metavar="DIR",
                        default=paths.cache() / "kernel-tree", help="default: %(default)s")
    return parser


def _add_kernel_package(parser: argparse.ArgumentParser) -> None:
    _add_line(parser)
    _add_output(parser)
    add = parser.add_argument
    add("--config", type=Path, metavar="FILE", help="default: the running kernel's, in /boot")
    add("--localmodconfig", type=Path, metavar="LSMOD",
        help="build only the modules in this file, which holds the output of lsmod")
    add("--no-debug-info", action="store_true",
        help="build faster, but without the BTF that many BPF tools need")
    add("-j", "--jobs", type=_positive, default=proc.JOBS, metavar="N",
        help="default: %(default)s")


def _add_soak(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("runs", nargs="*", metavar="RUN", help=f"default: {' '.join(soak.RUNS)}")
    add("--kernel", choices=["debug", "patched", "latest-debug", "latest"], default="debug",
        help="for the runs that make faults (default: %(default)s)")
    add("--seed", type=_positive, default=1, metavar="N",
        help="for the runs that are random (default: %(default)s)")
    add("--size", type=_factor, default=1.0, metavar="FACTOR",
        help="scale the length of the runs that have one, as in 0.1")
    add("--records", type=Path, metavar="DIR",
        help="keep the boots' records here, and use those that are there")
    add("--boots", type=_positive, default=40, metavar="N",
        help="how many unchanged boots (default: %(default)s)")


def _add_bench(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"default: {' '.join(parts.PARTS)}")
    add("--case", action="append", choices=boots.CASES, default=[], dest="cases",
        help="of the part boots, measure only this; may be repeated")
    add("--repeats", type=_positive, default=3, metavar="N", help="default: %(default)s")
    add("-j", "--jobs", type=_positive, default=proc.JOBS, metavar="N",
        help="guests at once (default: %(default)s)")
    add("--kvm", action="store_true", help="count cycles under KVM, for hits and loads")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="./dev", description="Build, boot and test pevd.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, text: str, epilog: str | None = None) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=text, description=text, epilog=epilog,
                                   allow_abbrev=False)

    _add_guest(command("demo", "build everything, boot it and show what it does"))
    _add_guest(command("test", "run the tests",
                       f"Name suites first ({', '.join(testing.suites())}); "
                       "the other arguments go to pytest."))
    _add_machine(command("vm", "boot a fresh guest that runs this checkout",
                         "Arguments after -- go to QEMU."))
    _add_guest(command("build", "build the guest without booting it"))
    _add_output(command("package", "build pevd's Debian packages"))
    _add_kernel_package(command("kernel-package", "build Debian packages of the patched kernel"))
    _add_soak(command("soak", "take the runs that are too long for the tests"))
    _add_bench(command("bench", "measure what pevd costs, beside its peers"))
    command("lint", "run the linters").add_argument(
        "linters", nargs="*", metavar="LINTER", help=f"default: {' '.join(lint.LINTERS)}")
    _add_line(_add_tree(command("kernel-tree", "turn kernel-patches/ into a git tree")))
    _add_tree(command("kernel-export", "turn that tree's commits back into kernel-patches/"))
    command("kernel-drift", "check that the series and its backport agree").add_argument(
        "--accept", action="store_true", help="record how they differ now")
    return parser


def _vm(args: argparse.Namespace, qemu_args: list[str]) -> int:
    if args.arch == "arm64":
        if args.kernel not in ("patched", "stock") or args.kvm:
            raise DevError("--arch arm64 goes with no --kvm, and with no --kernel but stock")
        args.kernel = kernel.ARM64_STOCK if args.kernel == "stock" else kernel.ARM64_FLAVOUR
    setup = image.Setup(args.initramfs, args.bus, kernel_package=args.kernel_package,
                        release=args.release)
    machine = qemu.Machine(kernel=args.kernel, setup=setup, cpus=args.cpus,
                           append=" ".join(args.append), share=args.share, overlay=args.overlay,
                           initrd_overlay=args.initrd_overlay, icount=args.icount, kvm=args.kvm,
                           qemu_args=qemu_args)
    first = replace(machine, append=" ".join([*args.append, *args.append_first]))
    if len(args.script) > 1:
        return scripts.run_in_turn(first, machine, args.script, args.timeout)
    if args.script:
        return scripts.run(first, args.script[0], args.timeout)
    built = image.build(machine.kernel, machine.setup)
    say(f"booting the {machine.kernel} kernel; leave the shell, or type Ctrl-A X, to end it")
    return guest.shell(first, built)


def _dispatch(argv: list[str]) -> int:
    split = argv.index("--") if "--" in argv else len(argv)
    passed_on = argv[split + 1:]
    parser = _parser()
    args, rest = parser.parse_known_args(argv[:split])

    if args.command == "test":
        suites = list(itertools.takewhile(lambda word: not word.startswith("-"), rest))
        return testing.run(suites, args.kernel, args.release, rest[len(suites):] + passed_on)
    if unknown := rest + ([] if args.command == "vm" else passed_on):
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")

    match args.command:
        case "vm":
            return _vm(args, passed_on)
        case "demo":
            setup = image.Setup(lean=True, release=args.release)
            machine = qemu.Machine(kernel=args.kernel, setup=setup, overlay=paths.GUEST / "demo")
            return scripts.run(machine, (paths.GUEST / "demo.sh").read_bytes())
        case "soak":
            return soak.run(args.runs, args.records, args.boots, args.kernel, args.seed, args.size)
        case "bench":
            return parts.run(args.parts,
                             meter.Options(args.repeats, args.jobs, args.kvm, tuple(args.cases)))
        case "lint":
            return lint.run(args.linters)
        case "build":
            built = image.build(args.kernel, image.Setup(release=args.release))
            say(f"the guest is in {built.folder}")
        case "package":
            print(*package.export(args.output), sep="\n")
        case "kernel-package":
            request = kernelpackage.Request(args.config, args.localmodconfig,
                                            not args.no_debug_info, args.jobs, args.kernel)
            print(*kernelpackage.build(request, args.output), sep="\n")
        case "kernel-tree":
            linux = kernel.source_of(args.kernel)
            kerneltree.create(linux, linux.patch_folder, args.tree.resolve())
        case "kernel-export":
            kerneltree.export(args.tree.resolve(), kerneltree.folder_of(args.tree.resolve()))
        case "kernel-drift":
            drift.accept() if args.accept else drift.check()
    return 0


def main(argv: list[str]) -> int:
    os.umask(0o022)  # What we create ends up in the guest.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        return _dispatch(argv)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except (DevError, OSError) as error:
        say(f"error: {error}")
        return FAILED
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
