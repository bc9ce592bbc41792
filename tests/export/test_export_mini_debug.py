# SPDX-License-Identifier: GPL-2.0
"""MiniDebugInfo: the symbols that Fedora and RHEL pack into .gnu_debugdata."""

import lzma
import resource

import pytest

from exporting import run
from programs import compile_to, mini_debug_info, object_of, offsets, unnamed

NAMES = ["shown", "hidden"]


def build(path, *flags, pack=lzma.compress):
    """`shown` is only in .dynsym, and `hidden` only in what `pack` makes of the inner file."""
    offset = offsets(compile_to(path, "-g", "-rdynamic", *flags))
    path.with_suffix(".xz").write_bytes(pack(mini_debug_info(path)))
    run("objcopy", "--strip-all", f"--add-section=.gnu_debugdata={path.with_suffix('.xz')}", path)
    where = object_of(path)
    return [(where, offset["main"] - 1), (where, offset["hidden"])]


@pytest.mark.parametrize("flag", ["-pie", "-no-pie", "-Wl,--build-id=none"])
def test_both_tables_name_a_program_in_place_and_once_deleted(pevd, tmp_path, flag):
    stack = build(tmp_path / "program", flag)
    assert pevd.names(*stack) == NAMES

    pevd.keep(stack[0][0])
    (tmp_path / "program").unlink()
    assert pevd.names(*stack) == NAMES


def huge_window(data):
    return lzma.compress(data, filters=[{"id": lzma.FILTER_LZMA2, "dict_size": 96 << 20,
                                         "mf": lzma.MF_HC3}])


@pytest.mark.parametrize("pack, reason", [
    (lambda data: lzma.compress(data)[:-40], "is damaged"),
    (lambda data: data, "is damaged"),
    (lambda data: lzma.compress(b""), "is damaged"),
    (lambda data: lzma.compress(b"no ELF" * 100), "is damaged"),
    (lambda data: lzma.compress(data + bytes(100 << 20), preset=0), "unpacks to more than"),
    (huge_window, "needs a window"),
], ids=["cut", "plain", "empty", "text", "bomb", "window"])
def test_a_bad_section_is_told_of_and_costs_only_its_own_names(pevd, tmp_path, pack, reason):
    stack = build(tmp_path / "program", pack=pack)
    names, warnings = pevd.names_and_warnings(*stack, preexec_fn=lambda: resource.setrlimit(
        resource.RLIMIT_DATA, (48 << 20, 48 << 20)))
    assert names == ["shown", *unnamed(stack[1:])]
    assert f"{tmp_path}/program: its .gnu_debugdata {reason}" in warnings


def test_another_programs_section_lends_no_names(pevd, tmp_path):
    other = mini_debug_info(compile_to(tmp_path / "other", "-g", "-rdynamic", "-Dhidden=other_one"))
    stack = build(tmp_path / "program", pack=lambda _: lzma.compress(other))
    names, warnings = pevd.names_and_warnings(*stack)
    assert names == ["shown", *unnamed(stack[1:])] and "is from another file" in warnings
