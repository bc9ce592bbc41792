# SPDX-License-Identifier: GPL-2.0
"""The guest's disk and initramfs: Debian, a kernel's modules and this checkout, installed."""

import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from . import (apt, arm64, cache, debian, kernel, kernelpackage, overlay, package, packages, paths,
               proc, product, releases)
from .ui import DevError, say

DISK_SIZE = "2G"
TEST_PROGRAMS = "usr/libexec/pevd-tests"

# Units that slow the boot or wake an idle guest, and do nothing for a test.
MASKED = [
    "apt-daily-upgrade.timer", "apt-daily.timer", "dpkg-db-backup.timer", "e2scrub_all.timer",
    "fstrim.timer", "systemd-tmpfiles-clean.timer",
    "e2scrub_reap.service", "getty-static.service", "getty@.service", "ldconfig.service",
    "modprobe@.service", "systemd-logind.service", "systemd-logind-varlink.socket",
    "systemd-pstore.service", "systemd-random-seed.service",
]
WITHOUT_WATCHDOG = ["systemd-journald.service", "systemd-udevd.service"]


@dataclass(frozen=True)
class Image:
    """A folder with the trees root/ and initrd/, and each of them packed."""

    kernel: kernel.Kernel
    folder: Path

    def disk(self, extra: Path | None, scratch: Path) -> Path:
        if extra is None:
            return self.folder / "disk.img"
        return _pack_disk(self._with(extra, "root", scratch), scratch / "disk.img")

    def initrd(self, extra: Path | None, scratch: Path) -> Path:
        if extra is None:
            return self.folder / "initrd.img"
        return _pack_initrd(self._with(extra, "initrd", scratch), scratch / "initrd.img")

    def _with(self, extra: Path, tree: str, scratch: Path) -> Path:
        overlay.link_copy(self.folder / tree, scratch / tree)
        overlay.lay(extra, scratch / tree)
        return scratch / tree


@dataclass(frozen=True)
class Setup:
    """What is installed in the guest."""

    initramfs: str = "dracut"
    bus: str = "dbus-daemon"
    # Debian packages that only this guest needs.
    extra: tuple[str, ...] = ()
    # Without it, only the tests' programs are installed.
    pevd: bool = True
    # Its kernel takes the flavour's place.
    kernel_package: Path | None = None
    # No tests, man pages or packages, and none of the tools that they need.
    lean: bool = False
    # Of Debian. None is the host's.
    release: str | None = None


def build(flavour: str, setup: Setup = Setup()) -> Image:
    if flavour in kernel.ARM64_FLAVOURS:
        return _build_arm64(flavour, setup)

    release = releases.for_guest(setup.release)
    # All that needs sudo comes first, for its ticket would not outlast a kernel build.
    apt.install([*packages.IMAGE, *packages.VM, *product.needs(setup.lean),
                 *([] if setup.lean else packages.PACKAGE)])
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor() as pool:
        installed = Path(name, "installed")
        # These mostly wait for the network, so pevd compiles meanwhile.
        bootstrap = pool.submit(debian.root, release)
        fetch = pool.submit(kernel.get, flavour) if flavour.startswith("stock") else None
        product.install(installed, setup.lean)
        base = bootstrap.result()
        if setup.kernel_package:
            linux = kernelpackage.unpack(setup.kernel_package)
        else:
            linux = fetch.result() if fetch else kernel.get(flavour)

        def assemble(out: Path) -> None:
            say("making the initramfs and the disk")
            root = out / "root"
            make_root(base, linux, root)
            _install(base, installed, setup, root)
            finish(root, linux, setup.initramfs)

        key = cache.key(base.parent.name, linux.folder.name,
                        cache.tree_key(installed if setup.pevd else installed / TEST_PROGRAMS),
                        setup.initramfs, setup.bus, *setup.extra, recipe_key())
        return Image(linux, cache.artefact("image", key, assemble, 12))


def _build_arm64(flavour: str, setup: Setup) -> Image:
    """No program of the guest's can install a package, so this is always lean."""
    if setup != Setup():
        raise DevError("the arm64 guest has no other release, initramfs, bus, kernel or packages")

    apt.install([*packages.KERNEL, *product.needs(lean=True)])
    base, linux = arm64.root(), kernel.get(flavour)
    with tempfile.TemporaryDirectory() as name:
        installed = Path(name)
        product.install(installed, lean=True, cross=True)
        (installed / TEST_PROGRAMS).mkdir()
        shutil.copy(paths.TESTS / "programs/syscalls.py", installed / TEST_PROGRAMS)

        def assemble(out: Path) -> None:
            say("making the initramfs and the disk")
            make_root(base, linux, out / "root")
            overlay.lay(installed, out / "root")
            (out / "initrd").mkdir()
            arm64.make_initramfs(out / "root", out / "initrd")
            if flavour == kernel.ARM64_STOCK:
                arm64.add_drivers(linux.modules, out / "initrd")
            _pack_initrd(out / "initrd", out / "initrd.img")
            _pack_disk(out / "root", out / "disk.img")

        key = cache.key(base.parent.name, linux.modules.name, cache.tree_key(installed),
                        Path(arm64.__file__).read_bytes(), recipe_key())
        return Image(linux, cache.artefact("image-arm64", key, assemble, 4))


