# SPDX-License-Identifier: GPL-2.0
"""All the instructions of a boot: until systemd has finished it, and then until the guest idles."""

import dataclasses
import functools
import math
import re
import shutil
import statistics
import textwrap
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from .. import debian, image, overlay, qemu
from ..ui import DevError, say
from . import history, meter, settings, tasks
from .meter import NO_PEVD, OFF, Metered, Options
from .table import Row

CASES = ["patched", "stock", "tasks", "settings", "peers", "kernel"]

# In percent of the boot without pevd.
UNTIL_FINISHED, AFTER_FINISHED, MAX_ERROR = 3.5, 6, 0.3
MAX_REPEATS = 16

# Else a quarter of the stock kernel's boot, the loading of modules, races with systemd's finish.
SETTLED = "systemd.wants=systemd-udev-settle.service"
ABSENT = "! pgrep -x pevd"
BOOTCHART = image.Setup(pevd=False, extra=("systemd-bootchart",))

# The default events. ftrace has no software events, so two tracepoints stand in for page-faults.
TRACEPOINTS = [
    "sched:sched_switch", "sched:sched_process_fork", "sched:sched_process_exec",
    "sched:sched_stat_runtime", "irq:irq_handler_entry", "irq:softirq_entry",
    "block:block_rq_complete", "exceptions:page_fault_user", "exceptions:page_fault_kernel",
    "initcall:initcall_start", "initcall:initcall_finish", "module:module_load", "oom:mark_victim",
    "mce:mce_record",
]

# With an @ in argv[0] and the unit on both sides, it lives through switch-root.
PERF_RECORD = """
    [Unit]
    DefaultDependencies=no
    IgnoreOnIsolate=yes
    [Service]
    ExecStart=@/usr/bin/perf @perf record -a -g -F 499 --no-buildid -o /run/perf.data
    KillSignal=SIGINT
    SuccessExitStatus=SIGINT SIGTERM
    """
STOP_PERF = """
    [Unit]
    After=multi-user.target
    [Service]
    ExecStart=systemctl stop perf.service
    """


@dataclass(frozen=True)
class Case:
    title: str
    machine: qemu.Machine
    proof: str = ""  # A script that fails unless the boot did what it is measured for.
    # Called once the boot has been measured. It returns what getting the data out took.
    then: Callable[[Metered], int | None] = lambda _: None
    disks: image.Image | None = None


@dataclass(frozen=True)
class Boot:
    until: int  # systemd had finished it
    after: int
    reading: int
    has_passed: bool  # or else the check has also read stacks, to explain what it suspects

    @property
    def whole(self) -> int:
        return self.until + self.after


@dataclass(frozen=True)
class Rise:
    """The difference of two means, and its standard error, in percent of the boot without it."""

    percent: float
    error: float
    millions: float

    @classmethod
    def of(cls, boots: Sequence[Boot], base: Sequence[Boot], part: Callable[[Boot], int],
           whole: Sequence[Boot] = ()) -> "Rise":
        """With `whole`, the percentages are of those boots."""
        ours, theirs = [part(boot) for boot in boots], [part(boot) for boot in base]
        rise = statistics.fmean(ours) - statistics.fmean(theirs)
        variance = sum(statistics.variance(side) / len(side) if len(side) > 1 else math.inf
                       for side in (ours, theirs))
        percent = _mean(whole or base) / 100
        return cls(rise / percent, math.sqrt(variance) / percent, rise / 1e6)

    def __str__(self) -> str:
        error = f" ± {self.error:.2f}" if math.isfinite(self.error) else ", from one boot"
        return f"{self.percent:z.2f}%{error}, {self.millions:z,.0f} M"


def _mean(boots: Sequence[Boot]) -> float:
    return statistics.fmean(boot.whole for boot in boots)


def _beside(title: str, boots: Sequence[Boot]) -> str:
    return f"{title}: {_mean(boots) / 1e6:,.0f} M, from {len(boots)} boots"


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text))


