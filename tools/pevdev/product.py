# SPDX-License-Identifier: GPL-2.0
"""The meson build of this checkout."""

from collections.abc import Sequence
from pathlib import Path

from . import apt, arm64, cache, packages, paths, proc
from .ui import say

OPTIONS = ["--prefix=/usr", "-Dtests=true", "-Dwerror=true", "-Dbuildtype=debugoptimized",
           "-Dwarning_level=2"]
# What builds soonest, for the demo.
LEAN_OPTIONS = ["--prefix=/usr", "-Dman=disabled", "-Doptimization=1", "-Ddebug=false",
                "-Dsmall_pevctl=false"]


def needs(lean: bool) -> list[str]:
    return packages.BUILD if lean else packages.PRODUCT


def build_with(kind: str, what: str, options: list[str], keep: int, targets: Sequence[str] = (),
               env: dict[str, str] | None = None) -> Path:
    """Bring the build folder for these options up to date and return it."""
    # meson ties a build folder to its source's path, so each checkout has its own.
    home = cache.artefact(kind, cache.key(str(paths.CHECKOUT), *options), lambda _: None, keep)
    folder = home / "build"
    with cache.locked(home / "lock"):
        say(f"building {what}")
        if not (folder / "build.ninja").exists():
            cache.remove(folder)
            proc.run(["meson", "setup", *options, folder, paths.CHECKOUT], env=env)
        proc.run(["ninja", "-C", folder, *targets])
    return folder


def build(lean: bool = False, cross: bool = False) -> Path:
    """Bring the build folder up to date and return it. A cross build is for arm64."""
    apt.install(needs(lean))
    options = LEAN_OPTIONS if lean else OPTIONS
    if cross:
        options = [*options, "-Dwerror=true", f"--cross-file={arm64.cross_file()}"]
    return build_with("meson", "pevd", options, keep=8)


def install(destination: Path, lean: bool = False, cross: bool = False) -> None:
    folder = build(lean, cross)
    with cache.locked(folder.parent / "lock"):
        proc.run(["meson", "install", "-C", folder, "--no-rebuild", "--destdir", destination])
