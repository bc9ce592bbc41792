# SPDX-License-Identifier: GPL-2.0
"""An idle machine of four CPUs, and one Snapshot of it."""

import dataclasses
import re

from .. import qemu
from . import meter
from .hits import TRACING
from .meter import CPUTIME, WITHOUT_RECORD, Metered, Options
from .table import Row

IDLE_SECONDS = 120
# A minute after the boot, pevd writes the history for the first time. Then it notices that all is
# quiet.
SETTLING_SECONDS = 75
CALLS = 20
SNAPSHOT = "busctl --quiet call org.pevd /org/pevd org.pevd.Manager1 Snapshot"
TIMERS = f"{TRACING}/events/timer/hrtimer_expire_entry"


def _idle(guest: Metered, pid: int) -> Row:
    unwinder = guest.number(f"echo {meter.UNWINDER}")
    switches = f"grep ^voluntary_ctxt_switches /proc/{pid}/status /proc/{unwinder}/status"
    # The last loop proves that the clock would show.
    idle, busy = guest.run(f"""
        echo hist:keys=common_pid,function.sym >{TIMERS}/trigger
        sleep {SETTLING_SECONDS}; {switches}; sleep {IDLE_SECONDS}; {switches}; cat {TIMERS}/hist
        echo ===; {meter.LOOP} getppid 1000000; cat {TIMERS}/hist
        echo '!hist:keys=common_pid,function.sym' >{TIMERS}/trigger""").split("===")
    counts = [int(n) for n in re.findall(r"switches:\s+(\d+)", idle)]
    daemons, unwinders = ((counts[i + 2] - counts[i]) * 10 / IDLE_SECONDS for i in (0, 1))
    wakes = daemons + unwinders
    in_idle = sum(map(int, re.findall(r"pid: +0, .*pev_clock_timer.*hitcount: +(\d+)", idle)))
    return Row("an idle machine", f"{wakes:.2f} wake-ups in 10 s, of which {unwinders:.2f} of "
               f"`pevd-unwind`; {in_idle} sampling interrupts on idle CPUs in {IDLE_SECONDS} s",
               "no pevd: none", "≤ 1, and none",
               wakes <= 1 and in_idle == 0 and "pev_clock_timer" in busy)


def _snapshot(guest: Metered, pid: int) -> Row:
    def call() -> int:
        before, after = guest.run(f"{CPUTIME} {pid}; {SNAPSHOT}; {CPUTIME} {pid}").split()
        return int(after) - int(before)

    def interrupts_sent(task: str, command: str) -> float:
        """Calls that it has other CPUs run. The scheduler's come from any tick meanwhile."""
        trigger = f'hist:keys=func.sym if comm == "{task}"'
        printed = guest.run(f"""
            cd {TRACING}/events/csd/csd_queue_cpu; echo '{trigger}' >trigger
            for _ in {{1..{CALLS}}}; do {command}; done
            cat hist; echo '!{trigger}' >trigger""")
        return sum(int(n) for name, n in re.findall(r"\] (\w+).*hitcount: +(\d+)", printed)
                   if name not in ("sched_ttwu_pending", "nohz_csd_func")) / CALLS

    # One CPU's clock also runs while another executes, so all the work is put on the first.
    guest.run("for pid in $(ps -eo pid=); do taskset -ap 1 $pid &>/dev/null || true; done")
    call()
    stat = "perf stat -a -o /dev/null true"
    ours_sent, perf_sent = interrupts_sent("pevd", SNAPSHOT), interrupts_sent("perf", stat)
    ours, perf = guest.repeat(call), guest.repeat(lambda: guest.number(f"{CPUTIME} -- {stat}"))
    return Row("`Snapshot` on 4 CPUs",
               f"{(ours / 1e6).text(' M', 2)}; {ours_sent:g} calls to other CPUs",
               f"`perf stat -a true` {(perf / 1e6).text(' M', 1)}; {perf_sent:.0f}",
               "≤ 1 M, and none", ours.median <= 1e6 and ours_sent == 0 < perf_sent)


def run(options: Options) -> list[Row]:
    with meter.boot("an idle machine", qemu.Machine(cpus=4, append=WITHOUT_RECORD),
                    dataclasses.replace(options, kvm=False)) as guest:
        pid = guest.number("systemctl show -P MainPID pevd")
        return [_snapshot(guest, pid), _idle(guest, pid)]
