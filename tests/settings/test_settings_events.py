# SPDX-License-Identifier: GPL-2.0
"""[Event NAME] and [Kernel], and the boot parameters that they become."""

import json
from pathlib import Path

import pytest

PROFILES = sorted((Path(__file__).parents[2] / "config/profiles").iterdir())
WAKING = "Source=sched:sched_waking"


def lines(text):
    return text.replace("; ", "\n")


def cmdline(root, *texts):
    for n, text in enumerate(texts):
        root.write(lines(text), f"etc/pevd/pevd.conf.d/{n}.conf")
    done = root.run("cmdline")
    assert (done.returncode, done.stderr) == (0, "")
    assert json.loads(root.run("cmdline", "--json").stdout) == {
        "cmdline": done.stdout.strip(), "parameters": done.stdout.split()}
    return done.stdout.strip()


def test_the_defaults_need_no_parameter(root):
    assert cmdline(root) == ""


def test_clear_comes_first_wherever_it_was_asked_for(root):
    assert cmdline(root, "[Kernel]; TimeFunctions=a,b* a; RingSize=0.5M; [Event cs]; Source=cs",
                   "[Kernel]; DefaultEvents=no; TimeFunctions=c") == (
        "perf_persistent=clear perf_persistent=cs perf_persistent_ring=512K "
        "perf_persistent_graph=a,b*,c")


@pytest.mark.parametrize("texts, definition", [
    ([f"[Event sched_waking]; {WAKING}"], "sched:sched_waking"),
    ([f"[Event {'a' * 48}]; {WAKING}; Stack=no"], f"sched:sched_waking,name={'a' * 48}"),
    (["[Event page_faults]; Source=faults; Period=0100"], "faults,name=page_faults,period=100"),
    (["[Event function]; Source=ftrace:function; Func=f"], "ftrace:function,name=function,func=f"),
    (["[Event cycles]; Source=cpu-cycles; Hz=9; Stack=yes"], "cpu-cycles,name=cycles,hz=9,stack"),
    (["[Event cpu_clock]; Hz=5"], "cpu-clock,hz=5,boot_hz=499,stack"),
    (["[Event cpu_clock]; Period=1000000"], "cpu-clock,period=1000000,stack"),
    (["[Event cpu_clock]; Source=cpu-clock; Hz=5"], "cpu-clock,hz=5"),
    (["[Event cpu_clock]; Hz=; Stack=no"], "cpu-clock"),
    ([f"[Event w]; {WAKING}; Period=9; Addr=pid", "[Event w]; Hz=7"],
     "sched:sched_waking,name=w,hz=7,addr=pid"),
    ([f"[Event w]; {WAKING}; Stack=yes", "[Event w]; Source=cs"], "cs,name=w"),
    ([f"[Event w]; {WAKING}; [Event cs]; Source=cs", "[Event w]; Enabled=no"], "cs"),
])
def test_sections_become_one_definition(root, texts, definition):
    assert cmdline(root, *texts) == f"perf_persistent={definition}"


@pytest.mark.parametrize("text, line, cause", [
    (f"[Event]; {WAKING}", 1, "needs a name"),
    (f"[Event wake-ups]; {WAKING}", 1, "cannot be an event's name"),
    (f"[Event {'a' * 49}]; {WAKING}", 1, "cannot be an event's name"),
    (f"[Event total]; {WAKING}", 1, "reserves"),
    (f"[Event sched_switch]; {WAKING}", 1, "belongs to the default event sched:sched_switch"),
    ("[Event sched_switch]; Enabled=no", 1, "DefaultEvents=no"),
    ("[Event e]", 1, "needs a Source="),
    ("[Event e]; Source=sched_waking", 2, "system:name"),
    ("[Event e]; Source=a:b init=/bin/sh", 2, "system:name"),
    (f"[Event e]; {WAKING},stack", 2, "a key of its own"),
    ("[Event e]; Source=bicycles", 2, "a hardware event such as cycles"),
    (f"[Event e]; {WAKING}; Period=5; Hz=5", 1, "exclude each other"),
    (f"[Event e]; {WAKING}; BootHz=5", 1, "needs Hz="),
    (f"[Event e]; {WAKING}; Hz=10001", 3, "from 1 to 10000"),
    (f"[Event e]; {WAKING}; Stack=yes; Period=often", 4, "whole number"),
    (f"[Event e]; {WAKING}; Stack=yes; Priod=100", 4, "has no Priod="),
    (f"[Event e]; {WAKING}; Stack", 3, "KEY=VALUE"),
    (f"[Event e]; {WAKING}; Addr=pid,prio", 3, "one field"),
    (f"[Event e]; {WAKING}; Func=schedule", 1, "Func= is for"),
    ("[Event e]; Source=ftrace:function", 1, "needs Func="),
    ("[Event e]; Source=ftrace:function; Func=a b", 3, "name or a glob"),
    ("[Event e]; Source=ftrace:function; Func=f; Raw=yes", 1, "for tracepoints"),
    ("[Event e]; Source=page-faults; Addr=address", 1, "for tracepoints"),
    ("[Event e]; Source=cpu-clock; Period=99999", 1, "at least 100000"),
    ("[Event e]; Source=irq_vectors:irq_work_exit; Period=1", 1, "not sampled"),
])
def test_an_event_that_the_kernel_would_refuse_is_left_out_whole(root, text, line, cause):
    path = root.write(lines(f"{text}; [Event cs]; Source=cs"))
    result = root.check()
    problem, = result["problems"]
    assert problem["line"] == line and cause in problem["message"]
    assert result["settings"]["events"] == {"cs": "cs"}

    done = root.run("cmdline")
    assert (done.returncode, done.stdout) == (2, "")
    assert f"{path}:{line}: " in done.stderr


def test_one_name_defined_twice_in_one_file_is_ambiguous(root):
    root.write(lines(f"[Event e]; {WAKING}; [Event E]; Source=cs"))
    problem, = root.check()["problems"]
    assert problem["line"] == 3 and "on line 1 too" in problem["message"]


def test_the_kernels_limits_are_told_before_the_boot(root):
    def events(n):
        return lines("".join(f"[Event e{i}]; Source=cs; " for i in range(n)))

    root.write(events(128 - 14))
    done = root.run("cmdline")
    assert done.returncode == 0 and "bootconfig" in done.stderr

    root.write(events(128 - 14 + 1))
    problem, = root.check()["problems"]
    assert "[Event e114]: No more than 128" in problem["message"]


@pytest.mark.parametrize("profile", PROFILES, ids=lambda path: path.stem)
def test_a_profile_is_valid_as_a_linked_drop_in(root, profile):
    root.place("etc/pevd/pevd.conf.d/profile.conf").symlink_to(profile)
    assert root.settings() == root.settings(profile)
    assert cmdline(root) == root.run("cmdline", "--config", profile).stdout.strip() != ""
