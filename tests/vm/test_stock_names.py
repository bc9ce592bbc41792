# SPDX-License-Identifier: GPL-2.0
"""Debian's own kernel: the task, the stack and the weight that each sample gets."""

import re

import pytest

from driving import PROGRAMS, eventually, folded, pevctl, python, snapshot, top, weight_in
from stock_guest import add_event, new_program, run_two_programs_under_one_pid, without_pevd

pytestmark = pytest.mark.background


def test_what_began_and_ended_while_no_daemon_ran_has_its_names_and_never_others(stock):
    ids = {name: new_program(stock, f"/run/{name}") for name in ("brief", "nearby", "replaced")}
    without_pevd(stock, f"""
        systemd-run --quiet --wait --unit=brief /run/brief own-hit 11
        cd /run; ./nearby own-hit 12; ./nearby hit 7; sleep 20 &>/dev/null &
        /run/replaced own-hit 13; rm /run/replaced; cp {PROGRAMS}/beta /run/replaced
        jq -n '[range(100000)] | add'""")
    stacks = folded(stock, "--event hits")

    assert [weight_in(stacks, "alpha_own_hit", task) for task in ids] == [11, 12, 0]
    # Nothing says where its files were mapped, so its callers cannot be known.
    assert stacks["nearby", "[cut]", "syscall"] == 7
    assert top(stock, "--event hits --by unit")["brief.service"] == 11
    (stack, weight), = ((stack, n) for stack, n in stacks.items() if stack[0] == "replaced")
    assert weight == 13 and any(frame.startswith(ids["replaced"] + "+0x") for frame in stack)
    assert weight_in(stacks, "beta_own_hit", "replaced") == 0
    # No other process has this library.
    assert any(stack[0] == "jq" and stack[-1].startswith(("jv_", "jq_", "libjq.so"))
               for stack in folded(stock, "--phase runtime"))

    stock.run("rm /run/brief")
    assert weight_in(folded(stock, "--event hits"), "alpha_own_hit", "brief") == 11


def test_samples_have_their_task_stack_and_weight(stock):
    stock.run(f"{PROGRAMS}/beta hit 100")
    assert weight_in(folded(stock, "--event hits"), "beta_hit", "beta") == 100
    weight = sum(top(stock, "--event tenth --by task").values())
    assert weight == 10 * snapshot(stock)["Samples"]["tenth"]


def test_a_reused_pid_has_the_name_of_the_program_that_has_it_now(stock):
    run_two_programs_under_one_pid(stock)


def test_perf_record_of_a_command_has_its_names_beside_pevd(stock):
    """Older kernels would flag its records of mappings as they do pevd's."""
    text = stock.run(f"""
        cd /tmp
        perf record -q -e cpu-clock -B -N --no-buildid-mmap --no-bpf-event -o data \
            {PROGRAMS}/alpha burn 0.2
        perf script --no-inline -i data -F ip,sym --show-mmap-events""", timeout=300).stdout
    inode = stock.run(f"stat -c %i {PROGRAMS}/alpha").stdout.strip()
    assert "alpha_seventy" in text
    assert re.search(rf"MMAP2 .* \w+:\w+ {inode} \d+\]: r-xp {PROGRAMS}/alpha", text)


def test_a_kernel_worker_is_not_named_after_the_queue_that_it_once_served(stock):
    workers = [task for task in top(stock, "--phase boot --by task") if task.startswith("kworker/")]
    assert workers
    assert [task for task in workers if re.match(r"kworker/[^R].*[-+]", task)] == []


