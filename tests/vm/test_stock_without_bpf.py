# SPDX-License-Identifier: GPL-2.0
"""Debian's own kernel, with less and less that pevd may use.

These tests spoil their guest, so this file's name sorts last among those that share it.
"""

import pytest

from driving import PROGRAMS, eventually, python, snapshot, top
from stock_guest import clock_timers, run_two_programs_under_one_pid, without_pevd

pytestmark = pytest.mark.background


def test_with_perf_on_a_legacy_cgroup_hierarchy_the_default_one_still_gives_the_unit(stock):
    def units_of_7_hits():
        before = top(stock, "--event hits --by unit")
        stock.run(f"{PROGRAMS}/alpha hit 7")
        return {unit: weight - before.get(unit, 0)
                for unit, weight in top(stock, "--event hits --by unit").items()
                if weight != before.get(unit)}

    assert units_of_7_hits() == {"dev-agent.service": 7}
    stock.run("""
        systemctl stop pevd; mkdir /run/legacy; mount -t cgroup -o perf_event none /run/legacy
        systemctl start pevd""")
    assert units_of_7_hits() == {"dev-agent.service": 7}


def test_without_bpf_perf_counts_and_pevd_says_so(stock):
    """It starts pevd afresh."""
    stock.run("systemctl stop pevd; rm -r /sys/fs/bpf/pevd_* /run/pevd/*")
    eventually(stock, lambda: clock_timers(stock) == 0)
    stock.run("""
        mkdir -p /run/systemd/system/pevd.service.d
        printf '[Service]\\nSystemCallFilter=~bpf\\nSystemCallErrorNumber=ENOSYS\\n' \
            >/run/systemd/system/pevd.service.d/test.conf
        systemctl daemon-reload; systemctl start pevd""")
    now = snapshot(stock)
    # pevd may run pevd-keep meanwhile, so go by counters of the test's own.
    ours, theirs = python(stock, f"""
        read = reader_beside_perf("sched_process_exec", "sched/sched_process_exec",
                                  {now["OnlineCpus"]}, own_hits=1)
        first = read()
        for _ in range(10): subprocess.call("/bin/true")
        print([new - old for new, old in zip(read(), first)])""")

    assert ours == theirs >= 11
    assert set(now["Sources"].values()) == {"perf"}
    assert "BPF" in now["Fallbacks"]["sched_switch"]
    assert "cannot load and pin BPF" in stock.run("pevctl status").stdout


def test_without_bpf_perf_samples_and_a_restart_is_a_gap(stock):
    """In the state that the last test has left, with perf's controller on a legacy hierarchy."""
    run_two_programs_under_one_pid(stock)
    assert top(stock, "--event hits --by unit") == {"[unknown]": 15}

    without_pevd(stock, f"{PROGRAMS}/alpha hit 5")
    now = snapshot(stock)
    assert now["Samples"]["hits"] == 15 and {cpu for cpu, _, _ in now["Gaps"]["hits"]} >= {0, 1}
    assert "cannot sample it by pinned BPF" in now["Fallbacks"]["cpu_clock"]
