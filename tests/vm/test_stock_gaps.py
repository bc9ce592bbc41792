# SPDX-License-Identifier: GPL-2.0
"""Debian's own kernel: what hotplug, restarts and overload cost, and that all of it is shown."""

import json
import re

import pytest

from driving import (KILL_PEVD, PID, PROGRAMS, eventually, folded, pevctl, python, set_cpu,
                     snapshot, weight_in)
from stock_guest import add_event, clock_timers, without_pevd

pytestmark = pytest.mark.background


def untraced_switches(guest):
    """The least and the most that ctxt in /proc/stat can be ahead of pevd."""
    before, text, after = guest.run("""
        grep ctxt /proc/stat; pevctl counts --json; grep ctxt /proc/stat""").stdout.splitlines()
    counted = json.loads(text)["counts"]["sched_switch"]
    return int(before.split()[1]) - counted, int(after.split()[1]) - counted


def execs_on(guest, cpu):
    return snapshot(guest)["PerCpu"]["sched_process_exec"][cpu]


def test_counts_survive_hotplug_and_kills(stock):
    least, most = untraced_switches(stock)
    stock.run(f"for pid in 1 $PPID $({PID}); do taskset -p -c 0 $pid; done")
    before = execs_on(stock, 1)
    stock.run(f"""
        run() {{ for _ in $(seq "$1"); do taskset -c 1 /bin/true; done; }}
        run 20; {set_cpu(1, False)}; {KILL_PEVD}; {set_cpu(1, True)}; run 21""")
    try:
        assert execs_on(stock, 1) - before in range(41, 46)
    finally:
        stock.run("taskset -p -c 0-2 1; taskset -p -c 0-2 $PPID")

    now_least, now_most = untraced_switches(stock)
    assert now_least <= most + 1 and now_most >= least


@pytest.mark.parametrize("cpu, change", [
    (1, f"{set_cpu(1, False)}; {set_cpu(1, True)}"),
    (1, f"pkill -STOP -x pevd; {set_cpu(1, False)}; {set_cpu(1, True)}; pkill -CONT -x pevd"),
    (2, set_cpu(2, True)),
], ids=["back", "back unseen", "late"])
def test_sampling_reopens_on_a_cpu_that_comes_up_and_the_gap_is_shown(stock, cpu, change):
    before = snapshot(stock)
    stock.run(change)
    snapshot(stock)  # By its answer, pevd has seen the CPU.
    stock.run(f"taskset -c {cpu} {PROGRAMS}/alpha hit 200")
    after = snapshot(stock)

    gaps = [gap for gap in after["Gaps"]["faults"] if gap not in before["Gaps"]["faults"]]
    assert {gap[0] for gap in gaps} == {cpu}
    assert all(before["TimeNs"] - 1e9 < start < end < after["TimeNs"] for _, start, end in gaps)
    assert after["PerCpu"]["faults"][cpu] > before["PerCpu"]["faults"][cpu]
    assert after["Gaps"]["hits"] == []
    assert after["PerCpu"]["hits"][cpu] - before["PerCpu"]["hits"][cpu] == 200
    assert after["Samples"]["hits"] - before["Samples"]["hits"] == 200
    assert after["Samples"]["tenth"] - before["Samples"]["tenth"] == 20


def test_an_isolated_cpu_has_no_timer_and_that_is_shown_as_a_gap(stock):
    stock.run(f"taskset -c 2 {PROGRAMS}/alpha burn 0.5")
    now = snapshot(stock)
    assert now["PerCpu"]["cpu_clock"][2] == 0 < now["PerCpu"]["sched_stat_runtime"][2]
    assert max(end for cpu, _, end in now["Gaps"]["cpu_clock"] if cpu == 2) > now["TimeNs"] - 1e9
    assert re.fullmatch(r"cpu_clock has no samples on CPU 2\. "
                        r"cpu_clock was not sampled for [\d.]+ s on CPU 2\.",
                        pevctl(stock, "top --cpu 2")["empty_reason"])
    assert "cpu_clock was not sampled for" in pevctl(stock, "top")["shortfall"]


