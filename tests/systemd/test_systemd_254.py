# SPDX-License-Identifier: GPL-2.0
"""systemd 254 has soft reboots, but neither counts nor times them. Debian has it as a backport."""

import pytest

from booting import MS, unit_of
from pevdev import archive, proc
from rebooting import GENERATOR_NAP, S, look, overlay, soft_reboot, until_checked

PACKAGES = ["systemd", "libsystemd-shared", "libsystemd0", "udev", "libudev1"]
SLEPT = "python3 -c 'from time import *; print(clock_gettime_ns(CLOCK_BOOTTIME) - monotonic_ns())'"


def test_a_soft_reboot_lasts_until_the_default_target(boot_any, build_dir, tmp_path):
    """It comes after a suspend, which systemd's clock leaves out and the record's does not."""
    pevctl = build_dir / "pevd/cli/pevctl"
    root = overlay(tmp_path / "root")
    for name in PACKAGES:
        deb = archive.Archive("bookworm-backports").download(name, tmp_path)
        proc.output(["dpkg-deb", "--extract", deb, root])

    with boot_any(overlay=root, release="bookworm", cpus=1, record=True,
                  wait=until_checked) as guest:
        assert guest.run("systemctl show -P Version").stdout.startswith("254")
        full = look(guest, pevctl, tmp_path / "full")
        guest.run("echo 0 >/etc/nap; touch /etc/dawdle; rtcwake --mode mem --seconds 15")
        soft_reboot(guest)
        soft = look(guest, pevctl, tmp_path / "soft")
        slept = int(guest.run(SLEPT).stdout)

    phase, = soft.record["phases"]
    assert soft.manager["Finish"] == full.manager["Finish"] < phase["start_ns"]
    assert slept > 5 * S
    assert abs(phase["end_ns"] - slept - soft.target["ActiveEnter"]) < 100 * MS
    assert unit_of(soft.record, "work.service")["start_ns"] - phase["end_ns"] == pytest.approx(
        soft.work["InactiveExit"] - soft.target["ActiveEnter"], abs=1000)
    assert [row["stopped"] for row in soft.boots] == ["soft-reboot", None]
    assert (full.failed, soft.failed) == (["pevd-gate.service"], [])
    assert [cause["time_ns"] >= GENERATOR_NAP * S for cause in soft.why["causes"]
            if cause["name"].endswith("/dawdle")] == [True]
