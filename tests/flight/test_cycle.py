# SPDX-License-Identifier: GPL-2.0
"""How boots stop, what holds a shutdown up, and what comes before the kernel."""

import json
import os
import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from pevdev import apt, image, packages, proc, qemu

S = 10**9
# The journal's stamps are taken a little after systemd's own, and the host may be busy.
SLACK = 0.7 * S
# For the guests that need no events.
QUICK = {"kernel": "stock", "record": True, "cpus": 1}
NO_EVENTS = "perf_persistent=off "

UNITS = r"""
unit() { printf '%s\n' "${@:2}" >"/run/systemd/system/$1"; }
program() { printf '%s\n' '#!/bin/sh' "${@:2}" >"/usr/local/bin/$1"; chmod +x "/usr/local/bin/$1"; }
program stubborn "trap '' TERM HUP" 'while :; do sleep 1000; done'
program flush-cache 'sleep $1'
"""

# One after another: the scope, the user's unit, stubborn and flush. beside runs meanwhile.
SLOW = UNITS + r"""
unit stubborn.service '[Unit]' After=flush.service \
    '[Service]' ExecStart=/usr/local/bin/stubborn TimeoutStopSec=10
unit flush.service '[Service]' ExecStart=true RemainAfterExit=yes \
    'ExecStop=/usr/local/bin/flush-cache 4'
unit beside.service '[Service]' ExecStart=true RemainAfterExit=yes 'ExecStop=sh -c "sleep 20; :"'

useradd -m -u 1000 user
mkdir /run/systemd/system/user{,-runtime-dir}@1000.service.d /run/systemd/user
unit user-runtime-dir@1000.service.d/plain.conf '[Service]' ExecStart= ExecStop= \
    'ExecStart=install -d -m 700 -o user /run/user/1000'
unit user@1000.service.d/plain.conf '[Unit]' After=stubborn.service \
    '[Service]' PAMName= Environment=XDG_RUNTIME_DIR=/run/user/1000
unit ../user/inner.service '[Service]' ExecStart=/usr/local/bin/stubborn TimeoutStopSec=5
unit ../user/innocent.service '[Unit]' Before=inner.service '[Service]' 'ExecStart=sleep 1000'

# It keeps a mount busy, and outlives all jobs.
program linger 'cd /srv' "trap 'sleep 5; exit' TERM" 'while :; do sleep 1; done'
unit linger.service '[Service]' ExecStart=/usr/local/bin/linger KillMode=none
mount -t tmpfs tmpfs /srv

systemctl daemon-reload
systemctl start stubborn flush beside linger user@1000
runuser -u user -- env XDG_RUNTIME_DIR=/run/user/1000 systemctl --user start innocent inner
systemd-run --scope --unit session-9 -p After=user@1000.service -p TimeoutStopSec=6 \
    /usr/local/bin/stubborn &>/dev/null &
until systemctl -q is-active session-9.scope; do sleep 0.1; done
"""

STUCK = UNITS + """
unit stuck.service '[Service]' ExecStart=/usr/local/bin/stubborn TimeoutStopSec=$TIMEOUT
systemctl start stuck
"""


def ask(guest, words):
    return json.loads(guest.run(f"pevctl {words} --json").stdout)


def boot_id(guest):
    return guest.run("tr -d - </proc/sys/kernel/random/boot_id").stdout.strip()


def wait_for_mark(guest):
    guest.run("until test -L /run/pevd/mark; do sleep 0.2; done")


def hanging(guest):
    """For a boot that never finishes. Its agent answers once it is there."""
    guest.run("true", timeout=300)
    wait_for_mark(guest)


def copy_out(disk, path, to):
    proc.output(["debugfs", "-R", f"rdump {path} {to}", disk])
    return to / Path(path).name


def journal_spans(folder):
    """From each unit's "Stopping" until the line that ends its job."""
    spans = {}
    for line in proc.output(["journalctl", "-D", folder, "-o", "json",
                             "JOB_TYPE=stop"]).splitlines():
        entry = json.loads(line)
        span = spans.setdefault(entry.get("UNIT") or entry["USER_UNIT"], [None, None])
        span["JOB_RESULT" in entry] = int(entry["__MONOTONIC_TIMESTAMP"]) * 1000
    return spans


def cause_of(why, unit):
    return next(cause for cause in why["causes"] if cause["unit"] == unit)


def keep_sample(name, data):
    """For tests/fixtures/shutdowns/."""
    if folder := os.environ.get("PEVD_SAMPLES"):
        Path(folder, name).write_bytes(data)


def read(guest, pattern):
    return guest.run(f"cat {pattern}").stdout.encode(errors="surrogateescape")


@pytest.fixture(scope="module")
def on_host(build_dir):
    return lambda *words: proc.output([build_dir / "pevd/cli/pevctl", *words])


