# SPDX-License-Identifier: GPL-2.0
"""A boot's record is right, by the kernel's log, systemd's marks and the cgroups' accounts."""

import json
import re
import statistics
import subprocess
from pathlib import Path

import pytest

from booting import (BOOTS, GATE_LINKS, MS, failed_units, link_unit, read_record, shown, unit_of,
                     write)
from driving import (KILL_PEVD, PROGRAMS, eventually, folded, initrd_unit, journal, pevctl,
                     python, snapshot, top, weight_in)
from pevdev import judging, planted, qemu
from powercut import LoggedDisk

TICK = 4 * MS
RECORDS = Path(__file__).parent.parent / "fixtures/records-v1"

UNITS = {
    # Each is done before the boot is.
    "simple.service": f"ExecStart={PROGRAMS}/alpha burn 0.5",
    "lasting.service": f"""ExecStart=sh -c '{PROGRAMS}/beta burn 0.5; touch /run/burnt; \
                           exec sleep 1d'""",
    "rivals.service": f"""Type=oneshot
        CPUAffinity=0
        ExecStart=sh -c '{PROGRAMS}/alpha burn 0.4 & {PROGRAMS}/alpha burn 0.4; wait'""",
    "crashed.service": """ExecStart=false
        Restart=always
        RestartSec=1d""",
    "last.service": """Type=oneshot
        RemainAfterExit=yes
        ExecStartPre=sh -c 'until [ -e /run/burnt ] && ! pgrep -x alpha; do sleep 0.3; done'
        ExecStart=sleep 1""",
}


@pytest.fixture(scope="module")
def disk(tmp_path_factory):
    return LoggedDisk(tmp_path_factory.mktemp("disk"))


@pytest.fixture(scope="module")
def recorded(boot, build_dir, tmp_path_factory, disk):
    """A boot with units of every kind, a slow module, a slow initcall, and the gate alone."""
    initrd = initrd_unit(tmp_path_factory.mktemp("initrd"), build_dir, """
        [Unit]
        After=pevd.service initrd-fs.target
        Before=initrd.target
        [Service]
        Type=oneshot
        ExecStartPre=sh -c 'until [ -e /sys/fs/bpf/pevd_off_cpu_1 ]; do sleep 0.1; done'
        ExecStart=/early burn 1
        ExecStopPost=sh -c 'systemctl show -p InactiveExitTimestampMonotonic early >/run/early'
        """)
    root = write(tmp_path_factory.mktemp("root"), {
        **{f"etc/systemd/system/{name}": f"[Service]\n{text}" for name, text in UNITS.items()},
        "etc/systemd/system/multi-user.target.d/test.conf":
            f"[Unit]\nWants={' '.join(UNITS)}\nAfter=last.service",
        "etc/modules-load.d/test.conf": "pev_test_module",
        # Its init function spins by the clock, so no other task may take its CPU.
        "etc/systemd/system/systemd-modules-load.service.d/test.conf":
            "[Service]\nCPUSchedulingPolicy=fifo",
    })
    link_unit(root, "pevd-gate.service", *GATE_LINKS)
    append = ("initcall_debug "
              "perf_persistent_graph=do_one_initcall "
              "pev_test_initcall.spin_ms=100 pev_test_initcall.sleep_ms=200 "
              "pev_test_module.spin_ms=200 pev_test_module.sleep_ms=600")
    with boot(append=append, overlay=root, initrd_overlay=initrd, record=True,
              qemu_args=disk.qemu_args) as guest:
        eventually(guest, lambda: len(journal(guest, "PEVD_KIND=check")) == 2)
        guest.record = read_record(guest)
        yield guest


def test_the_phases_end_at_the_logs_mark_and_at_systemds(recorded):
    kernel, initrd, userspace = recorded.record["phases"]
    earlier, run_init = (float(stamp) * 1e9 for stamp in re.search(
        r"\[ *([\d.]+)\].*\n\[ *([\d.]+)\] Run /init", recorded.run("dmesg").stdout).groups())
    marks = shown(recorded, "UserspaceTimestampMonotonic,FinishTimestampMonotonic")

    error = kernel["end_ns"] + recorded.record["log_offset_ns"] - run_init
    print(f"the kernel phase ends {error / MS:.3f} ms from the log's line")
    # The host may stop the guest between the mark and either line.
    assert earlier - run_init - 10 * MS < error < 10 * MS
    assert (initrd["start_ns"], userspace["start_ns"]) == (kernel["end_ns"], initrd["end_ns"])
    assert initrd["end_ns"] == marks["UserspaceTimestampMonotonic"] * 1000
    assert userspace["end_ns"] == marks["FinishTimestampMonotonic"] * 1000
    assert recorded.record["end"] == "finished"


