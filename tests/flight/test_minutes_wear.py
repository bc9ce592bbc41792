# SPDX-License-Identifier: GPL-2.0
"""What the history writes to a disk of its own, with ext4's journal; see docs/cost.md."""

import json
import subprocess

import pytest

from driving import PID, PROGRAMS
from pevdev import proc, qemu
from powercut import LoggedDisk

TOOL = "tests/minutes/minutes-tool-fast"
FOLDER = "/var/lib/pevd/history"
MOUNT = f"mkdir -p {FOLDER}; mount /dev/vdb {FOLDER}; sync"
WRITTEN = "awk '{ print $7 * 512 }' /sys/block/vdb/stat"
WAKE_UPS = f"awk '/^voluntary/ {{ print $2 }}' /proc/$({PID})/status"
HITS = "perf_persistent=syscalls:sys_enter_sched_rr_get_interval,name=hits,period=1,stack"


def disk_of(folder):
    """QEMU's arguments for one with the files of that folder."""
    folder.mkdir(exist_ok=True)
    proc.output(["mke2fs", "-q", "-t", "ext4", "-b", "4096", "-E", "lazy_itable_init=0",
                 "-d", folder, folder.with_suffix(".img"), "512M"])
    return ["-drive", f"if=virtio,format=raw,file={qemu.escape(folder.with_suffix('.img'))}"]


def test_a_busy_machine_writes_every_five_minutes_and_an_idle_one_under_1_mb_a_day(
        boot, tmp_path):
    # With icount, the guest's clock leaps over the time in which it has nothing to do.
    with boot(cpus=1, icount=True, append=HITS, qemu_args=disk_of(tmp_path / "empty")) as guest:
        busy, idle, *journal = guest.run(f"""
            {MOUNT}; systemctl stop pevd; systemctl start pevd
            sleep 10; lines=$(journalctl -b -q | wc -l)
            for minute in $(seq 32); do
                {PROGRAMS}/alpha hit 300; sleep 60; stat -c %.3Y {FOLDER}/*.pevh
            done | uniq | xargs
            sleep 15m; before="$({WRITTEN}) $({WAKE_UPS})"
            sleep 8h; echo $before $({WRITTEN}) $({WAKE_UPS})
            # An idle hour's summary may name pevd-history as its busiest unit.
            journalctl -b -q | tail -n +$((lines + 1)) | grep -v ': Summary of ' |
                grep -i history || true
            """, timeout=600).stdout.splitlines()

    times = [float(time) for time in busy.split()][1:]
    gaps = [round(later - earlier) for earlier, later in zip(times, times[1:])]
    written, woken, written_after, woken_after = map(int, idle.split())
    print(f"busy: writes at {busy}; idle: {3 * (written_after - written)} bytes a day, "
          f"{(woken_after - woken) / 2880:.2f} wake-ups in 10 s")

    assert len(gaps) >= 5 and all(300 <= gap < 330 for gap in gaps)
    assert 0 < 3 * (written_after - written) <= 10**6
    assert journal == []


@pytest.fixture(scope="module")
def loaded(boot, build_dir, tmp_path_factory):
    """Its disk has the hours that the tests go on from. Each block is as large as it may be."""
    home = tmp_path_factory.mktemp("loaded")
    for name, words in ("day", ["hours=11", "age=100800"]), ("cut", ["hours=2"]):
        proc.output([build_dir / TOOL, "busy", home / "files" / name, "hz=1", *words])

    logged = LoggedDisk(home)
    with boot(qemu_args=disk_of(home / "files") + logged.qemu_args) as guest:
        guest.logged = logged
        guest.run(MOUNT)
        yield guest


def test_eight_busy_cpus_write_under_15_mb_a_day(loaded):
    # With this age, each four hours begin a file and rewrite another.
    before, after, files = loaded.run(f"""
        {WRITTEN}
        {PROGRAMS}/minutes-tool-fast busy {FOLDER}/day hz=1 age=100800 after=11 hours=4 sync=yes >&2
        {WRITTEN}; stat -c %s {FOLDER}/day/* | xargs""", timeout=600).stdout.splitlines()

    print(f"{6 * (int(after) - int(before))} bytes a day; the files have {files}")
    assert 288 * 20480 <= 6 * (int(after) - int(before)) <= 15 * 10**6


def test_a_power_cut_in_a_write_or_a_rewrite_damages_nothing_stored(loaded, build_dir):
    # Without noauto_da_alloc, ext4 would make up for a missing fsync().
    loaded.run("mkdir /run/disk; mount -o noauto_da_alloc /dev/vdc /run/disk; "
               f"cp -r {FOLDER}/cut /run/disk; sync")
    first = loaded.logged.writes()
    # With so low an age, new files are begun, and the first is rewritten.
    loaded.run(f"{PROGRAMS}/minutes-tool-fast busy /run/disk/cut hz=1 after=2 hours=0.75 age=7200; "
               "umount /run/disk", timeout=300)

    seen = []
    for folder in loaded.logged.after_each_cut("cut", first):
        answer = json.loads(subprocess.check_output(
            [build_dir / TOOL, "ask", folder, "detail=stacks", "entries=no"]))
        end = answer["stretches"][-1]["end"]
        assert (answer["covered"], answer["weight"], answer["damaged"]) == (end, 8 * end, 0)
        seen.append((end // 10**9, answer["stretches"][0]["grain"] // 10**9))

    print(f"{len(seen)} cuts")
    assert seen == sorted(seen) and (seen[0], seen[-1]) == ((7200, 60), (9900, 600))
