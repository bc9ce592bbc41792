# SPDX-License-Identifier: GPL-2.0
"""Profiles from the first moment of the boot, with names that outlive what they name."""

import base64
import re
import subprocess
from collections import Counter

import pytest

from driving import (CALL, PROGRAMS, eventually, folded, parse_folded, pevctl, python, snapshot,
                     top, weight_in)
from naming import assert_the_kernel_names_its_functions

FLAMEGRAPH = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"


def is_unnamed(frame):
    return "+0x" in frame or frame.startswith("[")


def test_the_kernel_phase_begins_inside_start_kernel(plain):
    whole = stacks = folded(plain, "--phase kernel")
    if plain.slowness > 1:  # The boot of a debug kernel has more stacks than pevd keeps.
        stacks = Counter({stack: n for stack, n in stacks.items() if stack[-1] != "[folded]"})
    initcalls = set(re.findall(r"\] calling  (\w+)\+", plain.run("dmesg").stdout))
    early = [stack for stack in stacks if "start_kernel" in stack and "rest_init" not in stack]
    called = {stack[stack.index("do_one_initcall") + 1] for stack in stacks
              if "do_one_initcall" in stack[:-1]}
    # The kernel may run modprobe, which Debian strips of its names.
    unnamed = sum(weight for stack, weight in stacks.items() if is_unnamed(stack[-1]) and
                  (stack[0] != "modprobe" or stack[-1].startswith("[kernel]")))
    print(f"{len(early)} early stacks, {len(called & initcalls)} initcalls, "
          f"{unnamed / stacks.total():.2%} unnamed")

    assert "CONFIG_RANDOMIZE_BASE=y" in plain.run("zcat /proc/config.gz").stdout
    assert "nokaslr" not in plain.run("cat /proc/cmdline").stdout
    assert len(early) >= 3
    assert len(called & initcalls) >= 10 * stacks.total() / whole.total()
    assert unnamed < 0.01 * stacks.total()


def test_the_kernel_is_asked_for_its_names_and_kallsyms_is_not_read(plain, build_dir):
    assert_the_kernel_names_its_functions(plain, build_dir)


def test_a_refused_file_is_named_in_the_journal_once(plain):
    plain.run(f"""
        python3 -c '
import struct
data = bytearray(open("{PROGRAMS}/alpha", "rb").read())
at = data.index(b"\\3\\0\\0\\0GNU\\0") + 8
data[at:at + 4] = b"bomb"
# The section that holds the names of the others is marked as compressed.
data[struct.unpack_from("Q", data, 0x28)[0] + 64 * data[0x3e] + 9] = 8
open("/run/packed", "wb").write(data)'
        chmod +x /run/packed; systemd-run -q --wait --unit packed /run/packed burn 1""")
    for _ in range(2):
        assert any(stack[-1].startswith("packed+0x") for stack in folded(plain, "--unit packed"))

    told = plain.run("journalctl --sync; journalctl -o cat -p warning -u pevd").stdout
    assert told.count("/run/packed: its symbols or strings are compressed") == 1


def test_the_samples_weigh_what_the_clock_counted(plain):
    counted = pevctl(plain, "counts --phase boot")["counts"]["cpu_clock"]
    assert folded(plain, "--phase boot").total() == pytest.approx(counted, rel=0.01)


def assert_seventy_thirty(stacks, name):
    seventy, thirty = weight_in(stacks, f"{name}_seventy"), weight_in(stacks, f"{name}_thirty")
    print(f"{name}: {seventy / (seventy + thirty):.1%} of {(seventy + thirty) / 1e9:.2f} s")
    assert seventy / (seventy + thirty) == pytest.approx(0.7, abs=0.05)


def test_a_program_that_has_exited_is_shown_as_it_spent_its_time(plain):
    plain.run(f"systemd-run -q --wait --unit burner {PROGRAMS}/alpha burn 6")
    assert_seventy_thirty(folded(plain, "--unit burner.service"), "alpha")
    assert next(iter(top(plain, "--unit burner.service"))) == "alpha_seventy"


def test_so_is_a_program_that_was_only_in_the_initramfs(plain):
    assert plain.run("find / -xdev -name early").stdout == ""
    assert_seventy_thirty(folded(plain, "--phase initrd --unit early.service"), "early")


def test_a_program_keeps_its_names_when_another_takes_its_path(plain):
    plain.run(f"""
        cd /var/tmp
        cp {PROGRAMS}/alpha old; cp {PROGRAMS}/beta new
        # Builds that pevd cannot have seen before, and so has not kept.
        python3 -c '
for name in "old", "new":
    data = open(name, "rb").read()
    at = data.index(b"\\3\\0\\0\\0GNU\\0") + 8
    open(name, "wb").write(data[:at] + name.encode() + data[at + 3:])'
        kept() {{ until ls "/run/pevd/symbols/$1"*; do sleep 0.2; done; }}
        mv old upgraded; ./upgraded burn {2 * plain.slowness}; kept {b"old".hex()}
        mv new upgraded; ./upgraded burn {2 * plain.slowness}; kept {b"new".hex()}
        rm upgraded""")
    stacks = folded(plain, "--phase runtime")
    assert weight_in(stacks, "alpha_seventy", "upgraded") > 1e9
    assert weight_in(stacks, "beta_seventy", "upgraded") > 1e9


