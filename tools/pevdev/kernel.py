# SPDX-License-Identifier: GPL-2.0
"""The kernels that a guest can boot."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from . import apt, archive, cache, packages, paths, proc, releases, series, source
from .kbuild import ARM64, X86_64, Build
from .ui import DevError, say

STOCK = {"stock": packages.STOCK_KERNEL, "stock-6.1": "linux-image-amd64"}
FRAGMENTS = {
    "patched": ["kernel.config", "persistent.config"],
    "debug": ["kernel.config", "persistent.config", "debug.config"],
    "unpatched": ["kernel.config"],
    "latest": ["kernel.config", "persistent.config", "latest.config"],
    "latest-debug": ["kernel.config", "persistent.config", "latest.config", "debug.config"],
    "latest-rt": ["kernel.config", "persistent.config", "latest.config", "rt.config"],
}
LATEST_STOCK = "stock-latest"
FLAVOURS = (*FRAGMENTS, *STOCK, LATEST_STOCK)
# The patched kernel again. It is chosen by --arch, and so is not among those.
ARM64_FLAVOUR = "arm64"
FRAGMENTS[ARM64_FLAVOUR] = ["arm64.config"]
# Debian's, which unlike that one has BPF and pointer authentication.
ARM64_STOCK = "stock-arm64"
ARM64_FLAVOURS = (ARM64_FLAVOUR, ARM64_STOCK)


@dataclass(frozen=True)
class Kernel:
    """A folder that holds vmlinuz and lib/modules/RELEASE."""

    folder: Path

    @property
    def image(self) -> Path:
        return self.folder / "vmlinuz"

    @property
    def modules(self) -> Path:
        return next((self.folder / "lib/modules").iterdir())


def get(flavour: str) -> Kernel:
    if flavour == ARM64_STOCK:
        return _stock_arm64()
    if flavour == LATEST_STOCK:
        return _stock_latest()
    return _stock(flavour) if flavour in STOCK else _built(flavour)


def source_of(flavour: str) -> source.Source:
    return source.latest() if flavour.startswith("latest") else source.installed()


def patches_of(flavour: str) -> list[series.Patch]:
    return [] if flavour == "unpatched" else series.read(source_of(flavour).patch_folder)


def requested_config(flavour: str) -> str:
    return "\n".join((paths.GUEST / name).read_text() for name in FRAGMENTS[flavour])


@contextmanager
def configured(flavour: str) -> Iterator[Build]:
    """Hold the flavour's lock, with its build folder ready for make."""
    name = "" if flavour in ("patched", "latest") else flavour
    with source_of(flavour).patched(patches_of(flavour), name) as tree:
        arch = ARM64 if flavour == ARM64_FLAVOUR else X86_64
        build = Build(tree, tree.path.with_name("build"), arch)
        build.configure(requested_config(flavour))
        yield build


def build_key(flavour: str) -> str:
    """Covers all that goes into the kernel."""
    return cache.key(source_of(flavour).version, requested_config(flavour),
                     *(patch.diff for patch in patches_of(flavour)))


def _built(flavour: str) -> Kernel:
    def make(out: Path) -> None:
        with configured(flavour) as build:
            say(f"building the {flavour} kernel (the first time, about 20 minutes on two cores)")
            for line in build.make(Path(build.arch.image).name, "modules").splitlines():
                if "warning:" in line:
                    say(line)
            build.make("modules_install", f"INSTALL_MOD_PATH={out}")
            (Kernel(out).modules / "build").unlink()
            shutil.copy(build.folder / build.arch.image, out / "vmlinuz")
            shutil.copy(build.folder / "System.map", out)

    return Kernel(cache.artefact(f"kernel-{flavour}", build_key(flavour), make))


def extract(deb: Path, out: Path) -> None:
    """Make the folder a Kernel's, from a linux-image package."""
    proc.run(["dpkg-deb", "--extract", deb, out])
    _arrange(out, str(deb))


def _arrange(out: Path, package: str) -> None:
    images = [*out.glob("boot/vmlinuz-*"), *out.glob("usr/lib/modules/*/vmlinuz")]
    if not (image := next(iter(images), None)):
        raise DevError(f"{package} has no /boot/vmlinuz-*; name the linux-image package")
    image.rename(out / "vmlinuz")
    if (out / "usr/lib/modules").exists():
        (out / "usr/lib").rename(out / "lib")
    proc.run(["depmod", "--basedir", out, Kernel(out).modules.name])


def _stock(flavour: str) -> Kernel:
    if flavour == "stock-6.1" and releases.host() != "bookworm":
        raise DevError("--kernel stock-6.1 needs a host with Debian 12")
    package = apt.candidate_field(STOCK[flavour], "Depends").split()[0]

    def unpack(out: Path) -> None:
        apt.install(packages.IMAGE)
        say(f"fetching {package}")
        archive.Archive(releases.host()).extract(package, out)
        _arrange(out, package)

    name = cache.key(package, apt.candidate_field(package, "Version"))
    return Kernel(cache.artefact(f"kernel-{flavour}", name, unpack, keep=1))


def _stock_latest() -> Kernel:
    """Its image and its modules are packages of their own."""
    image, = archive.BACKPORTS.dependencies("linux-image-amd64", "linux-image-")

    def unpack(out: Path) -> None:
        apt.install(packages.IMAGE)
        say(f"fetching {image}")
        for name in archive.BACKPORTS.dependencies(image, "linux-"):
            if name.endswith(image.removeprefix("linux-image")):
                archive.BACKPORTS.extract(name, out)
        _arrange(out, image)

    name = cache.key(image, archive.BACKPORTS.field(image, "Version"))
    return Kernel(cache.artefact(f"kernel-{LATEST_STOCK}", name, unpack, keep=1))


def _stock_arm64() -> Kernel:
    """It is fetched anew whenever there is a new one for the host."""
    def unpack(out: Path) -> None:
        apt.install(packages.IMAGE)
        say(f"fetching {packages.STOCK_KERNEL_ARM64}")
        arm64 = archive.Archive(releases.host(), "arm64")
        image, = arm64.dependencies(packages.STOCK_KERNEL_ARM64, "linux-image-")
        arm64.extract(image, out)
        _arrange(out, image)

    name = cache.key(apt.candidate_field(packages.STOCK_KERNEL, "Version"))
    return Kernel(cache.artefact(f"kernel-{ARM64_STOCK}", name, unpack, keep=1))
