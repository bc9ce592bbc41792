# SPDX-License-Identifier: GPL-2.0
"""Debian's kernel source, unpacked once and kept under git.

    linux-VERSION/src       the work tree; it holds whichever series was built last
    linux-VERSION/git       its repository; the branch "base" is the pristine source
    linux-VERSION/build     the O= folder of the usual kernel
    linux-VERSION/lock      held for anything that touches src or build
    linux-VERSION/NAME/     src, build and lock again, so that one kernel's build holds up no other

Moving between series with git rewrites only the files that differ, which keeps make incremental.
"""

import functools
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from . import apt, archive, cache, packages, paths, proc, series
from .series import Patch
from .ui import DevError, say

# The user's git settings must not change what is stored, applied or exported.
PLAIN_GIT = {
    "GIT_CONFIG_GLOBAL": "/dev/null",
    "GIT_CONFIG_SYSTEM": "/dev/null",
    "GIT_AUTHOR_NAME": "pevd",
    "GIT_AUTHOR_EMAIL": "pevd@localhost",
    "GIT_COMMITTER_NAME": "pevd",
    "GIT_COMMITTER_EMAIL": "pevd@localhost",
}


@dataclass(frozen=True)
class WorkTree:
    repository: Path
    path: Path
    index: Path

    def git(self, *args: str | Path, stdin: bytes = b"", index: Path | None = None) -> str:
        return proc.output(["git", *args], cwd=self.path, stdin=stdin, env={
            **PLAIN_GIT, "GIT_DIR": str(self.repository), "GIT_WORK_TREE": str(self.path),
            "GIT_INDEX_FILE": str(index or self.index)})

    def write(self, patches: Sequence[Patch]) -> str:
        """Store the pristine source plus these patches, and return that tree's ID."""
        self.path.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as scratch:
            index = Path(scratch, "index")
            self.git("read-tree", "base", index=index)
            for patch in patches:
                try:
                    self.git("apply", "--cached", stdin=patch.text, index=index)
                except DevError as error:
                    raise DevError(f"{patch.name} does not apply: {error}") from None
            return self.git("write-tree", index=index).strip()

    def check_out(self, patches: Sequence[Patch]) -> None:
        """Make the files equal to the pristine source plus these patches."""
        tree = self.write(patches)
        self.git("update-index", "-q", "--refresh")
        self.git("read-tree", "--reset", "-u", tree)


@dataclass(frozen=True)
class Source:
    version: str
    tarball: Path

    @property
    def patch_folder(self) -> Path:
        return series.folder_for(self.version)

    @property
    def folder(self) -> Path:
        return paths.cache() / f"linux-{self.version.replace('~', '_')}"

    @property
    def tree(self) -> WorkTree:
        return WorkTree(self.folder / "git", self.folder / "src", self.folder / "git/index")

    def repository(self) -> Path:
        """The git folder. Reading its objects needs no lock."""
        if not self.tree.repository.exists():
            with cache.locked(self.folder / "lock"):
                if not self.tree.repository.exists():
                    self._unpack()
                    self._prune_other_versions()
        return self.tree.repository

    @contextmanager
    def patched(self, patches: Sequence[Patch], name: str = "") -> Iterator[WorkTree]:
        """Hold a work tree's lock, with the patches applied to it."""
        repository, home = self.repository(), self.folder / name
        tree = WorkTree(repository, home / "src", home / "index") if name else self.tree
        with cache.locked(home / "lock"):
            tree.check_out(patches)
            yield tree

    def extract(self, patches: Sequence[Patch], names: Sequence[str], out: Path) -> None:
        """Put only these files and folders of the patched source into out. It takes no lock."""
        with tempfile.TemporaryDirectory() as scratch:
            tree = WorkTree(self.repository(), out, Path(scratch, "index"))
            tree.git("restore", f"--source={tree.write(patches)}", "--", *names)

    def _unpack(self) -> None:
        say(f"unpacking Linux {self.version}")
        partial = self.folder / "git.partial"
        tree = WorkTree(partial, self.tree.path, partial / "index")
        cache.remove(partial)
        cache.remove(tree.path)
        tree.path.mkdir()
        proc.run(["tar", "-xf", self.tarball, "--strip-components=1", "--no-same-owner"],
                 cwd=tree.path)
        say("putting the source under git")
        tree.git("init", "--quiet", "--initial-branch=base")
        tree.git("config", "gc.auto", "0")
        # Forced, because Debian's .gitignore ignores the whole top level. The threshold streams
        # the files into one pack, in place of 80,000 loose objects.
        tree.git("-c", "core.bigFileThreshold=1", "-c", "core.compression=1",
                 "add", "--all", "--force")
        tree.git("commit", "--quiet", "-m", f"Debian linux {self.version}")
        partial.rename(self.tree.repository)

    def _prune_other_versions(self) -> None:
        for lock in paths.cache().glob("linux-*/lock"):
            rival = series.folder_for(lock.parent.name.removeprefix("linux-")) == self.patch_folder
            with open(lock) as file:
                if rival and lock.parent != self.folder and cache.try_lock(file.fileno()):
                    cache.remove(lock.parent)


def installed() -> Source:
    """The host's Linux 6.12."""
    apt.install([packages.KERNEL_SOURCE, *packages.SOURCE])
    return Source(apt.installed_version(packages.KERNEL_SOURCE),
                  Path(f"/usr/src/{packages.KERNEL_SOURCE}.tar.xz"))


@functools.cache
def latest() -> Source:
    """The newest Linux that Debian has for its stable release."""
    apt.install(packages.SOURCE)
    name, = archive.BACKPORTS.dependencies("linux-source", "linux-source-")
    version = archive.BACKPORTS.field(name, "Version")

    def fetch(out: Path) -> None:
        say(f"fetching {name}")
        archive.BACKPORTS.extract(name, out)

    folder = cache.artefact("kernel-source", cache.key(version), fetch, keep=1)
    return Source(version, folder / f"usr/src/{name}.tar.xz")
