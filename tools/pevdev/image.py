# SPDX-License-Identifier: GPL-2.0
"""The guest's disk and initramfs: Debian, a kernel's modules and this checkout, installed."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

from . import apt, cache, debian, kernel, overlay, packages, paths, proc, product
from .ui import say

DISK_SIZE = "2G"

# Units that slow the boot or wake an idle guest, and do nothing for a test.
MASKED = [
    "apt-daily-upgrade.timer", "apt-daily.timer", "dpkg-db-backup.timer", "e2scrub_all.timer",
    "fstrim.timer", "systemd-tmpfiles-clean.timer",
    "e2scrub_reap.service", "getty-static.service", "getty@.service", "ldconfig.service",
    "modprobe@.service", "systemd-logind.service", "systemd-pstore.service",
    "systemd-random-seed.service",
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


def build(flavour: str) -> Image:
    apt.install(packages.IMAGE)
    with tempfile.TemporaryDirectory() as name:
        installed = Path(name)
        product.install(installed)
        # All that needs sudo comes first, for its ticket would not outlast a kernel build.
        apt.install(packages.VM)
        base, linux = debian.root(), kernel.get(flavour)

        def assemble(out: Path) -> None:
            say("making the initramfs and the disk")
            root = out / "root"
            overlay.link_copy(base, root)
            (root / "usr/lib/modules").mkdir(exist_ok=True)
            overlay.link_copy(linux.modules, root / "usr/lib/modules")
            overlay.lay(paths.GUEST / "root", root)
            overlay.lay(installed, root)
            _quieten(root)
            _run_dracut(root, linux.modules.name, out / "initrd")
            _pack_initrd(out / "initrd", out / "initrd.img")
            _pack_disk(root, out / "disk.img")

        key = cache.key(base.parent.name, linux.folder.name, cache.tree_key(installed),
                        cache.tree_key(paths.GUEST / "root"), Path(__file__).read_bytes(),
                        (paths.GUEST / "make-initramfs.sh").read_bytes())
        return Image(linux, cache.artefact("image", key, assemble))


def _quieten(root: Path) -> None:
    units = root / "etc/systemd/system"
    for unit in MASKED:
        (units / unit).symlink_to(os.devnull)
    for unit in WITHOUT_WATCHDOG:
        (units / f"{unit}.d").mkdir()
        (units / f"{unit}.d/dev.conf").write_text("[Service]\nWatchdogSec=0\n")


def _run_dracut(root: Path, release: str, tree: Path) -> None:
    tree.mkdir()
    printed = proc.run(proc.as_owner([
        "unshare", "--mount", "bash", paths.GUEST / "make-initramfs.sh", root, release, tree]))
    # dracut reports a file that it could not install, and then succeeds. Device nodes, which
    # it cannot make without real root, are not needed.
    for line in printed.splitlines():
        if not line.startswith("mknod:"):
            say(line)


def _pack_initrd(tree: Path, archive: Path) -> Path:
    # Not compressed: under emulation, unpacking would cost more than loading does.
    names = [".", *sorted(str(path.relative_to(tree)) for path in tree.rglob("*"))]
    proc.output(["cpio", "--create", "--null", "--format=newc", "--owner=0:0", "-O", archive],
                cwd=tree, stdin=os.fsencode("\0".join(names) + "\0"))
    return archive


def _pack_disk(tree: Path, disk: Path) -> Path:
    # Zeroed up front, so that no ext4lazyinit thread writes while a test counts.
    proc.run(proc.as_owner(["mke2fs", "-q", "-t", "ext4", "-E", "lazy_itable_init=0",
                            "-d", tree, disk, DISK_SIZE]))
    return disk