@pytest.mark.slow
def test_modules_that_come_while_no_daemon_runs_have_their_records_and_their_own_frames(stock):
    """Each logs a line from its init function, and the second takes the first one's place."""
    add_event(stock, "lines", "Source=printk:console", "Stack=yes")
    before = snapshot(stock)
    without_pevd(stock, "modprobe loop; udevadm settle; rmmod loop; modprobe brd rd_nr=0")
    snapshot(stock)
    stock.run("modprobe dummy")
    now = snapshot(stock)
    stacks = folded(stock, "--event lines")

    assert [now[key]["module_load"] - before[key]["module_load"]
            for key in ("Counts", "Samples", "Lost")] == [3, 3, 0]
    assert [event["fields"]["name"] for event in pevctl(stock, "events module_load")["events"][-3:]
            ] == ["loop", "brd", "dummy"]
    assert weight_in(stacks, "do_one_initcall") == 2
    assert sum(n for stack, n in stacks.items() if "brd" in " ".join(stack)) == 1
    assert weight_in(stacks, "brd_init") == 1


@pytest.mark.slow
def test_a_weighted_tracepoint_at_a_bounded_rate_keeps_its_whole_weight(stock):
    add_event(stock, "ran", "Source=sched:sched_stat_runtime", "Hz=5")
    stock.run(f"{PROGRAMS}/alpha burn 1")
    weight = sum(top(stock, "--event ran --by task").values())
    now = snapshot(stock)
    seconds = (now["TimeNs"] - now["SinceNs"]["ran"]) / 1e9

    assert 0.5e9 < weight <= now["Counts"]["ran"]
    assert 5 <= now["Samples"]["ran"] <= 2 * (5 * seconds + 2)


def test_a_system_calls_sample_ends_in_its_caller(stock):
    new_program(stock, "/run/caller")
    stock.run("/run/caller hit 3")
    assert {stack[-1] for stack in folded(stock, "--event hits") if stack[0] == "caller"} == {
        "syscall"}


def test_a_new_kernel_thread_has_its_own_name_and_not_its_parents(stock):
    add_event(stock, "commits", "Source=jbd2:jbd2_start_commit", "Period=1")
    device = stock.run("""
        cd /run; mkfs.ext4 -q image 8M >&2; mkdir mounted; mount -o loop image mounted
        touch mounted/file; sync -f mounted; findmnt -n -o SOURCE mounted""").stdout.strip()
    tasks = top(stock, "--event commits --by task")
    stock.run("umount /run/mounted")

    assert f"jbd2/{device.removeprefix('/dev/')}-8" in tasks and "kthreadd" not in tasks


def test_a_bpf_program_keeps_its_name_across_a_gap(stock):
    symbols = python(stock, """
        def restart():
            subprocess.run("systemctl restart pevd; until pevctl status; do sleep 0.2; done",
                           shell=True, check=True, stdout=subprocess.DEVNULL)
            with open("/proc/kallsyms") as lines:
                print(json.dumps([line.split()[2] for line in lines if "bpf_prog_" in line]))
        bpf_spin("earlier", 1.5, restart)""")
    name, = (symbol for symbol in symbols if symbol.endswith("_earlier"))
    assert weight_in(folded(stock, "--phase runtime"), name) > 0.5e9


def test_a_process_whose_first_thread_has_exited_keeps_its_names_across_a_gap(stock):
    pid = stock.run("""
        python3 -c 'if True:
            import ctypes, os, threading, time
            def hit():
                while not os.path.exists("/run/go"): time.sleep(0.1)
                while True: os.sched_rr_get_interval(0); time.sleep(0.1)
            open("/proc/self/comm", "w").write("headless")
            threading.Thread(target=hit, name="headless").start()
            ctypes.CDLL(None).syscall(60, 0)' & echo $!
        until grep -q zombie /proc/$!/status; do sleep 0.1; done
        systemctl restart pevd; touch /run/go""").stdout.strip()
    try:
        eventually(stock, lambda: any(
            stack[0] == "headless" and "sched_rr_get_interval" in stack
            for stack in folded(stock, "--event hits")), 30)
    finally:
        stock.run(f"kill {pid}; while [ -e /proc/{pid} ]; do sleep 0.1; done")
