# SPDX-License-Identifier: GPL-2.0
"""The main job on arm64, and hardware events that each have a counter."""

import errno
import re
import signal

import pytest

import kselftests
from driving import (CALL, PMU, assert_every_switch_is_counted, eventually, folded, pevctl, python,
                     set_cpu, snapshot, top)

BURN = "timeout 2 sha256sum /dev/zero || :"


def uncounted(now):
    return {name: enabled - now["RunningNs"][name] for name, enabled in now["EnabledNs"].items()}


def assert_whole(guest):
    now = snapshot(guest)
    assert uncounted(now) == {"cycles": 0, "profile": 0}
    return now


def test_pevd_started_in_the_initramfs_and_answers_on_the_bus(roomy):
    now = snapshot(roomy)
    log = roomy.run("journalctl -b -o cat -t systemd").stdout

    assert roomy.run("uname -m").stdout == "aarch64\n"
    assert log.index("Started pevd.service") < log.index("Switching root")
    assert (now["Mode"], now["Phase"]) == ("persistent", "runtime")
    assert set(now["Lost"].values()) == {0}
    assert any("kernel_init" in frame for stack in folded(roomy, "--phase kernel")
               for frame in stack)
    assert_every_switch_is_counted(roomy)


def test_every_initcall_is_timed(roomy):
    timed, = pevctl(roomy, "functions")["functions"]
    # The console's initcall is not called through do_one_initcall().
    assert timed["calls"] == snapshot(roomy)["Counts"]["initcall_start"] - 1 > 100


def test_a_hardware_event_begins_when_its_pmu_has_registered(roomy):
    registered = re.search(r"\[ *([\d.]+)\] hw perfevents: enabled", roomy.run("dmesg").stdout)
    now = assert_whole(roomy)
    calls = pevctl(roomy, "events initcall_start")["events"]
    driver, = (call["time_ns"] for call in calls
               if call["fields"].get("symbol") == "armv8_pmu_driver_init")

    assert driver < now["SinceNs"]["cycles"] < now["PhaseEndNs"]["kernel"]
    assert pevctl(roomy, "counts --phase kernel")["counts"]["cycles"] > 0
    print(f"registered at {registered[1]} s; since {now['SinceNs']['cycles']} ns")


def test_the_cycles_are_those_of_the_emulated_clock(roomy):
    """
    When one counter overflows, QEMU 7.2 may move another on to the end of its period, for ordinary
    events too. That is nothing much only for an event with a short period.
    """
    now = assert_whole(roomy)
    # The driver stops the PMU while it changes events or takes a sample.
    assert 0.8 < now["Counts"]["profile"] / now["RunningNs"]["profile"] < 1.01
    assert 0.8 < now["Counts"]["cycles"] / now["RunningNs"]["cycles"]
    assert now["PerCpu"]["cycles"][2] == 0


def test_a_count_lies_between_those_of_two_ordinary_events(roomy):
    inner, ours, outer = python(roomy, f"""
        outer = perf_open(0, cpu=1, pmu=0)
        view = perf_open(event_id("cycles"), cpu=1)
        inner = perf_open(0, cpu=1, pmu=0)
        os.system("{BURN}")
        print([read_count(fd) for fd in (inner, view, outer)])
    """)
    assert 1e9 < inner <= ours <= outer


def test_what_the_pmu_lacks_is_unavailable_and_the_rest_is_in_sysfs(roomy):
    unavailable = snapshot(roomy)["Unavailable"]
    # This kernel has no BPF.
    assert set(unavailable) == {"branch_misses", "off_cpu", "suspend_times"}
    assert unavailable["branch_misses"] == "the PMU has no such event (branch-misses)"
    listed = set(roomy.run(f"ls {PMU}/events").stdout.split())
    assert listed == set(snapshot(roomy)["Counts"])


