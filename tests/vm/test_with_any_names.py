# SPDX-License-Identifier: GPL-2.0
"""Names of any bytes on their way through a real bus, journald and Prometheus's own parser."""

import json
import subprocess

import servers
from driving import CALL, PROGRAMS, journal, parse_folded
from test_summaries import next_summaries, summarized, top

# As printf takes it, and as pevd shows it. A cgroup's name can have no newline.
TASK = r'\xff\x0a\x1b[m";<\xe2\x80\xae'
UNIT = r'\xff\x1b[m";<\xe2\x80\xae.service'


def test_a_task_and_a_unit_stay_text_on_the_bus_and_in_the_journal(configured):
    with summarized(configured) as first:
        by_unit, folded = configured.run(f"""
            task=$(printf '{TASK}'); unit=$(printf '{UNIT}')
            ln -s {PROGRAMS}/alpha "/run/$task"; mkdir "/sys/fs/cgroup/$unit"
            (echo 0 >"/sys/fs/cgroup/$unit/cgroup.procs"; exec "/run/$task" hit 7)
            rm "/run/$task"; rmdir "/sys/fs/cgroup/$unit"
            {CALL} Top 'a{{sv}}' 3 Event s hits By s task Unit s '{UNIT}'
            pevctl profile --event hits --unit "$unit"
            """).stdout.split("\n", 1)
        entries = next_summaries(configured, first)

    assert json.loads(by_unit)["data"] == [[[TASK, 7]]]
    assert {stack[0] for stack in parse_folded(folded)} == {TASK.replace(";", r"\x3b")}
    assert sum(top(entry, "HITS").get(TASK, 0) for entry in entries) == 7
    # journalctl gives a list of bytes for a field that is not text.
    assert all(isinstance(value, str) for entry in entries for value in entry.values())
    assert any(TASK in entry["MESSAGE"] for entry in entries)


def test_a_culprit_stays_text_in_prometheus_and_in_the_journal(configured):
    """This boot gets a record, in a root of its own, in which a unit of that name hangs."""
    record = json.dumps({
        "format": "pevd-boot", "version": 1, "boot_id": "%s", "end": "deadline",
        "phases": [{"name": "userspace", "start_ns": 0, "end_ns": 10**9}],
        "units": [{"name": "@", "phase": "userspace", "start_ns": 1}],
    }).replace("@", r'\xff\\n\\u001b[m\\";<\xe2\x80\xae')
    fresh, kept = configured.run(f"""
        export PEVD_SYSROOT=$(mktemp -d); export PEVD_METRICS_CACHE=$PEVD_SYSROOT
        cd $PEVD_SYSROOT; ln -s /proc .; mkdir -p var/lib/pevd/boots
        printf '{record}' $(tr -d - </proc/sys/kernel/random/boot_id) >var/lib/pevd/boots/1.json
        pevctl metrics; echo; pevctl metrics
        pevctl check --log || journalctl --sync; rm -r $PEVD_SYSROOT""").stdout.split("\n\n")

    label = json.dumps(TASK)
    for text in fresh, kept:
        assert f'pevd_check_largest_finding_info{{culprit={label},metric="unit_time"}} 1' in text
    subprocess.run([servers.unpacked() / "promtool", "check", "metrics"], input=kept.encode(),
                   check=True)

    entry = journal(configured, "--all PEVD_KIND=regression")[-1]
    assert entry["PEVD_CULPRIT"] == TASK and TASK in entry["MESSAGE"]