def test_the_initcalls_times_agree_with_initcall_debug(recorded):
    logged = re.findall(r"\] initcall (\w+)\+\S+ returned (-?\d+) after (\d+) usecs",
                        recorded.run("dmesg").stdout)
    built_in = [call for call in recorded.record["initcalls"] if "module" not in call]
    errors = [abs(call["duration_ns"] - int(usecs) * 1000)
              for call, (_, _, usecs) in zip(built_in, logged)]

    print(f"{len(errors)} initcalls differ from the log by at most {max(errors) / MS:.3f} ms")
    assert [(call["name"], call["result"]) for call in built_in] == [
        (name, int(result)) for name, result, _ in logged]
    # The host may stop the guest between the two readings of the clock.
    longest = sorted(range(len(logged)), key=lambda i: int(logged[i][2]))[-9:]
    assert statistics.median(errors[i] for i in longest) < 2 * TICK
    assert sum(error > 2 * TICK for error in errors) < 0.05 * len(errors)
    assert recorded.record["faults"]["initcalls_missed"] == 0


def test_an_initcall_and_a_modules_init_have_their_running_and_sleeping_apart(recorded):
    built_in, module = (call for call in recorded.record["initcalls"]
                        if call["name"] == "pev_delay_init")

    assert (module["module"], module["unit"]) == ("pev_test_module", "systemd-modules-load.service")
    assert "pev_test_module" in [load["name"] for load in recorded.record["modules"]]
    # A host that stops the guest makes either longer, or a sleep shorter by the ticks it missed.
    for call, spin, sleep in (built_in, 100 * MS, 200 * MS), (module, 200 * MS, 600 * MS):
        assert call["running_ns"] > 0.6 * spin
        assert call["duration_ns"] - call["running_ns"] > 0.6 * sleep


def test_a_units_running_time_is_that_of_its_cgroup(recorded):
    usage = recorded.run("cat /sys/fs/cgroup/system.slice/lasting.service/cpu.stat").stdout.split()
    running = unit_of(recorded.record, "lasting.service")["running_ns"]

    print(f"a unit's running time is {running / (int(usage[1]) * 1000):.4f} of its cgroup's")
    # It also has what systemd's child did before it moved there, which a slow host stretches.
    assert running == pytest.approx(int(usage[1]) * 1000, rel=0.25)


def test_simple_units_that_have_exited_and_those_of_the_initramfs_count(recorded):
    simple = unit_of(recorded.record, "simple.service")
    early = unit_of(recorded.record, "early.service", "initrd")

    assert recorded.run("systemctl show -P ActiveState simple").stdout == "inactive\n"
    assert simple["duration_ns"] == 0 and simple["running_ns"] > 450 * MS
    # It had exited before last.service slept for a second.
    assert simple["start_ns"] + simple["running_ns"] < recorded.record["phases"][2]["end_ns"]
    assert early["duration_ns"] > 1000 * MS and early["running_ns"] > 900 * MS
    assert early["critical"]
    assert recorded.run("cut -d= -f2 /run/early").stdout == f"{early['start_ns'] // 1000}\n"
    assert recorded.record["faults"]["initrd_units_missed"] == 0
    # The last to end before switch-root.
    assert unit_of(recorded.record, "initrd-udevadm-cleanup-db.service", "initrd")["duration_ns"]


def test_a_service_that_waits_to_be_restarted_is_not_still_starting(recorded):
    assert recorded.run("systemctl show -P SubState crashed").stdout == "auto-restart\n"
    assert unit_of(recorded.record, "crashed.service").get("start_ns") is None


def test_two_tasks_on_one_cpu_wait_for_each_other(recorded):
    rivals = unit_of(recorded.record, "rivals.service")
    assert rivals["running_ns"] > 750 * MS and rivals["waiting_ns"] > 500 * MS


def test_a_sleep_has_its_length_and_its_stack_live_and_in_the_record(recorded):
    live = folded(recorded, "--event off_cpu --unit rivals.service --phase boot")
    rivals = unit_of(recorded.record, "rivals.service")
    sleeps = folded(recorded, "--boot 0 --event off_cpu --unit last.service")

    assert live == folded(recorded, "--boot 0 --event off_cpu --unit rivals.service")
    assert sum(live.values()) == rivals["blocked_ns"]
    assert weight_in(live, "do_wait", "sh") > 500 * MS
    # The timer runs from a little before the task leaves its CPU, and the host can stretch that.
    assert weight_in(sleeps, "do_nanosleep", "sleep") > 800 * MS
    assert weight_in(sleeps, "clock_nanosleep", "sleep") > 800 * MS
    assert {stack[-1] for stack in sleeps} == {"__schedule"}


