# SPDX-License-Identifier: GPL-2.0
"""
Faults, under load. Each takes a guest that has the event of books.HITS, a seed and a size, raises
if something is wrong, and returns what it did. The tests run them too, at small sizes.
"""

import random
import time
from collections.abc import Callable

from .. import guest as guests
from .. import image, qemu, splats
from ..guest import Guest, GuestError
from ..ui import say
from .books import AWAIT_START, FOREVER, HITS, PROGRAMS, Broken, kept, pevctl, require, under_load
from .request import Request, Run

Fault = Callable[[Guest, int, int], str]

STRESS = f"{PROGRAMS}/stress"
CALLS = f"{PROGRAMS}/pmu-calls"
PEVD = "$(systemctl show -P MainPID pevd)"
CPU = "/sys/devices/system/cpu/cpu"
DROP_IN = "/run/systemd/system/pevd.service.d/soak.conf"


def _numbers(guest: Guest, script: str, seconds: float) -> list[int]:
    return [int(word) for word in guest.run(script, 120 + seconds).stdout.split()]


def _cycle(guest: Guest, seed: int, cycles: int) -> list[int]:
    """Returns the rounds of perf, the lines that ftrace has, and pmu-calls's figures."""
    return _numbers(guest, f"""
        cd /sys/kernel/tracing; rm -f /run/stop
        echo 'perf_event_*_cpu' 'perf_persistent_*' >set_ftrace_filter
        echo function >current_tracer; echo sched:sched_process_exec >set_event
        trap 'touch /run/stop; echo nop >current_tracer; : >set_event; : >set_ftrace_filter' EXIT

        # perf fails if a CPU goes while it opens its events, so only its successes are counted.
        (n=0; until [ -e /run/stop ] && ((n)); do
            perf record -q -a -g -B -N --no-bpf-event --synth=no -F 99 -o /run/perf.data \
                -e cpu-clock -e sched:sched_process_exec -- sleep 3 2>/dev/null && ((++n)) || :
        done; rm -f /run/perf.data*; echo $n) & perf=$!
        nice {CALLS} reader {seed} {FOREVER} >/run/calls & reader=$!
        {AWAIT_START}

        {STRESS} hotplug {seed} {cycles} >/dev/null
        kill $reader; wait $reader; touch /run/stop; wait $perf
        grep -c perf_event_exit_cpu trace; cat /run/calls""", 10 * cycles)


