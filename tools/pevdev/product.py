# SPDX-License-Identifier: GPL-2.0
"""The meson build of this checkout."""

from pathlib import Path

from . import apt, arm64, cache, packages, paths, proc
from .ui import say

OPTIONS = ["--prefix=/usr", "-Dtests=true", "-Dwerror=true", "-Dbuildtype=debugoptimized",
           "-Dwarning_level=2"]
# What builds soonest, for the demo.
LEAN_OPTIONS = ["--prefix=/usr", "-Dman=disabled", "-Doptimization=1", "-Ddebug=false"]


def needs(lean: bool) -> list[str]:
    return packages.BUILD if lean else packages.PRODUCT


def build(lean: bool = False, cross: bool = False) -> Path:
    """Bring the build folder up to date and return it. A cross build is for arm64."""
    apt.install(needs(lean))
    options = LEAN_OPTIONS if lean else OPTIONS
    if cross:
        options = [*options, "-Dwerror=true", f"--cross-file={arm64.cross_file()}"]
    # meson ties a build folder to its source's path, so each checkout has its own.
    home = cache.artefact("meson", cache.key(str(paths.CHECKOUT), *options), lambda _: None, 8)
    folder = home / "build"
    with cache.locked(home / "lock"):
        say("building pevd")
        if not (folder / "build.ninja").exists():
            cache.remove(folder)
            proc.run(["meson", "setup", *options, folder, paths.CHECKOUT])
        proc.run(["ninja", "-C", folder])
    return folder


def install(destination: Path, lean: bool = False, cross: bool = False) -> None:
    folder = build(lean, cross)
    with cache.locked(folder.parent / "lock"):
        proc.run(["meson", "install", "-C", folder, "--no-rebuild", "--destdir", destination])
