# SPDX-License-Identifier: GPL-2.0
"""Who can see what, and that pevd does its work from inside its sandbox."""

import shlex

import pytest

from driving import AS_NOBODY, PROGRAMS, eventually, folded, weight_in

PEVD = "$(systemctl show -P MainPID pevd)"
PROBE = f"{PROGRAMS}/sandbox-probe"

# What pevd's own sandbox stands in for.
SETTINGS = [
    "NoNewPrivileges=yes", "ProtectSystem=strict", "ProtectProc=ptraceable", "DevicePolicy=closed",
    "PrivateNetwork=yes", "IPAddressDeny=any", "LockPersonality=yes", "MemoryDenyWriteExecute=yes",
    "RestrictNamespaces=yes", "RestrictRealtime=yes", "RestrictSUIDSGID=yes",
    "SystemCallArchitectures=native", "SystemCallErrorNumber=EPERM",
    "SystemCallFilter=~@clock @cpu-emulation @module @mount @obsolete @raw-io @reboot @swap",
]
DAEMON_SETTINGS = [
    *SETTINGS, "ProtectHome=read-only", "PrivateMounts=yes", "ProtectClock=yes",
    "CapabilityBoundingSet=CAP_SYS_ADMIN CAP_DAC_READ_SEARCH CAP_SYS_PTRACE CAP_CHECKPOINT_RESTORE "
    "CAP_SYSLOG", "ReadWritePaths=/run/pevd", "RestrictAddressFamilies=AF_UNIX AF_NETLINK",
    "SystemCallFilter=~@resources open_by_handle_at pidfd_getfd process_vm_readv process_vm_writev "
    "ptrace",
]
CHECK_SETTINGS = [
    *SETTINGS, "CapabilityBoundingSet=", "ReadWritePaths=/var/lib/pevd/boots",
    "RestrictAddressFamilies=AF_UNIX", "SystemCallFilter=~@debug",
]
# Proof that systemd's filters are in force: for each setting and group, a call that it refuses.
# MemoryDenyWriteExecute= has none, for a later systemd leaves that to prctl().
WITNESSES = {
    "personality": 135, "unshare": 272, "sched_setscheduler": 144, "chmod": 90,
    "socket": 41, "settimeofday": 164, "modify_ldt": 154, "init_module": 175, "mount": 165,
    "uselib": 134, "iopl": 172, "reboot": 169, "swapon": 167, "ptrace": 101,
}


def run_with(settings, command):
    return f"systemd-run -qP {shlex.join(f'--property={s}' for s in settings)} {command}"


def probed(guest, script):
    found = {"call": {}, "can": {}, "has": {}}
    for line in guest.run(script).stdout.splitlines():
        if line.startswith("probe "):
            _, kind, name, value = line.split()
            found[kind][name] = value
    return found | {"can": {name for name, value in found["can"].items() if value == "1"}}


@pytest.fixture(scope="module")
def unconfined(plain):
    plain.run("mkdir -pm 700 /var/lib/pevd /var/lib/pevd/boots")
    found = probed(plain, PROBE)
    assert found["call"] == {} and len(found["can"]) == 18
    return found


@pytest.mark.parametrize("program, script, settings, can", [
    ("/usr/libexec/pevd/pevd-worker", "pevctl profile", DAEMON_SETTINGS,
     {"/run/pevd", "/dev/shm", "/sys/fs/bpf", "see-init"}),
    ("/usr/bin/pevctl", "systemctl start pevd-check; journalctl --sync; "
                        "journalctl -o cat -t pevctl -u pevd-check", CHECK_SETTINGS,
     {"/var/lib/pevd/boots", "/dev/shm", "/sys/fs/bpf"}),
], ids=["daemon", "check"])
def test_the_sandbox_refuses_all_that_systemds_would(plain, unconfined, program, script, settings,
                                                     can):
    """The probe runs in place of the program: as the daemon's child, or in the check's unit."""
    ours = probed(plain, f"mount --bind {PROBE} {program}; trap 'umount {program}' EXIT; {script}")
    theirs = probed(plain, run_with(settings, PROBE))

    assert [name for name, call in WITNESSES.items() if str(call) not in theirs["call"]] == []
    assert [call for call, refused in theirs["call"].items()
            if int(refused, 2) & ~int(ours["call"].get(call, "0"), 2)] == []
    assert ours["can"] == can <= theirs["can"]
    assert ours["has"]["net"] != unconfined["has"]["net"]
    for key in "CapPrm:", "NoNewPrivs:":
        assert ours["has"][key] == theirs["has"][key]


@pytest.mark.parametrize("command", ["/usr/libexec/pevd/pevd", "pevctl boots"])
def test_a_program_that_cannot_enter_its_sandbox_ends(plain, command):
    done = plain.run(run_with(["Environment=PEVD_SANDBOX=/run/pevd", "SystemCallErrorNumber=EPERM",
                               "SystemCallFilter=~mount_setattr"], command), check=False)
    assert done.returncode != 0 and done.stdout == ""
    assert "Cannot enter the sandbox: cannot make the mounts read-only" in done.stderr


def test_the_running_daemon_cannot_write_to_the_disk_and_has_no_network(plain):
    assert plain.run(f"""
        pid={PEVD}
        for folder in /etc /usr /var/lib /root /home /run /run/pevd; do
            if [ -w /proc/$pid/root$folder ]; then echo $folder; fi
        done
        [ "$(readlink /proc/$pid/ns/net)" != "$(readlink /proc/1/ns/net)" ]
        grep ^Seccomp: /proc/$pid/status""").stdout.split() == ["/run/pevd", "Seccomp:", "2"]


def test_no_other_user_can_read_the_state_or_a_record(plain):
    files = plain.run("""
        trap 'rm -r /var/lib/pevd/boots/*' EXIT; umask 0; pevctl record
        # The settings are the administrator's files.
        find /run/pevd /var/lib/pevd/boots -name 'pevd.conf*' -prune -o -printf '%m %p\\n'
        """).stdout.splitlines()
    assert any(".tar" in line for line in files)
    assert any("checkpoint" in line for line in files)
    assert [line for line in files if not line.split()[0].endswith("00")] == []
    assert plain.run(f"{AS_NOBODY} ls /sys/fs/bpf", check=False).returncode != 0


def test_a_users_private_program_on_a_later_mount_is_named(configured):
    configured.run(f"""
        mount -t tmpfs -o mode=700,uid=65534 late /home
        # A build that pevd cannot have kept.
        python3 -c '
data = bytearray(open("{PROGRAMS}/alpha", "rb").read())
at = data.index(b"\\3\\0\\0\\0GNU\\0") + 8
data[at:at + 5] = b"later"
open("/home/private", "wb").write(data)'
        ! cmp -s {PROGRAMS}/alpha /home/private || exit 1
        chown nobody /home/private; chmod 700 /home/private
        {AS_NOBODY} /home/private hit 7""")
    try:
        assert weight_in(folded(configured, "--event hits"), "alpha_hit", "private") == 7
    finally:
        eventually(configured, lambda: not configured.run("umount /home", check=False).stderr)
    assert "late /home" not in configured.run(f"cat /proc/{PEVD}/mounts").stdout
