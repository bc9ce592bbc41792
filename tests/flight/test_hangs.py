# SPDX-License-Identifier: GPL-2.0
"""Boots that hang: in the initramfs, in rescue mode, and on a unit."""

import json
import re
import subprocess
from types import SimpleNamespace

import pytest

from booting import BOOTS, GATE_LINKS, MS, failed_units, link_unit, read_record, shown, write
from driving import eventually, journal
from emergency import emergency_shell
from pevdev import image, qemu
from pevdev.guest import Guest

UUID = "0a1b2c3d-1111-2222-3333-444455556666"
LIVE_COMMANDS = ["status", "counts", "top --limit 5", "profile --format svg -o /run/out", "events",
                 "metrics -o /run/out", "trace -o /run/out", "check-config", "cmdline"]

# It asks while the boot still waits.
MEANWHILE = """
    sleep 12
    pevctl why --limit 1 >/run/waiting 2>&1
    : >/run/asked"""
IN_BACKGROUND = "sh /meanwhile </dev/null >/dev/null 2>&1 &"
STARTERS = {
    "dracut": {"etc/systemd/system/meanwhile.service": """
        [Unit]
        DefaultDependencies=no
        IgnoreOnIsolate=yes
        After=systemd-udev-trigger.service
        [Service]
        ExecStart=/bin/sh /meanwhile"""},
    "dracut-no-systemd": {"lib/dracut/hooks/pre-trigger/50-meanwhile.sh": IN_BACKGROUND},
    "initramfs-tools": {"scripts/init-premount/ORDER": IN_BACKGROUND},
}
# The initramfs, the kernel, root=, and what makes the wait end soon and in a shell.
MISSING_ROOTS = [
    ("dracut", "patched", "LABEL=gone", "rd.timeout=30"),
    ("dracut", "stock", f"UUID={UUID}", "rd.timeout=30"),
    ("initramfs-tools", "patched", f"PARTUUID={UUID}", "panic="),
    ("initramfs-tools", "stock", "/dev/sdz3", "panic="),
    ("dracut-no-systemd", "patched", f"UUID={UUID}", "rd.retry=4"),
]


@pytest.fixture(scope="module", params=MISSING_ROOTS, ids=lambda case: "-".join(case[:2]))
def rootless(request, boot_any, tmp_path_factory):
    kind, kernel, root, append = request.param
    folder = tmp_path_factory.mktemp("rootless")
    stick = folder / "stick"
    stick.write_bytes(bytes(32 << 20))
    machine = qemu.Machine(
        kernel=kernel, setup=image.Setup(kind), cpus=1,
        append=f"root={root} rd.shell=1 {append} rd.systemd.wants=meanwhile.service "
               "systemd.show_status=no",
        initrd_overlay=write(folder / "initrd", {"meanwhile": MEANWHILE, **STARTERS[kind]}),
        qemu_args=["-drive", f"file={qemu.escape(stick)},format=raw,if=none,id=stick",
                   "-device", "virtio-blk-pci,drive=stick"])
    with emergency_shell(machine, boot_any.image_for(kernel, machine.setup)) as shell:
        yield SimpleNamespace(shell=shell, root=root, stick=stick)


def assert_names_the_root(why, root, how="has not come|never came"):
    words = " ".join(why.split())
    cause = rf"the (disk|device) {root}, which ({how})\. \S+ wants it\. Look at root=\."
    assert re.match(rf"The boot is waiting for {cause} .* SAVES [\d.]+ s - {cause}", words), why


def test_why_names_the_missing_root_while_the_boot_waits(rootless):
    eventually(SimpleNamespace(slowness=1), lambda: rootless.shell.run("cat /run/asked")[0] == 0)

    assert_names_the_root(rootless.shell.output("cat /run/waiting"), rootless.root, "has not come")


def test_why_names_the_missing_root_in_the_emergency_shell(rootless):
    why = rootless.shell.output("pevctl why --limit 3")

    print(why)
    assert_names_the_root(why, rootless.root)


def test_the_live_commands_work_in_the_emergency_shell_with_names(rootless):
    for command in LIVE_COMMANDS:
        rootless.shell.output(f"pevctl {command}")

    rootless.shell.output('case "$(pevctl profile --phase initrd)" in '
                          "*__libc_start_main*do_syscall_64*) ;; *) false ;; esac")


