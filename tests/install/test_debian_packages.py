# SPDX-License-Identifier: GPL-2.0
"""The packages of ./dev package. The guest starts with the lower version that ./dev installs."""

import shutil

from installing import HITS, failed_units, snapshot, stop_pacing, write
from pevdev import proc

RECORDS = "ls /var/lib/pevd/boots"
PINS = "find /sys/fs/bpf -name 'pevd_*'"
# The kernel lists a loaded BPF program among its symbols.
PROGRAMS = "grep 'bpf_prog_.*_pevd_' /proc/kallsyms"
INSTALL = "dpkg --install /root/pevd_*.deb"


def test_lintian_has_nothing_to_say(release):
    changes, = release.glob("*.changes")
    assert proc.output(["lintian", "--allow-root", "--fail-on", "error,warning", changes]) == ""


def upgrade_loses_nothing(guest):
    state = "systemctl show -P MainPID pevd; dpkg-query -Wf '${Version}' pevd"
    old_pid, old_version = guest.run(state).stdout.split()
    before = snapshot(guest)
    # As version 0.1 enabled it.
    guest.run("systemctl add-requires boot-complete.target pevd-gate.service")
    guest.run(f"/usr/libexec/pevd-tests/alpha pace /run/paced & {INSTALL}", timeout=600)
    paced, after = stop_pacing(guest), snapshot(guest)
    pid, version = guest.run(state).stdout.split()

    assert pid != old_pid and old_version == f"{version}~dev"
    guest.run(f"test /proc/{pid}/exe -ef /usr/libexec/pevd/pevd")
    assert after["Counts"]["hits"] == after["Samples"]["hits"] == paced > 0
    assert set(after["Lost"].values()) == {0}
    assert all(after["Samples"][name] >= n for name, n in before["Samples"].items())
    assert after["SinceNs"] == before["SinceNs"]
    guest.run("test -e /etc/systemd/system/multi-user.target.wants/pevd-gate.service")


def remove_keeps_the_records_and_stops_all_else(guest):
    records = guest.run(RECORDS).stdout
    assert records and guest.run(PINS).stdout and guest.run(PROGRAMS).stdout
    guest.run("systemctl enable pevd-gate; dpkg --remove pevd", timeout=600)

    assert guest.run(RECORDS).stdout == records
    assert guest.run("pgrep pevd", check=False).stdout == guest.run(PINS).stdout == ""
    guest.run(f"while {PROGRAMS}; do sleep 0.1; done")
    assert guest.run("find /etc/systemd /usr/lib/systemd -name 'pevd*'").stdout == ""


def installing_again_starts_it(guest):
    guest.run(INSTALL, timeout=600)
    assert guest.run("systemctl is-active pevd").stdout == "active\n"
    now = snapshot(guest)
    assert now["Samples"]["hits"] == now["Counts"]["hits"] > 0


def purge_leaves_only_the_administrators_settings(guest):
    guest.run("dpkg --purge pevd pevd-bootbench", timeout=600)
    left = guest.run("""
        find /etc /run /sys/fs/bpf /usr/bin /usr/lib/dracut /usr/lib/systemd /usr/libexec \
            /usr/share/dbus-1 /var/lib -name '*pevd*' ! -name pevd-tests""").stdout
    assert left.split() == ["/etc/pevd", "/etc/pevd/pevd.conf.d"]
    assert guest.run("pgrep pevd", check=False).stdout == ""


def test_upgrade_remove_install_and_purge_on_a_running_system(boot, release, tmp_path):
    write(tmp_path / "etc/pevd/pevd.conf.d/local.conf", "[Daemon]\nOffCpu=always\n")
    write(tmp_path / "etc/sysctl.d/kallsyms.conf", "net.core.bpf_jit_kallsyms=1\n")
    (tmp_path / "root").mkdir()
    shutil.copy(*release.glob("pevd_*.deb"), tmp_path / "root")

    with boot(append=HITS, overlay=tmp_path, record=True) as guest:
        upgrade_loses_nothing(guest)
        remove_keeps_the_records_and_stops_all_else(guest)
        installing_again_starts_it(guest)
        purge_leaves_only_the_administrators_settings(guest)
        assert failed_units(guest) == []
