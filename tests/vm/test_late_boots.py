# SPDX-License-Identifier: GPL-2.0
"""The deadline, and boots that finish after it."""

import json

import pytest

from booting import BOOTS, MS, failed_units, read_record, shown, unit_of, write
from driving import eventually, initrd_unit, journal

# It holds the boot up before the bus is there, and looks at what the recorder does meanwhile.
HANG = f"""
    touch /run/hanging
    until ls {BOOTS}/*.tar; do sleep 2; done
    cp {BOOTS}/*.tar /run/cut.tar; ls {BOOTS} >/run/cut.name
    until journalctl -b PEVD_KIND=regression | grep -q hang.service; do sleep 2; done

    test ! -e /run/dbus/system_bus_socket
    pevctl status --json >/run/status.json; pevctl top --json --limit 0 >/run/top.json

    # A deadline that has passed if it is counted from power-on, and has not from the real root.
    seconds=$(( $(cut -d. -f1 /proc/uptime) + 4 -
                $(systemctl show -P UserspaceTimestampMonotonic) / 1000000 ))
    mkdir -p /run/other/etc/pevd; echo $seconds >/run/seconds
    printf '[History]\\nDeadlineSec=%s\\n' $seconds >/run/other/etc/pevd/pevd.conf
    PEVD_SETTINGS_ROOT=/run/other pevctl record -o /run/timed.json.gz

    status=/proc/$(systemctl show -P MainPID pevd-record)/status
    grep -e ^Seccomp: -e ^CapPrm: $status >/run/confined
    grep ^voluntary $status >/run/sleeps; sleep 8; grep ^voluntary $status >>/run/sleeps"""


@pytest.fixture(scope="module")
def late(boot, tmp_path_factory):
    root = write(tmp_path_factory.mktemp("late"), {
        "etc/pevd/pevd.conf": "[History]\nDeadlineSec=1s",
        # No record is renewed while the test looks.
        f"{BOOTS[1:]}/.pevd/overdue-after": str(3_600_000 * MS),
        "etc/hang.sh": HANG,
        "etc/systemd/system/hang.service": """
            [Unit]
            DefaultDependencies=no
            Before=sysinit.target
            [Service]
            Type=oneshot
            RemainAfterExit=yes
            # It is to sleep, and on a slow host it would mostly wait for the CPU.
            CPUSchedulingPolicy=fifo
            ExecStart=bash -e /etc/hang.sh""",
        # On a slow host, other units could have been starting for longer.
        "etc/systemd/system/pevd-record.service.d/test.conf": """
            [Service]
            TimeoutStartSec=infinity
            ExecStartPre=sh -c 'until [ -e /run/hanging ] && ! systemctl list-jobs --no-legend | \\
                grep -v -e hang -e pevd-record | grep -q running; do sleep 1; done; sleep 3'""",
    })
    with boot(cpus=1, append="systemd.wants=hang.service", overlay=root, record=True) as guest:
        yield guest


@pytest.mark.background
def test_a_boot_that_hangs_before_the_bus_is_recorded_at_the_deadline(late):
    record = read_record(late, "/run/cut.tar")
    check = late.run("pevctl check --json /run/cut.tar", check=False)
    bus_started = shown(late, "InactiveExitTimestampMonotonic", "dbus.socket")

    first = json.loads(check.stdout)["findings"][0]
    assert record["end"] == "deadline" and unit_of(record, "hang.service")["duration_ns"] is None
    assert record["phases"][-1]["end_ns"] < bus_started["InactiveExitTimestampMonotonic"] * 1000
    assert (check.returncode, first["culprit"], first["unfinished"]) == (1, "hang.service", True)
    print(first, unit_of(record, "hang.service"))
    assert "do_nanosleep" in first["stack"]["frames"]


@pytest.mark.background
def test_root_can_ask_pevd_before_there_is_a_bus(late):
    status, top = (json.loads(late.run(f"cat /run/{name}.json").stdout)
                   for name in ("status", "top"))

    assert status["phase"] == "userspace"
    assert "do_syscall_64" in {row["name"] for row in top["top"]}


