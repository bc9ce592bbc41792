# SPDX-License-Identifier: GPL-2.0
"""More persistent hardware events than counters: others come first, and no part looks whole."""

import json
import re

import pytest

from driving import eventually, journal, pevctl, python, set_cpu, snapshot

NAMES = [f"c{n}" for n in range(10)]
PINNED = 1 << 2


def perf_stat(guest, arguments):
    """Each event's count, and the percentage of the time in which it was counted."""
    lines = guest.run(f"perf stat -x, {arguments} -- head -c 50M /dev/zero >/dev/null").stderr
    rows = (line.split(",") for line in lines.splitlines())
    return [(int(row[0]), float(row[4])) for row in rows]


def test_the_events_take_turns_on_the_six_counters(crowded):
    now = snapshot(crowded)
    shares = [now["RunningNs"][name] / now["EnabledNs"][name] for name in NAMES]

    assert shares == pytest.approx([0.6] * 10, abs=0.15)
    for name in NAMES:
        assert 0.5 < now["Counts"][name] / now["RunningNs"][name] < 1.01
        assert [sum(column) for column in zip(*now["PhaseShares"][name].values())] == [
            now["EnabledNs"][name], now["RunningNs"][name]]


@pytest.mark.parametrize("events", [
    "[perf_open(0, pid=0, **cycles)]",
    f"[perf_open(0, pid=0, flags={PINNED}, **cycles)]",
    "[perf_open(0, cpu=1, **cycles) for _ in range(6)]",
    f"[perf_open(0, cpu=1, flags={PINNED}, **cycles) for _ in range(6)]",
    "[first := perf_open(0, pid=0, **cycles), "
    "*(perf_open(0, pid=0, group=first, **cycles) for _ in range(5))]",
], ids=["task", "pinned-task", "six-cpu", "six-pinned-cpu", "group-of-six"])
def test_ordinary_events_count_all_the_time(crowded, events):
    readings = python(crowded, f"""
        import time
        cycles = dict(pmu=0, read_format=3)
        fds = {events}
        for _ in range(20):
            sum(range(20000))
            time.sleep(0.01)
        print(json.dumps([struct.unpack("QQQ", os.read(fd, 24)) for fd in fds]))
    """)
    assert readings and all(count > 0 and running == enabled
                            for count, enabled, running in readings)


def test_perf_stat_has_whole_counts_of_its_own_and_scales_the_persistent_one(crowded):
    assert [percent for _, percent in perf_stat(crowded, "-e cycles,cycles")] == [100, 100]

    (ours, our_percent), (theirs, their_percent) = perf_stat(crowded, "-a -e persistent/c0/,cycles")
    assert 0 < our_percent < their_percent == 100
    assert ours == pytest.approx(theirs, rel=0.3)


def test_the_nmi_watchdog_goes_on(crowded):
    before = snapshot(crowded)["PerCpu"]["watchdog"]
    eventually(crowded, lambda: all(
        new > old for new, old in zip(snapshot(crowded)["PerCpu"]["watchdog"], before)))


def test_the_turns_go_on_across_hotplug(crowded):
    """Also with a rotation timer that would outlast the CPU's absence."""
    crowded.run(f"""
        interval=$(echo /sys/bus/event_source/devices/armv8*/perf_event_mux_interval_ms)
        old=$(cat $interval)
        for ms in 500 $old; do
            echo $ms >$interval
            for _ in 1 2 3 4 5; do {set_cpu(1, False)}; {set_cpu(1, True)}; done
        done""")
    before = snapshot(crowded)["PerCpu"]
    eventually(crowded, lambda: all(
        now["PerCpu"][name][1] > before[name][1] for now in [snapshot(crowded)] for name in NAMES))


def test_every_output_says_that_a_count_is_partial(crowded):
    status = pevctl(crowded, "status")["events"]
    assert 0 < status["c0"]["running_ns"] < status["c0"]["enabled_ns"]
    assert "enabled_ns" not in status["sched_switch"]

    text = crowded.run("pevctl status; pevctl counts; pevctl metrics").stdout
    assert re.search(r"(?m)^Note: +c0 had a counter for only \d\d\.\d\d% of the time$", text)
    assert re.search(r"(?m)^c0 +\d+ +\d\d\.\d\d%$", text)
    enabled, running = (float(re.search(rf'pevd_event_{which}_seconds_total{{event="c0"}} (\S+)',
                                        text)[1]) for which in ("enabled", "running"))
    assert 0 < running < enabled

    entry, = journal(crowded, "PEVD_KIND=boot")
    assert 0 < int(entry["PEVD_RUNNING_C0"]) < int(entry["PEVD_ENABLED_C0"])
    assert re.search(r" c0 \d+ \(counted \d\d\.\d\d% of the time\)", entry["MESSAGE"])


def test_the_boots_record_has_the_shares_and_compares_no_partial_count(crowded):
    eventually(crowded, lambda: crowded.run("ls /var/lib/pevd/boots", check=False).stdout)
    record = json.loads(crowded.run("pevctl show").stdout)
    shares = snapshot(crowded)["PhaseShares"]["c0"]
    del shares["runtime"]
    assert record["events"]["c0"]["shares"] == shares

    live, stored = (pevctl(crowded, f"counts c0 --phase initrd {of}") for of in ("", "--boot 0"))
    assert live == stored
    assert [live["enabled_ns"]["c0"], live["running_ns"]["c0"]] == shares["initrd"]

    rows = {row["name"]: row for row in pevctl(crowded, "diff 0 0")["counts"]}
    assert rows["sched_switch"]["change"] == 0 and rows["c0"].get("change") is None
    assert "c0 had a counter for only" in crowded.run(
        "pevctl report -o /tmp/report.html >&2; cat /tmp/report.html").stdout
