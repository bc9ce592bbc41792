# SPDX-License-Identifier: GPL-2.0
"""The counts are right, by the kernel's own accounting and by unmodified perf."""

import json
import re

import pytest

from driving import (CALL, DEFAULTS, PMU, PROGRAMS, assert_every_switch_is_counted, best_of,
                     pevctl, snapshot, timing)


def test_the_defaults_run_and_sysfs_lists_them(plain):
    assert set(snapshot(plain)["Counts"]) == DEFAULTS
    assert set(plain.run(f"ls {PMU}/events").stdout.split()) == DEFAULTS


def test_snapshot_has_every_key_with_its_type(plain):
    reply = json.loads(plain.run(f"{CALL} Snapshot").stdout)["data"][0]
    assert {key: value["type"] for key, value in reply.items()}.items() >= {
        "BootId": "s", "Mode": "s", "TimeNs": "t", "Counts": "a{st}", "PerCpu": "a{sat}",
        "SinceNs": "a{st}", "Units": "a{ss}", "Sources": "a{ss}", "Gaps": "a{sa(utt)}",
        "Samples": "a{st}", "Lost": "a{st}", "Top": "a{sa(st)}", "Unavailable": "a{ss}",
        "OnlineCpus": "au", "GapCount": "a{st}", "GapNs": "a{st}"}.items()


def test_snapshot_describes_this_boot(plain):
    def uptime():
        return float(plain.run("cat /proc/uptime").stdout.split()[0]) * 1e9

    before, now, after = uptime(), snapshot(plain), uptime()
    entry = json.loads(plain.run("journalctl -b -n 1 -o json").stdout)

    assert before <= now["TimeNs"] <= after + 1e7
    assert (now["BootId"], now["Mode"]) == (entry["_BOOT_ID"], "persistent")
    assert (now["OnlineCpus"], now["Unavailable"]) == ([0, 1], {})
    assert now["Counts"] == {name: sum(counts) for name, counts in now["PerCpu"].items()}
    assert now["SinceNs"] == dict.fromkeys(DEFAULTS, 0)
    assert now["Gaps"] == dict.fromkeys(DEFAULTS, [])
    assert now["Sources"] == dict.fromkeys(DEFAULTS, "persistent")
    assert {name for name, unit in now["Units"].items() if unit == "ns"} == {
        "cpu_clock", "sched_stat_runtime"}
    assert set(now["Lost"].values()) == {0}
    assert len(now["Top"]["cpu_clock"]) == 10
    assert "systemd" in dict(now["Top"]["cpu_clock"])


def test_every_switch_since_power_on_is_counted(plain):
    assert_every_switch_is_counted(plain)


def test_every_fork_since_power_on_is_counted(plain):
    before, text, after = plain.run("""
        grep processes /proc/stat; pevctl counts --json; grep processes /proc/stat
        """).stdout.splitlines()
    # The idle task of each further CPU is forked without the tracepoint.
    forks = json.loads(text)["counts"]["sched_process_fork"] + 1
    assert int(before.split()[1]) <= forks <= int(after.split()[1])


def test_the_initcall_records_match_initcall_debug_one_for_one(plain):
    log = plain.run("dmesg").stdout
    events = pevctl(plain, "events initcall_start initcall_finish")["events"]

    def recorded(name):
        return [event["fields"] for event in events if event["name"] == name]

    called = re.findall(r"\] calling  (\w+)\+\S+( \[\w+\])? @", log)
    returned = re.findall(r"\] initcall (\w+)\+\S+( \[\w+\])? returned (-?\d+)", log)

    assert len(called) > 300
    assert [fields.get("symbol") for fields in recorded("initcall_start")] == [
        None if module else name for name, module in called]
    assert [(fields.get("symbol"), fields["ret"]) for fields in recorded("initcall_finish")] == [
        (None if module else name, int(ret)) for name, module, ret in returned]


def test_runtime_rises_by_the_cpu_time_of_a_busy_loop(plain):
    def measure(_):
        before, rise, cpu_time, after = map(int, plain.run(f"""
            pevds() {{ read -r _ usec </sys/fs/cgroup/system.slice/pevd.service/cpu.stat
                      echo $((usec * 1000)); }}
            pevds; {PROGRAMS}/busy-loop {6 * plain.slowness}; pevds""").stdout.split())
        # pevd drains meanwhile, which takes longer on a slower host.
        ratio = (rise - (after - before)) / cpu_time
        print(f"less pevd's, sched_stat_runtime rose by {ratio:.4f} of the loop's CPU time")
        with timing():
            assert ratio == pytest.approx(1, abs=0.02)

    best_of(4, measure)


def test_the_phases_add_up_and_begin_with_init(plain):
    kernel, initrd, userspace, boot = (pevctl(plain, f"counts --phase {phase}")["counts"]
                                       for phase in ("kernel", "initrd", "userspace", "boot"))
    assert {name: kernel[name] + initrd[name] + userspace[name] for name in boot} == boot
    # Before init, the kernel may run modprobe.
    trace = plain.run("cat /sys/kernel/tracing/instances/execs/trace").stdout
    pids = re.findall(r"sched_process_exec: filename=.* pid=(\d+)", trace)
    assert kernel["sched_process_exec"] == pids.index("1") < initrd["sched_process_exec"]
    assert kernel["initcall_start"] > 300
    assert userspace["sched_process_exec"] > 0


def perf_stat(guest, events, command):
    lines = guest.run(f"perf stat -a -x, -e {','.join(events)} -- {command}").stderr.splitlines()
    return [int(line.split(",")[0]) for line in lines]


def test_perf_stat_agrees_with_the_plain_tracepoint(plain):
    assert perf_stat(plain, ["persistent/sched_process_exec/", "sched:sched_process_exec"],
                     "sh -c 'for i in 1 2 3 4 5 6 7; do /bin/true; done'") == [8, 8]


def test_perf_stat_agrees_with_the_plain_software_event(plain):
    ours, theirs = perf_stat(plain, ["persistent/page_faults/", "page-faults"],
                             "python3 -c 'bytearray(b\"x\") * 50_000_000'")
    assert theirs > 10000
    assert ours == pytest.approx(theirs, rel=0.01)


def test_perf_stat_can_ask_for_the_total_since_boot(plain):
    assert perf_stat(plain, ["persistent/initcall_start,total/", "persistent/initcall_start/"],
                     "true") == [snapshot(plain)["Counts"]["initcall_start"], 0]


def test_ordinary_perf_still_records(plain):
    script = plain.run(f"""
        cd /tmp
        perf record -q -a -g -e sched:sched_process_exec -e cpu-clock -N -o data -- \
            {PROGRAMS}/alpha burn 0.5
        perf script --no-inline -i data -F comm,event,ip,sym""", timeout=300).stdout
    assert "sched:sched_process_exec" in script
    assert "alpha_seventy" in script


def test_perf_can_still_be_given_deeper_stacks(plain):
    assert plain.run("sysctl -n kernel.perf_event_max_stack=200").stdout == "200\n"


def assert_ftrace_traces(guest):
    trace = guest.run("""
        cd /sys/kernel/tracing
        echo sched:sched_process_exec syscalls:sys_enter_sync >set_event
        /bin/sync; cat trace; : >set_event; : >trace""").stdout
    assert "sched_process_exec: filename=/bin/sync" in trace
    assert "sys_sync()" in trace


def test_ftrace_still_traces_beside_the_default_events(plain):
    assert_ftrace_traces(plain)


def test_ftrace_still_traces_beside_many_events(configured):
    assert_ftrace_traces(configured)
