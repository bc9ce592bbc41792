# SPDX-License-Identifier: GPL-2.0
"""The persistent PMU and its parameters, without pevd in between wherever that can be."""

import errno
import struct

import pytest

from driving import AS_NOBODY, PMU, PROGRAMS, python, snapshot, top

REASONS = {
    "no_such_event": "no such tracepoint",
    "sched_waking": "period= takes a positive number",
    "rejected_1": "the name sched_switch belongs to",
    "rejected_2": "name= that matches",
    "nothing": "matches no traceable function",
    "sched_process_exit": "neither a number nor a pointer",
    "irq_work_exit": "counted, but not sampled",
    "cycles": "no PMU for hardware events",
    "total": "is reserved",
    "perf_persistent_ring": "takes a size",
}


def test_a_bad_definition_gets_one_log_line_and_a_reason(configured):
    now = snapshot(configured)
    log = configured.run("dmesg | grep 'perf_persistent: ignoring'").stdout
    status = configured.run("pevctl status").stdout

    assert set(now["Unavailable"]) == set(REASONS)
    assert len(log.splitlines()) == len(REASONS)
    for name, reason in REASONS.items():
        assert reason in now["Unavailable"][name] and reason in log and reason in status
        assert not any(name in value for key, value in now.items()
                       if isinstance(value, dict) and key != "Unavailable")


def test_a_later_definition_replaces_the_earlier_unless_it_is_bad(configured):
    definitions = snapshot(configured)["Definitions"]
    assert definitions["cpu_clock"] == "cpu-clock,hz=19,stack"
    assert definitions["sched_switch"] == "sched:sched_switch"


def test_the_parameters_do_not_reach_init(configured):
    assert "perf_persistent" not in configured.run("cat /proc/1/environ /proc/1/cmdline").stdout


def test_a_period_gives_samples_that_weigh_as_much(configured):
    before = snapshot(configured)
    configured.run(f"taskset -c 2 {PROGRAMS}/beta hit 1000")
    after = snapshot(configured)

    for name in ("hits", "tenth", "only_counted"):
        assert after["Counts"][name] - before["Counts"][name] == 1000
    assert after["Samples"]["tenth"] - before["Samples"]["tenth"] == 100
    assert top(configured, "--event tenth --by task --cpu 2")["beta"] >= 1000
    assert "only_counted" not in after["Samples"]


@pytest.mark.parametrize("capability, counts", [("-all", errno.EACCES), ("+perfmon", 0)])
def test_counts_need_perfmon_and_the_rest_root_whatever_paranoid_says(plain, capability, counts):
    result = plain.run(f"""
        old=$(sysctl -n kernel.perf_event_paranoid); sysctl -q kernel.perf_event_paranoid=-1
        PYTHONPATH={PROGRAMS} {AS_NOBODY} --inh-caps {capability} --ambient-caps {capability} \
            python3 -Bc 'from syscalls import *
print(errno_of(perf_open, 0, cpu=0, pmu=1), errno_of(perf_open, 1, cpu=0),
      *(errno_of(perf_open, view) for view in (STATUS, EVENTS, COUNTS | 1, SAMPLES, RARE, WAITS)),
      *(errno_of(perf_open, view << 32) for view in (9, 10, 11)),
      errno_of((PMU / "boot_done").write_text, "1"))'
        sysctl -q kernel.perf_event_paranoid="$old" """)
    ordinary, *persistent = map(int, result.stdout.split())
    assert ordinary == 0
    assert persistent == [counts] * 4 + [errno.EACCES] * 7


def test_no_reader_can_stop_reset_or_change_an_event(configured):
    before = snapshot(configured)
    refusals, stopwatch, rise = python(configured, f"""
        os.sched_setaffinity(0, [2])
        hit = lambda n: subprocess.run(["{PROGRAMS}/alpha", "hit", str(n)])
        total, number = total_reader("hits"), event_id("hits")
        start, view, ordinary = total(), perf_open(number, cpu=2), perf_open(0, cpu=2, pmu=1)
        hit(1)
        fcntl.ioctl(view, RESET)
        hit(20)
        fcntl.ioctl(view, DISABLE)
        refusals = [
            errno_of(fcntl.ioctl, view, PERIOD, struct.pack("Q", 1000)),
            errno_of(fcntl.ioctl, view, REFRESH, 1),
            errno_of(fcntl.ioctl, view, SET_FILTER, b"pid == 1\\0"),
            errno_of(fcntl.ioctl, view, SET_BPF, bpf_load(5, "hide", RETURN_ZERO)),
            errno_of(fcntl.ioctl, view, PAUSE_OUTPUT, 1),
            errno_of(fcntl.ioctl, view, MODIFY, bytes(128)),
            errno_of(fcntl.ioctl, view, SET_OUTPUT, ordinary),
            errno_of(fcntl.ioctl, ordinary, SET_OUTPUT, view),
            errno_of(perf_open, 0, cpu=2, pmu=1, group=view),
            errno_of(mmap.mmap, view, 8192),
        ]
        hit(300)
        stopwatch = read_count(view)
        os.close(view)
        hit(400)
        print([refusals, stopwatch, total() - start])
    """)
    assert all(refusals)
    assert (stopwatch, rise) == (20, 721)
    assert snapshot(configured)["Samples"]["hits"] - before["Samples"]["hits"] == 721


