# SPDX-License-Identifier: GPL-2.0
"""The journal's summaries, and the settings that a running machine takes."""

import json
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from driving import PROGRAMS, eventually, inject_machine_checks, journal, python, snapshot

PROFILES = Path(__file__).parents[2] / "config/profiles"
DROP_IN = "/run/pevd/pevd.conf.d/test.conf"
JOURNALD = "$(systemctl show -P MainPID systemd-journald)"


def summaries(guest, matches=""):
    return journal(guest, f"--all PEVD_KIND=summary {matches}")


def number(entry, field):
    return int(entry[f"PEVD_{field}"])


def top(entry, event, field="TOP"):
    rows = (line.split(" ", 1) for line in entry.get(f"PEVD_{field}_{event}", "").splitlines())
    return {task: int(weight) for weight, task in rows}


def configure(guest, interval, more=""):
    guest.run(f"""
        mkdir -p $(dirname {DROP_IN})
        printf '[Daemon]\\n{more}SummaryIntervalSec={interval}\\n' >{DROP_IN}
        systemctl reload pevd""")


def next_summaries(guest, first):
    """All but the `first` so many, once there is one that was read after this call."""
    now = float(guest.run("cat /proc/uptime").stdout.split()[0]) * 1e9 + 1e7
    return eventually(guest, lambda: (entries := summaries(guest)[first:])
                      and number(entries[-1], "TIME_NS") > now and entries)


@contextmanager
def summarized(guest, more=""):
    """Yields how many summaries there are, once they come every two seconds."""
    try:
        configure(guest, "2s", more)
        yield len(next_summaries(guest, 0))
    finally:
        guest.run(f"rm {DROP_IN}; systemctl reload pevd")


def assert_seamless(entries):
    """Each begins where the one before it ended."""
    assert len(entries) > 1
    for before, after in zip(entries, entries[1:]):
        span = number(after, "TIME_NS") - number(before, "TIME_NS")
        rise = number(after, "COUNT_SCHED_SWITCH") - number(before, "COUNT_SCHED_SWITCH")
        assert (number(after, "SPAN_NS"), number(after, "DELTA_SCHED_SWITCH")) == (span, rise)
        assert abs(float(after["PEVD_RATE_SCHED_SWITCH"]) - rise / span * 1e9) <= 0.5


def test_summaries_add_up_to_the_work_done_whatever_restarts(configured):
    with summarized(configured, more="OffCpu=perhaps\\n") as first:
        configured.run(f"{PROGRAMS}/alpha hit 300; systemctl restart pevd")
        next_summaries(configured, first)
        configured.run(f"systemctl stop pevd; {PROGRAMS}/beta hit 41; systemctl start pevd")
        next_summaries(configured, first)
        configured.run(f"systemd-run -q --wait -u few {PROGRAMS}/alpha hit 9")
        entries = next_summaries(configured, first)

    assert_seamless(summaries(configured))
    assert sum(number(entry, "DELTA_HITS") for entry in entries) == 350
    assert all(number(entry, "SPAN_NS") >= 2e9 for entry in entries)
    assert summaries(configured, "PEVD_REASON=shutdown") == []

    entry, = [entry for entry in entries if "beta" in top(entry, "HITS")]
    assert top(entry, "HITS") == {"beta": 41}
    assert re.search(r"Top tasks by hits: beta [\d.]+/s\.", entry["MESSAGE"])
    assert sum(top(entry, "HITS", "UNITS").get("few.service", 0) for entry in entries) == 9
    assert any("Top units by hits: few.service " in entry["MESSAGE"] for entry in entries)
    assert not any(re.search(r"\dns", entry["MESSAGE"]) for entry in entries)

    warnings = configured.run("journalctl -u pevd -p warning").stdout
    assert f"{DROP_IN}:2: OffCpu= takes" in warnings and "summary" not in warnings
    assert 'reason is "interval"' in configured.run(
        f"journalctl --update-catalog; journalctl -x -n 1 MESSAGE_ID={entry['MESSAGE_ID']}").stdout


