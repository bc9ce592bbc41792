# SPDX-License-Identifier: GPL-2.0
"""The gate beside the units that wait for boot-complete.target. test_history.py has it alone."""

import pytest

from booting import GATE_LINKS, MS, failed_units, link_unit, read_record, shown, unit_of, write
from driving import pevctl
from pevdev.qemu import Machine

CONSUMER = """
    [Unit]
    Requires=boot-complete.target
    After=boot-complete.target
    {}
    [Service]
    Type=oneshot
    RemainAfterExit=yes
    ExecStart=touch /run/%N"""
SLOW = """
    [Service]
    Type=oneshot
    RemainAfterExit=yes
    ExecStart=sleep {}"""


def overlay(folder, budget, consumer_target, seconds=4):
    """green.service is as greenboot's, and bless.service as systemd-bless-boot.service."""
    return write(folder, {"etc/pevd/pevd.conf": f"[Budget]\nUnit=slow.service {budget}"} | {
        f"etc/systemd/system/{name}": text for name, text in {
            "green.service": CONSUMER.format(""),
            # The boot also waits for aside.service, which must not be the last to end.
            "green.service.d/last.conf": """
                [Service]
                ExecStart=sh -c 'while systemctl is-active aside | grep -q activating; \
                                 do sleep 1; done'""",
            "bless.service": CONSUMER.format("DefaultDependencies=no"),
            "slow.service": SLOW.format(seconds),
            "basic.target.d/test.conf": "[Unit]\nWants=bless.service",
            "multi-user.target.d/slow.conf": "[Unit]\nWants=slow.service",
            f"{consumer_target}.d/green.conf": "[Unit]\nWants=green.service",
            # No target waits for it, so neither may the gate.
            "aside.service": """
                [Unit]
                DefaultDependencies=no
                [Service]
                Type=oneshot
                ExecStart=sh -c 'until [ -e /run/pevd/gate.tar -o -e /run/bless ]; \
                                 do sleep 1; done'""",
        }.items()})


def states(guest):
    assert "ordering cycle" not in guest.run("journalctl -b _PID=1; dmesg").stdout
    return guest.run("systemctl show -P ActiveState green bless multi-user.target").stdout.split()


def test_within_its_budgets_a_boot_is_marked_good_and_blamed_as_without_the_gate(
        boot, tmp_path, pytestconfig):
    seconds = 4 * Machine(pytestconfig.getoption("kernel")).slowness
    link_unit(overlay(tmp_path, "1h", "multi-user.target", seconds), "pevd-gate.service",
              GATE_LINKS[0])
    with boot(cpus=1, overlay=tmp_path, append="systemd.wants=aside.service", record=True) as guest:
        print(guest.run("journalctl -b -o short-monotonic -u 'pevd*'").stdout)
        assert (states(guest), failed_units(guest)) == (["active"] * 3, [])
        judged, record = read_record(guest, "/run/pevd/gate.tar"), read_record(guest)
        times = shown(guest, "ExecMainStartTimestampMonotonic,ActiveEnterTimestampMonotonic",
                      "pevd-gate")
        recorder = guest.run("journalctl -b -o short-monotonic UNIT=pevd-record.service").stdout
        owners = pevctl(guest, "blame --phase userspace --limit 0")["phases"][0]["owners"]

    # It runs earlier only if the boot is overdue.
    _, initrd, userspace = (phase["end_ns"] for phase in record["phases"])
    assert float(recorder[1:recorder.index("]")]) * 1e9 > min(userspace, initrd + 60_000 * MS)
    assert unit_of(record, "initrd-cleanup.service", "initrd")["duration_ns"]
    assert unit_of(record, "initrd-switch-root.service", "initrd")["start_ns"] is None

    gate, slow = unit_of(record, "pevd-gate.service"), unit_of(record, "slow.service")
    assert unit_of(judged, "slow.service")["duration_ns"] == slow["duration_ns"] > 4000 * MS
    assert gate["start_ns"] == times["ExecMainStartTimestampMonotonic"] * 1000
    assert gate["start_ns"] + gate["duration_ns"] == times["ActiveEnterTimestampMonotonic"] * 1000
    assert gate["start_ns"] > slow["start_ns"] + slow["duration_ns"]
    # The two that come after the gate run side by side, and the boot waits for the later one.
    critical = {owner["name"] for owner in owners if owner["critical"]}
    assert {"slow.service", "pevd-gate.service"} - critical == set(), sorted(critical)
    assert {"green.service", "bless.service"} & critical


@pytest.mark.slow
@pytest.mark.parametrize("target", ["multi-user.target", "graphical.target"])
def test_over_a_budget_the_boot_finishes_and_is_not_marked_good(boot, tmp_path, target):
    link_unit(overlay(tmp_path, "3s", target), "pevd-gate.service", *GATE_LINKS)
    if target == "graphical.target":
        # It is after multi-user.target, so only a later consumer can be used with it.
        write(tmp_path, {"etc/systemd/system/no-failures.service": f"""
            [Unit]
            After=multi-user.target
            Before=boot-complete.target{SLOW}""",
                         "etc/systemd/system/boot-complete.target.d/test.conf":
                             "[Unit]\nRequires=no-failures.service"})

    with boot(cpus=1, overlay=tmp_path, append=f"systemd.unit={target}", record=True) as guest:
        assert states(guest) == ["inactive", "inactive", "active"]
        assert failed_units(guest) == ["pevd-gate.service"]
        assert read_record(guest)["end"] == "finished"