def _add_unit(root: Path, name: str, text: str, target: str) -> Path:
    units = root / "etc/systemd/system"
    _write(units / name, text)
    (units / f"{target}.wants").mkdir(exist_ok=True)
    (units / f"{target}.wants" / name).symlink_to(f"../{name}")
    return root


def _with_perf(folder: Path) -> Path:
    root = meter.built("patched", NO_PEVD).folder / "root"
    folder.mkdir()
    libraries = re.findall(r"=> (/\S+)", debian.run(root, folder, ["ldd", "/usr/bin/perf"]))
    for name in "/usr/bin/perf", *libraries:
        (folder / name[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(overlay.resolve(root, Path(name)), folder / name[1:])
    return _add_unit(folder, "perf.service", PERF_RECORD, "sysinit.target")


def _machine(kernel: str, setup: image.Setup, append: str = "", root: Path | None = None,
             initrd: Path | None = None) -> qemu.Machine:
    append = f"{meter.PAUSE_AT_FINISH} {SETTLED if kernel == 'stock' else ''} {append}"
    return qemu.Machine(kernel, setup, cpus=1, append=append,
                        overlay=root, initrd_overlay=initrd, qemu_args=meter.PAUSE_DEVICE)


def _boot(case: Case, options: Options) -> Boot:
    with meter.boot(f"a boot with {case.title}", case.machine, options, case.disks) as guest:
        until = guest.boot if meter.KERNEL_ALONE in case.machine.append else guest.finish
        if until is None:
            raise DevError(f"{case.title}: the guest did not pause at the end of its boot")
        say(f"{case.title}: {until / 1e6:,.1f} M, and then {(guest.boot - until) / 1e6:,.1f} M")
        # A guest with no user space runs no script.
        has_passed = not case.proof or history.NOT_PASSED not in guest.run(case.proof)
        return Boot(until, guest.boot - until, case.then(guest) or 0, has_passed)


class Bench:
    """Keeps each case's boots, so that the rows share those without pevd."""

    def __init__(self, options: Options, folder: Path) -> None:
        self._options, self._folder = options, folder
        self._boots: dict[str, list[Boot]] = {}
        self._with_history = functools.cache(self._make_history)
        self._pevd: dict[str, float] = {}  # by kernel, all that it adds in percent

    def _measure(self, *cases: Case, n: int = 0) -> list[list[Boot]]:
        """Boot each case until it has n boots. They take turns, so a busy host affects all."""
        for case in cases:
            meter.built(case.machine.kernel, case.machine.setup)
        due = [case for i in range(n or self._options.repeats) for case in cases
               if i >= len(self._boots.setdefault(case.title, []))]
        for case, boot in zip(due, self._options.map(
                [functools.partial(_boot, case, self._options) for case in due])):
            self._boots[case.title].append(boot)
        return [self._boots[case.title] for case in cases]

    @staticmethod
    def _without(kernel: str) -> Case:
        return Case(f"the {kernel} kernel and no pevd",
                    _machine(kernel, NO_PEVD, OFF if kernel != "stock" else ""), ABSENT)

    @staticmethod
    def _first(kernel: str) -> Case:
        return Case(f"the {kernel} kernel and no history", _machine(kernel, image.Setup()))

    def _make_history(self, kernel: str) -> tuple[Case, list[Boot]]:
        """Also returns the boot that found the history in version 1."""
        machine, built = _machine(kernel, image.Setup()), meter.built(kernel, image.Setup())
        old, new = self._folder / f"{kernel}-old", self._folder / f"{kernel}-new"
        records: list[str] = []
        proof = history.proof("stock" if kernel == "stock" else "persistent")

        self._measure(dataclasses.replace(
            self._first(kernel), then=lambda guest: records.append(history.record_of(guest))),
            n=history.REAL_BOOTS)
        first, = self._measure(Case(f"the {kernel} kernel and a history in version 1", machine,
                                    proof, lambda guest: history.copy_out(guest, new),
                                    history.disks(built, history.write(records, old))), n=1)
        return Case(f"the {kernel} kernel and pevd", machine, proof,
                    disks=history.disks(built, new)), first

    def defaults(self, kernel: str) -> list[Row]:
        case, first = self._with_history(kernel)
        for n in range(self._options.repeats, max(MAX_REPEATS, self._options.repeats) + 1):
            boots, base = self._measure(case, self._without(kernel), n=n)
            until = Rise.of(boots, base, lambda boot: boot.until)
            passed = [boot for boot in boots if boot.has_passed]
            after = Rise.of(passed or boots, base, lambda boot: boot.after)
            if passed and max(until.error, after.error) < MAX_ERROR:
                break

        root = history.before_sorting_out(self._folder / f"{kernel}-new",
                                          self._folder / f"{kernel}-tenth")
        tenth, = self._measure(dataclasses.replace(
            case, title=f"{case.title}, sorting out", proof=case.proof + history.SORTED_OUT,
            disks=history.disks(meter.built(kernel, image.Setup()), root)), n=1)

        others = [boot for boot in boots if not boot.has_passed]
        self._pevd[kernel] = until.percent + after.percent
        return [
            *(Row(f"{kernel} kernel: added {span}", str(rise), _beside("no pevd", base),
                  f"≤ {target}%, ± {MAX_ERROR}", rise.percent <= target and rise.error < MAX_ERROR)
              for span, rise, target in [("until the boot has finished", until, UNTIL_FINISHED),
                                         ("after it, to record and check", after, AFTER_FINISHED)]),
            Row(f"{kernel} kernel: the same, in the boots that the check does not pass",
                str(Rise.of(others, base, lambda boot: boot.after)) if others else "",
                f"{len(others)} of {len(boots)} boots"),
            Row(f"{kernel} kernel: the same, in each tenth boot, which sorts out retired records",
                str(Rise.of(tenth, base, lambda boot: boot.after)),
                "" if tenth[0].has_passed else history.NOT_PASSED),
            Row(f"{kernel} kernel: the same, in the one boot that finds records of version 1",
                str(Rise.of(first, base, lambda boot: boot.after))),
        ]

    def by_setting(self) -> Iterator[Row]:
        """In a machine's first boot, for the check does not compare boots with other settings."""
        for number, setting in enumerate(settings.SETTINGS):
            kernel, root = setting.kernel, setting.write(self._folder / f"setting-{number}")
            usual, cheaper, base = self._measure(
                self._first(kernel),
                Case(f"the {kernel} kernel and {setting.title}",
                     _machine(kernel, image.Setup(), setting.append, root, root), setting.proof),
                self._without(kernel))
            until = Rise.of(usual, cheaper, lambda boot: boot.until, base)
            after = Rise.of(usual, cheaper, lambda boot: boot.after, base)
            yield Row(f"{kernel} kernel: saved by {setting.title}", f"until {until}; after {after}")

    def _count_tasks(self, case: Case) -> tuple[Counter[str], Counter[str]]:
        counts = self._folder / f"{case.title}.counts"
        disks = case.disks or meter.built(case.machine.kernel, case.machine.setup)
        machine = dataclasses.replace(
            case.machine, qemu_args=[*case.machine.qemu_args, *tasks.plugin(disks.kernel, counts)])
        readings: list[Counter[str]] = []

        def read() -> None:
            readings.append(tasks.read(counts))

        with meter.boot(f"the tasks of a boot with {case.title}", machine, self._options, disks,
                        read, read) as guest:
            guest.run(case.proof)
        if len(readings) != 2:
            raise DevError(f"{case.title}: the guest did not pause at the end of its boot")
        return readings[0], readings[1]

    def by_task(self) -> list[Row]:
        return tasks.rows(*self._options.map([
            functools.partial(self._count_tasks, case)
            for case in (self._with_history("patched")[0], self._without("patched"))]))

    def _peer(self, title: str, kernel: str, rise: Rise) -> Row:
        if kernel not in self._pevd:
            return Row(title, str(rise))
        return Row(title, str(rise), f"pevd in all: {self._pevd[kernel]:.2f}%", "above pevd",
                   rise.percent > self._pevd[kernel])

    def peers(self) -> list[Row]:
        folder = self._folder
        _write(folder / "perf/etc/systemd/system/perf.service", PERF_RECORD)
        _add_unit(folder / "perf", "stop-perf.service", STOP_PERF, "graphical.target")
        # Three seconds, which is about what follows switch-root. It would take twenty.
        _write(folder / "bootchart/etc/systemd/bootchart.conf", "[Bootchart]\nSamples=75\n")
        traced = f"{OFF} trace_buf_size=16M trace_event={','.join(TRACEPOINTS)}"

        off, ftrace, perf, stock, bootchart = self._measure(
            self._without("patched"),
            Case("ftrace", _machine("patched", NO_PEVD, traced),
                 "grep -x 'overrun: 0' /sys/kernel/tracing/per_cpu/cpu0/stats; "
                 "grep -m1 initcall_finish /sys/kernel/tracing/trace",
                 lambda guest: guest.cost("cat /sys/kernel/tracing/trace >/run/trace")),
            Case("perf record", _machine("patched", NO_PEVD, OFF, folder / "perf",
                                         _with_perf(folder / "perf-initrd")),
                 "perf report -i /run/perf.data --stats | grep SAMPLE"),
            self._without("stock"),
            # It needs schedstats, which only Debian's kernel has.
            Case("systemd-bootchart",
                 _machine("stock", BOOTCHART, "init=/lib/systemd/systemd-bootchart",
                          folder / "bootchart"),
                 "test -s /run/log/bootchart-*.svg"))
        return [
            self._peer(title, kernel, Rise.of(boots, base, part))
            for title, kernel, boots, base, part in [
                ("ftrace of the same events, unread", "patched", ftrace, off, _whole),
                ("ftrace, once the trace is read", "patched", ftrace, off, _whole_and_read),
                ("`perf record -a -g`", "patched", perf, off, _whole),
                ("systemd-bootchart, on the stock kernel", "stock", bootchart, stock, _whole)]]

    def kernel(self) -> list[Row]:
        alone = f"{OFF} {meter.KERNEL_ALONE}"
        on, off, unpatched, off_alone, unpatched_alone = self._measure(
            Case("the patches alone", _machine("patched", NO_PEVD), ABSENT),
            self._without("patched"), self._without("unpatched"),
            Case("the patches off and no user space", _machine("patched", NO_PEVD, alone)),
            Case("no patches or user space", _machine("unpatched", NO_PEVD, alone)))
        rows = [Row("the kernel's default events, with no daemon", str(Rise.of(on, off, _whole)))]
        for span, boots, base in [("until init", off_alone, unpatched_alone),
                                  ("in a whole boot", off, unpatched)]:
            rise = Rise.of(boots, base, _whole)
            rows.append(Row(f"the patches built in but off, {span}", str(rise),
                            _beside("unpatched", base), "≤ 0.1%", rise.percent <= 0.1))
        return rows


def _whole(boot: Boot) -> int:
    return boot.whole


def _whole_and_read(boot: Boot) -> int:
    return boot.whole + boot.reading


def run(options: Options) -> Iterator[Row]:
    """Each case takes minutes, so its rows are given as soon as they are known."""
    with qemu.scratch_folder() as folder:
        bench = Bench(dataclasses.replace(options, kvm=False), folder)
        cases: dict[str, Callable[[], Iterable[Row]]] = {
            "patched": lambda: bench.defaults("patched"), "stock": lambda: bench.defaults("stock"),
            "tasks": bench.by_task, "settings": bench.by_setting, "peers": bench.peers,
            "kernel": bench.kernel}
        for name in CASES:
            if name in (options.cases or CASES):
                yield from cases[name]()
