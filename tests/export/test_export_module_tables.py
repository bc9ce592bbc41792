# SPDX-License-Identifier: GPL-2.0
"""A module's functions are saved, so that later boots need not find and unpack its file."""

import os
from dataclasses import replace

import pytest

from exporting import Request, run
from test_export_kernel import FOLDER, make_module

TABLE = f"my_mod@{os.uname().release}"
NAMES = ["work", "[my_mod]+0x14", "cold", "my_init"]


@pytest.fixture
def saved(pevd):
    (pevd.root / "var/lib/pevd").mkdir(parents=True)
    return pevd.root / "var/lib/pevd/modules"


def install(pevd, tmp_path, magic="mod_unload"):
    """Returns the frames of NAMES."""
    path, text, init = make_module(tmp_path, magic)
    pevd.put(f"{FOLDER}/my_mod.ko.xz", run("xz", input=path.read_bytes()))
    return [(text, 19), (text, 20), (text, 64), (init, 0)]


def record(pevd, stack):
    run(pevd.build_dir / "tests/export/save-tables", input=pevd.encode(Request().add(stack)),
        env=pevd.env)
    assert os.listdir(pevd.root / "run/pevd") == []


def test_a_later_boot_does_not_look_into_the_modules_folder(pevd, tmp_path, saved):
    stack = install(pevd, tmp_path)
    record(pevd, stack)
    written = (saved / TABLE).stat().st_mtime_ns
    record(pevd, stack)

    run("strace", "-o", tmp_path / "calls", pevd.worker, "profile", "folded", env=pevd.env,
        input=pevd.encode(Request().add(stack)))
    calls = (tmp_path / "calls").read_text()
    assert TABLE in calls and "/lib/modules" not in calls
    assert pevd.names(*stack) == NAMES
    assert (saved / TABLE).stat().st_mtime_ns == written


def test_a_table_names_only_its_own_build_and_layout(pevd, tmp_path, saved):
    stack = install(pevd, tmp_path)
    record(pevd, stack)
    text = stack[0][0]
    assert pevd.names((replace(text, identity="ab" * 20), 1), (replace(text, size=1 << 20), 1)) == \
        ["[my_mod]+0x1"] * 2

    rebuilt = install(pevd, tmp_path, "mod_unload rebuilt")
    record(pevd, rebuilt)
    (pevd.root / FOLDER / "my_mod.ko.xz").unlink()
    assert os.listdir(saved) == [TABLE]
    assert pevd.names(*rebuilt, (text, 1)) == [*NAMES, "[my_mod]+0x1"]


def test_a_damaged_table_is_passed_over_and_made_anew(pevd, tmp_path, saved):
    stack = install(pevd, tmp_path)
    record(pevd, stack)
    whole = (saved / TABLE).read_bytes()

    for damaged in b"", whole[:-1], whole.replace(b"work", b"fork"), bytes(len(whole)):
        (saved / TABLE).write_bytes(damaged)
        assert pevd.names(*stack) == NAMES
        record(pevd, stack)
        assert (saved / TABLE).read_bytes() == whole


def test_the_tables_of_a_kernel_go_once_its_modules_have(pevd, tmp_path, saved):
    pevd.put("lib/modules/installed/kernel/loop.ko", "")
    pevd.put("lib/modules/removed/modules.dep", "")
    for release in "installed", "removed", "purged":
        pevd.put(f"var/lib/pevd/modules/loop@{release}", "")

    record(pevd, install(pevd, tmp_path))
    assert sorted(os.listdir(saved)) == ["loop@installed", TABLE]
