# SPDX-License-Identifier: GPL-2.0
"""One boot of Debian 13, with its own systemd and dracut."""

import pytest

from booting import MS, failed_units, read_record, shown, write
from driving import journal, pevctl, snapshot
from pevdev import slowboots

# It holds the switch back until pevd records sleeps.
IN_INITRD = {
    **slowboots.oneshot("early", "/bin/sh /await-pevd", "DefaultDependencies=no", "initrd.target"),
    "await-pevd": "until [ -e /sys/fs/bpf/pevd_off_cpu_1 ]; do sleep 0.2; done\n",
}
ON_THE_ROOT = slowboots.oneshot("late", "/usr/bin/sleep 3",
                                "After=dbus.service systemd-user-sessions.service")


@pytest.fixture(scope="module")
def trixie(boot, tmp_path_factory):
    with boot(release="trixie", record=True,
              initrd_overlay=write(tmp_path_factory.mktemp("initrd"), IN_INITRD),
              overlay=write(tmp_path_factory.mktemp("root"), ON_THE_ROOT)) as guest:
        guest.marks = {name.removesuffix("TimestampMonotonic"): usec * 1000 for name, usec in shown(
            guest, "UserspaceTimestampMonotonic,FinishTimestampMonotonic").items()}
        yield guest


def test_systemd_257_boots_it_and_no_unit_fails(trixie):
    assert trixie.run("systemctl show -P Version").stdout.startswith("257.")
    assert failed_units(trixie) == []


def test_the_daemon_goes_on_from_the_initramfs_and_loses_nothing(trixie):
    now = snapshot(trixie)
    assert set(now["Lost"].values()) == {0}
    assert 0 < read_record(trixie)["off_cpu"]["since_ns"] < trixie.marks["Userspace"]


def test_the_record_has_systemds_times_on_both_sides_of_the_switch(trixie):
    record = read_record(trixie)
    assert record["end"] == "finished"
    assert [(phase["name"], phase["end_ns"]) for phase in record["phases"][1:]] == [
        ("initrd", trixie.marks["Userspace"]), ("userspace", trixie.marks["Finish"])]
    units = {(unit["name"], unit["phase"]): unit for unit in record["units"]}
    assert ("early.service", "initrd") in units
    start, = shown(trixie, "InactiveExitTimestampMonotonic", "late").values()
    assert units["late.service", "userspace"]["start_ns"] == start * 1000


def test_why_names_the_command_that_the_boot_waited_for(trixie):
    why = pevctl(trixie, "why --until late")
    cause, = (cause for cause in why["causes"]
              if (cause["name"], cause["unit"]) == ("/usr/bin/sleep", "late.service"))
    assert cause["kind"] == "command" and cause["time_ns"] >= 2900 * MS
    assert why["lost"] == 0


def test_the_journal_has_the_boots_summary_and_its_verdict(trixie):
    assert len(journal(trixie, "PEVD_KIND=boot")) == len(journal(trixie, "PEVD_KIND=check")) == 1