def test_a_hardware_event_of_the_settings_needs_the_boot_parameter(roomy):
    roomy.run("""mkdir -p /run/pevd/pevd.conf.d
        printf '[Event late]\\nSource=cycles\\n' >/run/pevd/pevd.conf.d/late.conf
        systemctl restart pevd""")
    reason = snapshot(roomy)["Unavailable"]["late"]
    roomy.run("rm /run/pevd/pevd.conf.d/late.conf; systemctl restart pevd")
    assert "from its boot parameters" in reason


def test_execs_and_cycles_go_on_across_hotplug_where_perf_stops(roomy):
    execs, ours, theirs = python(roomy, f"""
        def run(n):
            os.sched_setaffinity(0, [1])
            for _ in range(n):
                subprocess.run("/bin/true")
            os.sched_setaffinity(0, [0])

        def pevd():
            reply = subprocess.check_output("{CALL} Snapshot", shell=True)
            return json.loads(reply)["data"][0]["PerCpu"]["data"]["sched_process_exec"][1]

        for task in Path("/proc").glob("[0-9]*"):
            errno_of(os.sched_setaffinity, int(task.name), [0])
        before = pevd()
        fds = perf_open(event_id("cycles"), cpu=1), perf_open(0, cpu=1, pmu=0)
        readings = []
        for step in (lambda: run(20), lambda: os.system("{set_cpu(1, False)}"), pevd,
                     lambda: os.system("{set_cpu(1, True)}"), lambda: run(21)):
            step()
            readings.append([read_count(fd) for fd in fds])
        print(json.dumps([pevd() - before, *zip(*readings)]))
    """)
    assert execs == 41
    assert 0 < ours[0] < ours[1] == ours[2] < ours[3] < ours[4]
    assert 0 < theirs[1] == theirs[4]
    assert_whole(roomy)
    assert_every_switch_is_counted(roomy)


def test_a_late_cpu_is_counted_and_sampled(roomy):
    roomy.run(f"{set_cpu(2, True)}; taskset -c 2 {BURN}; {set_cpu(2, False)}")
    assert assert_whole(roomy)["PerCpu"]["cycles"][2] > 1e9
    assert top(roomy, "--event profile --cpu 2 --by task")["sha256sum"] > 0


def test_samples_keep_to_their_rate_and_add_up_to_the_count(roomy):
    now = assert_whole(roomy)
    weight = sum(folded(roomy, "--event profile").values())

    assert 5 < now["Samples"]["profile"] / (now["RunningNs"]["profile"] / 1e9) < 25
    assert 0.95 * now["Counts"]["profile"] < weight <= snapshot(roomy)["Counts"]["profile"]


@pytest.mark.parametrize("pid", [-1, 0], ids=["cpu", "task"])
def test_a_group_that_never_fits_takes_no_counter(roomy, pid):
    """It needs all seven, and the watchdog has one."""
    assert python(roomy, f"""
        import time
        os.sched_setaffinity(0, [1])
        cycles = dict(pmu=0, pid={pid}, cpu=1, read_format=3)
        first = perf_open(0, flags=1, **cycles)
        for _ in range(6):
            perf_open(0, group=first, **cycles)
        view = perf_open(event_id("cycles"), cpu=1, read_format=3)
        fcntl.ioctl(first, ENABLE)
        for _ in range(20):
            sum(range(50000))
            time.sleep(0.01)
        (_, _, theirs), (count, enabled, running) = (
            struct.unpack("QQQ", os.read(fd, 24)) for fd in (first, view))
        print(json.dumps(dict(theirs=theirs, counted=count > 0, missed=enabled - running)))
    """) == {"theirs": 0, "counted": True, "missed": 0}
    assert_whole(roomy)


