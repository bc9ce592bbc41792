# SPDX-License-Identifier: GPL-2.0
"""The patch workflow, on a three-file stand-in for Linux."""

import shutil
from pathlib import Path

import pytest

from pevdev import kerneltree, paths, proc, series, source
from pevdev.ui import DevError


def git(tree, *args):
    return proc.output(["git", *args], cwd=tree, env=source.PLAIN_GIT)


def commit(tree, name, text):
    (tree / name).write_text(text)
    git(tree, "add", name)
    git(tree, "commit", "-m", f"perf: Change {name}\n\nBecause.")


def release(folder, version):
    upstream = folder / version / "linux"
    upstream.mkdir(parents=True)
    (upstream / ".gitignore").write_text(f"# {version}\n*.o\n/*\n!/debian/\n")
    (upstream / "Makefile").write_text(f"{version}\n")
    (upstream / "core.c").write_text("one\n")
    tarball = shutil.make_archive(folder / version, "tar", upstream.parent, "linux")
    return source.Source(version, Path(tarball))


@pytest.fixture
def linux(tmp_path, monkeypatch):
    monkeypatch.setenv("PEVD_CACHE", str(tmp_path / "cache"))
    return release(tmp_path, "6.12.1-1~deb12u1")


@pytest.fixture
def patches(tmp_path):
    return tmp_path / "patches"


@pytest.fixture
def tree(linux, patches, tmp_path):
    """A tree with two commits, both exported."""
    tree = tmp_path / "tree"
    kerneltree.create(linux, patches, tree)
    commit(tree, "core.c", "one\ntwo\n")
    commit(tree, "new.c", "new\n")
    kerneltree.export(tree, patches)
    return tree


def test_the_round_trip_changes_no_byte(linux, patches, tree, tmp_path):
    kerneltree.create(linux, patches, tmp_path / "second")
    kerneltree.export(tmp_path / "second", tmp_path / "again")

    assert len(series.read(patches)) == 2
    assert series.read(tmp_path / "again") == series.read(patches)


def test_export_removes_the_patch_of_a_dropped_commit(patches, tree):
    git(tree, "reset", "--hard", "HEAD^")
    kerneltree.export(tree, patches)

    assert [patch.name for patch in series.read(patches)] == ["0001-perf-Change-core.c.patch"]


def test_the_cover_letter_is_kept_and_is_no_patch(linux, patches, tree):
    letter = Path(shutil.copy(paths.PATCHES / "0000-cover-letter.txt", patches))
    kerneltree.create(linux, patches, tree)
    kerneltree.export(tree, patches)
    assert letter.exists()

    git(tree, "reset", "--hard", "origin/base")
    proc.output(["sh", "-c", "git am ../patches/*.patch"], cwd=tree, env=source.PLAIN_GIT)
    assert (tree / "new.c").read_text() == "new\n"


def test_unexported_work_is_not_clobbered(linux, patches, tree):
    (tree / "more.c").write_text("more\n")
    with pytest.raises(DevError, match="uncommitted"):
        kerneltree.create(linux, patches, tree)

    commit(tree, "more.c", "more\n")
    with pytest.raises(DevError, match="not exported"):
        kerneltree.create(linux, patches, tree)


def test_a_tree_without_work_follows_the_patches_and_the_source(linux, patches, tree, tmp_path):
    next(patches.glob("0002-*")).unlink()
    kerneltree.create(release(tmp_path, "6.12.2-1"), patches, tree)

    assert (tree / "Makefile").read_text() == "6.12.2-1\n"
    assert not (tree / "new.c").exists()
    assert not linux.folder.exists()


def test_changing_the_series_rewrites_only_the_files_that_differ(linux, patches, tree):
    both = series.read(patches)
    with linux.patched(both) as work:
        before = (work.path / "core.c").stat()
    with linux.patched(both[:1]) as work:
        assert (work.path / "core.c").stat().st_mtime_ns == before.st_mtime_ns
        assert not (work.path / "new.c").exists()


def test_a_patch_that_does_not_apply_is_named(linux, patches, tree):
    first = series.read(patches)[0]
    with pytest.raises(DevError, match="0001-perf-Change-core.c.patch does not apply"):
        linux.tree.check_out([first, first])