def test_top_says_what_was_waited_for_live_and_in_the_record(recorded):
    for when in "--phase boot", "--boot 0":
        waits = top(recorded, f"{when} --event off_cpu --unit last.service")
        assert waits["do_nanosleep"] > 800 * MS
        assert not [name for name in top(recorded, f"{when} --event off_cpu") if "schedule" in name]


def test_top_by_object_has_each_programs_time_live_and_in_the_record(recorded):
    objects = top(recorded, "--phase boot --by object")
    assert objects == top(recorded, "--boot 0 --by object")
    assert sum(objects.values()) == sum(folded(recorded, "--boot 0").values())
    assert objects["[kernel]"] > 200 * MS and "[cut]" not in objects

    own = top(recorded, "--boot 0 --by object --unit simple.service")
    stacks = folded(recorded, "--boot 0 --unit simple.service")
    burnt = sum(weight for stack, weight in stacks.items() if stack[-1].startswith("alpha_"))
    assert 0 < burnt <= own["alpha"] <= sum(stacks[s] for s in stacks if s[0] == "alpha")
    # Under emulation, loading systemd's executor can take longer than the program that it starts.
    if recorded.run("test -e /usr/lib/systemd/systemd-executor", check=False).returncode:
        assert max(own, key=own.get) == "alpha"


def test_the_record_has_the_build_id_of_a_program_that_was_only_in_the_initramfs(recorded,
                                                                                 build_dir):
    notes = subprocess.check_output(["readelf", "--notes", build_dir / "tests/programs/early"])
    mapping, = (item for item in recorded.record["profile"]["mappings"] if item["name"] == "/early")
    assert f"Build ID: {mapping['build_id']}\n" in notes.decode() and mapping["size"] > 0


def test_a_sleep_that_outlasts_the_boot_counts_until_its_end(recorded):
    sleeps = folded(recorded, "--boot 0 --event off_cpu --unit lasting.service")
    assert weight_in(sleeps, "do_nanosleep", "sleep") > 500 * MS


def test_blame_adds_up_and_gives_the_time_to_the_unit_that_systemd_names(recorded):
    phases = pevctl(recorded, "blame --limit 0")["phases"]
    chain = recorded.run("systemd-analyze critical-chain multi-user.target").stdout
    units = {owner["name"]: owner for owner in phases[2]["owners"] if owner["kind"] == "unit"}
    last = units["last.service"]

    for phase, marks in zip(phases, recorded.record["phases"], strict=True):
        assert sum(owner["share_ns"] for owner in phase["owners"]) + phase["remainder_ns"] == (
            marks["end_ns"] - marks["start_ns"])
    assert "last.service" in chain and last["critical"] and last["slack_ns"] == 0
    # The boot waits for all of its sleep of a second, and for none of lasting.service's.
    assert last["share_ns"] > 1000 * MS and last["share_ns"] > units["lasting.service"]["share_ns"]
    assert phases[2]["remainder_ns"] < phases[2]["duration_ns"] / 20


def test_the_record_has_the_counts_profiles_and_functions_that_the_daemon_has(recorded):
    for question in "counts --per-cpu --phase initrd", "functions --phase kernel":
        assert pevctl(recorded, f"{question} --boot 0") == pevctl(recorded, question)
    assert folded(recorded, "--boot 0") == folded(recorded, "--phase boot")
    assert recorded.record["system"]["cmdline"] == recorded.run("cat /proc/cmdline").stdout.strip()


def test_nothing_of_off_cpu_is_left_after_the_boot(recorded):
    tally = snapshot(recorded)["OffCpu"]
    refused = recorded.run("pevctl profile --event off_cpu --phase runtime", check=False)

    assert tally["lost"] == 0 and tally["until_ns"] >= recorded.record["phases"][2]["end_ns"]
    left = recorded.run(r"ls /sys/fs/bpf; grep -o '_pevd_\w*' /proc/kallsyms | sort").stdout
    assert left.split() == ["pevd_suspends_1", "pevd_suspends_1-link", "_pevd_exec",
                            "_pevd_suspend"]
    assert refused.returncode == 2 and "OffCpu=always" in refused.stderr