def test_groups_that_take_turns_get_equal_shares_and_leave_the_spare_counters(roomy):
    """Of the six that the watchdog leaves, either group needs four."""
    first, second, ours = python(roomy, """
        import time
        cycles = dict(pmu=0, cpu=1, read_format=3)
        fds = [perf_open(0, flags=1, **cycles) for _ in range(2)]
        for leader in fds:
            for _ in range(3):
                perf_open(0, group=leader, **cycles)
        fds.append(perf_open(event_id("cycles"), cpu=1, flags=1, read_format=3))
        for fd in fds:
            fcntl.ioctl(fd, ENABLE)
        time.sleep(5)
        readings = [struct.unpack("QQQ", os.read(fd, 24)) for fd in fds]
        print([running / enabled for _, enabled, running in readings])
    """)
    assert ours == 1
    assert [first, second] == pytest.approx([0.5, 0.5], abs=0.1)


@pytest.mark.parametrize("uid, status", [(0, 0), (65534, -signal.SIGILL)], ids=["root", "nobody"])
def test_only_root_reads_the_counters_by_instruction(roomy, uid, status):
    """The task maps a counter of its own, and then reads the CPU's first. read() always works."""
    assert python(roomy, f"""
        import ctypes
        Path("/proc/sys/kernel/perf_user_access").write_text("1")
        MRS_X0_PMEVCNTR0, RET, EXCLUDE_KERNEL, RDPMC = 0xd53be800, 0xd65f03c0, 1 << 5, 2
        if not (child := os.fork()):
            os.setuid({uid})
            fd = perf_open(0, pid=0, pmu=0, flags=EXCLUDE_KERNEL, config1=RDPMC)
            page = mmap.mmap(fd, mmap.PAGESIZE)
            code = mmap.mmap(-1, 8, prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
            code.write(struct.pack("II", MRS_X0_PMEVCNTR0, RET))
            assert read_count(fd) > 0
            ctypes.CFUNCTYPE(ctypes.c_uint64)(ctypes.addressof(ctypes.c_char.from_buffer(code)))()
            os._exit(0)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        Path("/proc/sys/kernel/perf_user_access").write_text("0")
    """) == status


def test_the_selftests_pass(roomy):
    assert kselftests.skipped_in(roomy) == []


def test_the_last_cpu_goes_on_after_the_machine_has_been_stopped(roomy):
    """Without swap, hibernation fails once it has stopped everything and made its image."""
    # The selftests have taken the counters away for a while.
    missed = uncounted(snapshot(roomy))
    roomy.run("systemctl stop mnt-share.mount")  # Its driver cannot resume.
    roomy.run("echo disk >/sys/power/state || :", timeout=300)
    assert "Image created" in roomy.run("dmesg").stdout

    before = snapshot(roomy)["PerCpu"]["cycles"]
    tasks = top(roomy, "--event profile --cpu 0 --by task")
    eventually(roomy, lambda: top(roomy, "--event profile --cpu 0 --by task") != tasks)
    now = snapshot(roomy)
    assert now["PerCpu"]["cycles"][0] > before[0] and now["PerCpu"]["cycles"][1] > before[1]
    assert uncounted(now) == missed


def test_lockdown_withholds_the_rings_and_the_timing_from_new_readers(roomy):
    """It cannot be lifted, so this comes last."""
    def refusals():
        return python(roomy, """
            print([errno_of(perf_open, 1, cpu=0), *(errno_of(perf_open, view) for view in (
                STATUS, EVENTS, COUNTS | 1, SAMPLES, RARE, FUNCTIONS))])""")

    roomy.run("echo integrity >/sys/kernel/security/lockdown")
    assert refusals() == [0, 0, 0, 0, errno.EBUSY, errno.EBUSY, 0]
    roomy.run("echo confidentiality >/sys/kernel/security/lockdown")
    assert refusals() == [0, 0, 0, 0, errno.EPERM, errno.EPERM, errno.EPERM]
    assert pevctl(roomy, "functions")["functions"] and top(roomy, "--by task")

    roomy.run("systemctl restart pevd")
    assert "lockdown" in snapshot(roomy)["Unavailable"]["samples"]
    assert pevctl(roomy, "events")["events"] == []
    assert_every_switch_is_counted(roomy)
