# SPDX-License-Identifier: GPL-2.0
"""What one hit adds to the code that is hit, and what draining one sample costs."""

import base64
import functools
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .. import image, kernel, paths, qemu
from ..ui import DevError
from . import meter
from .meter import CPUTIME, LOOP, PROGRAMS, Metered, Options
from .table import Figure, Row

ROUNDS = {"getppid": 200_000, "getuid": 200_000, "getgid": 200_000, "fault": 100_000}
SAMPLES, STACKS, FRAMES = 50_000, 256, 16

TRACEPOINT = "raw_syscalls:sys_enter"
# Each has several names, of which ftrace knows one.
COUNTED, TIMED = "*_sys_getuid", "*_sys_getgid"
SAMPLED = "syscalls:sys_enter_sched_get_priority_min"
TRACING = "/sys/kernel/tracing"

COUNTING = " ".join([
    "perf_persistent=clear", f"perf_persistent={TRACEPOINT}", "perf_persistent=page-faults",
    f"perf_persistent=ftrace:function,func={COUNTED},name=calls", f"perf_persistent_graph={TIMED}"])
RUNNING = "perf_persistent: 3 events running"
SAMPLING = f"perf_persistent={SAMPLED},name=deep,stack"
# Frame pointers, as with `perf record -g`. No kernel copies stacks at this rate.
NO_COPIES = "perf_persistent_stacks=0"
# Only while nothing else wants the CPU, so that no ring overflows.
SAMPLE = f"chrt --idle 0 {LOOP} stack {{n}} {STACKS}"

Costs = dict[str, Figure]


@contextmanager
def bare_guest(title: str, append: str, options: Options,
               setup: image.Setup = image.Setup()) -> Iterator[Metered]:
    machine = qemu.Machine(kernel=options.kernel, setup=setup, cpus=1,
                           append=f"{meter.BARE} {append}")
    with meter.boot(title, machine, options) as guest:
        yield guest


def loop(guest: Metered, kind: str, under: str = "") -> Figure:
    return guest.each(f"{under} {LOOP} {kind} {{n}}", ROUNDS[kind])


def loops(guest: Metered) -> Costs:
    return {kind: loop(guest, kind) for kind in ROUNDS}


def added(options: Options, plain: Costs) -> Costs:
    with bare_guest("persistent counts", COUNTING, options) as guest:
        rise = {kind: cost - plain[kind] for kind, cost in loops(guest).items()}
        if (log := guest.run("dmesg -t | grep ^perf_persistent:").splitlines()) != [RUNNING]:
            raise DevError(f"the kernel has not taken the definitions: {log}")
    # The tracepoint is hit by every system call.
    return {"tracepoint": rise["getppid"], "software": rise["fault"],
            "function": rise["getuid"] - rise["getppid"].median,
            "timed": rise["getgid"] - rise["getppid"].median}


def start_daemon(guest: Metered) -> int:
    """In a bare guest, as it runs once the boot has finished. Returns its PID."""
    return guest.number("""
        echo 1 >/sys/bus/event_source/devices/persistent/boot_done
        mkdir /run/dbus; dbus-daemon --system --fork
        /usr/libexec/pevd/pevd &>/run/pevd.log & echo $!
        for _ in {1..20}; do pevctl counts &>/dev/null && exit; sleep 0.5; done
        cat /run/pevd.log >&2; exit 1""")


def drain(guest: Metered) -> Figure:
    """The CPU time of the daemon and pevd-unwind for each sample, with SAMPLING and NO_COPIES."""
    pid = start_daemon(guest)
    guest.run(f"{SAMPLE.format(n=1)}; pevctl counts")
    used = f"echo $(($({CPUTIME} {pid}) + $({CPUTIME} {meter.UNWINDER})))"

    def cost(script: str) -> int:
        before, after = guest.run(f"{used}; {script}; pevctl counts >/dev/null; {used}").split()
        return int(after) - int(before)

    each = guest.each(SAMPLE, SAMPLES, cost)
    lines = guest.run("pevctl profile --event deep").splitlines()
    drained = sum(int(line.split()[-1]) for line in lines
                  if line.replace(";[cut]", "").count(";") == FRAMES)
    if drained < SAMPLES or guest.number("pevctl --json status | jq .events.deep.lost") > 0:
        raise DevError(f"only {drained} samples were drained with {FRAMES} frames:\n{lines[:3]}")
    return each


