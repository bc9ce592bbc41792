# SPDX-License-Identifier: GPL-2.0
"""./dev kernel-package: Debian's source, the patches and the user's configuration, as packages.

This build can take hours, so it has a work tree and a lock of its own and holds up no other.
"""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from . import apt, cache, kbuild, kernel, packages, proc, releases
from .ui import DevError, say

PATCHED = {
    "CONFIG_PERF_EVENTS": "y",
    "CONFIG_PERF_PERSISTENT_EVENTS": "y",
    # A release of its own, so that it is installed beside Debian's kernels.
    "CONFIG_LOCALVERSION": '"-pevd"',
    "CONFIG_LOCALVERSION_AUTO": "n",
}
# A distribution's configuration names key files that only its own build machines have.
KEYS = {
    "CONFIG_MODULE_SIG_KEY": '"certs/signing_key.pem"',
    "CONFIG_SYSTEM_TRUSTED_KEYS": '""',
    "CONFIG_SYSTEM_REVOCATION_KEYS": '""',
}
WITHOUT_DEBUG_INFO = {
    "CONFIG_DEBUG_INFO_DWARF_TOOLCHAIN_DEFAULT": "n",
    "CONFIG_DEBUG_INFO_DWARF4": "n",
    "CONFIG_DEBUG_INFO_DWARF5": "n",
    "CONFIG_DEBUG_INFO_NONE": "y",
}


@dataclass(frozen=True)
class Request:
    config: Path | None = None
    lsmod: Path | None = None
    debug_info: bool = True
    jobs: int = proc.JOBS
    flavour: str = "patched"


def _lines(options: dict[str, str]) -> str:
    return "".join(f"# {name} is not set\n" if value == "n" else f"{name}={value}\n"
                   for name, value in options.items())


def adapt(config: str, debug_info: bool) -> str:
    """The user's configuration, changed no more than it must be."""
    options = kbuild.parse_config(config)
    for name, default in KEYS.items():
        value = options.get(name, default).strip('"')
        users_own = value.startswith("pkcs11:") or (os.path.isabs(value) and os.path.exists(value))
        if not users_own:
            options[name] = default
    return _lines(options | PATCHED | ({} if debug_info else WITHOUT_DEBUG_INFO))


def _read_config(path: Path | None) -> str:
    path = path or Path(f"/boot/config-{os.uname().release}")
    if not path.is_file():
        raise DevError(f"there is no {path}; name a kernel configuration with --config")
    text = path.read_text(errors="replace")
    if not kbuild.parse_config(text):
        raise DevError(f"{path} sets no CONFIG_ option; give --config a file like /boot/config-*, "
                       "uncompressed")
    return text


def build(request: Request, out: Path) -> list[Path]:
    """Build the image and its headers, and return their packages, which are in out."""
    config = adapt(_read_config(request.config), request.debug_info)
    if request.lsmod and not request.lsmod.is_file():
        raise DevError(f"there is no {request.lsmod}; make it with: lsmod >{request.lsmod}")
    out.mkdir(parents=True, exist_ok=True)
    apt.install(packages.KERNEL_PACKAGE)
    linux, patches = kernel.source_of(request.flavour), kernel.patches_of(request.flavour)

    def make(*args: str) -> None:
        proc.run(["make", "-C", tree.path, f"O={folder}", f"-j{request.jobs}", *args], env={
            **kbuild.IDENTITY, "KDEB_CHANGELOG_DIST": releases.host(), "KBUILD_VERBOSE": "0",
            # The debug package takes gigabytes, and pevd names the kernel's frames without it.
            "DEB_BUILD_PROFILES": "pkg.linux-upstream.nokerneldbg"})

    say(f"applying {len(patches)} patches to Linux {linux.version}")
    with linux.patched(patches, "package") as tree:
        home, folder = tree.path.parent, tree.path.with_name("build")
        folder.mkdir(exist_ok=True)
        (folder / ".config").write_text(config)
        make("olddefconfig")
        if request.lsmod:
            make("localmodconfig", f"LSMOD={request.lsmod.resolve()}")
        if dropped := kbuild.unmet(_lines(PATCHED), (folder / ".config").read_text()):
            raise DevError(f"Kconfig refuses {' '.join(dropped)}; see why with: "
                           f"make -C {folder} menuconfig")
        for stale in home.glob("linux-*"):
            stale.unlink()
        say(f"building the kernel in {folder}")
        make("bindeb-pkg")
        # Not linux-libc-dev, which would replace Debian's.
        return [Path(shutil.copy(deb, out)) for kind in ("image", "headers")
                for deb in home.glob(f"linux-{kind}-*.deb")]


def unpack(deb: Path) -> kernel.Kernel:
    """The kernel in a linux-image package, for a guest to boot."""
    return kernel.Kernel(cache.artefact("kernel-package", cache.key(deb.read_bytes()),
                                        lambda out: kernel.extract(deb, out), 1))