@pytest.fixture(scope="module")
def slow(boot, on_host, tmp_path_factory):
    """A slow reboot, as the disk has it afterwards."""
    folder = tmp_path_factory.mktemp("slow")
    with boot.lasting() as machine:
        with boot(again=machine, record=True) as guest:
            first = boot_id(guest)
            guest.run(SLOW)
            guest.reboot()
        boots = copy_out(machine.kept.disk, "/var/lib/pevd/boots", folder)
        journal = journal_spans(copy_out(machine.kept.disk, "/var/log/journal", folder))

    keep_sample("slow.tar", next(boots.glob("*.tar")).read_bytes())
    return SimpleNamespace(first=first, journal=journal,
                           text=on_host("why", "--shutdown", "-D", boots),
                           why=json.loads(on_host("why", "--shutdown", "-D", boots, "--json")))


def test_slow_each_cause_has_the_time_that_the_journal_gives_it(slow):
    assert (slow.why["boot_id"], slow.why["action"], slow.why["seen"]) == (
        slow.first, "reboot", "kill")
    for unit in "stubborn.service", "flush.service", "session-9.scope", "inner.service":
        start, end = slow.journal[unit]
        assert cause_of(slow.why, unit)["time_ns"] == pytest.approx(end - start, abs=SLACK), unit
    assert slow.why["start_ns"] == pytest.approx(slow.journal["session-9.scope"][0], abs=2 * SLACK)


def test_slow_the_processes_are_named_and_what_became_of_them(slow):
    for unit in "stubborn.service", "session-9.scope", "inner.service":
        cause = cause_of(slow.why, unit)
        assert cause["name"] == "/usr/local/bin/stubborn"
        assert "ignored SIGTERM" in cause["text"] and "killed it" in cause["text"]
    assert cause_of(slow.why, "inner.service")["manager"] == "user@1000.service"
    assert "ExecStop= runs /usr/local/bin/flush-cache. It was asleep on a timer" in cause_of(
        slow.why, "flush.service")["text"]
    assert "outlived all jobs" in cause_of(slow.why, "linger.service")["text"]
    assert re.search(r"srv.mount, which could not be unmounted. It was kept busy by \S*/linger",
                     " ".join(slow.text.split()))


def test_slow_a_saving_ends_where_a_job_beside_the_path_takes_over(slow):
    assert "beside.service" not in [cause["unit"] for cause in slow.why["causes"]]
    lead = slow.journal["flush.service"][1] - slow.journal["beside.service"][1]
    for unit in "stubborn.service", "session-9.scope":
        cause = cause_of(slow.why, unit)
        assert cause["saving_ns"] == pytest.approx(min(lead, cause["time_ns"]), abs=SLACK)


@pytest.fixture
def never_finishing(boot, tmp_path):
    """Boots that hang, of the stock kernel, with a root that is read-only at first."""
    units = tmp_path / "etc/systemd/system"
    units.mkdir(parents=True)
    (units / "hang.service").write_text("[Service]\nType=oneshot\nExecStart=sleep infinity\n")
    (tmp_path / "etc/fstab").write_text("/dev/vda / ext4 rw 0 0\n")

    with boot.lasting(tmp_path, "stock") as machine:
        def after_power_cut():
            machine.cut_power()
            return boot(again=machine, wait=hanging, **QUICK,
                        append=NO_EVENTS + "ro systemd.wants=hang.service")

        yield after_power_cut


def earlier(guest):
    return [boot for boot in ask(guest, "boots")["boots"] if boot["offset"] < 0]


def test_a_power_cut_is_unclean_unless_pevd_was_stopped(never_finishing):
    with never_finishing() as guest:
        first = boot_id(guest)
        guest.run("systemctl restart pevd")
        wait_for_mark(guest)
    with never_finishing() as guest:
        second = boot_id(guest)
        guest.run("systemctl stop pevd")
    with never_finishing() as guest:
        release = guest.run("uname -r").stdout.strip()
        assert [(boot["boot_id"], boot["stopped"], boot["kernel"]) for boot in earlier(guest)] == [
            (first, "unclean", release), (second, "unknown", release)]


def test_a_forced_reboot_is_a_shutdown_and_one_that_is_cut_off_is_not(never_finishing):
    with never_finishing() as guest:
        first = boot_id(guest)
        guest.stop_by("systemctl reboot -f")
    with never_finishing() as guest:
        second = boot_id(guest)
        # The agent is stopped by no job.
        guest.run("TIMEOUT=infinity" + STUCK + """
            systemctl --no-block halt
            until pevctl why --shutdown 0 --json | jq -e '.duration_ns > 7e9' | grep true; do
                sleep 1
            done
            flock /var/lib/pevd/boots true""")
    with never_finishing() as guest:
        keep_sample("cut.tar", read(guest, f"/var/lib/pevd/boots/*-{second}.tar"))
        assert [(boot["boot_id"], boot["stopped"]) for boot in earlier(guest)] == [
            (first, "shutdown"), (second, "unclean")]
        why = ask(guest, "why --shutdown")

    assert (why["boot_id"], why["action"], why["finished"]) == (second, "halt", False)
    assert "stuck.service" in why["waiting_for"]
    assert (why["causes"][0]["unit"], why["causes"][0]["saving_ns"]) == ("stuck.service", None)