def test_each_sample_goes_to_its_own_program_when_pids_are_reused(configured):
    pids = configured.run(f"""
        cp {PROGRAMS}/alpha /run/one; cp {PROGRAMS}/beta /run/two
        old=$(sysctl -n kernel.pid_max); trap 'sysctl -q kernel.pid_max=$old' EXIT
        sysctl -q kernel.pid_max=400
        run() {{ for _ in $(seq "$1"); do "/run/$2" hit "$3" & echo "$2" $!; wait; done; }}
        # PIDs go round from 300, so the first run has every one that is free.
        run 110 one 1; run 70 two 2; run 30 one 1""", timeout=300).stdout
    stacks = folded(configured, "--event hits")

    assert set(re.findall(r"one (\d+)", pids)) & set(re.findall(r"two (\d+)", pids))
    assert [weight_in(stacks, function, task) for task in ("one", "two")
            for function in ("alpha_hit", "beta_hit")] == [140, 0, 0, 140]


def test_two_bpf_programs_in_turn_each_keep_their_samples_and_name(plain):
    python(plain, """
        for name, seconds in ("first", 3), ("second", 1.5):
            Path("/proc/self/comm").write_text("runs_" + name)
            bpf_spin(name, seconds)
        print(0)
    """)
    stacks = folded(plain, "--phase runtime")
    for name, seconds in ("first", 3), ("second", 1.5):
        mine = {stack: weight for stack, weight in stacks.items() if stack[0] == f"runs_{name}"}
        program, = {frame for stack in mine for frame in stack if frame.startswith("bpf_prog_")
                    and re.match(r"bpf_prog_[0-9a-f]{16}", frame)}
        assert program.endswith(f"_{name}")
        assert weight_in(mine, program) > 0.5 * seconds * 1e9


@pytest.mark.slow
def test_a_module_keeps_its_names_through_200_loads_at_a_flat_cost(configured):
    def cycles(n):
        before = snapshot(configured)["Cost"]
        configured.run(f"""
            module=$(modinfo -n loop)
            for _ in $(seq {n}); do insmod "$module" max_loop=0; rmmod loop; done""", timeout=400)
        after = snapshot(configured)["Cost"]
        return {key: after[key] - before[key] for key in ("cpu_ns", "resident_bytes")}

    first, second = cycles(100), cycles(100)
    one_reading = python(configured, """
        import time
        start = time.thread_time_ns()
        Path("/proc/kallsyms").read_bytes()
        print(time.thread_time_ns() - start)
    """)
    print(f"{first}, then {second}; reading kallsyms takes {one_reading} ns")

    assert second["resident_bytes"] < 1 << 20
    assert 0 < second["cpu_ns"] / 100 < one_reading / 2

    stacks = folded(configured, "--event blkdev --phase runtime")
    assert {stack[-2:]: weight for stack, weight in stacks.items()} in (
        {(init, "__register_blkdev"): 200, (exit, "unregister_blkdev"): 200}
        for init in ("init_module", "loop_init") for exit in ("cleanup_module", "loop_exit"))


def test_the_calls_of_a_function_in_the_kernel_phase_have_their_stacks(configured):
    stacks = folded(configured, "--event blkdev --phase kernel")
    # The boot of a debug kernel has more stacks than pevd keeps.
    leaves = {"__register_blkdev", "[folded]"} if configured.slowness > 1 else {"__register_blkdev"}

    assert stacks.total() == pevctl(configured, "counts --phase kernel")["counts"]["blkdev"] > 0
    assert {stack[-1] for stack in stacks} <= leaves


def test_the_filters_divide_a_profile_without_remainder(plain):
    whole = folded(plain, "--phase boot")
    assert sum((folded(plain, f"--phase boot --cpu {cpu}") for cpu in (0, 1)),
               parse_folded("")) == whole
    assert sum((folded(plain, f"--phase {phase}") for phase in ("kernel", "initrd", "userspace")),
               parse_folded("")) == whole
    for by in "symbol", "task", "unit":
        assert sum(top(plain, f"--phase boot --by {by}").values()) == whole.total()


