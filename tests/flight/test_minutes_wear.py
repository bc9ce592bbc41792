# SPDX-License-Identifier: GPL-2.0
"""What the history writes to a disk of its own, with ext4's journal. docs/cost.md has the figures."""

import pytest

from driving import PID, PROGRAMS
from pevdev import proc, qemu

FOLDER = "/var/lib/pevd/history"
MOUNT = f"mkdir -p {FOLDER}; mount /dev/vdb {FOLDER}; sync"
WRITTEN = "awk '{ print $7 * 512 }' /sys/block/vdb/stat"
WAKE_UPS = f"awk '/^voluntary/ {{ print $2 }}' /proc/$({PID})/status"
HITS = "perf_persistent=syscalls:sys_enter_sched_rr_get_interval,name=hits,period=1,stack"


@pytest.fixture
def disk(tmp_path):
    proc.output(["mke2fs", "-q", "-t", "ext4", "-b", "4096", "-E", "lazy_itable_init=0",
                 tmp_path / "disk", "512M"])
    return ["-drive", f"if=virtio,format=raw,file={qemu.escape(tmp_path / 'disk')}"]


def test_a_busy_machine_writes_every_five_minutes_and_an_idle_one_under_1_mb_a_day(boot, disk):
    # With icount, the guest's clock leaps over the time in which it has nothing to do.
    with boot(cpus=1, icount=True, append=HITS, qemu_args=disk) as guest:
        busy, idle, journal = guest.run(f"""
            {MOUNT}; systemctl stop pevd; systemctl start pevd
            for minute in $(seq 32); do
                {PROGRAMS}/alpha hit 300; sleep 60; stat -c %.3Y {FOLDER}/*.pevh
            done | uniq | xargs
            sleep 15m; before="$({WRITTEN}) $({WAKE_UPS})"
            sleep 8h; echo $before $({WRITTEN}) $({WAKE_UPS})
            journalctl -b -q | grep -ci 'history' || true
            """, timeout=600).stdout.splitlines()

    times = [float(time) for time in busy.split()][1:]
    gaps = [round(later - earlier) for earlier, later in zip(times, times[1:])]
    written, woken, written_after, woken_after = map(int, idle.split())
    print(f"busy: {gaps} s between writes; idle: {3 * (written_after - written)} bytes a day, "
          f"{(woken_after - woken) / 2880:.2f} wake-ups in 10 s")

    assert len(gaps) >= 4 and all(300 <= gap < 330 for gap in gaps)
    assert 0 < 3 * (written_after - written) <= 10**6
    assert journal == "0"


def test_eight_busy_cpus_write_under_15_mb_a_day(boot, disk):
    # Each block is as large as it may be. The low age has files rewritten and removed in these hours.
    busy = f"{PROGRAMS}/minutes-tool-fast busy {FOLDER} hz=1 sync=yes age=100800"
    with boot(qemu_args=disk) as guest:
        before, after, files = guest.run(f"""
            {MOUNT}; {busy} hours=11 >/dev/null; {WRITTEN}
            {busy} after=11 hours=8 >/dev/null; {WRITTEN}; stat -c %s {FOLDER}/*.pevh | xargs
            """, timeout=1200).stdout.splitlines()

    print(f"{3 * (int(after) - int(before))} bytes a day; the files have {files}")
    assert 288 * 20480 <= 3 * (int(after) - int(before)) <= 15 * 10**6
