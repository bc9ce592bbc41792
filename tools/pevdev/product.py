# SPDX-License-Identifier: GPL-2.0
"""The meson build of this checkout."""

from pathlib import Path

from . import apt, cache, packages, paths, proc
from .ui import say

OPTIONS = ["--prefix=/usr", "-Dtests=true", "-Dwerror=true", "-Dbuildtype=debugoptimized",
           "-Dwarning_level=2"]


def build() -> Path:
    """Bring the build folder up to date and return it."""
    apt.install(packages.PRODUCT)
    # meson ties a build folder to its source's path, so each checkout has its own.
    home = cache.artefact("meson", cache.key(str(paths.CHECKOUT), *OPTIONS), lambda _: None, 8)
    folder = home / "build"
    with cache.locked(home / "lock"):
        say("building pevd")
        if not (folder / "build.ninja").exists():
            cache.remove(folder)
            proc.run(["meson", "setup", *OPTIONS, folder, paths.CHECKOUT])
        proc.run(["ninja", "-C", folder])
    return folder


def install(destination: Path) -> None:
    folder = build()
    with cache.locked(folder.parent / "lock"):
        proc.run(["meson", "install", "-C", folder, "--no-rebuild", "--destdir", destination])