def test_a_command_that_needs_the_store_says_that_the_initramfs_has_none(rootless):
    for command in "boots", "record", "blame", "why -1", "check", "show", "top --boot -1":
        status, text = rootless.shell.run(f"pevctl {command}")
        assert status == 2 and "The initramfs has no store of records" in text, command


def test_a_record_from_the_emergency_shell_gives_the_same_answer_elsewhere(rootless, build_dir):
    rootless.shell.output("pevctl record -o /run/boot.tar")
    there = rootless.shell.output("pevctl why /run/boot.tar")
    # Closing the device writes it out.
    rootless.shell.output("(cat /run/boot.tar >/dev/vdb)")
    taken = rootless.stick.rename(rootless.stick.with_name("boot.tar"))

    here = subprocess.check_output([build_dir / "pevd/cli/pevctl", "why", taken], text=True)
    assert here == there
    assert_names_the_root(here, rootless.root)


SILENT_BUS = """
    mkdir -p /run/dbus
    python3 -c 'import socket, time
s = socket.socket(socket.AF_UNIX); s.bind("/run/dbus/system_bus_socket"); s.listen(99)
time.sleep(999)' &
    until [ -S /run/dbus/system_bus_socket ]; do sleep 0.1; done
    chmod 666 /run/dbus/system_bus_socket"""
AS_NOBODY = "setpriv --reuid nobody --regid nogroup --clear-groups"


@pytest.mark.parametrize("target, append", [
    ("rescue", ""), ("emergency", "rd.systemd.mask=pevd.service")], ids=["rescue", "emergency"])
def test_pevctl_needs_no_bus_in_a_maintenance_mode(boot, target, append):
    with boot(cpus=1, append=f"systemd.unit={target}.target {append}", record=True) as guest:
        guest.run(f"systemctl is-active {target}.target pevd; ! pgrep dbus")
        for command in *LIVE_COMMANDS, "why", "record -o /run/out", "boots", "blame":
            guest.run(f"pevctl {command}")

        # sd-bus by itself would wait for 25 s or more.
        for bus in "true", SILENT_BUS:
            guest.run(f"{bus}\ntimeout 24 pevctl counts")
            for command in "status", "record -o -":
                refused = guest.run(f"timeout 24 {AS_NOBODY} pevctl {command}", check=False)
                assert refused.returncode == 2
                assert "Only root can ask pevd without it" in refused.stderr

            down = guest.run("systemctl stop pevd; timeout 24 pevctl metrics", check=False)
            assert "pevd does not answer: it is not running" in down.stderr
            guest.run("timeout 24 pevctl status; systemctl is-active pevd")


HANG = {"etc/systemd/system/hang.service": """
    [Unit]
    DefaultDependencies=no
    Before=sysinit.target
    [Service]
    Type=oneshot
    RemainAfterExit=yes
    ExecStart=flock /run/hang.lock sleep infinity
    SuccessExitStatus=143"""}
OVERDUE_FILE = f"{BOOTS}/.pevd/overdue-after"


def stored(guest):
    """The running boot's record, or None."""
    done = guest.run("pevctl show 0", check=False)
    return json.loads(done.stdout) if done.returncode == 0 else None


def on_real_root(record):
    return record["phases"][-1]["end_ns"] - record["phases"][-1]["start_ns"]


