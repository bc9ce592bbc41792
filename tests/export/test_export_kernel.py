# SPDX-License-Identifier: GPL-2.0
"""Names in the kernel and its modules."""

import os
import re
from dataclasses import replace

import pytest

from exporting import KERNEL, MODULE, MODULE_INIT, Object, Request, named, run
from programs import compile_to, identity

BASE = 0xffffffff81000000
KALLSYMS = """\
0000000000001000 A cpu_number
ffffffff81000000 T _stext
ffffffff81000000 T _text
ffffffff81000000 T startup_64
ffffffff81000100 T __pfx_schedule
ffffffff81000110 T __sched_text_start
ffffffff81000110 T schedule
ffffffff81000200 T __memcpy
ffffffff81000200 T memcpy
ffffffff81000300 T __sched_text_end
ffffffff81000400 t last
ffffffff81000500 T _etext
ffffffff81000600 D jiffies
ffffffff81001000 T _sinittext
ffffffff81001000 T start_kernel
ffffffff81001100 T _einittext
ffffffffc0000020 t second\t[my_mod]
ffffffffc0000000 t first\t[my_mod]
ffffffffc0004000 t other\t[my_mod2]
"""
MODULE_SOURCE = """
.macro function name, section, alignment, size
    .section \\section, "ax"
    .balign \\alignment
    .type \\name, @function
    \\name: .skip \\size
    .size \\name, \\size
.endm
function work, .text, 16, 20
function my_init, .init.text, 16, 8
function my_exit, .exit.text, 16, 8
function cold, .text.unlikely, 64, 8
.globl init_module
init_module = my_init
.section .modinfo, "a"
.asciz "vermagic=6.12 SMP %s "
"""
FOLDER = f"lib/modules/{os.uname().release}/kernel"


def kernel_names(pevd, *offsets):
    return pevd.names(*((Object(KERNEL), BASE + offset) for offset in offsets))


def make_module(tmp_path, magic="mod_unload"):
    path = compile_to(tmp_path / "m.ko", "-r", "-nostdlib", language="assembler",
                      source=MODULE_SOURCE % magic)
    text = Object(MODULE, "my_mod", identity(path), os.sysconf("SC_PAGESIZE"))
    return path, text, replace(text, kind=MODULE_INIT)


def test_kernel_functions_go_by_their_plainest_name(pevd):
    pevd.put("proc/kallsyms", KALLSYMS)
    assert kernel_names(pevd, 0, 0x10f, 0x110, 0x2ff, 0x4ff, 0x1000) == \
        ["startup_64", "schedule", "schedule", "memcpy", "last", "start_kernel"]


def test_addresses_outside_the_kernels_functions_have_no_name(pevd):
    pevd.put("proc/kallsyms", KALLSYMS)
    offsets = [-1, 0x300, 0x500, 0x600, 0x1100, 0x3f000000]
    assert kernel_names(pevd, *offsets) == [f"[kernel]+{BASE + at:#x}" for at in offsets]


def test_hidden_addresses_name_nothing(pevd):
    pevd.put("proc/kallsyms", re.sub(r"(?m)^\w+", "0" * 16, KALLSYMS))
    assert kernel_names(pevd, 0) == [f"[kernel]+{BASE:#x}"]


@pytest.mark.parametrize("suffix, packer", [
    ("", "cat"), (".xz", "xz"), (".gz", "gzip"), (".zst", "zstd")])
def test_an_unloaded_module_is_named_from_its_file(pevd, tmp_path, suffix, packer):
    path, text, init = make_module(tmp_path)
    packed = run(packer, input=path.read_bytes())
    pevd.put(f"{FOLDER}/my-mod.ko{suffix}", packed)
    assert pevd.names((text, 19), (text, 20), (text, 32), (text, 64), (init, 0), (init, 8)) == \
        ["work", "[my_mod]+0x14", "my_exit", "cold", "my_init", "[my_mod.init]+0x8"]

    pevd.put(f"{FOLDER}/my-mod.ko{suffix}", packed[:len(packed) // 8])
    assert pevd.names((text, 0)) == ["[my_mod]+0x0"]


def test_exit_code_follows_init_code_where_modules_cannot_be_unloaded(pevd, tmp_path):
    path, _, init = make_module(tmp_path, magic="preempt")
    pevd.put(f"{FOLDER}/my_mod.ko", path.read_bytes())
    assert pevd.names((init, 16)) == ["my_exit"]


@pytest.mark.parametrize("change", [{"identity": "ab" * 20}, {"identity": ""}, {"size": 1 << 20}])
def test_another_build_of_a_module_names_nothing(pevd, tmp_path, change):
    path, text, _ = make_module(tmp_path)
    pevd.put(f"{FOLDER}/my_mod.ko", path.read_bytes())
    assert pevd.names((replace(text, **change), 0)) == ["[my_mod]+0x0"]


def test_a_loaded_module_without_a_file_is_named_from_kallsyms(pevd, tmp_path):
    path, text, init = make_module(tmp_path)
    run("objcopy", f"--dump-section=.note.gnu.build-id={tmp_path}/note", path)
    pevd.put("sys/module/my_mod/notes/.note.gnu.build-id", (tmp_path / "note").read_bytes())
    pevd.put("proc/kallsyms", KALLSYMS)
    pevd.put("proc/modules", "my_mod2 4096 0 - Live 0xffffffffc0004000\n"
                             "my_mod 8192 0 - Live 0xffffffffc0000000 (O)\n")
    assert pevd.names((text, 31), (text, 32), (init, 0), (replace(text, identity="ab"), 0)) == \
        ["first", "second", "[my_mod.init]+0x0", "[my_mod]+0x0"]


@pytest.mark.parametrize("kept, tracing", [
    ("tick update_curr", ""),
    ("tick update_curr", "__traceiter_runtime perf_trace_runtime"),
    ("tick update_curr", "trace_runtime"),
    ("tick update_curr", "trace_runtime __traceiter_runtime perf_trace_runtime"),
    ("tick wake", "trace_wakeup.constprop.0 perf_trace_wakeup_template"),
    ("tick schedule", "trace_switch __bpf_trace_switch bpf_trace_run4 bpf_prog_01_pevd_switch"),
    ("open trace_array_create kmalloc", ""),
    ("open trace_array_create kmalloc", "perf_trace_kmalloc"),
    ("open trace_array_create", "trace_kmalloc perf_trace_kmalloc"),
])
def test_a_tracepoints_stack_ends_in_what_fired_it_whether_inlined_or_not(pevd, kept, tracing):
    frames = f"{kept} {tracing}".split()
    request = Request().add(named(*frames))
    assert pevd.export(request, "folded").read_text() == f"task;{';'.join(frames)} 1\n"

    request.words.append("tracepoint")
    assert pevd.export(request, "folded").read_text() == f"task;{kept.replace(' ', ';')} 1\n"