@pytest.mark.background
def test_the_deadline_runs_from_the_start_of_the_real_root(late):
    record = read_record(late, "/run/timed.json.gz")
    userspace = record["phases"][-1]

    assert record["end"] == "deadline"
    assert userspace["end_ns"] - userspace["start_ns"] >= int(
        late.run("cat /run/seconds").stdout) * 1000 * MS


@pytest.mark.background
def test_the_recorder_sleeps_while_it_waits(late):
    before, after = map(int, late.run("cut -f2 /run/sleeps").stdout.split())
    print(f"it woke {after - before} times in 8 s")
    # Asking systemd once takes about five.
    assert after - before < 10
    assert late.run("cut -f2 /run/confined").stdout.split() == ["0" * 16, "2"]


@pytest.mark.background
def test_a_boot_that_finishes_late_gets_its_finished_record_and_is_checked(late):
    eventually(late, lambda: journal(late, "_SYSTEMD_UNIT=pevd-check.service PEVD_KIND=check"))
    record = read_record(late)

    assert late.run(f"ls -A -I .pevd {BOOTS}").stdout == late.run("cat /run/cut.name").stdout
    assert record["end"] == "finished" and unit_of(record, "hang.service")["critical"]
    assert record["phases"][-1]["end_ns"] == 1000 * shown(
        late, "FinishTimestampMonotonic")["FinishTimestampMonotonic"]
    assert failed_units(late) == []
    # off_cpu stops a minute after the deadline, and what it did not see is not zero.
    stopped_early = record["off_cpu"]["until_ns"] < record["phases"][-1]["end_ns"]
    assert unit_of(record, "dbus.service").get("partial", False) == stopped_early


@pytest.mark.slow
@pytest.mark.parametrize("append, last_step", [
    ("systemd.mask=dbus.socket systemd.mask=dbus.service", "sleep 8; systemctl daemon-reexec"),
    ("", "systemctl restart dbus.socket dbus.service; systemctl daemon-reexec"),
    # The next daemon begins after the end.
    ("", "until busctl status org.pevd; do sleep 1; done; systemctl kill -s STOP pevd"),
], ids=["no-bus", "restarts", "hung-daemon"])
def test_the_end_of_the_boot_is_not_missed(boot, tmp_path, append, last_step):
    write(tmp_path, {"etc/systemd/system/last.service": f"""
        [Unit]
        After=multi-user.target pevd.service
        [Service]
        Type=oneshot
        ExecStart=sh -ec '{last_step}'"""})
    with boot(cpus=1, append=f"systemd.wants=last.service {append}", overlay=tmp_path,
              record=True) as guest:
        eventually(guest, lambda: journal(guest, "PEVD_KIND=check"))
        guest.run("systemctl restart pevd; until pevctl record -o /run/x; do sleep 1; done")

        assert read_record(guest)["end"] == "finished"
        assert [len(journal(guest, f"PEVD_KIND={kind}")) for kind in ("boot", "check")] == [1, 1]
        assert failed_units(guest) == []


@pytest.mark.slow
def test_a_wait_in_the_initramfs_does_not_count_towards_the_deadline(boot, build_dir, tmp_path):
    """With icount, the quarter of an hour in which the guest is idle passes quickly."""
    initrd = initrd_unit(tmp_path, build_dir, """
        [Service]
        Type=oneshot
        ExecStart=sleep 15m""")
    with boot(cpus=1, icount=True, initrd_overlay=initrd, record=True) as guest:
        eventually(guest, lambda: journal(guest, "PEVD_KIND=check"))
        record = read_record(guest)
        assert journal(guest, "PEVD_KIND=regression") == []

    assert record["end"] == "finished"
    assert record["off_cpu"]["gap_ns"] == 0
    assert record["off_cpu"]["until_ns"] >= record["phases"][-1]["end_ns"]
    assert record["phases"][1]["end_ns"] - record["phases"][1]["start_ns"] > 900_000 * MS
    assert unit_of(record, "early.service", "initrd")["critical"]
