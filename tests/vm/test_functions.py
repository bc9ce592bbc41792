# SPDX-License-Identifier: GPL-2.0
"""Calls of kernel functions: counted, and timed."""

import pytest

from driving import PROGRAMS, best_of, pevctl, set_cpu, snapshot, timing

TRIGGER = "/sys/kernel/debug/perf_persistent_test"


def functions(guest, arguments=""):
    return {row.pop("name"): row for row in pevctl(guest, f"functions {arguments}")["functions"]}


def test_1000_calls_count_as_1000_across_a_hotplug_cycle(configured):
    before = snapshot(configured)["PerCpu"]["calls"]
    configured.run(f"""
        taskset -c 2 {PROGRAMS}/alpha hit 400; {set_cpu(2, False)}; {set_cpu(2, True)}
        taskset -c 2 {PROGRAMS}/alpha hit 600""")
    after = snapshot(configured)["PerCpu"]["calls"]
    assert [new - old for new, old in zip(after, before)] == [0, 0, 1000, 0]


def compare_times(guest):
    """The module reports by a clock of its own how long each function spun and slept."""
    # The emulator first has to translate the code, which that clock would take for sleep.
    guest.run(f"cat {TRIGGER}")
    before = functions(guest)
    report = guest.run(f"chrt -f 50 cat {TRIGGER}").stdout.splitlines()
    after = functions(guest)
    outer, inner, recursive = ([int(ns) for ns in line.split()[1:]] for line in report)
    rises = {name: {key: value - before[f"pev_test_{name}"][key]
                    for key, value in after[f"pev_test_{name}"].items()}
             for name in ("outer", "inner", "recursive")}

    assert [rise.pop("calls") for rise in rises.values()] == [1, 2, 3]
    for name, total, own, sleep in [
        ("outer", sum(outer + inner + recursive), sum(outer), outer[1] + inner[1]),
        ("inner", sum(inner), sum(inner), inner[1]),
        ("recursive", recursive[0], recursive[0], 0),
    ]:
        print(name, rises[name], total, own, sleep)
        with timing():
            assert rises[name] == {"total_ns": pytest.approx(total, rel=0.05),
                                   "self_ns": pytest.approx(own, rel=0.05),
                                   "sleep_ns": pytest.approx(sleep, rel=0.05, abs=0.01 * total)}


def assert_times_are_right(guest):
    """Returns how many tries that took."""
    return best_of(5, lambda number: compare_times(guest) or number + 1)


def test_total_self_and_sleep_are_within_five_percent(configured):
    assert_times_are_right(configured)


def test_timing_works_beside_the_function_graph_tracer_and_after_it(configured):
    configured.run("""
        cd /sys/kernel/tracing
        echo pev_test_inner ksys_sync >set_ftrace_filter; echo function_graph >current_tracer""")
    try:
        tries = assert_times_are_right(configured)
        trace = configured.run("sync; cat /sys/kernel/tracing/trace").stdout
    finally:
        configured.run("cd /sys/kernel/tracing; echo nop >current_tracer; : >set_ftrace_filter")

    assert trace.count("pev_test_inner()") == 4 * tries and "ksys_sync()" in trace
    assert "pev_test_outer" not in trace and "ksys_sync" not in functions(configured)
    assert_times_are_right(configured)


def test_timing_begins_before_the_first_initcall_and_is_kept_by_phase(configured):
    kernel = functions(configured, "--phase kernel")
    # The two console initcalls are not called through do_one_initcall().
    initcalls = pevctl(configured, "counts --phase kernel")["counts"]["initcall_start"] - 2

    assert kernel["do_one_initcall"]["calls"] == initcalls
    assert kernel["pev_test_outer"]["calls"] == 0
    assert functions(configured, "--phase initrd")["do_one_initcall"]["calls"] == 0


def test_the_sysctl_cannot_stop_the_count_unseen(configured):
    # The newest Linux refuses it whether or not anything is traced.
    refusal = "not supported" if configured.kernel.startswith("latest") else "busy"
    assert refusal in configured.run("sysctl kernel.ftrace_enabled=0", check=False).stderr


def test_without_the_parameter_pevctl_says_how_to_get_times(plain):
    result = plain.run("pevctl functions", check=False)
    assert result.returncode == 2 and "perf_persistent_graph=" in result.stderr
