# SPDX-License-Identifier: GPL-2.0
"""Initramfs without systemd, and dbus-broker. tests/vm has dracut with systemd, and dbus-daemon."""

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
    record = json.loads(guest.run("pevctl show").stdout)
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
        guest.run("while pgrep -x pevd; do sleep 0.2; done", timeout=10)
        assert guest.run(f"cat {PMU}/initrd_done").stdout == "1\n"


@pytest.mark.parametrize("initramfs", ["dracut", "dracut-no-systemd", "initramfs-tools"])
def test_hung_programs_cost_a_boot_less_than_100_ms(boot, tmp_path, initramfs):
    """
    Against a boot without them, with time counted in instructions. Two such boots still differ
    by tens of milliseconds. Without idle=poll the clock would leap while the guest waits for its
    disk. There is no fsck, because udevd sometimes waits over a second for a timer after it.
    """
    def marks(folder):
        with boot(initramfs=initramfs, cpus=1, icount=True, initrd_overlay=folder,
                  overlay=tmp_path / "root", append="idle=poll fsck.mode=skip") as guest:
            assert failed_units(guest) == []
            return [int(usec) / 1000 for usec in guest.run(
                "systemctl show -P UserspaceTimestampMonotonic,FinishTimestampMonotonic"
            ).stdout.split()]

    # Neither boot starts a daemon on the real root.
    write(tmp_path / "root/etc/systemd/system/pevd.service.d/off.conf",
          "[Unit]\nConditionPathExists=/nowhere\n")
    for name in "pevd", "pevd-units":
        write(tmp_path / "hung/usr/libexec/pevd" / name,
              "#!/bin/sh\ntrap '' TERM ABRT; while :; do kill -STOP $$; done\n", 0o755)
        write(tmp_path / "none/usr/libexec/pevd" / name, "", 0o644)

    hung, none = marks(tmp_path / "hung"), marks(tmp_path / "none")
    print(f"{initramfs}: the real root and the end come at {hung} ms, and else at {none} ms")
    assert max(with_them - without for with_them, without in zip(hung, none, strict=True)) < 100


def test_pevd_stays_out_of_kdumps_initramfs(boot):
    """The options and variables are those of Fedora's and SUSE's mkdumprd, and of kdump-tools."""
    with boot(initramfs="initramfs-tools") as guest:
        found = guest.run("""
            cd /usr/lib/dracut/modules.d; mkdir 99kdump 99kdumpbase /var/lib/kdump
            for module in 99kdump*; do echo 'check() { return 255; }' >$module/module-setup.sh; done
            # The list of modules is settled before this one is installed.
            mkdir 00ask; echo 'install() { echo $mods_to_load >/run/modules; exit; }' \\
                >00ask/module-setup.sh
            has_pevd() {
                rm -f /run/modules; "$@" --no-kernel --force /run/image >&2 || true
                grep -q base /run/modules; grep -cw pevd /run/modules || true
            }
            has_pevd dracut; has_pevd env IN_KDUMP=1 dracut
            has_pevd dracut --add kdumpbase; has_pevd dracut --add kdump

            cp -a /etc/initramfs-tools /var/lib/kdump
            for folder in /etc /var/lib/kdump; do
                tree=$(mktemp -d)
                CONFDIR=$folder/initramfs-tools DESTDIR=$tree verbose=n \\
                    /usr/share/initramfs-tools/hooks/pevd
                find $tree -path '*/libexec/pevd/pevd' | wc -l
            done""", timeout=600).stdout.split()

    assert found == ["1", "0", "0", "0", "1", "0"]
