# SPDX-License-Identifier: GPL-2.0
"""Nothing that is wrong with pevd harms the boot."""

import pytest

from driving import PMU, assert_untraced_switches, eventually, journal, snapshot

DAEMON = "usr/libexec/pevd/pevd"
SCRIPTS = {"crashing": "kill -SEGV $$", "hung": "trap '' TERM ABRT; while :; do sleep 1000; done"}


def assert_booted_well(guest):
    assert guest.run("systemctl is-active multi-user.target").stdout == "active\n"
    failed = guest.run("systemctl list-units --failed --plain --no-legend").stdout.splitlines()
    assert [line for line in failed if not line.startswith("pevd.service")] == []


def daemon_overlay(folder, fault):
    daemon = folder / DAEMON
    daemon.parent.mkdir(parents=True)
    if fault == "missing":
        daemon.symlink_to("nowhere")
    else:
        daemon.write_text(f"#!/bin/sh\necho {fault} >>/run/ran\n{SCRIPTS[fault]}\n")
        daemon.chmod(0o755)
    return folder


@pytest.mark.background
@pytest.mark.parametrize("in_initrd, in_root, state", [
    ("crashing", "hung", "active"),
    pytest.param("hung", "hung", "active", marks=pytest.mark.slow),
    pytest.param("crashing", "crashing", "activ", marks=pytest.mark.slow),
    pytest.param("missing", "missing", "inactive", marks=pytest.mark.slow),
])
def test_the_system_boots_and_the_kernel_counts_with_a_broken_daemon(boot, tmp_path, in_initrd,
                                                                     in_root, state):
    with boot(cpus=1, initrd_overlay=daemon_overlay(tmp_path / "initrd", in_initrd),
              overlay=daemon_overlay(tmp_path / "root", in_root)) as guest:
        assert_booted_well(guest)
        eventually(guest, lambda: set(guest.run("cat /run/ran", check=False).stdout.split())
                   == {in_initrd, in_root} - {"missing"})
        assert guest.run("systemctl show -P ActiveState pevd").stdout.startswith(state)
        assert_untraced_switches(guest, 0)
        assert guest.run(f"cat {PMU}/initrd_done").stdout == "1\n"


@pytest.mark.background
def test_the_system_boots_with_the_events_off(boot):
    with boot(cpus=1, append="perf_persistent=off perf_persistent=sched:sched_waking") as guest:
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
