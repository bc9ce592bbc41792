# SPDX-License-Identifier: GPL-2.0
"""What pevd collects in a boot of Debian's own kernel."""

import json

import pytest

from driving import DEFAULTS, PROGRAMS, best_of, folded, pevctl, snapshot, timing, top, weight_in
from naming import assert_the_kernel_names_its_functions

pytestmark = pytest.mark.background


def stamp(guest, name, unit=""):
    return int(guest.run(f"systemctl show -P {name}TimestampMonotonic {unit}").stdout) * 1000


def test_the_defaults_run_from_the_initramfs_on_and_the_rest_has_its_reason(stock):
    now = snapshot(stock)
    switch_root = stamp(stock, "Userspace")

    assert (now["Mode"], set(now["Counts"])) == ("stock", DEFAULTS | {"hits", "tenth", "faults"})
    assert all(0 < now["SinceNs"][name] < switch_root for name in DEFAULTS)
    assert now["SinceNs"]["hits"] > switch_root
    assert {name for name, source in now["Sources"].items() if source != "bpf"} == {
        "cpu_clock", "hits", "tenth", "faults"}
    assert set(now["Unavailable"]) == {"kernel_phase", "builtin_initcalls", "function_timing",
                                       "nonsense", "calls"}
    assert "no such tracepoint" in now["Unavailable"]["nonsense"] and now["Fallbacks"] == {}


def test_what_only_the_patches_can_do_is_an_error_and_not_zero(stock):
    for command in "counts --phase kernel", "profile --phase kernel", "functions":
        done = stock.run(f"pevctl {command}", check=False)
        assert done.returncode == 2 and "patched kernel" in done.stderr


def test_a_unit_that_ran_between_the_two_daemons_has_its_cpu_time_and_its_names(stock):
    start, end = (stamp(stock, f"ExecMain{edge}", "unattended") for edge in ("Start", "Exit"))
    now = snapshot(stock)
    stacks = folded(stock, "--unit unattended.service")
    seventy, thirty = (weight_in(stacks, name, "beta") for name in ("beta_seventy", "beta_thirty"))
    print(f"{seventy / 1e9:.3f} s and {thirty / 1e9:.3f} s; the gaps are", now["Gaps"]["cpu_clock"])

    assert stamp(stock, "Userspace") < start < end < stamp(stock, "ExecMainStart", "pevd")
    # It burns until it has had 2 s, which a busy host makes more.
    assert 0.8 * 2e9 < seventy + thirty < 1.2 * (end - start) and seventy > thirty > 0
    assert not any(now["Lost"].values())
    assert {name for name, gaps in now["Gaps"].items() if gaps} == {"cpu_clock"}
    assert [cpu for cpu, since, until in now["Gaps"]["cpu_clock"] if since < end < until] == [1]


def test_each_module_of_the_boot_has_its_record(stock):
    """But for those that came before pevd's first start."""
    recorded = {event["fields"]["name"] for event in pevctl(stock, "events module_load")["events"]}
    newest_first = stock.run("cut -d ' ' -f 1 /proc/modules").stdout.split()

    assert "nlmon" in recorded
    assert set(newest_first[:newest_first.index("ext4") + 1]) <= recorded


def test_a_program_of_the_initramfs_has_its_names_and_its_unit(stock):
    stacks = folded(stock, "--phase initrd --unit early.service")
    seventy, thirty = (weight_in(stacks, name) for name in ("early_seventy", "early_thirty"))
    assert seventy / (seventy + thirty) == pytest.approx(0.7, abs=0.07)


def test_the_clock_weighs_the_cpu_time_though_its_timer_is_late_and_not_the_idle_time(stock):
    """Emulation seldom keeps up with boot_hz. The unit slept for longer than it ran."""
    record = json.loads(stock.run("pevctl show").stdout)
    running, = (unit["running_ns"] for unit in record["units"] if unit["name"] == "early.service")
    stacks = folded(stock, "--phase initrd --unit early.service")
    burnt = weight_in(stacks, "early_seventy") + weight_in(stacks, "early_thirty")
    events = [record["events"][name] for name in ("cpu_clock", "sched_stat_runtime")]
    clock, runtime = (sum(event["counts"]["initrd"]) for event in events)
    late = events[0]["since_ns"] - events[1]["since_ns"]

    print(f"{burnt / 2e9:.3f} of the program's CPU time, {stacks.total() / running:.3f} of its "
          f"unit's, {clock / runtime:.3f} of the phase's {runtime / 1e9:.1f} s; it began "
          f"{late / 1e9:.1f} s later, and has the gaps {events[0]['gaps']}")
    assert burnt == pytest.approx(2e9, rel=0.2)
    assert stacks.total() == pytest.approx(running, rel=0.2)
    assert clock < 1.2 * runtime


def test_the_metrics_have_the_mode_the_sources_and_the_gaps(stock):
    lines = stock.run("pevctl metrics").stdout.splitlines()
    metrics = dict(line.rsplit(" ", 1) for line in lines if not line.startswith("#"))

    assert any(name.startswith("pevd_info") and 'mode="stock"' in name for name in metrics)
    assert any('event="sched_switch",source="bpf"' in name for name in metrics)
    assert int(metrics['pevd_event_hits_total{event="sched_switch",cpu="1"}']) > 0
    assert int(metrics['pevd_event_gaps_total{event="cpu_clock"}']) == len(
        snapshot(stock)["Gaps"]["cpu_clock"]) > 0
    assert metrics['pevd_check_verdict{verdict="inconclusive"}'] == "1"
    assert "cpu_clock, so its count is too low" in stock.run("pevctl check", check=False).stdout


def test_the_clock_weighs_the_cpu_time_after_the_boot_too(stock):
    def measure(number):
        stock.run(f"cp {PROGRAMS}/beta /run/try{number}; /run/try{number} burn 3")
        weight = top(stock, "--phase runtime --by task")[f"try{number}"]
        with timing():
            assert weight == pytest.approx(3e9, rel=0.2)

    best_of(5, measure)


def test_the_kernel_names_its_functions_and_the_modules_tables_are_saved(stock, build_dir):
    assert stock.run('ls "/var/lib/pevd/modules/ext4@$(uname -r)"').stdout
    assert_the_kernel_names_its_functions(stock, build_dir)


def test_the_boot_has_a_record_with_its_modules_and_units(stock):
    record = json.loads(stock.run("pevctl show").stdout)
    early, = (unit for unit in record["units"] if unit["name"] == "early.service")
    named = {call.get("module"): call["name"] for call in record["initcalls"]}

    assert record["mode"] == "stock" and record["events"]["cpu_clock"]["gaps"]
    assert "kernel" not in record["events"]["sched_switch"]["counts"]
    assert early["running_ns"] > 1.9e9 and early["blocked_ns"] > 2.9e9
    assert (named["ext4"], named["nlmon"]) == ("ext4_init_fs", "nlmon_register")
    assert None not in named
    assert "early.service" in stock.run("pevctl blame").stdout
