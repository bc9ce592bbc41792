# SPDX-License-Identifier: GPL-2.0
"""Faults under load, each a trial.Fault. The tests run them too, at small sizes."""

import random

from ..guest import Guest
from . import trial
from .books import (AWAIT_START, CALLS, FOREVER, STRESS, kept, numbers, pevctl, require,
                    under_load)
from .request import Run

PEVD = "$(systemctl show -P MainPID pevd)"
DROP_IN = "/run/systemd/system/pevd.service.d/soak.conf"


def _cycle(guest: Guest, seed: int, cycles: int) -> list[int]:
    """Returns the rounds of perf, the lines that ftrace has, and pmu-calls's figures."""
    return numbers(guest, f"""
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
            done, = numbers(guest, f"{STRESS} kills {seed} {n}", 20 * n)
    finally:
        guest.run(f"rm {DROP_IN}; systemctl daemon-reload")

    require(books.lost == 0 or guest.kernel.endswith("debug"), str(books))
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
            books.made, = numbers(guest, f"""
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
            totals.append(numbers(guest, f"""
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
    first = numbers(guest, script, 0)
    with kept(guest) as books:
        books.made, = numbers(guest, f"{STRESS} forks {seed} {n}", n / 10)
    last = numbers(guest, script, 0)

    require(last[0] - first[2] <= last[1] - first[1] <= last[2] - first[0],
            f"/proc/stat and pevd disagree on the forks: {first}, then {last}")
    return f"{n} forks; {books}; {_resident(guest)}"


def flood(guest: Guest, seed: int, n: int) -> str:
    with kept(guest) as books:
        books.made = sum(numbers(guest, f"""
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


RUNS: dict[str, Run] = {
    "hotplug": trial.of(hotplug, 2000, cpus=3),
    "kills": trial.of(kills, 500),
    "restarts": trial.of(restarts, 20),
    "overflow": trial.of(overflow, 20),
    "calls": trial.of(calls, 2_000_000),
    "forks": trial.of(forks, 50_000),
    "flood": trial.of(flood, 2_000_000),
    "memory": trial.of(memory, 10),
}
