# SPDX-License-Identifier: GPL-2.0
"""What Perfetto makes of pevctl trace, against pevctl why, the record and the file itself."""

import json
import subprocess
from collections import Counter

import pytest

from recording import REAL_RECORDS, record, save
from traces import US, WAITS, Trace, ping_pong

ERRORS = "select name, value from stats where value > 0 and severity != 'info'"
SLICES = "select category, name, ts, dur from slice"
BOOTS = pytest.mark.parametrize("boot", sorted(WAITS.glob("*.tar")) or [WAITS],
                                ids=lambda path: path.stem)


@pytest.fixture
def pevctl(build_dir):
    return lambda *arguments: subprocess.check_output([build_dir / "pevd/cli/pevctl", *arguments])


def assert_read_whole(found, data):
    assert found["errors"] == []
    assert Counter(found["slices"]) == Counter(
        (s.category, s.name, s.start, -1 if s.end is None else s.end - s.start)
        for s in Trace(data).slices)


@BOOTS
def test_a_real_boot(ask, pevctl, boot):
    data = pevctl("trace", boot, "-o", "-")
    why, written = json.loads(pevctl("why", boot, "--json")), Trace(data)
    found = ask(
        data, errors=ERRORS, slices=SLICES,
        tracks="select a.name, b.name from track a join track b on b.parent_id = a.id",
        steps="""select ts, dur, depth, extract_arg(arg_set_id, 'debug.state'),
                        extract_arg(arg_set_id, 'debug.reason')
                 from slice where category = 'step' order by ts""",
        flows="""select a.ts, b.ts, a.track_id != b.track_id, extract_arg(a.arg_set_id, 'debug.to')
                 from flow join slice a on a.id = slice_out join slice b on b.id = slice_in
                 order by a.ts""",
        running="""select pid, tid, thread.name, sum(dur) from slice
                   join thread_track on thread_track.id = track_id join thread using (utid)
                   join process using (upid) where category = 'running' group by 1, 2, 3""",
        init="select name from process where pid = 1")

    assert_read_whole(found, data)
    assert set(found["tracks"]) >= {("Boot", "Phases"), ("Boot", "Critical path"),
                                    ("Initcalls", "built in"), ("Units", "systemd-udevd.service")}
    assert found["init"] == [("systemd",)]
    assert found["steps"] == [(s["start_ns"], s["duration_ns"], 1, s["state"], s["reason"])
                              for s in why["steps"]]

    tasks = {s["start_ns"]: s["task"] for s in why["steps"]}
    assert found["flows"] and found["flows"] == [
        (out.start, out.start, 1, tasks[out.start]) for (_, out), _ in written.flows.values()]

    running = Counter()
    for s in written.of("running"):
        if s.track.HasField("thread"):
            running[s.track.thread.pid, s.track.thread.tid, s.track.thread.name] += s.end - s.start
    assert {row[:3]: row[3] for row in found["running"]} == running


def test_records_without_waits_and_with_losses(ask, pevctl, tmp_path):
    for boot in (min((REAL_RECORDS / "sleeping-initcall").iterdir()),
                 save(tmp_path / "before-zero", record()),
                 save(tmp_path / "lost", ping_pong(11, wait_gaps=[[35 * US, 55 * US]]))):
        data = pevctl("trace", boot, "-o", "-")
        assert_read_whole(ask(data, errors=ERRORS, slices=SLICES), data)


def test_the_reader_reports_a_trace_that_is_wrong(ask, pevctl, tmp_path):
    """Its first packet says that the numbered strings begin there."""
    data = pevctl("trace", save(tmp_path / "boot", ping_pong(3)), "-o", "-")
    with pytest.raises(AssertionError):
        assert_read_whole(ask(data[2 + data[1]:], errors=ERRORS, slices=SLICES), data)