def test_last_reaches_back_by_whole_minutes(plain):
    eventually(plain, lambda: snapshot(plain)["TimeNs"] > 62e9, 70)
    plain.run(f"cp {PROGRAMS}/beta /run/lately; /run/lately burn 1")
    recent, hour = top(plain, "--last 20s --by task"), top(plain, "--last 1h --by task")
    assert recent["lately"] == hour["lately"] > 0.5e9

    # The boot's first minute is left out once the span no longer touches it.
    eventually(plain, lambda: "early" not in top(plain, "--last 1s --by task"), 70)
    assert "early" in hour


def test_a_weighted_event_gives_a_weighted_profile(configured):
    configured.run(f"cp {PROGRAMS}/beta /run/heavy; /run/heavy burn 3")
    weight = top(configured, "--event sched_stat_runtime --by task")["heavy"]
    assert weight == pytest.approx(3e9, rel=0.15)
    assert next(iter(top(configured, "--event sched_stat_runtime"))).startswith("update_")


def test_a_field_of_a_tracepoint_becomes_the_address(configured):
    configured.run(f"{PROGRAMS}/alpha hit 30 0x1234; {PROGRAMS}/alpha hit 12 0xabc")
    addresses = top(configured, "--event hits --by address")
    assert (addresses["0x1234"], addresses["0xabc"]) == (30, 12)


def test_a_task_name_of_any_bytes_stays_text(plain):
    plain.run(f"""
        name=$(printf 'a;\\xff\\n\\e<b 1'); cp {PROGRAMS}/beta "/run/$name"; "/run/$name" burn 1""")
    assert r"a;\xff\x0a\x1b<b 1" in top(plain, "--by task")
    assert any(stack[0].startswith(r"a\x3b\xff\x0a\x1b<b") for stack in folded(plain))


def test_a_40_mb_profile_is_delivered_whole(configured):
    snapshot(configured)  # By its answer, pevd has its name.
    before, size, stacks, after = configured.run(f"""
        owner() {{ busctl status org.pevd | grep ^UniqueName=; }}
        owner; {PROGRAMS}/beta deep 512
        pevctl profile --event deep -o /var/tmp/large
        stat -c %s /var/tmp/large; grep -c '^beta;.*;syscall 1$' /var/tmp/large; rm /var/tmp/large
        owner""", timeout=300).stdout.splitlines()
    assert int(size) > 40e6
    assert int(stacks) == 512
    assert before == after


def test_an_export_that_hangs_delays_neither_draining_nor_snapshot(configured):
    before = snapshot(configured)["Samples"]["hits"]
    result = configured.run(f"""
        worker=/usr/libexec/pevd/pevd-worker
        printf '#!/bin/sh\\necho $$ >/run/pevd/worker; exec sleep 1000' >/var/tmp/slow
        chmod +x /var/tmp/slow; mount --bind /var/tmp/slow $worker; trap 'umount -l $worker' EXIT
        pevctl profile & asker=$!
        until [ -s /run/pevd/worker ]; do sleep 0.1; done
        {PROGRAMS}/alpha hit 77; pevctl --json status | jq .events.hits.samples
        kill -9 "$(cat /run/pevd/worker)"; rm /run/pevd/worker; wait $asker || echo $?""")
    assert result.stdout.split() == [str(before + 77), "2"]
    assert "pevd-worker was ended by a signal" in result.stderr


def test_profile_returns_a_file_descriptor(plain):
    assert '"type":"h"' in plain.run(f"{CALL} Profile 'a{{sv}}' 1 Phase s kernel").stdout


def test_top_is_live_on_a_terminal_until_q(plain):
    assert python(plain, f"""
        import pty
        burner = subprocess.Popen(["{PROGRAMS}/beta", "burn", "1000"])
        pid, terminal = pty.fork()
        if pid == 0:
            os.execvp("pevctl", ["pevctl", "top"])
        seen = b""
        while b"beta_seventy" not in seen.partition(b"since the last refresh")[2]:
            seen += os.read(terminal, 4096)
        os.write(terminal, b"q")
        while not seen.endswith(b"?1049l"):
            seen += os.read(terminal, 4096)
        burner.kill()
        print(os.waitpid(pid, 0)[1])
    """) == 0


def test_independent_readers_agree_on_the_total_of_a_real_boot(plain, tmp_path):
    def read(*command):
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
        assert result.stderr == ""
        return result.stdout

    for form in "folded", "pprof", "perf", "svg":
        text = plain.run(f"pevctl profile --phase boot --format {form} | base64").stdout
        (tmp_path / form).write_bytes(base64.b64decode(text))
    total = parse_folded((tmp_path / "folded").read_text()).total()

    assert total > 1e9
    assert f"of {total}ns total" in read("go", "tool", "pprof", "-top", "-unit=ns", "pprof")
    assert f"(approx.): {total}\n" in read("perf", "report", "--stdio", "-i", "perf", "-g", "none",
                                           "--sort", "comm")
    assert f"all ({total:,} samples" in read("perl", FLAMEGRAPH, "folded")
    assert "start_kernel" in (tmp_path / "svg").read_text()
