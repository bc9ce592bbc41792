# SPDX-License-Identifier: GPL-2.0
"""Who can see what, and that pevd does its work from inside its sandbox."""

from driving import AS_NOBODY, PROGRAMS, eventually, folded, weight_in

PEVD = "$(systemctl show -P MainPID pevd)"


def test_systemd_rates_the_daemons_exposure_at_3_or_less(plain):
    plain.run("systemd-analyze security --threshold=30 pevd.service")


def test_the_running_daemon_cannot_write_to_the_disk_and_has_no_network(plain):
    assert plain.run(f"""
        pid={PEVD}
        for folder in /etc /usr /var/lib /root /home /run/pevd; do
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
    assert any(".json.gz" in line for line in files)
    assert any("checkpoint" in line for line in files)
    assert [line for line in files if not line.split()[0].endswith("00")] == []
    assert plain.run(f"{AS_NOBODY} ls /sys/fs/bpf", check=False).returncode != 0


def test_a_users_private_program_on_a_later_mount_is_named(configured):
    configured.run(f"""
        mount -t tmpfs -o mode=700,uid=65534 late /home
        # A build that pevd cannot have kept.
        LC_ALL=C sed 's/\\x03\\x00\\x00\\x00GNU\\x00...../\\x03\\x00\\x00\\x00GNU\\x00later/' \
            {PROGRAMS}/alpha >/home/private
        ! cmp -s {PROGRAMS}/alpha /home/private || exit 1
        chown nobody /home/private; chmod 700 /home/private
        {AS_NOBODY} /home/private hit 7""")
    try:
        assert weight_in(folded(configured, "--event hits"), "alpha_hit", "private") == 7
    finally:
        eventually(configured, lambda: not configured.run("umount /home", check=False).stderr)
    assert "late /home" not in configured.run(f"cat /proc/{PEVD}/mounts").stdout
