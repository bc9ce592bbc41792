# SPDX-License-Identifier: GPL-2.0
"""Initramfs without systemd, and dbus-broker. tests/vm has dracut with systemd, and dbus-daemon."""

import gzip
import json
import shutil

import pytest

from installing import HITS, PMU, failed_units, hits_by_task, snapshot, stop_pacing, write

# Where a script runs between pevd's start and the mounting of the root.
MIDWAY = {
    "initramfs-tools": "scripts/init-premount/ORDER",
    "dracut-no-systemd": "lib/dracut/hooks/pre-mount/50-test.sh",
}
WORKLOAD = """
(cd /run && exec /early pace paced) </dev/null >/dev/null 2>&1 &
until [ -e /run/pevd/private ]; do sleep 0.1; done
/early burn 1
cat /usr/lib/pevd/pevd.conf >/run/settings-in-initramfs
"""


@pytest.fixture(scope="module", params=[("initramfs-tools", "dbus-broker"),
                                        ("dracut-no-systemd", "dbus-daemon")], ids="+".join)
def guest(request, boot, build_dir, tmp_path_factory):
    initramfs, bus = request.param
    overlay = tmp_path_factory.mktemp("initrd")
    write(overlay / MIDWAY[initramfs], WORKLOAD)
    shutil.copy(build_dir / "tests/programs/early", overlay)
    with boot(initramfs=initramfs, bus=bus, append=HITS, initrd_overlay=overlay,
              record=True) as guest:
        guest.bus = bus
        yield guest


def test_the_boot_is_clean_and_had_no_systemd_before_the_root(guest):
    assert failed_units(guest) == []
    assert guest.run("systemctl show -P InitRDTimestampMonotonic").stdout == "0\n"
    assert guest.run(f"pgrep -cx {guest.bus}").stdout == "1\n"


def test_no_record_is_lost_or_doubled_across_the_switch(guest):
    paced = stop_pacing(guest)
    initrd, userspace, runtime = (hits_by_task(guest, phase).get("early", 0)
                                  for phase in ("initrd", "userspace", "runtime"))
    assert min(initrd, userspace) > 0
    assert initrd + userspace + runtime == paced
    assert set(snapshot(guest)["Lost"].values()) == {0}


def test_a_program_of_the_initramfs_keeps_its_names_and_its_phase(guest):
    assert "early_seventy" in guest.run("pevctl profile --phase initrd").stdout
    assert "early_seventy" not in guest.run("pevctl profile --phase userspace").stdout


def test_waits_are_recorded_from_the_initramfs_on(guest):
    assert "early;" in guest.run("pevctl profile --event off_cpu --phase initrd").stdout
    assert guest.run("grep -c ' /sys/fs/bpf ' /proc/mounts").stdout == "1\n"


def test_only_the_real_roots_daemon_is_left(guest):
    pid, = guest.run("pgrep -x pevd").stdout.split()
    guest.run(f"test /proc/{pid}/exe -ef /usr/libexec/pevd/pevd")
    assert guest.run("systemctl show -P NRestarts pevd").stdout == "0\n"


def test_the_settings_were_in_the_initramfs(guest):
    guest.run("cmp /run/settings-in-initramfs /usr/lib/pevd/pevd.conf")


def test_the_boots_record_has_an_initrd_phase(guest):
    packed = guest.run("cat /var/lib/pevd/boots/*.json.gz").stdout
    record = json.loads(gzip.decompress(packed.encode(errors="surrogateescape")))
    assert [phase["name"] for phase in record["phases"]] == ["kernel", "initrd", "userspace"]
    assert record["end"] == "finished"


def test_the_bus_refuses_other_users_and_starts_pevd_for_root(guest):
    refused = guest.run("setpriv --reuid nobody --regid nogroup --clear-groups "
                        "busctl call org.pevd /org/pevd org.pevd.Manager1 Snapshot", check=False)
    assert refused.returncode != 0 and "denied" in refused.stderr.lower()
    guest.run("systemctl stop pevd")
    assert snapshot(guest)["Mode"] == "persistent"


@pytest.mark.parametrize("initramfs, script", [
    ("initramfs-tools", None),
    ("dracut-no-systemd", "kill -SEGV $$"),
    ("initramfs-tools", "trap '' TERM; while :; do sleep 1; done"),
], ids=["missing", "crashing", "hung"])
def test_the_system_boots_with_a_broken_daemon_in_the_initramfs(boot, tmp_path, initramfs, script):
    daemon = tmp_path / "usr/libexec/pevd/pevd"
    if script:
        write(daemon, f"#!/bin/sh\necho $$ >/run/ran\n{script}\n", 0o755)
    else:
        daemon.parent.mkdir(parents=True)
        daemon.symlink_to("nowhere")

    # Masked on the real root, so that only the hook can have ended the phase.
    with boot(initramfs=initramfs, initrd_overlay=tmp_path,
              append="systemd.mask=pevd.service") as guest:
        assert guest.run("systemctl is-system-running").stdout == "running\n"
        assert (guest.run("test -s /run/ran", check=False).returncode == 0) == bool(script)
        assert guest.run("pgrep -x pevd", check=False).stdout == ""
        assert guest.run(f"cat {PMU}/initrd_done").stdout == "1\n"
