# SPDX-License-Identifier: GPL-2.0
"""Nothing that is wrong with pevd harms the boot."""

import pytest

from driving import PMU, assert_untraced_switches, eventually, journal, snapshot

DAEMON = "usr/libexec/pevd/pevd"


def assert_booted_well(guest):
    assert guest.run("systemctl is-active multi-user.target").stdout == "active\n"
    failed = guest.run("systemctl list-units --failed --plain --no-legend").stdout.splitlines()
    assert [line for line in failed if not line.startswith("pevd.service")] == []


@pytest.mark.parametrize("script, state", [
    (None, "inactive"),
    ("kill -SEGV $$", "activ"),
    ("trap '' TERM ABRT; while :; do sleep 1000; done", "active"),
], ids=["missing", "crashing", "hung"])
def test_the_system_boots_and_the_kernel_counts_with_a_broken_daemon(boot, tmp_path, script, state):
    daemon = tmp_path / DAEMON
    daemon.parent.mkdir(parents=True)
    if script:
        daemon.write_text(f"#!/bin/sh\necho $$ >>/run/ran\n{script}\n")
        daemon.chmod(0o755)
    else:
        daemon.symlink_to("nowhere")

    with boot(overlay=tmp_path, initrd_overlay=tmp_path) as guest:
        assert_booted_well(guest)
        assert guest.run("systemctl show -P ActiveState pevd").stdout.startswith(state)
        assert (guest.run("test -s /run/ran", check=False).returncode == 0) == bool(script)
        assert_untraced_switches(guest, 0)
        assert guest.run(f"cat {PMU}/initrd_done").stdout == "1\n"


def test_the_system_boots_with_the_events_off(boot):
    with boot(append="perf_persistent=off perf_persistent=sched:sched_waking") as guest:
        assert_booted_well(guest)
        now = snapshot(guest)
        counts = guest.run("pevctl counts", check=False)

        assert (now["Mode"], now["Counts"], now["Samples"]) == ("off", {}, {})
        assert guest.run(f"ls {PMU}/events").stdout == ""
        assert counts.returncode == 2 and "perf_persistent=off" in counts.stderr
        entry, = eventually(guest, lambda: journal(guest, "PEVD_KIND=boot"))
        assert entry["PEVD_MODE"] == "off"


def test_a_daemon_that_cannot_start_backs_off(configured):
    holder = configured.run("""
        systemctl stop pevd
        PYTHONPATH=/usr/libexec/pevd-tests python3 -Bc 'from syscalls import *
perf_open(SAMPLES); open("/run/held", "w"); time.sleep(1000)' & echo $!
        until [ -e /run/held ]; do sleep 0.1; done
        systemctl start pevd""").stdout
    try:
        log = eventually(configured, lambda: "waiting 2 s" in (
            text := configured.run("journalctl -u pevd").stdout) and text)
    finally:
        configured.run(f"kill {holder}")

    assert "The rings have another reader" in log
    assert snapshot(configured)["Mode"] == "persistent"
