# SPDX-License-Identifier: GPL-2.0
"""Every prefix of the series links, with the option on and off, and without a warning."""

import re
from pathlib import Path

import pytest

from pevdev import cache, series, source
from pevdev.kbuild import Build

OPTION = "PERF_PERSISTENT_EVENTS"
CONFIG = Path(__file__).with_name("minimal.config").read_text()
PATCHES = series.read()


@pytest.fixture(scope="module")
def tree():
    """A copy of the source, so that stepping through the series rebuilds no guest kernel."""
    linux = source.installed()
    repository, home = linux.repository(), linux.folder / "series"
    with cache.locked(home / "lock"):
        yield source.WorkTree(repository, home / "src", home / "index")


@pytest.mark.parametrize("state", ["on", "off"])
@pytest.mark.parametrize("last", range(len(PATCHES)), ids=[patch.name for patch in PATCHES])
def test_the_series_builds_up_to(tree, last, state):
    applied = PATCHES[:last + 1]
    # A patch that only prepares the ground may come before the one that adds the option.
    exists = any(f"\n+config {OPTION}\n".encode() in patch.diff for patch in applied)
    setting = f"CONFIG_{OPTION}=y" if exists and state == "on" else f"# CONFIG_{OPTION} is not set"

    tree.check_out(applied)
    build = Build(tree, tree.path.parent / f"build-{state}")
    build.configure(f"{CONFIG}{setting}\n")

    assert re.findall(r"(?im)^.*\bwarning:.*$", build.make("vmlinux")) == []
    assert (build.folder / "vmlinux").exists()


def test_the_series_adds_the_option():
    assert any(f"\n+config {OPTION}\n".encode() in patch.diff for patch in PATCHES)