def test_var_on_a_disk_of_its_own_is_unmounted_after_the_last_save(boot, on_host, tmp_path):
    disk, overlay = tmp_path / "var.img", tmp_path / "overlay"
    proc.run(proc.as_owner(["mke2fs", "-q", "-t", "ext4", "-d",
                            boot.image_for("stock", image.Setup()).folder / "root/var", disk,
                            "300M"]))
    (overlay / "etc").mkdir(parents=True)
    (overlay / "etc/fstab").write_text("/dev/vdb /var ext4 defaults 0 0\n")

    with boot.lasting(overlay, "stock") as machine, boot(
            again=machine, append=NO_EVENTS + "systemd.show_status=1", **QUICK,
            qemu_args=["-drive", f"file={disk},format=raw,if=none,id=var",
                       "-device", "virtio-blk-pci,drive=var"]) as guest:
        wait_for_mark(guest)
        guest.run("TIMEOUT=25" + STUCK)
        guest.stop_by("systemctl --no-block poweroff")
        console = re.sub(r"\x1b\[[0-9;]*[mK]", "", guest.console())

    boots = copy_out(disk, "/lib/pevd/boots", tmp_path)
    keep_sample("var.tar", next(boots.glob("*.tar")).read_bytes())
    assert re.search(r"Unmounted (var.mount|/var)", console), console
    assert "ordering cycle" not in console
    assert "needs_recovery" not in proc.output(["dumpe2fs", "-h", disk])

    why = json.loads(on_host("why", "--shutdown", "-D", boots, "--json"))
    assert (why["action"], why["seen"]) == ("poweroff", "unmount")
    assert why["causes"][0]["unit"] == "stuck.service"
    assert why["causes"][0]["time_ns"] == pytest.approx(25 * S, abs=SLACK)


@pytest.fixture
def through_systemd_boot(monkeypatch, tmp_path):
    """The guests' kernel is loaded from a disk, by OVMF and systemd-boot."""
    apt.install(packages.EFI_TEST)
    direct = qemu.command

    def command(*arguments):
        words = direct(*arguments)
        kernel, initrd, options = (words.pop(words.index(key) + 1)
                                   for key in ("-kernel", "-initrd", "-append"))
        for folder in "EFI/BOOT", "loader/entries":
            (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        shutil.copy("/usr/lib/systemd/boot/efi/systemd-bootx64.efi",
                    tmp_path / "EFI/BOOT/BOOTX64.EFI")
        shutil.copy(kernel, tmp_path / "linux")
        shutil.copy(initrd, tmp_path / "initrd")
        (tmp_path / "loader/entries/pevd.conf").write_text(
            f"linux /linux\ninitrd /initrd\noptions {options}\n")
        # systemd-boot reads no clock under a hypervisor.
        return [*(word for word in words if word not in ("-kernel", "-initrd", "-append")),
                "-cpu", "qemu64,hypervisor=off", "-bios", "/usr/share/ovmf/OVMF.fd",
                "-drive", f"file=fat:{tmp_path},format=raw,if=none,id=esp,readonly=on",
                "-device", "virtio-blk-pci,drive=esp,bootindex=0"]

    monkeypatch.setattr(qemu, "command", command)
    return tmp_path


KEXEC = """
python3 -c '
import ctypes, os
KEXEC_FILE_LOAD = 320
files = [os.open(f"/mnt/share/{name}", os.O_RDONLY) for name in ("linux", "initrd")]
line = open("/proc/cmdline", "rb").read().strip() + b"\\0"
assert ctypes.CDLL(None).syscall(KEXEC_FILE_LOAD, *files, len(line), line, 0) == 0'
systemctl --no-block kexec
"""


def test_the_firmware_and_the_loader_make_up_systemds_total_but_not_after_kexec(
        boot, through_systemd_boot):
    with boot(append=NO_EVENTS, share=through_systemd_boot, **QUICK) as guest:
        said = guest.run("systemd-analyze time").stdout
        first, = ask(guest, "boots")["boots"]
        keep_sample("efi.tar", read(guest, "/var/lib/pevd/boots/*.tar"))
        keep_sample(f"{first['boot_id']}.running", read(guest, "/var/lib/pevd/marks/*"))

        def seconds(ending):
            span = re.search(rf"(?:in|[+=]) ((?:[0-9.]+\w+ )+){ending}", said.replace("\n", " \n"))
            return sum(float(n) * {"min": 60, "s": 1, "ms": 1e-3}[unit]
                       for n, unit in re.findall(r"([0-9.]+)([a-z]+)", span[1]))

        for name in "firmware", "loader":
            assert first["phases_ns"][name] / S == pytest.approx(seconds(rf"\({name}"), abs=1e-3)
        assert first["startup_ns"] / S == pytest.approx(seconds(" *\n"), abs=1e-3)
        assert first["duration_ns"] == sum(first["phases_ns"][name]
                                           for name in ("kernel", "initrd", "userspace"))

        guest.run(KEXEC)
        guest.wait_for_boot()
        before, after = ask(guest, "boots")["boots"]
        assert (before["stopped"], ask(guest, "why --shutdown")["action"]) == ("shutdown", "kexec")
        assert not {"firmware", "loader"} & set(after["phases_ns"])
