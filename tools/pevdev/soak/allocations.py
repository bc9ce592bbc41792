# SPDX-License-Identifier: GPL-2.0
"""The kernel's allocations fail: in its set-up, as a CPU comes up, and in calls on the PMU."""

import functools
import random
import re
import tempfile
from pathlib import Path

from .. import apt, image, packages, proc
from .. import guest as guests
from ..guest import Guest
from ..kernel import Kernel
from ..ui import DevError, say
from . import trial
from .books import (CALLS, EXACT, STRESS, kept, numbers, pevctl, require, require_whole,
                    under_load)
from .request import Request, Run

CPU = "/sys/devices/system/cpu/cpu"
# With the defaults and books.HITS, one of each kind that the set-up allocates for.
KINDS = ("perf_persistent=major-faults,name=major,period=1 perf_persistent=cycles "
         "perf_persistent=ftrace:function,func=kernel_clone,name=clones,period=1 "
         "perf_persistent=no:such perf_persistent_graph=do_one_initcall")
SET_UP_BOOTS = 6


def _fail_only_under(guest: Guest, function: str | None) -> None:
    bounds = f"$(grep -A 1 ' {function}$' /proc/kallsyms | cut -d ' ' -f 1)"
    guest.run(f"""
        set -- {bounds if function else "0 ffffffffffffffff"}; cd /sys/kernel/debug
        for kind in failslab fail_page_alloc; do
            echo N >$kind/ignore-gfp-wait; echo 0 >$kind/verbose
            echo "0x$1" >$kind/require-start; echo "0x$2" >$kind/require-end
        done
        echo N >fail_page_alloc/ignore-gfp-highmem; echo 0 >fail_page_alloc/min-order""")


def _come_up_short(guest: Guest, cpu: int, nth: int) -> tuple[bool, int]:
    """Returns whether there was an nth allocation to fail, and how many hits were lost."""
    with kept(guest) as books:
        left, books.made = numbers(guest, f"""
            echo {nth} >/proc/$$/fail-nth; echo 1 >{CPU}{cpu}/online
            read -r left </proc/$$/fail-nth; echo 0 >/proc/$$/fail-nth; echo $left
            taskset -c {cpu} {STRESS} flood 1 20; echo 0 >{CPU}{cpu}/online""", 0)
    return left == 0, books.lost


def allocations(guest: Guest, seed: int, n: int) -> str:
    """It needs small rings, and the CPUs 2 and 3 never to have been up."""
    require(guest.kernel.endswith("debug"), "only the debug kernel can fail allocations")

    # A CPU asks again for the ring that it lacks whenever it comes up. The second CPU's first
    # failure comes after the last page of its samples, and so hits its ring of rare events.
    _fail_only_under(guest, "pev_ring_prepare_cpu")
    failures = 0
    for cpu, places in (2, [*range(1, 6), 10]), (3, [30, 1, 2, 40]):
        for nth in places:
            failed, lost = _come_up_short(guest, cpu, nth)
            require(failed and lost == (20 if cpu == 2 else 0),
                    f"CPU {cpu}, allocation {nth}: {failed=}, {lost=}")
            failures += 1
        require(_come_up_short(guest, cpu, 1000) == (False, 0), f"CPU {cpu} has no ring")

    _fail_only_under(guest, None)
    with under_load(guest, seed) as books:
        done, _, _, failed_calls = numbers(guest, f"""
            systemctl stop pevd; {CALLS} faults {seed} {n}; systemctl start pevd""", n / 100)
    require(failed_calls > 0, "no allocation failed")
    return f"{failures} failed as a CPU came up, and {failed_calls} in {done} calls; {books}"


def _fail_in_set_up(kernel: Kernel, stub: Path, guest: Guest) -> None:
    """
    failslab= cannot be confined to one function before debugfs is there. So a debugger raises
    its probability, the first member of its state, for as long as that function runs.
    """
    symbols = {name: f"0x{address}" for address, _, name in map(
        str.split, (kernel.folder / "System.map").read_text().splitlines())}
    probability = f"*(long *){symbols['failslab']}"
    commands = [
        f"shell until [ -S {stub} ]; do sleep 0.1; done", f"target remote {stub}",
        f"thbreak *{symbols['perf_persistent_init']}", "continue", f"set {probability} = 100",
        "thbreak **(long *)$rsp", "continue", f"set {probability} = 0", "detach",
    ]
    proc.run(["timeout", "600", "gdb", "-batch", "-nx", *(f"-ex={line}" for line in commands)])
    guest.wait_for_boot()


def _what_is_left(guest: Guest, interval: int) -> str:
    """Whatever the kernel does run is whole, and pevd runs."""
    log = guest.run("dmesg").stdout
    failed = log.count("FAULT_INJECTION: forcing a failure")
    require(failed > 0, "no allocation failed")

    running = sum(map(int, re.findall(r"persistent: (\d+) events running", log)))
    listed = guest.run("ls /sys/bus/event_source/devices/persistent/events", check=False)
    names = set(listed.stdout.split())
    require(len(names) == running, f"{running} events run, and sysfs has {names}")

    made, = numbers(guest, f"{STRESS} hits 1 500", 0)
    events = pevctl(guest, "status")["events"]
    require("hits" not in names or events["hits"]["count"] == made, f"{made} hits: {events}")
    require_whole(events, names & set(EXACT))

    if "sched_switch" in names:
        before, switches, after = numbers(guest, """
            grep ^ctxt /proc/stat | cut -d ' ' -f 2
            pevctl --json counts | jq .counts.sched_switch
            grep ^ctxt /proc/stat | cut -d ' ' -f 2""", 0)
        require(before <= switches <= after, f"{switches} switches, not {before} to {after}")
    return f"one in {interval} failed, {failed} in all; {len(names)} events ran"


def _set_up(request: Request) -> bool:
    if not request.kernel.endswith("debug"):
        raise DevError("only the debug kernel can fail allocations; leave out --kernel")
    apt.install(packages.DEBUGGER)
    built = image.build(request.kernel)

    # First all of them, which leaves no PMU. A short interval leaves few events.
    intervals = [1, *random.Random(request.seed).sample(range(4, 40), 35)]
    good = True
    for interval in intervals[:request.scaled(SET_UP_BOOTS)]:
        say(f"set-up: booting with one allocation in {interval} failing")
        with tempfile.TemporaryDirectory() as folder:
            stub = Path(folder, "gdb")
            machine = trial.machine(request, 2, f"nokaslr failslab={interval},0,0,-1 {KINDS}",
                                    ["-S", "-gdb", f"unix:{stub},server=on,wait=off"])
            with guests.boot(machine, built,
                             functools.partial(_fail_in_set_up, built.kernel, stub)) as guest:
                good &= trial.judge("set-up", guest, request.seed,
                                    functools.partial(_what_is_left, guest, interval))
    return good


RUNS: dict[str, Run] = {
    "allocations": trial.of(allocations, 100_000, cpus=4,
                            append="maxcpus=2 perf_persistent_ring=64K"),
    "set-up": _set_up,
}
