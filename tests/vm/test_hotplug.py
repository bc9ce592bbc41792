# SPDX-License-Identifier: GPL-2.0
"""Counts and records outlive a CPU's absence, and cover a late CPU from its start."""

import pytest

from driving import (CALL, PROGRAMS, Signals, assert_every_switch_is_counted, eventually, folded,
                     offlines, parse_snapshot, python, set_cpu, snapshot, top, weight_in)


def test_every_switch_is_counted_after_fifty_cycles_under_load(plain):
    lost = snapshot(plain)["Lost"]
    plain.run(f"""
        (while :; do /bin/true; done) & forks=$!
        {PROGRAMS}/beta burn 10000 & burner=$!
        for _ in $(seq 50); do {set_cpu(1, False)}; {set_cpu(1, True)}; done
        kill $forks $burner""", timeout=300)

    assert offlines(plain) >= 50
    assert_every_switch_is_counted(plain)
    assert snapshot(plain)["Lost"] == lost


@pytest.fixture
def cpu_1_left_alone(plain):
    """Or a helper of pevd's or udev's could start there. The second pass gets the newborn."""
    def confine(cpus):
        plain.run(f"""
            for _ in 1 2; do
                for pid in $(ps --deselect --pid 2 --ppid 2 -o pid=); do
                    taskset -apc {cpus} $pid >/dev/null || : it may have ended
                done
            done""")

    confine("0")
    yield
    confine("0-1")


def test_execs_pinned_across_a_cycle_count_as_41_where_perf_stops_at_20(plain, cpu_1_left_alone):
    assert python(plain, f"""
        def run(n):
            os.sched_setaffinity(0, [1])
            for _ in range(n):
                subprocess.run("/bin/true")
            os.sched_setaffinity(0, [0])

        def pevd():
            reply = subprocess.check_output("{CALL} Snapshot", shell=True)
            return json.loads(reply)["data"][0]["PerCpu"]["data"]["sched_process_exec"][1]

        os.sched_setaffinity(0, [0])
        before = pevd()
        tracepoint = int(open("/sys/kernel/tracing/events/sched/sched_process_exec/id").read())
        ordinary = perf_open(tracepoint, cpu=1, pmu=2)
        view = perf_open(event_id("sched_process_exec"), cpu=1)
        run(20)
        for state in "01":
            Path("/sys/devices/system/cpu/cpu1/online").write_text(state)
        run(21)
        print([pevd() - before, read_count(view), read_count(ordinary)])
    """) == [41, 41, 20]


def test_samples_resume_on_a_cpu_that_has_returned(plain):
    before = weight_in(folded(plain, "--cpu 1"), "alpha_seventy")
    plain.run(f"{set_cpu(1, False)}; {set_cpu(1, True)}; taskset -c 1 {PROGRAMS}/alpha burn 1.5")
    assert weight_in(folded(plain, "--cpu 1"), "alpha_seventy") - before > 0.7e9


def test_a_late_cpu_is_counted_from_its_start(configured):
    now = snapshot(configured)
    switches = now["PerCpu"]["sched_switch"]

    assert now["OnlineCpus"] == [0, 2]
    assert [count > 0 for count in switches] == [True, False, True, False]
    assert_every_switch_is_counted(configured)


def test_an_offline_cpu_keeps_its_count_and_its_undrained_records(configured):
    """On a CPU that comes and goes while pevd is stopped, so that pevd has never seen it."""
    now = parse_snapshot(configured.run(f"""
        systemctl stop pevd
        {set_cpu(3, True)}; taskset -c 3 {PROGRAMS}/alpha hit 123; {set_cpu(3, False)}
        {CALL} Snapshot""").stdout)

    assert 3 not in now["OnlineCpus"]
    assert now["PerCpu"]["hits"][3] == 123
    assert top(configured, "--event hits --cpu 3 --by task") == {"alpha": 123}
    assert python(configured, "print(read_count(perf_open(event_id('hits') | TOTAL, 3)))") == 123


def test_a_signal_says_which_cpus_are_online(plain):
    with Signals(plain) as signals:
        plain.run(set_cpu(1, False))
        eventually(plain, lambda: signals.of("CpusChanged") == [[[0]]])
        plain.run(set_cpu(1, True))
        eventually(plain, lambda: signals.of("CpusChanged") == [[[0]], [[0, 1]]])