def hotplug(guest: Guest, seed: int, cycles: int) -> str:
    """pevd is stopped for the last tenth, since only then can another reader map the rings."""
    before = guest.run("dmesg").stdout.count("is now offline")
    alone = max(cycles // 10, 1)
    with under_load(guest, seed) as books:
        first = _cycle(guest, seed, max(cycles - alone, 1))
        guest.run("systemctl stop pevd")
        second = _cycle(guest, seed + 1, alone)
        guest.run("systemctl start pevd")
    rounds, traced, calls, views, rings, _ = (a + b for a, b in zip(first, second))
    done = guest.run("dmesg").stdout.count("is now offline") - before

    require(done >= cycles and traced > 0 and views > 0,
            f"{done} cycles, {traced} traced, {views} views")
    return (f"{done} cycles, beside {rounds} runs of perf record, ftrace, and {calls} calls of a "
            f"reader that opened {views} views and mapped {rings} rings; {books}")


def kills(guest: Guest, seed: int, n: int) -> str:
    guest.run(f"""
        mkdir -p $(dirname {DROP_IN}); printf '[Service]\\nRestartSec=10ms\\n' >{DROP_IN}
        systemctl daemon-reload""")
    try:
        with under_load(guest, seed) as books:
            done, = _numbers(guest, f"{STRESS} kills {seed} {n}", 20 * n)
    finally:
        guest.run(f"rm {DROP_IN}; systemctl daemon-reload")

    require(books.lost == 0 or guest.kernel == "debug", str(books))
    return f"{done} kills; {books}"


def restarts(guest: Guest, seed: int, rounds: int) -> str:
    commands = rounds * ["restart dbus.socket dbus.service", "restart systemd-journald",
                         "daemon-reexec", "reload pevd"]
    random.Random(seed).shuffle(commands)
    pid = guest.run(f"echo {PEVD}").stdout
    with under_load(guest, seed) as books:
        for command in commands:
            # The first, for systemd's start limit. The last waits until pevd has its name again.
            guest.run(f"""
                systemctl reset-failed; systemctl {command}
                until busctl call org.pevd / org.freedesktop.DBus.Peer Ping; do sleep 0.2; done""")

    require(guest.run(f"echo {PEVD}").stdout == pid, "pevd has been restarted")
    require(books.lost == 0, str(books))
    return f"{rounds} each of a new bus, a new journald, daemon-reexec and a reload; {books}"


def overflow(guest: Guest, seed: int, rounds: int) -> str:
    """A stopped daemon is in turn continued and killed."""
    # A hit's record has more bytes than this, so one CPU or another must lose some.
    hits = pevctl(guest, "status")["cost"]["ring_bytes"] // 128
    lost = 0
    for number in range(rounds):
        with kept(guest) as books:
            books.made, = _numbers(guest, f"""
                pid={PEVD}; kill -STOP $pid; {STRESS} flood {seed} {hits}
                kill -{"KILL" if number % 2 else "CONT"} $pid
                until busctl call org.pevd / org.freedesktop.DBus.Peer Ping; do sleep 0.2; done
                """, hits / 100)
        require(books.samples > 0 and books.lost > 0, str(books))
        lost += books.lost
    return f"{rounds} overflows, of {hits} hits each; {lost} lost in all"


def calls(guest: Guest, seed: int, n: int) -> str:
    """Half of them with pevd stopped, which then finds the rings as they have been left."""
    totals = []
    with under_load(guest, seed) as books:
        for number, verb in enumerate(["stop", "start"]):
            totals.append(_numbers(guest, f"""
                {CALLS} root {seed + number} {n // 4} >/run/calls & root=$!
                {CALLS} user {seed + number + 2} {n // 4}; wait $root; cat /run/calls
                systemctl {verb} pevd""", n / 100))
    done, views, rings, _ = (sum(row[i] + row[i + 4] for row in totals) for i in range(4))

    require(views > 0 and rings > 0, f"{views} views, {rings} rings")
    return f"{done} calls, which opened {views} views and mapped {rings} rings; {books}"


def forks(guest: Guest, seed: int, n: int) -> str:
    script = """
        grep ^processes /proc/stat | cut -d ' ' -f 2
        pevctl --json counts | jq .counts.sched_process_fork
        grep ^processes /proc/stat | cut -d ' ' -f 2"""
    first = _numbers(guest, script, 0)
    with kept(guest) as books:
        books.made, = _numbers(guest, f"{STRESS} forks {seed} {n}", n / 10)
    last = _numbers(guest, script, 0)

    require(last[0] - first[2] <= last[1] - first[1] <= last[2] - first[0],
            f"/proc/stat and pevd disagree on the forks: {first}, then {last}")
    return f"{n} forks; {books}; {_resident(guest)}"


def flood(guest: Guest, seed: int, n: int) -> str:
    with kept(guest) as books:
        books.made = sum(_numbers(guest, f"""
            for _ in 1 2; do {STRESS} flood {seed} {n // 2} & done; wait""", n / 200))
    require(books.made == n // 2 * 2 and books.samples > 0, str(books))
    return f"{books}; {_resident(guest)}"


def memory(guest: Guest, seed: int, rounds: int) -> str:
    pid = guest.run(f"echo {PEVD}").stdout
    before = pevctl(guest, "status")["events"]["mark_victim"]["samples"]
    with under_load(guest, seed) as books:
        guest.run(f"{STRESS} hogs {seed} {rounds}", 120 * rounds)
    victims = pevctl(guest, "status")["events"]["mark_victim"]["samples"] - before

    require(victims >= rounds, f"{victims} of {rounds} OOM kills were recorded")
    require(guest.run(f"echo {PEVD}").stdout == pid, "pevd has been restarted")
    return f"{rounds} times out of memory, {victims} victims recorded; {books}"


def _resident(guest: Guest) -> str:
    return f"pevd then had {pevctl(guest, 'status')['cost']['resident_bytes'] >> 10} KiB resident"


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
        left, books.made = _numbers(guest, f"""
            echo {nth} >/proc/$$/fail-nth; echo 1 >{CPU}{cpu}/online
            read -r left </proc/$$/fail-nth; echo 0 >/proc/$$/fail-nth; echo $left
            taskset -c {cpu} {STRESS} flood 1 20; echo 0 >{CPU}{cpu}/online""", 0)
    return left == 0, books.lost


def allocations(guest: Guest, seed: int, n: int) -> str:
    """It needs small rings, and the CPUs 2 and 3 never to have been up."""
    require(guest.kernel == "debug", "only the debug kernel can fail allocations")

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
        done, _, _, failed_calls = _numbers(guest, f"""
            systemctl stop pevd; {CALLS} faults {seed} {n}; systemctl start pevd""", n / 100)
    require(failed_calls > 0, "no allocation failed")
    return f"{failures} failed as a CPU came up, and {failed_calls} in {done} calls; {books}"


def _run(fault: Fault, full: int, cpus: int = 2, append: str = "") -> Run:
    def run(request: Request) -> bool:
        machine = qemu.Machine(kernel=request.kernel, cpus=cpus,
                               append=f"{HITS} systemd.mask=pevd-record.service {append}")
        built = image.build(machine.kernel)
        say(f"{fault.__name__}: booting the {machine.kernel} kernel")
        with guests.boot(machine, built) as guest:
            start = time.monotonic()
            try:
                text, good = fault(guest, request.seed, request.scaled(full)), True
            except (Broken, GuestError) as error:
                text, good = f"FAILED: {error}", False
            log = guest.run("dmesg").stdout if guest.alive else ""
            if report := splats.first(log) or splats.first(guest.console()):
                text, good = f"{text}\nFAILED: the kernel reported a bug:\n{report}", False

        print(f"{fault.__name__} ({request.kernel} kernel, seed {request.seed}, "
              f"{time.monotonic() - start:.0f} s): {text}", flush=True)
        return good

    return run


RUNS: dict[str, Run] = {
    "hotplug": _run(hotplug, 2000, cpus=3),
    "kills": _run(kills, 500),
    "restarts": _run(restarts, 20),
    "overflow": _run(overflow, 20),
    "calls": _run(calls, 2_000_000),
    "forks": _run(forks, 50_000),
    "flood": _run(flood, 2_000_000),
    "memory": _run(memory, 10),
    "allocations": _run(allocations, 100_000, cpus=4, append="maxcpus=2 perf_persistent_ring=64K"),
}
