# SPDX-License-Identifier: GPL-2.0
"""Laying one tree of files over another."""

import os
import shutil
from pathlib import Path

from . import proc
from .ui import DevError

MAX_LINKS = 40


def link_copy(source: Path, destination: Path) -> None:
    """Copy by hard links. Files in the copy may be replaced, but never written to."""
    proc.output(["cp", "--archive", "--link", source, destination])


def resolve(root: Path, path: Path) -> Path:
    """Follow the symbolic links in a path as if root were /, so never out of root."""
    here, ahead, links = root, list(path.parts), 0
    while ahead:
        part = ahead.pop(0)
        if part == "/":
            here = root
        elif part == "..":
            here = root if here == root else here.parent
        elif (here / part).is_symlink():
            if (links := links + 1) > MAX_LINKS:
                raise DevError(f"too many levels of symbolic links in /{path}")
            ahead[:0] = (here / part).readlink().parts
        else:
            here /= part
    return here


def lay(source: Path, root: Path, at: Path = Path()) -> None:
    """Copy source into root. Files and links replace what is there; folders merge.

    A folder follows a link of the same name, so lib/x lands in usr/lib/x.
    """
    folder = resolve(root, at)
    if folder.exists() and not folder.is_dir():
        raise DevError(f"cannot lay the folder {source} over the file /{at}")
    if not folder.exists():
        folder.mkdir(parents=True)
        folder.chmod(0o755)
    for entry in sorted(source.iterdir()):
        target = folder / entry.name
        if entry.is_dir() and not entry.is_symlink():
            lay(entry, root, at / entry.name)
            continue
        if target.is_dir() and not target.is_symlink():
            shutil.rmtree(target)
        elif os.path.lexists(target):
            target.unlink()
        shutil.copy(entry, target, follow_symlinks=False)
