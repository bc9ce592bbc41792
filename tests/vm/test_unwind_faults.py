# SPDX-License-Identifier: GPL-2.0
"""User stacks while processes die, files break and copies are not to be had."""

import random
import re

import pytest

from driving import KILL_PEVD, PID, eventually, folded, journal, pevctl, snapshot
from pevdev import proc
from test_unwind import START, Secrets, assert_all_match, assert_true_or_cut, only, total
from unwinding import booted

pytestmark = pytest.mark.slow

UNWINDER = "pgrep -x pevd-unwind"
PACED = f"{START};main;pace;hit"


@pytest.fixture(scope="module", params=["patched", "stock"])
def calm(request, boot_any, build_dir, tmp_path_factory, fast_kernel):
    """Two CPUs at the default rate, for which the rings are made."""
    scratch = tmp_path_factory.mktemp("calm")
    kernel = fast_kernel if request.param == "patched" else request.param
    with booted(boot_any, build_dir, scratch, kernel, hz=19, shift=None) as machine:
        yield machine


def hits_of(machine, script, task="plain"):
    """Each hit must be in the profile once. Returns their stacks."""
    def books():
        now = snapshot(machine.guest)
        assert now["Lost"]["hits"] == 0
        return now["Counts"]["hits"], folded(machine.guest, "--event hits")

    count, stacks = books()
    machine.run(script, 600)
    new_count, new_stacks = books()
    assert (new_stacks - stacks).total() == new_count - count > 0
    return new_stacks - stacks


def while_pacing(machine, script):
    parts = only(hits_of(machine, f"""
        rm -f /run/stop; /opt/plain pace 0 /run/stop >/run/paced & pacer=$!
        sleep 1; {script}
        touch /run/stop; wait $pacer"""), "plain")
    print(parts)
    return parts, int(machine.run("cat /run/paced").stdout)


def fresh_daemon(machine):
    """It starts pevd-unwind only so often."""
    machine.run(f"systemctl restart pevd; until {UNWINDER}; do sleep 0.2; done")


def test_each_stack_is_there_once_and_whole_across_kills_of_the_daemon(calm):
    parts, n = while_pacing(calm, f"""
        for i in 1 2 3 4; do
            {KILL_PEVD}; until {PID} && {UNWINDER}; do sleep 0.1; done; sleep 0.$((i * 2))
        done""")
    assert_all_match(parts, PACED)
    assert parts.total() == n


def test_each_stack_is_there_once_and_whole_across_kills_of_the_unwinder(calm):
    fresh_daemon(calm)
    parts, n = while_pacing(calm, f"""
        for i in 1 2 3; do
            pid=$({UNWINDER}); kill -9 $pid
            until [ ! -e /proc/$pid ] && {UNWINDER}; do sleep 0.1; done; sleep 0.$((i * 3))
        done""")
    assert_all_match(parts, PACED)
    assert parts.total() == n


def test_an_unwinder_that_hangs_is_replaced_and_no_stack_suffers(calm):
    fresh_daemon(calm)
    parts, n = while_pacing(calm, f"""
        pid=$({UNWINDER}); kill -STOP $pid; while [ -e /proc/$pid ]; do sleep 0.2; done""")
    assert_all_match(parts, PACED)
    assert parts.total() == n
    assert any("pevd-unwind has hung" in entry["MESSAGE"] for entry in journal(calm.guest, ""))


def test_if_each_one_hangs_the_daemon_goes_on_with_cut_stacks_and_says_why(calm):
    fresh_daemon(calm)
    daemon = calm.run(PID).stdout
    parts, n = while_pacing(calm, """
        until pevctl status --json | jq -e '.unavailable.user_stacks | test("hung")?'; do
            pkill -STOP -x pevd-unwind || true; sleep 0.5
        done
        sleep 1; pevctl counts""")
    assert parts.total() < n
    cut = [stack for stack in folded(calm.guest, "--event hits") if stack[1] == "[cut]"]
    assert ("plain", "[cut]", "syscall") in [stack[:3] for stack in cut]

    eventually(calm.guest, lambda: "user_stacks" not in pevctl(calm.guest, "status")["unavailable"])
    assert_all_match(while_pacing(calm, "true")[0], PACED)
    assert calm.run(PID).stdout == daemon


