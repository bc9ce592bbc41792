# SPDX-License-Identifier: GPL-2.0
"""./dev kernel-drift, on copies of the real patches."""

import shutil

import pytest

from pevdev import drift, paths
from pevdev.ui import DevError


@pytest.fixture
def folders(tmp_path):
    main = shutil.copytree(paths.PATCHES, tmp_path / "patches")
    return main, main / "6.12"


def edit(folder, old, new):
    patch, = folder.glob("*-Add-a-cpu-clock-*.patch")
    assert old in patch.read_text()
    patch.write_text(patch.read_text().replace(old, new))


def test_the_two_lines_differ_only_as_recorded(folders):
    drift.check(*folders)


@pytest.mark.parametrize("side", [0, 1], ids=["main", "backport"])
@pytest.mark.parametrize("old, new, place", [
    ("+\tclock->stamp = now;", "+\tclock->stamp = 0;", "kernel/events/persistent/clock.c"),
    ("+\tperf_persistent_set_busy(true);", "+\tbarrier();", "kernel/sched/idle.c"),
    ("not acceptable", "wrong", "message"),
])
def test_a_change_to_one_side_is_named_until_it_is_accepted(folders, side, old, new, place):
    edit(folders[side], old, new)
    with pytest.raises(DevError, match=rf"in:\n  \S*cpu-clock\S*: {place}\nMake"):
        drift.check(*folders)

    drift.accept(*folders)
    drift.check(*folders)


def test_a_change_to_both_is_no_drift(folders):
    for folder in folders:
        edit(folder, "+\tclock->stamp = now;", "+\tclock->stamp = now;\n+\tbarrier();")
    drift.check(*folders)


def test_other_context_is_no_drift(folders):
    edit(folders[0], " \ttick_nohz_idle_enter();", " \ttick_nohz_idle_begin();")
    drift.check(*folders)


def test_a_patch_that_one_side_lacks_is_drift(folders):
    next(folders[1].glob("0003-*")).unlink()
    with pytest.raises(DevError, match="The patches and their order"):
        drift.check(*folders)