def test_a_stalled_journald_stalls_nothing_and_gets_the_summary_later(configured):
    with summarized(configured) as first:
        before = snapshot(configured)
        pid = configured.run(f"kill -STOP {JOURNALD}; echo {JOURNALD}").stdout
        try:
            # A socket for each line, since one alone runs out of its own buffer first.
            full_at = python(configured, """
                import socket, time
                while True:
                    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as s:
                        try:
                            s.sendto(b"MESSAGE=filler\\n", socket.MSG_DONTWAIT,
                                     "/run/systemd/journal/socket")
                        except BlockingIOError:
                            break
                print(time.clock_gettime_ns(time.CLOCK_BOOTTIME))""")
            configured.run(f"{PROGRAMS}/alpha hit 500")
            stalled = eventually(configured, lambda: (now := snapshot(configured))["TimeNs"]
                                 > full_at + 3e9 and now)
        finally:
            configured.run(f"kill -CONT {pid}")
        entries = next_summaries(configured, first)

    assert stalled["Samples"]["hits"] == before["Samples"]["hits"] + 500
    entry, = [entry for entry in entries if number(entry, "DELTA_HITS")]
    assert number(entry, "DELTA_HITS") == 500 and number(entry, "TIME_NS") > stalled["TimeNs"]
    assert_seamless(summaries(configured))


def test_a_summary_has_the_losses_of_its_span(configured):
    with summarized(configured) as first:
        before = snapshot(configured)
        configured.run(f"""
            pid=$(systemctl show -P MainPID pevd)
            kill -STOP $pid; taskset -c 0 {PROGRAMS}/alpha hit {configured.flood}
            kill -CONT $pid""")
        entries = next_summaries(configured, first)

    lost = configured.flood - (snapshot(configured)["Samples"]["hits"] - before["Samples"]["hits"])
    entry, = [entry for entry in entries if int(entry.get("PEVD_NEWLY_LOST_HITS", 0))]
    assert number(entry, "NEWLY_LOST_HITS") == lost
    assert number(entry, "LOST_HITS") == before["Lost"]["hits"] + lost
    assert re.search(rf"Samples lost:[^.]* hits {lost}\b", entry["MESSAGE"])


def test_the_defaults_in_the_settings_are_the_kernels(plain):
    running = snapshot(plain)["Definitions"]
    text = "".join(f"[Event {name}]\n" for name in running)
    result = plain.run(f"pevctl check-config --json /dev/stdin <<END\n{text}END").stdout
    assert json.loads(result)["settings"]["events"] == running


@pytest.mark.slow
def test_a_profiles_boot_is_summarized_through_a_storm_and_at_poweroff(boot, build_dir, tmp_path):
    """One boot for three things, since the last of them ends the guest."""
    append = subprocess.run([build_dir / "pevd/cli/pevctl", "cmdline", "--config",
                             PROFILES / "boot-analysis.conf"],
                            capture_output=True, text=True, check=True).stdout.strip()
    folder = tmp_path / "overlay/etc/systemd/journald.conf.d"
    folder.mkdir(parents=True)
    # Without the kernel's log, in which each machine check costs journald a sync.
    (folder / "test.conf").write_text(
        "[Journal]\nStorage=persistent\nRateLimitBurst=50\nReadKMsg=no\n")
    # systemd-shutdown runs this once journald has gone and the root is read-only.
    hook = tmp_path / "overlay/usr/lib/systemd/system-shutdown/show"
    hook.parent.mkdir(parents=True)
    hook.write_text("""#!/bin/sh
        { journalctl -D /var/log/journal -o short-monotonic -u pevd -n 6
          journalctl -D /var/log/journal -o json --all PEVD_REASON=shutdown; } | cat >/dev/ttyS0
        """)
    hook.chmod(0o755)

    with boot(append=append, overlay=tmp_path / "overlay") as guest:
        running = snapshot(guest)
        assert running["Unavailable"] == {} and running["Samples"]["grace_periods"] > 0
        assert summaries(guest) == []

        with summarized(guest) as first:
            hits = inject_machine_checks(guest, 400)
            entries = next_summaries(guest, first)
        assert sum(number(entry, "DELTA_MCE_RECORD") for entry in entries) >= hits >= 400
        assert len(journal(guest, "PEVD_EVENT=mce_record")) < 100
        entries = summaries(guest)
        assert_seamless(entries)

        switches = int(guest.run("awk '/^ctxt/ { print $2 }' /proc/stat").stdout)
        guest.run("systemd-run -q --no-block systemctl poweroff")
        guest.alive = False
        console = eventually(guest, lambda: "reboot: Power down" in guest.console()
                             and guest.console(), seconds=90)

    print(console[console.find("pevd"):])
    entry, = [json.loads(line[line.index("{"):]) for line in console.splitlines()
              if "PEVD_REASON" in line]
    assert entry["MESSAGE"].startswith("Shutting down after")
    assert number(entry, "COUNT_SCHED_SWITCH") > switches
    assert number(entry, "TIME_NS") - number(entry, "SPAN_NS") >= number(entries[-1], "TIME_NS")
