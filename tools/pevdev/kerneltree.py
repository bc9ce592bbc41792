# SPDX-License-Identifier: GPL-2.0
"""The series as a git tree to work in, and back."""

import tempfile
from pathlib import Path

from . import proc, series
from .source import PLAIN_GIT, Source
from .ui import DevError, say

# The last commit known to match the patch files. A tree still there holds no work of its own.
SYNCED = "refs/pevd/synced"


def _git(tree: Path, *args: str | Path, stdin: bytes = b"", check: bool = True) -> str:
    return proc.output(["git", *args], cwd=tree, env=PLAIN_GIT, stdin=stdin, check=check)


def _commits_as_patches(tree: Path) -> list[series.Patch]:
    with tempfile.TemporaryDirectory() as out:
        _git(tree, "format-patch", "--zero-commit", "--no-signature", "--no-numbered",
             "--no-stat", "--no-renames", "-o", out, "origin/base..HEAD")
        return [series.Patch(patch.name, series.without_blob_ids(patch.text))
                for patch in series.read(Path(out))]


def _require_settled(tree: Path) -> None:
    if not (tree / ".git").is_dir() or not _git(tree, "branch", "-r", "--list", "origin/base"):
        raise DevError(f"{tree} is not a tree made by ./dev kernel-tree")
    if any((tree / ".git" / state).exists() for state in ("rebase-apply", "rebase-merge")):
        raise DevError(f"{tree} is in the middle of a git am or rebase; finish or abort it")
    if changes := _git(tree, "status", "--short"):
        raise DevError(f"{tree} has uncommitted changes:\n{changes.rstrip()}")


def _require_exported(tree: Path, patches: list[series.Patch]) -> None:
    synced = _git(tree, "rev-parse", "--verify", "--quiet", SYNCED, check=False)
    if _git(tree, "rev-parse", "HEAD") != synced and _commits_as_patches(tree) != patches:
        raise DevError(f"{tree} has commits that are not exported; "
                       "run ./dev kernel-export, or remove the folder")


def _unhide_new_files(tree: Path) -> None:
    """Debian's .gitignore ends by ignoring the whole top level, and with it every new file."""
    ignore = tree / ".gitignore"
    _git(tree, "update-index", "--skip-worktree", ignore.name)
    ignore.write_text(ignore.read_text().replace("\n/*\n", "\n"))


def create(linux: Source, folder: Path, tree: Path) -> None:
    """Make the tree, or bring it up to date, with one commit for each patch in the folder."""
    patches = series.read(folder)
    if tree.exists() and any(tree.iterdir()):
        _require_settled(tree)
        _require_exported(tree, patches)
        _git(tree, "remote", "set-url", "origin", linux.repository())
        _git(tree, "fetch", "--quiet", "origin")
        _git(tree, "update-index", "--no-skip-worktree", ".gitignore")
        _git(tree, "reset", "--quiet", "--hard", "origin/base")
    else:
        repository = linux.repository()
        say(f"cloning Linux {linux.version}")
        proc.run(["git", "clone", "--quiet", "--branch=base", repository, tree], env=PLAIN_GIT)
    _unhide_new_files(tree)
    for patch in patches:
        try:
            _git(tree, "am", "--quiet", stdin=patch.text)
        except DevError as error:
            raise DevError(f"{patch.name} does not apply in {tree}: {error}") from None
    _git(tree, "update-ref", SYNCED, "HEAD")
    say(f"applied {len(patches)} patches in {tree}")


def folder_of(tree: Path) -> Path:
    """Where the patches for this tree's Linux belong."""
    _require_settled(tree)
    return series.folder_for(_git(tree, "log", "-1", "--format=%s", "origin/base").split()[-1])


def export(tree: Path, folder: Path) -> None:
    """Replace the patches in the folder with the tree's commits."""
    _require_settled(tree)
    patches = _commits_as_patches(tree)
    if not patches:
        raise DevError(f"{tree} has no commits on top of origin/base")
    folder.mkdir(exist_ok=True)
    for patch in patches:
        (folder / patch.name).write_bytes(patch.text)
    for stale in set(folder.glob("*.patch")) - {folder / patch.name for patch in patches}:
        stale.unlink()
    _git(tree, "update-ref", SYNCED, "HEAD")
    say(f"exported {len(patches)} patches to {folder}")