def test_a_hung_unit_is_named_after_a_power_cut(boot, tmp_path):
    with boot.lasting(write(tmp_path, HANG)) as machine:
        with boot(cpus=1, again=machine, record=True) as guest:
            marks = shown(guest, "UserspaceTimestampMonotonic,FinishTimestampMonotonic")
            usual, before_root = (1000 * marks[f"{name}TimestampMonotonic"]
                                  for name in ("Finish", "Userspace"))
            overdue = int(guest.run(f"cat {OVERDUE_FILE}").stdout)
            # The record's time begins a little after the kernel's.
            assert 0 <= 2 * usual - (before_root + overdue) < before_root
            # On a busy host the usual time is minutes.
            overdue = min(overdue, 15_000 * MS)
            guest.run(f"echo {overdue} >{OVERDUE_FILE}; sync")

        with boot(cpus=1, again=machine, record=True, append="systemd.wants=hang.service",
                  wait=Guest.wait_for_agent) as guest:
            guest.run(f"until cp {BOOTS}/00000002-* /run/first.tar; do sleep 2; done", 300)
            said = "journalctl -b -o cat _SYSTEMD_UNIT=pevd-record.service"
            guest.run(f"until (($({said} | grep -c overdue) > 1)); do sleep 3; done", 300)
            first, second = read_record(guest, "/run/first.tar"), stored(guest)
            assert journal(guest, "PEVD_KIND=regression PEVD_KIND=check") == []
        machine.cut_power()

        with boot(cpus=1, again=machine, wait=Guest.wait_for_agent) as guest:
            print(overdue, on_real_root(first), on_real_root(second))
            print(guest.run("pevctl boots; pevctl why -1").stdout)
            why = json.loads(guest.run("pevctl why -1 --json").stdout)
            guest.run("pevctl record --now")
            check = json.loads(guest.run("pevctl check --json", check=False).stdout)

            assert (first["end"], second["end"]) == ("early", "early")
            assert overdue <= on_real_root(first) < on_real_root(second) / 1.5
            assert read_record(guest, "-1")["phases"] == second["phases"]
            assert (why["causes"][0]["unit"], why["waiting_for"]) == ("hang.service",
                                                                      ["hang.service"])
            assert check["left_out"]["unfinished"] == 1


def test_an_endless_boot_is_seldom_recorded_and_keeps_its_answer(boot, tmp_path):
    """With icount, the time in which the guest is idle passes quickly."""
    root = write(tmp_path, {**HANG, "etc/pevd/pevd.conf": "[History]\nDeadlineSec=150s"})
    with boot(cpus=1, icount=True, overlay=root, record=True, append="systemd.wants=hang.service",
              wait=Guest.wait_for_agent) as guest:
        guest.run("until (($(cut -d. -f1 /proc/uptime) > 2500)); do sleep 100; done")
        start = shown(guest, "UserspaceTimestampMonotonic")["UserspaceTimestampMonotonic"]
        times = [(int(entry["__MONOTONIC_TIMESTAMP"]) - start) / 1e6 for entry in map(
            json.loads, guest.run("journalctl -b -o json -g 'as it stands'").stdout.splitlines())]
        print(times, guest.run("pevctl why --limit 2").stdout)

        assert times[:7] == pytest.approx([60, 120, 150, 300, 600, 1200, 2400], rel=0.05)
        assert len(journal(guest, "PEVD_KIND=regression")) == 1
        assert stored(guest)["end"] == "deadline"
        assert guest.run("pevctl why").stdout.startswith("The boot is waiting for hang.service")


def test_an_overdue_boot_waits_for_its_disk_and_raises_no_alarm_if_it_finishes(boot, tmp_path):
    root = write(tmp_path, {
        **HANG,
        "etc/fstab": "/srv/pevd /var/lib/pevd none bind,ro,noauto",
        OVERDUE_FILE[1:]: str(1000 * MS),
        OVERDUE_FILE.replace("/var/lib", "srv"): str(1000 * MS),
    })
    link_unit(root, "pevd-gate.service", *GATE_LINKS)
    beneath = "find /var/lib/pevd -type f"
    with boot(cpus=1, overlay=root, record=True, append="systemd.wants=hang.service",
              wait=Guest.wait_for_agent) as guest:
        eventually(guest, lambda: "once /var/lib/pevd is mounted" in guest.run(
            "sleep 2; journalctl -b -o cat _SYSTEMD_UNIT=pevd-record.service").stdout)
        refused = guest.run("pevctl record --now", check=False)
        assert "/var/lib/pevd is not mounted" in refused.stderr
        assert guest.run(beneath).stdout.split() == [OVERDUE_FILE]

        assert guest.run(f"systemctl start var-lib-pevd.mount; sleep 8; {beneath}"
                         ).stdout.split() == [OVERDUE_FILE]
        guest.run("mount -o remount,rw,bind /var/lib/pevd")
        assert eventually(guest, lambda: guest.run("sleep 2") and stored(guest))["end"] == "early"

        guest.run("pkill -x -P $(systemctl show -P MainPID hang) sleep")
        eventually(guest, lambda: guest.run("sleep 2") and journal(
            guest, "_SYSTEMD_UNIT=pevd-check.service PEVD_KIND=check"))
        assert read_record(guest)["end"] == "finished"
        assert journal(guest, "PEVD_KIND=regression") == [] and failed_units(guest) == []
        guest.run("systemctl is-active boot-complete.target")
