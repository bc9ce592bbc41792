# SPDX-License-Identifier: GPL-2.0
"""Nothing that is wrong with pevd harms the boot."""

import pytest

from booting import failed_units, read_record
from driving import PMU, assert_untraced_switches, eventually, journal, snapshot

DAEMON = "usr/libexec/pevd/pevd"
SCRIPTS = {"crashing": "kill -SEGV $$", "hung": "trap '' TERM ABRT; while :; do sleep 1000; done"}


def assert_booted_well(guest):
    assert guest.run("systemctl is-active multi-user.target").stdout == "active\n"
    assert failed_units(guest) == []


def daemon_overlay(folder, fault, program=DAEMON):
    daemon = folder / program
    daemon.parent.mkdir(parents=True, exist_ok=True)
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


@pytest.mark.slow
def test_the_boot_does_not_wait_for_the_initramfs_hung_daemon_though_it_is_masked(boot, tmp_path):
    with boot(cpus=1, initrd_overlay=daemon_overlay(tmp_path, "hung"),
              append="systemd.mask=pevd.service") as guest:
        assert_booted_well(guest)
        assert guest.run("pgrep -cx pevd").stdout == "1\n"


@pytest.mark.slow
def test_nothing_of_pevd_runs_in_a_crash_kernel(boot):
    with boot(cpus=1, append="elfcorehdr=0", record=True) as guest:
        assert_booted_well(guest)
        assert guest.run("find /run /var/lib -maxdepth 1 -name 'pevd*'").stdout == ""


@pytest.mark.background
def test_the_system_boots_with_the_events_off_and_pevd_units_hung(boot, tmp_path):
    with boot(cpus=1, append="perf_persistent=off perf_persistent=sched:sched_waking",
              initrd_overlay=daemon_overlay(tmp_path, "hung", f"{DAEMON}-units")) as guest:
        assert_booted_well(guest)
        # So the boot has waited neither for it nor for a timeout.
        assert guest.run("pgrep -cx pevd-units").stdout == "1\n"
        blame = guest.run("pevctl record; pevctl blame").stdout
        assert read_record(guest)["faults"]["initrd_units_missed"] == 1
        assert "When the initramfs's units started is unknown" in blame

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
