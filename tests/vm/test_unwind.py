# SPDX-License-Identifier: GPL-2.0
"""User stacks, judged by the programs' code and beside perf's. tests/arm64 runs these too."""

import re
from collections import Counter

import pytest

import secrecy
from driving import folded, pevctl
from unwinding import GO_BUILDS, booted

CHAIN = "main;outer;roomy;aligned;inner"
START = r"_start;__libc_start_main;[^;]+"

PYTHON = """
import json, re, time
rows = [{"name": f"row {n}", "size": n * 7919 % 1000} for n in range(500)]
while time.process_time() < 2:
    rows = sorted(json.loads(json.dumps(rows)), key=lambda row: row["size"])
    re.sub(r"\\d+", lambda found: found[0][::-1], str(rows))
"""
# Each runs until it has had about so much CPU time, however fast the host is.
DEBIAN = f"""
    for_seconds() {{ (ulimit -c 0; ulimit -St $1; "${{@:2}}") || [ $? = 152 ]; }}
    seq 1000000000 | for_seconds 2 sort -R -S 4M -T /run/sorting
    seq 1000000000 | for_seconds 2 gzip -9
    for_seconds 2 jq -n 'range(1e9) | {{a: ., b: tostring}} | tojson | fromjson | select(.a < 0)'
    python3 -c '{PYTHON}'
    for_seconds 2 /opt/threads 100000
    systemctl daemon-reload; systemctl daemon-reload"""
TASKS = ["sort", "gzip", "jq", "python3", "threads", "systemd"]

# By the name that each runs under.
SHAPES = {
    "plain": "plain chain 200", "static": "static chain 200", "framed": "framed chain 200",
    "no-tables": "no-tables chain 200", "signal": "plain signal 200",
    "altstack": "plain altstack 200", "deep-400": "plain deep 100 400",
    "deep-1000": "plain deep 100 1000", "deep-20000": "plain deep 100 20000",
    "signalled": "threads 30",
}


def run_as(machine, commands, environment=""):
    """Programs of /opt, each under the name that is its key."""
    script = "mkdir -p /run/as"
    for task, command in commands.items():
        program, arguments = command.split(" ", 1)
        script += f"""
            ln -sf /opt/{program} /run/as/{task}; {environment} /run/as/{task} {arguments}"""
    machine.run(script)


def only(stacks, task, leaves=("spin", "nap", "hit")):
    """A task's stacks as users see them, down to one of the leaves."""
    parts = Counter()
    for stack, weight in stacks.items():
        if stack[0] == task and (leaf := next((name for name in leaves if name in stack), None)):
            parts[";".join(stack[1:stack.index(leaf) + 1])] += weight
    return parts


def assert_all_match(parts, pattern):
    assert parts and [part for part in parts if not re.fullmatch(pattern, part)] == []


def assert_true_or_cut(parts):
    assert parts
    for part in parts:
        calls = re.sub(rf"^(\[cut\](;__libc_start_main)?(;libc[^;]+)?|{START})", "", part)
        assert calls != part and any(f";{CHAIN};{leaf}".endswith(calls)
                                     for leaf in ("spin", "nap", "hit")), part


def total(by_task, tasks=None):
    return sum((stacks for task, stacks in by_task.items() if task in (tasks or by_task)),
               Counter())


def assert_boot_is_whole(machine):
    phases = [total(machine.places(f"--phase {phase}")) for phase in ("initrd", "boot")]
    print(*map(machine.describe, phases), sep="\n")
    machine.assert_true(phases[1])
    for n, share in [(stacks.total(), machine.share(stacks)) for stacks in phases]:
        assert n > 200 and share >= 0.9


