# SPDX-License-Identifier: GPL-2.0
"""More persistent hardware events than counters: others come first, and no part looks whole."""

import pytest

from driving import python, snapshot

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
