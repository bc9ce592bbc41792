# SPDX-License-Identifier: GPL-2.0
"""Samples + lost = count, whatever happens to the daemon."""

import errno
from collections import namedtuple

import pytest

from driving import (PID, PROGRAMS, Signals, eventually, folded, journal, parse_folded, python,
                     snapshot, top, weight_in)

Books = namedtuple("Books", "count samples lost")


def books(guest, since=Books(0, 0, 0), event="hits"):
    now = snapshot(guest)
    totals = Books(now["Counts"][event], now["Samples"][event], now["Lost"][event])
    assert totals.samples + totals.lost == totals.count
    return Books(*(new - old for new, old in zip(totals, since)))


def test_no_record_is_lost_or_doubled_across_switch_root(configured):
    initrd, userspace, runtime = (
        top(configured, f"--event hits --by task --phase {phase}").get("early", 0)
        for phase in ("initrd", "userspace", "runtime"))
    assert min(initrd, userspace) > 0
    assert (initrd + userspace + runtime, configured.lost_in_boot) == (configured.paced, 0)


def test_the_daemon_ran_in_the_initramfs_and_now_runs_from_the_real_root(plain):
    assert top(plain, "--phase initrd --by unit")["pevd.service"] > 0
    plain.run("test /proc/$(systemctl show -P MainPID pevd)/exe -ef /usr/libexec/pevd/pevd")


def test_no_record_is_lost_or_doubled_by_twenty_kills(configured):
    before = books(configured)
    hits = int(configured.run(f"""
        rm -f /run/stop; {PROGRAMS}/alpha pace /run/stop & pacer=$!
        for i in $(seq 20); do
            until pid=$({PID}) && [ "$pid" != "${{killed-}}" ]; do sleep 0.05; done
            sleep "0.$((i * 37 % 10))"
            kill -9 "$pid"; killed=$pid
            # On a slow host every kill comes before the start is through, and pevd would back off.
            rm -f /run/pevd/starts
        done
        while [ -e "/proc/$killed" ]; do sleep 0.05; done
        touch /run/stop; wait $pacer; cat /run/stop""", timeout=300).stdout)

    assert hits > 100
    assert books(configured, before) == (hits, hits, 0)
    assert sum(top(configured, "--event hits --by task").values()) == books(configured).samples


def test_a_hit_that_bpf_hides_from_perf_is_counted_and_shown_as_lost(configured):
    before = books(configured)
    python(configured, f"""
        path = "/sys/kernel/tracing/events/syscalls/sys_enter_sched_rr_get_interval/id"
        event = perf_open(int(open(path).read()), cpu=0, pmu=2)
        fcntl.ioctl(event, SET_BPF, bpf_load(5, "hide", RETURN_ZERO))
        print(subprocess.call(["{PROGRAMS}/alpha", "hit", "50"]))
    """)
    assert books(configured, before) == (50, 0, 50)


def test_what_overflows_a_ring_is_counted_and_reported(configured):
    before = books(configured)
    with Signals(configured) as signals:
        configured.run(f"""
            pkill -STOP -x pevd; taskset -c 0 {PROGRAMS}/alpha hit {configured.flood}; /bin/true
            pkill -CONT -x pevd""")
        rise, lost = books(configured, before), books(configured).lost
        eventually(configured, lambda: ("hits", lost) in [
            (name, total) for name, _, total in signals.of("RecordsLost")])

    assert rise.count == configured.flood
    assert min(rise.samples, rise.lost) > 0
    eventually(configured, lambda: journal(
        configured, f"PEVD_KIND=loss PEVD_EVENT=hits PEVD_LOST={lost}"))
    assert f"{lost} samples of hits were lost" in configured.run(
        "pevctl profile --event hits").stderr


def test_a_loss_while_pevd_was_not_running_gets_its_signal(configured):
    before = books(configured)
    with Signals(configured) as signals:
        configured.run(f"""
            systemctl stop pevd; taskset -c 0 {PROGRAMS}/alpha hit {configured.flood}
            systemctl start pevd""")
        rise = books(configured, before)
        eventually(configured, lambda: ["hits", rise.lost, before.lost + rise.lost]
                   in signals.of("RecordsLost"))
    assert rise.count == configured.flood


def test_a_process_whose_mappings_were_lost_is_named_again_after_a_rescan(configured):
    pacer = configured.run(f"""
        rm -f /run/stop; pkill -STOP -x pevd
        taskset -c 0 {PROGRAMS}/alpha hit {configured.flood}
        cp {PROGRAMS}/beta /run/unseen; taskset -c 0 /run/unseen pace /run/stop & echo $!
        until [ "$(cat /proc/$!/comm)" = unseen ]; do sleep 0.1; done
        pkill -CONT -x pevd""").stdout
    try:
        assert snapshot(configured)["SideBandLost"] > 0
        eventually(configured,
                   lambda: weight_in(folded(configured, "--event hits"), "beta_hit", "unseen"))
    finally:
        configured.run(f"kill -9 {pacer}")


def test_a_full_run_stops_only_the_checkpoint(configured):
    before = books(configured)
    configured.run(f"""
        mount -o remount,size=$(($(df --output=used /run | tail -n 1) + 8192))k /run
        ! cat /dev/zero >/run/filler
        {PROGRAMS}/alpha hit 500""")
    try:
        assert books(configured, before) == (500, 500, 0)
        assert "No space" in snapshot(configured)["CheckpointError"]
    finally:
        configured.run("rm /run/filler; mount -o remount,size=20% /run")

    eventually(configured, lambda: snapshot(configured)["CheckpointError"] == "")
    configured.run("systemctl restart pevd")
    assert books(configured, before) == (500, 500, 0)


@pytest.mark.background
def test_with_the_smallest_ring_every_deep_record_is_whole(boot):
    """Also the only boot with `clear` and no log of waits. Its checkpoint may be destroyed."""
    append = ("perf_persistent=sched:sched_waking perf_persistent=clear perf_persistent_ring=4K "
              "perf_persistent=syscalls:sys_enter_sched_get_priority_min,name=deep,stack "
              "perf_persistent_waits=0")
    with boot(cpus=1, append=append) as guest:
        assert list(snapshot(guest)["Counts"]) == ["deep"]
        # Of a boot that is not recorded, pevd would keep the log for minutes.
        assert python(guest, "print(errno_of(perf_open, WAITS))") == errno.ENODEV

        def named_stacks():
            guest.run(f"{PROGRAMS}/alpha deep 100")
            stacks = parse_folded(guest.run("pevctl profile --event deep | grep ^alpha").stdout)
            return [stack for stack in stacks if stack[1:] != ("[unknown]",)]

        stacks = eventually(guest, lambda: len(found := named_stacks()) > 20 and found, 300)
        for stack in stacks:
            assert len(stack) > 100 and stack[-2:] == ("call", "syscall")
            assert {frame[:4] for frame in stack[stack.index("main") + 1:-2]} <= {"left", "righ"}
        assert snapshot(guest)["Malformed"] == 0

        before = books(guest, event="deep")
        guest.run("systemctl stop pevd; echo damage >/run/pevd/checkpoint")
        assert books(guest, event="deep") == (before.count, 0, before.count)
        assert guest.run("cat /run/pevd/checkpoint.rejected").stdout == "damage\n"
        eventually(guest, lambda: "it is damaged" in guest.run("journalctl -u pevd").stdout)