def test_the_check_runs_at_boot_and_being_inconclusive_fails_nothing(recorded):
    gate, check = journal(recorded, "PEVD_KIND=check")

    assert (gate["_SYSTEMD_UNIT"], check["_SYSTEMD_UNIT"]) == ("pevd-gate.service",
                                                               "pevd-check.service")
    assert check["PEVD_VERDICT"] == "inconclusive" and "Too little history" in check["MESSAGE"]
    assert recorded.run("systemctl is-system-running").stdout == "running\n"
    assert recorded.run("systemctl is-active boot-complete.target").stdout == "active\n"
    assert read_record(recorded, "/run/pevd/gate.tar")["end"] == "early"


def test_enabling_the_gate_makes_the_links_that_this_boot_had(recorded):
    links = recorded.run("""
        systemctl -q --no-reload disable pevd-gate; systemctl -q --no-reload enable pevd-gate
        cd /etc/systemd/system; ls -d */pevd-gate.service""").stdout.split()
    assert links == [f"{folder}/pevd-gate.service" for folder in GATE_LINKS]


def test_a_broken_budget_is_logged_and_fails_only_the_gate(recorded):
    try:
        status = recorded.run("""
            mkdir -p /etc/pevd; printf '[Budget]\\nModule=pev_* 100ms\\n' >/etc/pevd/pevd.conf
            systemctl restart pevd-check; systemctl is-system-running
            systemctl restart pevd-gate || echo $?
            systemctl is-active boot-complete.target || true""").stdout
        failed = failed_units(recorded)
    finally:
        recorded.run("rm /etc/pevd/pevd.conf; systemctl reset-failed")

    entry = eventually(recorded, lambda: journal(recorded, "PEVD_KIND=regression"))[0]
    assert (status, failed) == ("running\n1\ninactive\n", ["pevd-gate.service"])
    assert (entry["PEVD_CULPRIT"], entry["PEVD_ACTIVITY"]) == ("pev_test_module", "waited")
    assert "msleep" in entry["PEVD_STACK"] and "budget of 100.000 ms" in entry["MESSAGE"]


@pytest.mark.parametrize("script", ["exit 2", "[ $1 = record ] || kill -SEGV $$",
                                    "[ $1 = check ] || exit 1"])
def test_no_unit_fails_of_an_error_of_pevds_own(recorded, script):
    try:
        ran = recorded.run(f"""
            printf '#!/bin/sh\\n%s\\n' '{script}' >/root/broken
            chmod +x /root/broken; mount --bind /root/broken /usr/bin/pevctl
            for unit in pevd-gate pevd-metrics pevd-check pevd-record; do
                systemctl restart $unit
            done
            while systemctl show -P ActiveState pevd-record pevd-check | grep -q ^activ; do
                sleep 0.2
            done
            systemctl is-system-running; systemctl is-active boot-complete.target""").stdout
    finally:
        recorded.run("umount /usr/bin/pevctl")

    assert ran == "running\nactive\n"


def test_the_service_leaves_the_record_alone_when_it_is_started_again(recorded):
    """As an isolate would start it."""
    before = recorded.run(f"ls -i {BOOTS}").stdout
    recorded.run("""
        systemctl start pevd-record
        while systemctl -q is-active pevd-record; do sleep 0.2; done""")

    assert recorded.run("systemctl show -P Result pevd-record").stdout == "success\n"
    assert pevctl(recorded, "record --once")["end"] == "finished"
    assert recorded.run(f"ls -i {BOOTS}").stdout == before


def test_recording_again_replaces_the_record_and_keeps_a_restarted_units_start(recorded):
    recorded.run("systemctl restart lasting; pevctl record")
    again = read_record(recorded)

    assert len(recorded.run(f"ls -A -I .pevd {BOOTS}").stdout.split()) == 1
    for key in "phases", "initcalls", "units":
        assert again[key] == recorded.record[key]


