# SPDX-License-Identifier: GPL-2.0
"""Configuring the kernel and running its make."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from . import apt, cache, packages, proc
from .source import WorkTree
from .ui import DevError, say

IDENTITY = {"KBUILD_BUILD_USER": "pevd", "KBUILD_BUILD_HOST": "pevd"}


@dataclass(frozen=True)
class Arch:
    image: str  # within the build folder
    make_args: Sequence[str] = ()
    compiler: Sequence[str] = ()


X86_64 = Arch("arch/x86/boot/bzImage")
ARM64 = Arch("arch/arm64/boot/Image", [
    "ARCH=arm64", "CROSS_COMPILE=aarch64-linux-gnu-",
    # Linux 6.12 does not link without CONFIG_INET, which arm64.config saves itself. This empties
    # the file at fault, which only TCP uses.
    "CFLAGS_request_sock.o=-fwhole-program",
], packages.ARM64_COMPILER)


def parse_config(text: str) -> dict[str, str]:
    """Option to value, with "n" for one that is not set. The last mention wins."""
    found = re.findall(r"^(?:(CONFIG_\w+)=(.*)|# (CONFIG_\w+) is not set)$", text, re.MULTILINE)
    return {name or unset: value if name else "n" for name, value, unset in found}


def unmet(requested: str, config: str) -> list[str]:
    """The requests that Kconfig dropped, which it does in silence."""
    actual = parse_config(config)
    return [f"{name}={value}" for name, value in parse_config(requested).items()
            if actual.get(name, "n") != value]


@dataclass(frozen=True)
class Build:
    tree: WorkTree
    folder: Path
    arch: Arch = X86_64

    def make(self, *args: str, env: proc.Env | None = None) -> str:
        return proc.run(["make", "-C", self.tree.path, f"O={self.folder}", f"-j{proc.JOBS}",
                         *self.arch.make_args, *args], env={**IDENTITY, **(env or {})})

    def configure(self, requested: str) -> None:
        """Merge the options over tinyconfig. An unchanged .config keeps its time stamp."""
        apt.install([*packages.KERNEL, *self.arch.compiler])
        self.folder.mkdir(parents=True, exist_ok=True)
        config, stamp = self.folder / ".config", self.folder / ".config.inputs"
        kconfigs = self.tree.git("ls-files", "--stage", "*Kconfig*")

        def inputs() -> str:
            return cache.key(requested, kconfigs, config.read_bytes())

        if config.exists() and stamp.exists() and stamp.read_text() == inputs():
            return

        say("configuring the kernel")
        fragment, fresh = self.folder / ".config.requested", self.folder / ".config.fresh"
        fragment.write_text(requested)
        env = {"KCONFIG_CONFIG": str(fresh)}
        self.make("tinyconfig", env=env)
        proc.run([self.tree.path / "scripts/kconfig/merge_config.sh", "-m", fresh, fragment],
                 cwd=self.folder, env=env)
        self.make("olddefconfig", env=env)
        if dropped := unmet(requested, fresh.read_text()):
            raise DevError("these options did not end up in .config: " + " ".join(dropped))
        if not config.exists() or config.read_bytes() != fresh.read_bytes():
            fresh.replace(config)
        stamp.write_text(inputs())