def test_a_cpu_that_cannot_be_opened_has_its_reason_and_the_rest_run(stock):
    def has_faults(cpu):
        before = snapshot(stock)["PerCpu"]["faults"][cpu]
        stock.run(f"taskset -c {cpu} true")
        return snapshot(stock)["PerCpu"]["faults"][cpu] > before

    pid, limit, allowance = stock.run(f"""
        pid=$({PID}); echo $pid
        prlimit --pid $pid --memlock --noheadings --raw -o SOFT
        sysctl -n kernel.perf_event_mlock_kb""").stdout.split()
    assert limit == "unlimited"  # or this would befall a large machine
    try:
        # The rings that are mapped stay so, and CPU 1 gets no new ones.
        stock.run(f"""
            sysctl -q kernel.perf_event_mlock_kb=0; prlimit --pid {pid} --memlock=0:
            {set_cpu(1, False)}; {set_cpu(1, True)}""")
        assert [has_faults(cpu) for cpu in (0, 1)] == [True, False]
        reason = snapshot(stock)["Unavailable"]["some_cpus"]
        assert reason.endswith("on 1 of the CPUs; on CPU 1: Operation not permitted")
        assert reason in stock.run("pevctl status").stdout
    finally:
        stock.run(f"""
            sysctl -q kernel.perf_event_mlock_kb={allowance}
            prlimit --pid {pid} --memlock={limit}:""")

    assert has_faults(1)
    assert "some_cpus" not in snapshot(stock)["Unavailable"]


def test_a_gap_is_listed_though_its_cpu_is_offline_by_the_next_start(stock):
    before = snapshot(stock)
    stock.run(f"systemctl stop pevd; {set_cpu(2, False)}; systemctl start pevd")
    assert {cpu for cpu, _, end in snapshot(stock)["Gaps"]["faults"]
            if end > before["TimeNs"]} == {2}


def test_a_cpu_that_goes_and_comes_while_no_daemon_runs_has_a_gap_but_for_tracepoints(stock):
    before = snapshot(stock)
    went = float(without_pevd(stock, f"""
        {set_cpu(1, False)}; cut -d ' ' -f 1 /proc/uptime; {set_cpu(1, True)}
        taskset -c 1 {PROGRAMS}/alpha hit 30""")) * 1e9
    after = snapshot(stock)

    for event in "faults", "cpu_clock":
        assert any(cpu == 1 and start < went < end for cpu, start, end in after["Gaps"][event])
    assert {cpu for cpu, _, end in after["Gaps"]["faults"] if end > before["TimeNs"]} == {1}
    assert after["Samples"]["hits"] - before["Samples"]["hits"] == 30
    assert after["Gaps"]["hits"] == []
    # One on each CPU, however often they have been replaced.
    eventually(stock, lambda: clock_timers(stock) == 2)


def test_each_hit_is_one_named_sample_across_restarts_and_kills(stock):
    before = snapshot(stock)
    hits = int(stock.run(f"""
        cp {PROGRAMS}/beta /run/paced
        systemd-run --quiet --unit=paced /run/paced pace /run/paced.done
        answers() {{ until pevctl status >/dev/null 2>&1; do sleep 0.2; done; }}
        for _ in 1 2; do {KILL_PEVD}; answers; done
        pkill -STOP -x pevd; sleep 1; {KILL_PEVD}; answers
        systemctl restart pevd; answers
        touch /run/paced.done; until [ -s /run/paced.done ]; do sleep 0.1; done
        cat /run/paced.done""", 300).stdout)
    after = snapshot(stock)
    stacks = folded(stock, "--event hits --unit paced.service")

    assert [after[key]["hits"] - before[key]["hits"] for key in ("Counts", "Samples", "Lost")] == [
        hits, hits, 0]
    assert stacks.total() == weight_in(stacks, "beta_hit", "paced") == hits > 100
    assert after["Gaps"]["faults"] == before["Gaps"]["faults"]


def test_what_overflows_a_ring_is_counted(stock):
    stock.run(f"pkill -STOP -x pevd; taskset -c 0 {PROGRAMS}/alpha hit 60000; pkill -CONT -x pevd")
    now = snapshot(stock)
    assert now["Lost"]["hits"] > 0
    assert now["Samples"]["hits"] + now["Lost"]["hits"] == now["Counts"]["hits"]