def test_a_request_for_another_number_than_the_count_is_refused(plain):
    assert python(plain, """
        print([
            errno_of(perf_open, 1, cpu=0, pid=os.getpid()),
            errno_of(perf_open, 1, cpu=0, flags=1 << 5),
            errno_of(perf_open, 1, cpu=64),
            errno_of(perf_open, 1, cpu=0, period=1),
            errno_of(perf_open, 99, cpu=0),
            errno_of(perf_open, 99 << 32),
            errno_of(os.read, perf_open(STATUS), 8),
            errno_of(perf_open, SAMPLES),
        ])
    """) == [errno.EINVAL, errno.EINVAL, errno.EINVAL, errno.EOPNOTSUPP, errno.ENOENT,
             errno.EINVAL, errno.ENOSPC, errno.EBUSY]


def test_the_clock_neither_runs_nor_interrupts_on_an_idle_cpu(plain):
    busy_ns, samples = python(plain, """
        import time
        os.sched_setaffinity(0, [0])
        view = perf_open(COUNTS | event_id("cpu_clock"))
        def cpu1():
            return list(struct.iter_unpack("Q24xQ24x", os.read(view, 4096)))[1]
        def second():
            before = cpu1()
            time.sleep(1)
            return [new - old for new, old in zip(cpu1(), before)]
        # The guest's own chores can fall on that CPU.
        for _ in range(30):
            if (rise := second())[1] == 0:
                break
        print(rise)
    """)
    assert samples == 0
    assert busy_ns < 0.1e9


def test_boot_hz_ends_with_the_boot(plain):
    assert plain.run(f"cat {PMU}/initrd_done {PMU}/boot_done").stdout == "1\n1\n"
    before = snapshot(plain)
    plain.run(f"{PROGRAMS}/beta burn 3")
    after = snapshot(plain)
    seconds = (after["Counts"]["cpu_clock"] - before["Counts"]["cpu_clock"]) / 1e9
    assert 10 < (after["Samples"]["cpu_clock"] - before["Samples"]["cpu_clock"]) / seconds < 21


@pytest.mark.slow
def test_bootconfig_defines_an_event_and_page_faults_have_their_addresses(boot, pytestconfig,
                                                                          tmp_path):
    initrd = boot.image_for(pytestconfig.getoption("kernel")).initrd(None, tmp_path).read_bytes()
    text = b'kernel.perf_persistent = "clear", "page-faults,period=1"\n\0'
    text += bytes(-(len(initrd) + len(text)) % 4)
    (tmp_path / "both").write_bytes(
        initrd + text + struct.pack("<II", len(text), sum(text)) + b"#BOOTCONFIG\n")

    with boot(append="bootconfig", qemu_args=["-initrd", str(tmp_path / "both")]) as guest:
        assert snapshot(guest)["Definitions"] == {"page_faults": "page-faults,period=1"}
        start = python(guest, """
            import ctypes
            pages = mmap.mmap(-1, 3 * 4096, mmap.MAP_PRIVATE)
            for page, times in enumerate((700, 500, 300)):
                for _ in range(times):
                    pages[page * 4096 + 8] = 1
                    pages.madvise(mmap.MADV_DONTNEED)
            print(ctypes.addressof(ctypes.c_char.from_buffer(pages)))
        """)
        addresses = top(guest, "--event page_faults --by address --phase runtime")
        assert [addresses.get(hex(start + page * 4096 + 8)) for page in range(3)] == [700, 500, 300]


def test_the_built_in_parameters_apply(plain):
    """The debug kernel has some; the other shows the default."""
    built_in = plain.run("zcat /proc/config.gz | grep PERF_PERSISTENT_CMDLINE=").stdout
    ring = 4 << 20 if "perf_persistent_ring=4M" in built_in else 512 << 10
    copies_of_stacks = 2 << 20
    assert snapshot(plain)["Cost"]["ring_bytes"] == 2 * (ring + (256 << 10)) + copies_of_stacks