class Samples:
    """What each kernel must do. A subclass has the fixture `machine`."""

    @pytest.fixture(scope="class")
    def shapes(self, machine):
        run_as(machine, SHAPES)
        # Each of its calls to a library goes through the loader's resolver.
        run_as(machine, {"unbound": "plain chain 300"}, "LD_BIND_NOT=1")
        machine.run("for _ in {1..30}; do /opt/fixed chain 3; done")
        return folded(machine.guest, "--phase runtime")

    @pytest.mark.parametrize("task", ["plain", "static", "framed", "unbound"])
    def test_each_build_has_exactly_its_calls(self, shapes, task):
        assert_all_match(only(shapes, task), f"{START};{CHAIN};(spin|nap)")

    def test_so_has_a_program_that_lives_for_milliseconds_at_a_fixed_address(self, shapes):
        assert_all_match(only(shapes, "fixed"), f"{START};{CHAIN};(spin|nap)")

    def test_a_signal_frame_leads_to_the_interrupted_function(self, shapes):
        assert_all_match(only(shapes, "signal"),
                         f"{START};main;wait_for_signal;[^;]+;handler;inner;(spin|nap)")

    def test_another_signal_stack_is_cut_at_the_interrupted_function(self, shapes):
        assert_all_match(only(shapes, "altstack"),
                         r"\[cut\];(main;)?wait_for_signal;[^;]+;handler;inner;(spin|nap)")

    def test_a_handler_lies_on_what_it_interrupted_in_its_own_thread(self, shapes):
        jobs = [part for part in only(shapes, "signalled", ["work::count"]) if "::round" in part]
        assert_all_match(jobs, r"([^;[]+;){3}work::Job::repeat;work::(Sorter|Mapper)::round;"
                               r".+;work::on_signal;work::count")

    def test_deep_recursion_is_whole_until_it_is_cut_and_says_so(self, shapes):
        below = CHAIN.removeprefix("main;") + ";(spin|nap)"
        assert_all_match(only(shapes, "deep-400"), f"{START};main;(recurse;){{400}}{below}")
        assert_all_match(only(shapes, "deep-1000"), rf"\[cut\];(recurse;){{500,}}{below}")
        # Of a stack whose top is out of reach, BPF's copy ends within roomy()'s frame.
        assert_all_match(only(shapes, "deep-20000"),
                         r"\[cut\];((recurse;)*outer;)?roomy;aligned;inner;(spin|nap)")

    def test_frame_pointers_without_tables_give_no_false_caller(self, shapes):
        print(only(shapes, "no-tables"))
        assert_true_or_cut(only(shapes, "no-tables"))

    def test_those_programs_have_no_false_caller_and_the_vdso_cuts_no_stack(self, machine, shapes):
        stacks = machine.places("--phase runtime")
        in_vdso = Counter({stack: n for stack, n in total(stacks, ["plain", "static"]).items()
                           if stack[-1][0] == "[vdso]"})
        print(machine.describe(stacks["fixed"]), machine.describe(in_vdso))
        machine.assert_true(total(stacks))
        assert machine.share(in_vdso) == 1 and machine.share(stacks["unbound"]) >= 0.9

    def test_the_boot_has_no_false_caller_and_nine_in_ten_are_whole(self, machine):
        assert_boot_is_whole(machine)

    @pytest.mark.slow
    def test_debians_programs_are_whole_at_least_as_often_as_with_perf(self, machine):
        machine.run("mkdir /run/sorting")
        ours, perfs = machine.beside_perf(DEBIAN)
        machine.run("rm -r /run/sorting")

        # perf often stops short of the entry, at main()'s caller. That is not held against it.
        near_entry = {frame for stack in machine.judge.whole(total(ours)) for frame in stack[:3]}

        def shares(tasks):
            theirs = total(perfs, tasks)
            whole = sum(n for stack, n in theirs.items()
                        if stack[0] in near_entry or machine.judge.reaches_entry(stack))
            return machine.share(total(ours, tasks)), whole / theirs.total()

        for task in TASKS:
            print(task, machine.describe(ours[task]), f"perf: {shares([task])[1]:.1%}")
        machine.assert_true(total(ours))
        for task in TASKS:
            n, share = ours[task].total(), shares([task])[0]
            assert n > 50 and share >= 0.98, task
        share, perfs_share = shares(TASKS)
        assert share >= perfs_share > 0.5


class Sleeps:
    """These need BPF."""

    @pytest.fixture(scope="class")
    def sleeps(self, machine):
        run_as(machine, {"napping": "plain hits 20", "handling": "plain signal 1",
                         "spawning": "plain spawn 5"})
        return folded(machine.guest, "--event off_cpu --last 1min")

    def test_a_sleep_has_exactly_its_calls(self, sleeps):
        assert_all_match(only(sleeps, "napping", ["nap"]), f"{START};{CHAIN};nap")
        assert_all_match(only(sleeps, "handling", ["nap"]),
                         f"{START};main;wait_for_signal;[^;]+;handler;inner;nap")

    def test_so_has_one_within_clone_which_no_table_covers(self, sleeps):
        in_clone = [stack for stack in sleeps if stack[0] == "spawning" and "kernel_clone" in stack]
        assert_all_match([";".join(stack[1:]) for stack in in_clone],
                         f"{START};main;spawn;.+;kernel_clone;.+")

    def test_nine_in_ten_of_all_sleeps_are_whole_as_status_says(self, machine):
        before = pevctl(machine.guest, "status")["user_stacks"]
        stacks = total(machine.places("--event off_cpu"))
        after = pevctl(machine.guest, "status")["user_stacks"]
        print(machine.describe(stacks), before, after)
        machine.assert_true(stacks)
        assert machine.share(stacks) >= 0.9

        whole = machine.judge.whole(stacks).total()
        unjudged = sum(n for stack, n in stacks.items() if stack[0][0] == "[folded]")
        assert before["sleeps_whole"] - unjudged <= whole <= after["sleeps_whole"]


class Go:
    """It comes last, for the judge of the other tests knows only C's ways."""

    @pytest.mark.parametrize("build", GO_BUILDS)
    def test_a_go_program_has_exactly_its_calls(self, machine, build):
        run_as(machine, {build: f"{build} 400"})
        stacks = folded(machine.guest, "--phase runtime")
        assert_all_match(only(stacks, build, ["main.spin"]), "runtime.goexit[^;]*;runtime.main;"
                         "main.main;main.outer;main.roomy;main.inner;main.spin")


class Secrets:
    def test_a_secret_on_a_stack_gets_into_no_file_and_no_core_dump(self, machine):
        assert secrecy.files_with_secret(machine) == {secrecy.OWN_CORE}


class TestPatched(Go, Secrets, Sleeps, Samples):
    @pytest.fixture(scope="class")
    def machine(self, boot_any, build_dir, tmp_path_factory, fast_kernel):
        with booted(boot_any, build_dir, tmp_path_factory.mktemp("unwind"), fast_kernel) as machine:
            yield machine


@pytest.mark.slow
class TestStock(Go, Sleeps, Samples):
    @pytest.fixture(scope="class")
    def machine(self, boot_any, build_dir, tmp_path_factory):
        with booted(boot_any, build_dir, tmp_path_factory.mktemp("unwind"), "stock") as machine:
            yield machine


@pytest.mark.slow
def test_nine_in_ten_are_whole_in_a_stock_boot_at_the_speed_of_a_real_machine(
        boot_any, build_dir, tmp_path):
    """Only then has the time without a daemon, when no mapping is recorded, its true weight."""
    with booted(boot_any, build_dir, tmp_path, "stock", hz=19, shift=0) as machine:
        assert_boot_is_whole(machine)