@pytest.mark.slow
def test_when_the_sampler_is_removed_or_was_never_there_that_is_a_gap_and_counts_go_on(stock):
    """As after an upgrade from a release without it."""
    before = snapshot(stock)
    without_pevd(stock, """
        rm -r /sys/fs/bpf/pevd_sampler_*
        while grep -q pevd_trace /proc/kallsyms; do sleep 0.2; done
        modprobe ifb""")
    snapshot(stock)
    stock.run(f"{PROGRAMS}/alpha hit 9")
    now = snapshot(stock)

    assert [now[key][name] - before[key][name] for name in ("hits", "module_load")
            for key in ("Counts", "Samples", "Lost")] == [9, 9, 0, 1, 0, 1]
    for event in "hits", "module_load", "faults", "cpu_clock":
        assert {cpu for cpu, _, end in now["Gaps"][event] if end > before["TimeNs"]} >= {0, 1}


def test_a_reload_starts_a_new_event_and_loses_no_count(stock):
    before = snapshot(stock)
    add_event(stock, "syncs", "Source=syscalls:sys_enter_sync")
    stock.run("sync; sync; systemctl restart pevd")
    now = snapshot(stock)

    assert now["Counts"]["syncs"] == 2 and now["Counts"]["hits"] == before["Counts"]["hits"]
    assert now["Samples"]["hits"] == before["Samples"]["hits"]


def test_the_time_for_which_perf_throttles_the_clock_is_a_gap(stock):
    """At this limit, each of the clock's samples is the last before the next tick."""
    before = snapshot(stock)
    stock.run(f"""
        limit=kernel.perf_event_max_sample_rate; old=$(sysctl -n $limit); sysctl -q $limit=1
        trap 'sysctl -q $limit=$old' EXIT; taskset -c 1 {PROGRAMS}/alpha burn 2""")
    stock.run(f"for cpu in 0 1; do taskset -c $cpu {PROGRAMS}/alpha burn 0.1; done")
    after = snapshot(stock)
    gaps = [gap for gap in after["Gaps"]["cpu_clock"] if gap[1] > before["TimeNs"]]

    assert sum(cpu == 1 for cpu, _, _ in gaps) >= 10
    assert after["GapCount"]["cpu_clock"] - before["GapCount"]["cpu_clock"] == len(gaps)
    assert snapshot(stock)["GapNs"]["cpu_clock"] == after["GapNs"]["cpu_clock"]
    assert after["GapNs"]["hits"] == before["GapNs"]["hits"]


def test_hits_count_though_they_preempt_the_program_that_counts_them(stock, pytestconfig):
    """They can on Linux 7.3. pevd has the program open, so its skipped runs show in fdinfo."""
    add_event(stock, "locks", "Source=filelock:flock_lock_inode")
    ours, theirs = python(stock, f"""
        import time
        read = reader_beside_perf("locks", "filelock/flock_lock_inode",
                                  {snapshot(stock)["OnlineCpus"]})
        def lock_for(seconds, pause):
            file, end = open("/proc/self/stat"), time.monotonic() + seconds
            while time.monotonic() < end:
                pause()
                fcntl.flock(file, fcntl.LOCK_SH)
        os.sched_setaffinity(0, [1])
        first = read()
        if os.fork() == 0:
            os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))
            lock_for(3, lambda: time.sleep(0.0005))
            os._exit(0)
        lock_for(3, int)
        os.wait()
        read()
        subprocess.run("systemctl restart pevd; until pevctl status; do sleep 0.2; done",
                       shell=True, check=True, stdout=subprocess.DEVNULL)
        print([new - old for new, old in zip(read(), first)])""")
    skipped = sum(map(int, re.findall(r"recursion_misses:\s*(\d+)",
                                      stock.run(f"cat /proc/$({PID})/fdinfo/*").stdout)))
    print(f"{theirs} hits, of which the kernel skipped {skipped}")

    assert ours == theirs > 1000
    assert skipped > 0 or pytestconfig.getoption("kernel") != "stock-latest"
