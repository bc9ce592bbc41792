# SPDX-License-Identifier: GPL-2.0
"""Artefacts named after what went into them.

An artefact is a folder, CACHE/KIND/KEY. It is built under another name and renamed, so one that
exists is complete. Building and pruning take the kind's lock. A process holds a shared lock on
each artefact it uses until it exits, and pruning passes over those.
"""

import fcntl
import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from . import paths
from .ui import say

_in_use: dict[Path, int] = {}


def key(*parts: str | bytes) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(hashlib.sha256(os.fsencode(part)).digest())
    return digest.hexdigest()[:20]


def tree_key(root: Path) -> str:
    """Covers names, contents, link targets and the executable bit, but not times or place."""
    parts: list[str | bytes] = []
    for path in sorted(root.rglob("*")):
        parts.append(str(path.relative_to(root)))
        if path.is_symlink():
            parts += ["link", os.readlink(path)]
        elif path.is_file():
            parts += ["program" if path.stat().st_mode & 0o100 else "file", path.read_bytes()]
    return key(*parts)


def try_lock(fd: int) -> bool:
    try:
        fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def locked(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "a") as file:
        if not try_lock(file.fileno()):
            say(f"waiting for another process to release {path}")
            fcntl.flock(file, fcntl.LOCK_EX)
        yield


def remove(path: Path) -> None:
    if path.exists():
        shutil.rmtree(path)


def artefact(kind: str, name: str, build: Callable[[Path], None], keep: int = 4) -> Path:
    """Return the artefact, first calling build() on an empty folder if it is missing."""
    path = paths.cache() / kind / name
    if _use(path):
        return path
    with locked(path.parent / ".lock"):
        if _use(path):
            return path
        partial = path.parent / ".partial"
        remove(partial)
        partial.mkdir()
        build(partial)
        partial.rename(path)
        _use(path)
        _prune(path.parent, keep)
    return path


def _use(path: Path) -> bool:
    if path in _in_use:
        return True
    try:
        fd = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    except FileNotFoundError:
        return False
    fcntl.flock(fd, fcntl.LOCK_SH)
    if not path.exists() or not os.path.samestat(os.fstat(fd), path.stat()):
        os.close(fd)  # Pruned while we waited for the lock.
        return False
    os.utime(path)
    _in_use[path] = fd
    return True


def _prune(folder: Path, keep: int) -> None:
    newest_first = sorted(folder.glob("[!.]*"), key=lambda path: -path.stat().st_mtime_ns)
    for path in newest_first[keep:]:
        fd = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
        try:
            if try_lock(fd):
                remove(path.rename(folder / ".partial"))
        finally:
            os.close(fd)