def _perf_drain(guest: Metered) -> Figure:
    def cost(script: str) -> int:
        return sum(map(int, guest.run(f"""
            cd /run; rm -f begun done; mkfifo begun done
            {CPUTIME} -- perf record -q -a -g -e {SAMPLED} -o data \\
                sh -c 'echo >begun; read _ <done' &
            read <begun; {script}; echo >done; wait $!
            {CPUTIME} -- perf report -i data --stdio 2>/dev/null; rm data""").split()))

    return guest.each(SAMPLE, SAMPLES, cost)


def _while(guest: Metered, kind: str, start: str, stop: str) -> Figure:
    guest.run(start)
    cost = loop(guest, kind)
    guest.run(stop)
    return cost


@functools.cache
def bare_increment(options: Options) -> Figure:
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(paths.TESTS / "programs/bench/module", folder, dirs_exist_ok=True)
        with kernel.configured("patched") as build:
            build.make("modules")
            build.make(f"M={folder}", "modules")
        module = base64.b64encode(Path(folder, "bare_increment.ko").read_bytes()).decode()
    with bare_guest("a bare increment", meter.OFF, options) as guest:
        return _while(guest, "getppid", f"base64 -d <<<{module} >/run/ko; insmod /run/ko",
                      "rmmod bare_increment") - loop(guest, "getppid")


def _peers(guest: Metered, plain: Costs) -> Costs:
    stat = "perf stat -a -o /dev/null -e"
    trigger = f"{TRACING}/events/{TRACEPOINT.replace(':', '/')}/trigger"
    switch, only = f"{TRACING}/function_profile_enabled", f"{TRACING}/set_ftrace_filter"
    on_sys_enter = {
        "bpf": loop(guest, "getppid", f"{PROGRAMS}/bench-bpf"),
        "stat": loop(guest, "getppid", f"{stat} {TRACEPOINT}"),
        "hist": _while(guest, "getppid", f"echo hist:keys=common_cpu >{trigger}",
                       f"echo '!hist:keys=common_cpu' >{trigger}"),
    }
    return {
        **{name: cost - plain["getppid"] for name, cost in on_sys_enter.items()},
        "software": loop(guest, "fault", f"{stat} page-faults") - plain["fault"],
        "function": loop(guest, "getuid", f"{stat} ftrace:function --filter 'ip=={COUNTED}'")
        - plain["getuid"],
        "timed": _while(guest, "getgid", f"echo '{TIMED}' >{only}; echo 1 >{switch}",
                        f"echo 0 >{switch}; echo >{only}") - plain["getgid"],
        "drain": _perf_drain(guest),
    }


def _row(cost: str, ours: Figure, peer: Figure, name: str, limit: float, others: str = "") -> Row:
    ratio = ours / peer
    return Row(cost, f"{ours.text()}; {ratio.text('×', 2)}", f"{name} {peer.text()}{others}",
               f"≤ {limit:g}×", ratio.median <= limit)


def run(options: Options) -> list[Row]:
    with bare_guest("the peers' counts", meter.OFF, options) as guest:
        plain = loops(guest)
        peers = _peers(guest, plain)
    ours = added(options, plain)
    with bare_guest("draining", f"{SAMPLING} {NO_COPIES}", options) as guest:
        sample = drain(guest)

    ratio = sample / peers["drain"]
    return [
        _row("a counted tracepoint hit", ours["tracepoint"], bare_increment(options),
             "a bare per-CPU increment", 1.15, f"; BPF {peers['bpf'].text()}; `perf stat` "
             f"{peers['stat'].text()}; a hist trigger {peers['hist'].text()}"),
        _row("a counted software event", ours["software"], peers["software"], "`perf stat`", 0.5),
        _row("a counted function call", ours["function"], peers["function"], "`perf stat`", 0.5),
        _row("a timed function call", ours["timed"], peers["timed"], "ftrace's profiler", 1),
        Row(f"draining a {FRAMES}-frame sample", f"{sample.text()}; {ratio.text('×', 3)}",
            f"`perf record` and `perf report` {peers['drain'].text()}", "≤ 1,500 and ≤ 0.25×",
            sample.median <= 1500 and ratio.median <= 0.25),
    ]
