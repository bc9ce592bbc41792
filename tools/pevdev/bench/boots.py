# SPDX-License-Identifier: GPL-2.0
"""All the instructions of a boot, from power-on until the guest falls idle."""

import dataclasses
import functools
import re
import shutil
import tempfile
import textwrap
from dataclasses import dataclass
from pathlib import Path

from .. import debian, image, overlay, qemu
from ..ui import DevError, say
from . import meter
from .meter import NO_PEVD, OFF, WITHOUT_RECORD, Options
from .table import Figure, Row

RECORDING = f"{WITHOUT_RECORD} rd.systemd.mask=pevd-units.service"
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
    reading: str = ""  # What it then takes to get the data out.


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


def _cases(folder: Path) -> dict[str, Case]:
    def machine(append: str, setup: image.Setup = image.Setup(), kernel: str = "patched",
                root: Path | None = None, initrd: Path | None = None,
                record: bool = False) -> qemu.Machine:
        # Masking takes work, so every boot masks as much.
        masks = RECORDING.replace("pevd", "none") if record else RECORDING
        return qemu.Machine(kernel, setup, cpus=1, append=f"{masks} {append}", overlay=root,
                            initrd_overlay=initrd)

    def status(test: str) -> str:
        return f"pevctl --json status | jq -e '{test}'"

    on_cpu = folder / "on-cpu"
    _write(on_cpu / "etc/pevd/pevd.conf.d/bench.conf", "[Daemon]\nOffCpu=no\n")
    _write(folder / "perf/etc/systemd/system/perf.service", PERF_RECORD)
    # Three seconds, which is about what follows switch-root. It would take twenty.
    _write(folder / "bootchart/etc/systemd/bootchart.conf", "[Bootchart]\nSamples=75\n")
    _add_unit(folder / "perf", "stop-perf.service", STOP_PERF, "graphical.target")
    alone = f"{OFF} {meter.KERNEL_ALONE}"
    absent = "! pgrep -x pevd"
    sampled = ".events.cpu_clock | .samples > 0 and .lost == 0"
    traced = f"trace_buf_size=16M trace_event={','.join(TRACEPOINTS)}"

    return {
        "off": Case("the patches off", machine(OFF, NO_PEVD), absent),
        "unpatched": Case("no patches", machine(OFF, NO_PEVD, "unpatched"), absent),
        "off alone": Case("the patches off and no user space", machine(alone, NO_PEVD)),
        "unpatched alone": Case("no patches or user space", machine(alone, NO_PEVD, "unpatched")),
        "kernel": Case("the patches alone", machine("", NO_PEVD), absent),
        "pevd": Case("pevd", machine("", root=on_cpu, initrd=on_cpu),
                     status(f"(.off_cpu | not) and ({sampled})")),
        "off_cpu": Case("off_cpu", machine(""), status(".off_cpu.samples > 0")),
        "record": Case("pevctl record", machine("", record=True), "pevctl blame"),
        "ftrace": Case("ftrace", machine(f"{OFF} {traced}", NO_PEVD),
                       "grep -x 'overrun: 0' /sys/kernel/tracing/per_cpu/cpu0/stats; "
                       "grep -m1 initcall_finish /sys/kernel/tracing/trace",
                       "cat /sys/kernel/tracing/trace >/run/trace"),
        "perf": Case("perf record", machine(
            OFF, NO_PEVD, root=folder / "perf", initrd=_with_perf(folder / "perf-initrd")),
            "perf report -i /run/perf.data --stats | grep SAMPLE"),
        # systemd-bootchart needs schedstats, which only Debian's kernel has.
        "stock": Case("Debian's kernel", machine("", BOOTCHART, "stock"), absent),
        "bootchart": Case("systemd-bootchart", machine(
            "init=/lib/systemd/systemd-bootchart", BOOTCHART, "stock",
            root=folder / "bootchart"),
            "test -s /run/log/bootchart-*.svg"),
        "stock pevd": Case("pevd on Debian's kernel", machine(
            "", dataclasses.replace(BOOTCHART, pevd=True), "stock", on_cpu, on_cpu),
            status('.mode == "stock"')),
    }


def _boot(case: Case, options: Options) -> tuple[int, int]:
    """Without the reading, and with it. One bad boot need not cost all the others."""
    try:
        return _boot_once(case, options)
    except DevError as error:
        say(f"{error}\nbooting it again")
        return _boot_once(case, options)


def _boot_once(case: Case, options: Options) -> tuple[int, int]:
    with meter.boot(f"a boot with {case.title}", case.machine, options) as guest:
        if case.proof:
            guest.run(case.proof)
        say(f"{case.title}: {guest.boot / 1e6:,.1f} M")
        return guest.boot, guest.boot + (guest.cost(case.reading) if case.reading else 0)


def _measure(options: Options) -> dict[str, Figure]:
    with tempfile.TemporaryDirectory() as folder:
        cases = _cases(Path(folder))
        for case in cases.values():
            meter.built(case.machine.kernel, case.machine.setup)
        totals = options.map([functools.partial(_boot, case, options)
                              for _ in range(options.repeats) for case in cases.values()])
    return {name + suffix: Figure.of(total[which] for total in totals[i::len(cases)])
            for i, name in enumerate(cases) for which, suffix in enumerate(["", " read"])}


def run(options: Options) -> list[Row]:
    total = _measure(dataclasses.replace(options, kvm=False))

    def percent(name: str, less: str = "off", of: str = "off") -> Figure:
        return (total[name] - total[less]) / total[of].median * 100

    def rise(name: str, less: str = "off", of: str = "off") -> str:
        millions = (total[name] - total[less]).median / 1e6
        return f"{percent(name, less, of).text('%', 2)}, {millions:z,.0f} M"

    def whole(name: str) -> str:
        return f"{total[name].median / 1e6:,.0f} M"

    pevd = percent("pevd").median
    peers = {"ftrace": ("ftrace of the same events, unread", "off"),
             "ftrace read": ("ftrace, once the trace is read", "off"),
             "perf": ("`perf record -a -g`", "off"),
             "bootchart": ("systemd-bootchart, on Debian's kernel", "stock")}
    return [
        Row("a boot, with the daemon", rise("pevd"), f"off, and no pevd: {whole('off')}", "≤ 2%",
            pevd <= 2),
        Row("the kernel's part of that", rise("kernel")),
        *(Row(f"a boot with {title}", rise(name, base, base), "", "above pevd",
              percent(name, base, base).median > pevd) for name, (title, base) in peers.items()),
        Row("`off_cpu`, on top", rise("off_cpu", "pevd")),
        Row("`pevctl record` and `check`, on top", rise("record", "off_cpu")),
        Row("a boot of Debian's kernel, with the daemon", rise("stock pevd", "stock", "stock"),
            f"no pevd: {whole('stock')}"),
        *(Row(f"the patches built in but off, {span}", rise(off, base, base),
              f"unpatched: {whole(base)}", "≤ 0.1%", percent(off, base, base).median <= 0.1)
          for span, off, base in [("until init", "off alone", "unpatched alone"),
                                  ("in a whole boot", "off", "unpatched")]),
    ]