def recipe_key() -> str:
    """Covers how an image is made, whatever goes into it."""
    files = [__file__, debian.__file__, package.__file__, f"{paths.GUEST}/make-initramfs.sh"]
    return cache.key(cache.tree_key(paths.GUEST / "root"), cache.tree_key(package.DEBIAN),
                     *(Path(name).read_bytes() for name in files))


def make_root(base: Path, linux: kernel.Kernel, root: Path) -> None:
    """Debian, the kernel's modules, and what ./dev needs to drive a guest."""
    debian.copy(base, root)
    (root / "usr/lib/modules").mkdir(exist_ok=True)
    overlay.link_copy(linux.modules, root / "usr/lib/modules")
    overlay.lay(paths.GUEST / "root", root)
    _quieten(root)


def finish(root: Path, linux: kernel.Kernel, initramfs: str, size: str = DISK_SIZE) -> None:
    """Put the rest of an Image's folder beside its root."""
    _make_initramfs(root, initramfs, linux.modules.name, root.with_name("initrd"))
    _drop_debug_info(root.with_name("initrd"))
    _pack_initrd(root.with_name("initrd"), root.with_name("initrd.img"))
    _pack_disk(root, root.with_name("disk.img"), size)


def _install(base: Path, installed: Path, setup: Setup, root: Path) -> None:
    if setup.lean:
        overlay.lay(installed, root)
        return
    # The tests' programs are in no package.
    shutil.move(installed / TEST_PROGRAMS, root / TEST_PROGRAMS)
    debs = installed.with_name("debs")
    if setup.pevd:
        package.from_staged(installed, debs)
    debs.mkdir(exist_ok=True)
    if extra := [*packages.INITRAMFS[setup.initramfs], *packages.BUS[setup.bus], *setup.extra]:
        for deb in debian.download(base, extra):
            shutil.copy(deb, debs)
    if setup.kernel_package:
        # Its modules are to be where dpkg puts them.
        shutil.rmtree(root / "usr/lib/modules")
        shutil.copy(setup.kernel_package, debs / "kernel.deb")
    if any(debs.iterdir()):
        debian.install(root, debs)


def _quieten(root: Path) -> None:
    units = root / "etc/systemd/system"
    for unit in MASKED:
        (units / unit).symlink_to(os.devnull)
    for unit in WITHOUT_WATCHDOG:
        (units / f"{unit}.d").mkdir()
        (units / f"{unit}.d/dev.conf").write_text("[Service]\nWatchdogSec=0\n")


def _make_initramfs(root: Path, kind: str, release: str, tree: Path) -> None:
    tree.mkdir()
    script = (paths.GUEST / "make-initramfs.sh").read_text()
    printed = debian.run(root, tree, ["bash", "-c", script, "make-initramfs.sh", kind, release])
    # dracut reports a file that it could not install, and then succeeds. Device nodes, which
    # it cannot make without real root, are not needed.
    for line in printed.splitlines():
        if not line.startswith("mknod:"):
            say(line)


def programs_in(initrd: Path) -> list[Path]:
    """Those of pevd's that are compiled."""
    return [path for path in [*initrd.glob("usr/libexec/pevd/*"), *initrd.glob("usr/bin/pevctl")]
            if not path.is_symlink() and path.read_bytes().startswith(b"\x7fELF")]


def _drop_debug_info(initrd: Path) -> None:
    """No real initramfs has it, and unpacking it would count towards what pevd costs a boot."""
    for program in programs_in(initrd):
        proc.output(["strip", "--strip-debug", program])


def _pack_initrd(tree: Path, archive: Path) -> Path:
    # Not compressed: under emulation, unpacking would cost more than loading does.
    names = [".", *sorted(str(path.relative_to(tree)) for path in tree.rglob("*"))]
    proc.output(["cpio", "--create", "--null", "--format=newc", "--owner=0:0", "-O", archive],
                cwd=tree, stdin=os.fsencode("\0".join(names) + "\0"))
    return archive


def _pack_disk(tree: Path, disk: Path, size: str = DISK_SIZE) -> Path:
    # Zeroed up front, so that no ext4lazyinit thread writes while a test counts.
    proc.run(proc.as_owner(["mke2fs", "-q", "-t", "ext4", "-E", "lazy_itable_init=0",
                            "-d", tree, disk, size]))
    return disk