def section(path, name):
    """Its offset and size."""
    found = re.search(rf" {re.escape(name)} +\w+ +\w+ (\w+) (\w+)",
                      proc.output(["readelf", "-SW", path]))
    return int(found[1], 16), int(found[2], 16)


@pytest.mark.parametrize("name", [".eh_frame", ".eh_frame_hdr"])
def test_a_garbled_table_gives_no_false_caller(calm, name):
    fresh_daemon(calm)
    start, size = section(calm.programs / "plain", name)
    build_id = section(calm.programs / "plain", ".note.gnu.build-id")[0] + 16
    script = "mkdir -p /run/garbled; cd /run/garbled\n"
    for seed in range(8):
        data = bytearray((calm.programs / "plain").read_bytes())
        dice, spared = random.Random(f"{name}{seed}"), seed * size // 8
        data[start + spared:start + size] = dice.randbytes(size - spared)
        data[build_id:build_id + 20] = dice.randbytes(20)
        script += (f"mkdir -p {seed}{name}; basenc -d --base16 <<<{data.hex().upper()} "
                   f">{seed}{name}/garbled; chmod +x */garbled; {seed}{name}/garbled hits 10\n"
                   "pevctl counts\n")

    parts = only(hits_of(calm, script), "garbled")
    print(parts)
    assert parts.total() == 80
    assert_true_or_cut(parts)
    assert "user_stacks" not in pevctl(calm.guest, "status")["unavailable"]


def test_a_file_that_is_truncated_while_it_runs_harms_no_other_stack(calm):
    """The kernel allows that if the loader was asked to run it."""
    fresh_daemon(calm)
    daemon = calm.run(PID).stdout
    parts, n = while_pacing(calm, """
        ulimit -c 0
        for size in 0 64 4096 8192 8500 12288; do
            cp /opt/fixed /run/victim$size
            /lib64/ld-linux-x86-64.so.2 /run/victim$size pace 0 /run/never & victim=$!
            sleep 0.7; truncate -s $size /run/victim$size; pevctl counts
            kill $victim || true; wait $victim || true
        done""")
    assert_all_match(parts, PACED)
    assert parts.total() == n and calm.run(PID).stdout == daemon


def test_a_file_system_can_be_unmounted_once_its_program_has_ended(calm):
    """Half of the times, pevd is busy with that program's samples just then."""
    stacks = hits_of(calm, """
        mkdir -p /run/media
        for i in {1..40}; do
            mount -t tmpfs tmpfs /run/media; cp /opt/fixed /run/media
            /run/media/fixed hits 5
            if ((i % 2)); then pevctl counts; else pevctl counts & sleep 0.0$((i / 4 % 10)); fi
            umount /run/media; wait
        done""")
    parts = only(stacks, "fixed")
    print(parts)
    assert stacks.total() == 200
    assert_true_or_cut(parts)


class TestSecrets(Secrets):
    @pytest.fixture(scope="class")
    def machine(self, calm):
        fresh_daemon(calm)
        return calm


def test_without_copies_frame_pointers_count_only_where_a_table_vouches_for_them(
        boot_any, build_dir, tmp_path, fast_kernel):
    with booted(boot_any, build_dir, tmp_path, fast_kernel, "perf_persistent_stacks=0") as machine:
        for build in "plain", "no-tables":
            assert set(only(hits_of(machine, f"/opt/{build} hits 20"), build)) == set()
        machine.run("/opt/plain chain 300; /opt/no-tables chain 300; /opt/framed chain 500")
        framed = only(folded(machine.guest), "framed")
        stacks = total(machine.places())
        print(framed, machine.share(stacks))

        assert "[cut];aligned;inner;spin" in framed
        assert_true_or_cut(framed)
        machine.assert_true(stacks)


def test_under_lockdown_a_stock_kernel_gives_no_false_caller(boot_any, build_dir, tmp_path):
    with booted(boot_any, build_dir, tmp_path, "stock", "lockdown=confidentiality") as machine:
        machine.run("/opt/plain chain 1000")
        assert_true_or_cut(only(folded(machine.guest), "plain"))
        machine.assert_true(total(machine.places()))
        status = pevctl(machine.guest, "status")
        assert "lockdown" in status["unavailable"]["user_stacks"]
        assert "fallback" not in status["events"]["cpu_clock"]
