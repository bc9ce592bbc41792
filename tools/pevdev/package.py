# SPDX-License-Identifier: GPL-2.0
"""pevd's Debian packages. Both kinds come from debian/rules."""

import shutil
import tempfile
from pathlib import Path

from . import apt, cache, packages, paths, proc
from .ui import say

DEBIAN = paths.CHECKOUT / "debian"


def copy_checkout(destination: Path) -> None:
    """The files that git tracks or would, as they are now."""
    listing = proc.output(["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"],
                          cwd=paths.CHECKOUT)
    for name in filter(None, listing.split("\0")):
        path = paths.CHECKOUT / name
        if path.is_symlink() or path.is_file():
            (destination / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(path, destination / name, follow_symlinks=False)


def release() -> Path:
    """A folder with the source and binary packages, built from scratch as Debian would."""
    apt.install([*packages.BUILD, *packages.PACKAGE, "git"])
    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch, "pevd")
        copy_checkout(tree)

        def make(out: Path) -> None:
            say("building the packages")
            proc.run(["dpkg-buildpackage", "--no-sign", f"--jobs={proc.JOBS}"], cwd=tree)
            for made in Path(scratch).glob("pevd*_*"):
                shutil.move(made, out)

        return cache.artefact("package", cache.tree_key(tree), make, 2)


def export(out: Path) -> list[Path]:
    """Put the release in out, and return its binary packages."""
    out.mkdir(parents=True, exist_ok=True)
    copies = [Path(shutil.copy(made, out)) for made in sorted(release().iterdir())]
    return [path for path in copies if path.suffix == ".deb"]


def from_staged(staged: Path, out: Path) -> None:
    """Package what meson has installed, leaving out what only costs time."""
    apt.install(packages.PACKAGE)
    tree = out / "tree"
    shutil.copytree(DEBIAN, tree / "debian")
    proc.run(["debian/rules", "binary"], cwd=tree, env={
        "STAGED": str(staged), "DEB_RULES_REQUIRES_ROOT": "no", "DPKG_DEB_COMPRESSOR_TYPE": "none",
        "DEB_BUILD_OPTIONS": f"nocheck nodoc nostrip noautodbgsym parallel={proc.JOBS}"})
    shutil.rmtree(tree)