def test_a_power_cut_at_any_write_leaves_the_history_readable(recorded, disk, build_dir):
    # Without noauto_da_alloc, ext4 would make up for a missing fsync().
    recorded.run(f"""
        mkdir /run/disk; mount -o noauto_da_alloc /dev/vdb /run/disk; mkdir /run/disk/boots
        pevctl show | sed 's/"boot_id":"[^"]*"/"boot_id":"{"1" * 32}"/' |
            gzip >/run/disk/boots/00000001-{"1" * 32}.json.gz
        sync""")
    first = disk.writes()
    recorded.run("for _ in new again; do pevctl record -D /run/disk/boots; done; umount /run/disk")

    counts = []
    for folder in disk.after_each_cut("boots", first):
        done = subprocess.run([build_dir / "pevd/cli/pevctl", "boots", "--json", "-D", folder],
                              capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        counts.append(len(json.loads(done.stdout)["boots"]))
        for record in folder.glob("0*"):
            whole = subprocess.check_output([build_dir / "pevd/cli/pevctl", "show", record])
            assert json.loads(whole)["profile"]["samples"]

    print(f"{len(counts)} cuts")
    assert counts == sorted(counts) and (counts[0], counts[-1]) == (1, 2)


def test_with_off_cpu_always_no_sleep_is_lost_or_doubled_by_kills(recorded):
    def reload(setting):
        recorded.run(f"printf '[Daemon]\\nOffCpu={setting}\\n' >/run/pevd/pevd.conf; "
                     "systemctl reload pevd")
        eventually(recorded, lambda: ("until_ns" in snapshot(recorded)["OffCpu"])
                   == (setting == "boot"))

    reload("always")
    try:
        measured = int(recorded.run(f"""
            python3 -c 'import pathlib, time
pathlib.Path("/proc/self/comm").write_text("napper"); start = time.monotonic_ns()
for _ in range(6): time.sleep(0.5)
print(time.monotonic_ns() - start)' & napping=$!
            until [ "$(</proc/$napping/comm)" = napper ]; do sleep 0.1; done
            for i in 1 2; do sleep 0.7; {KILL_PEVD}; done; wait $napping""").stdout)
        slept = weight_in(folded(recorded, "--event off_cpu --phase runtime"), "do_nanosleep",
                          "napper")
        assert 2750 * MS < slept < measured + 50 * MS
        assert "napper" in top(recorded, "--event off_cpu --last 1min --by task")
        assert snapshot(recorded)["OffCpu"]["gap_ns"] > 0
    finally:
        reload("boot")


def test_on_a_kernel_older_than_6_1_the_map_of_tasks_is_preallocated(recorded):
    """There the verifier WARNs of any other. setarch makes the kernel give its release as 2.6."""
    try:
        recorded.run("""
            mkdir -p /run/systemd/system/pevd.service.d; cd $_
            printf '%s\\n' [Service] LockPersonality=no ExecStart= \\
                'ExecStart=setarch --uname-2.6 /usr/libexec/pevd/pevd' >uname.conf
            printf '[Daemon]\\nOffCpu=always\\n' >/run/pevd/pevd.conf
            systemctl daemon-reload; systemctl restart pevd
            until [ -e /sys/fs/bpf/pevd_off_cpu_1 ]; do sleep 0.2; done
            cp /bin/sleep /root/dozer; /root/dozer 1""")
        assert "dozer" in top(recorded, "--event off_cpu --last 1min --by task")
        flags = python(recorded, """
            import ctypes
            BPF, NEXT_ID, FD_BY_ID, HASH = 321, 12, 14, 1
            bpf, attr, flags = ctypes.CDLL(None).syscall, (ctypes.c_uint * 3)(), []
            while bpf(BPF, NEXT_ID, attr, 12) == 0:
                attr[0], attr[1] = attr[1], 0
                with open(f"/proc/self/fdinfo/{bpf(BPF, FD_BY_ID, attr, 12)}") as lines:
                    info = dict(line.split(":") for line in lines)
                # systemd has hash maps too, with small values.
                if int(info["map_type"]) == HASH and int(info["value_size"]) > 900:
                    flags.append(int(info["map_flags"], 16))
            print(flags)""")
    finally:
        recorded.run("""
            rm /run/pevd/pevd.conf /run/systemd/system/pevd.service.d/uname.conf
            systemctl daemon-reload; systemctl restart pevd""")

    assert flags == [0]


@pytest.mark.slow
def test_a_busy_initcall_in_fresh_boots_is_found_against_stored_ones(boot, build_dir, tmp_path):
    case, = (case for case in planted.CASES if case.name == "busy-initcall")
    with qemu.scratch_folder() as scratch:
        subprocess.run([*planted.bench_command(case, boot.image_for("patched"), scratch),
                        "--boots", "3", "-o", tmp_path], check=True)

    result = judging.check(build_dir / "pevd/cli/pevctl",
                           judging.records(RECORDS / "unchanged")[:20], judging.records(tmp_path))
    # The stored boots are from another day and host, so others may be slower by more.
    # tests/history has the ranking.
    result["findings"].sort(key=lambda item: item["culprit"] != case.culprit)
    assert case.faults(result) == []
    assert 180 * MS < result["findings"][0]["change_ns"] < 350 * MS
    assert any("spin_ms=200" in change["text"] for change in result["changes"])
