# SPDX-License-Identifier: GPL-2.0
"""The daemon's and the kernel's memory, by samples and by CPUs."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from .. import guest, image, qemu
from ..ui import DevError, say
from . import hits, meter
from .meter import LOOP, OFF, SCRIPT_SECONDS, WITHOUT_RECORD
from .table import MIB, Row, mebibytes

AFTER_BOOT, AT_WORST, FOR_UNWINDING = 6 * MIB, 10 * MIB, 8 * MIB
MILLION = 1_000_000
STACKS, FILLING_STACKS = 4096, 30_000
EXPORTER = "prometheus-node-exporter"


@dataclass(frozen=True)
class Use:
    resident: int
    anonymous: int
    peak: int
    descriptors: int


@contextmanager
def _boot(cpus: int, append: str, setup: image.Setup = image.Setup(),
          kernel: str = "patched") -> Iterator[guest.Guest]:
    say(f"measuring memory on {cpus} CPUs")
    machine = qemu.Machine(kernel, setup, cpus=cpus, append=f"{WITHOUT_RECORD} {append}")
    with guest.boot(machine, meter.built(kernel, setup)) as running:
        yield running


def _use(running: guest.Guest, pid: str = "$(systemctl show -P MainPID pevd)") -> Use:
    text = running.run(f"pid={pid}; cat /proc/$pid/status; ls /proc/$pid/fd | wc -l").stdout
    size = {key: int(value) * 1024 for key, value in re.findall(r"(\w+):\s+(\d+) kB", text)}
    return Use(size["VmRSS"], size["RssAnon"], size["VmHWM"], int(text.split()[-1]))


def _status(running: guest.Guest, path: str) -> int:
    return int(json.loads(running.run(f"pevctl --json status | jq {path}").stdout))


def _after_boot(running: guest.Guest) -> Use:
    running.run("until pevctl --json status | jq -e '.phase == \"runtime\"'; do sleep 1; done")
    return _use(running)


def _sample(running: guest.Guest, n: int, stacks: int, task: str = "loop") -> Use:
    """On the CPU of the daemon and pevd-unwind, and below their priority, so that they keep up."""
    before = _status(running, ".events.deep.samples")
    running.run(f"""
        taskset -p 1 $(systemctl show -P MainPID pevd); taskset -p 1 {meter.UNWINDER}
        echo $$ >/sys/fs/cgroup/system.slice/pevd.service/cgroup.procs
        ln -sf {LOOP} /run/{task}
        taskset 1 chrt --idle 0 /run/{task} stack {n} {stacks}""", SCRIPT_SECONDS)
    if (drained := _status(running, ".events.deep.samples") - before) < n:
        raise DevError(f"{drained} of {n} samples were drained")
    return _use(running)


def _fill(running: guest.Guest) -> None:
    """The same stacks under other names take the entries to their bound while the frames are near
    theirs. Ending with few stacks leaves the checkpoint many batches to replay."""
    for task in range(8):
        _sample(running, FILLING_STACKS, FILLING_STACKS, f"task{task}")
    _sample(running, FILLING_STACKS // 2, STACKS)


def _answer(running: guest.Guest) -> Use:
    running.run("""
        exec >/dev/null
        pevctl profile --event deep; pevctl top --event deep --by task; pevctl events
        busctl call --timeout 600 org.pevd /org/pevd org.pevd.Manager1 Boot 'a{sv}' 0""",
                SCRIPT_SECONDS)
    return _use(running)


def _restart(running: guest.Guest) -> Use:
    """Killed, it leaves the checkpoint as it is."""
    before = _status(running, ".events.deep.samples")
    running.run("""
        pid=$(systemctl show -P MainPID pevd); kill -9 $pid
        until [ ! -e /proc/$pid ] && pevctl counts; do sleep 1; done""")
    if (after := _status(running, ".events.deep.samples")) != before:
        raise DevError(f"of {before} samples, the restarted daemon has {after}")
    return _answer(running)


def _peers() -> str:
    with _boot(2, OFF, image.Setup(pevd=False, extra=(EXPORTER,))) as running:
        running.run("""
            perf record -q -a -g -o /run/perf.data sleep 60 &
            until [ -s /run/perf.data ] && pgrep -x sleep; do sleep 1; done
            until exec 3<>/dev/tcp/127.0.0.1/9100; do sleep 1; done
            printf 'GET /metrics HTTP/1.0\\r\\n\\r\\n' >&3; grep -c ^node_ <&3""")
        perf = _use(running, "$(pgrep -x perf)")
        exporter = _use(running, f"$(systemctl show -P MainPID {EXPORTER})")
    return (f"`perf record -a -g` {mebibytes(perf.resident)}; "
            f"node_exporter {mebibytes(exporter.resident)}")


def _kernel_text(running: guest.Guest) -> str:
    stored = int(running.run("du -s --block-size=1 /run/pevd/symbols").stdout.split()[0])
    return (f"rings {mebibytes(_status(running, '.cost.ring_bytes'))}; "
            f"checkpoint {mebibytes(_status(running, '.cost.checkpoint_bytes'))}; "
            f"kept symbols {mebibytes(stored)}")


def _worst(title: str, use: Use, more: str = "") -> Row:
    return Row(title, f"{mebibytes(use.resident)}, of which {mebibytes(use.anonymous)} anonymous; "
               f"at most {mebibytes(use.peak)}{more}", "", "≤ 10 MiB", use.peak <= AT_WORST)


def _unwinder(title: str, running: guest.Guest) -> Row:
    """The rings of samples are in it too, for pevd gives only the sum of all rings."""
    use, rings = _use(running, meter.UNWINDER), _status(running, ".cost.ring_bytes")
    return Row(f"`pevd-unwind` and all rings, {title}",
               f"{mebibytes(use.resident)} resident, of which {mebibytes(use.anonymous)} "
               f"anonymous; rings {mebibytes(rings)}", "", "≤ 8 MiB together",
               use.resident + rings <= FOR_UNWINDING)


def _after_quick_boot() -> list[Row]:
    """Counting instructions, a guest boots in about the time of a real machine."""
    machine = qemu.Machine(append=WITHOUT_RECORD)
    with meter.boot("memory after a quick boot", machine, meter.Options()) as metered:
        use, samples = _use(metered.guest), _status(metered.guest, ".events.cpu_clock.samples")
        unwinder = _unwinder("after that boot", metered.guest)
    return [Row(f"the daemon's resident memory on 2 CPUs, after a boot of {samples:,} samples",
                f"{mebibytes(use.resident)}, of which {mebibytes(use.anonymous)} anonymous", "",
                "≤ 6 MiB", use.resident <= AFTER_BOOT), unwinder]


def run(_: meter.Options) -> list[Row]:
    with _boot(2, hits.SAMPLING) as running:
        booted, keeper = _after_boot(running), _use(running, "$(pgrep -x pevd-keep)")
        outside = _kernel_text(running)
        alike = _sample(running, 4 * MILLION, STACKS)
        _sample(running, MILLION // 2, MILLION // 2)
        _fill(running)
        unlike, unwinder = _answer(running), _unwinder("after all those samples", running)
        full = _status(running, ".cost.checkpoint_bytes")
        restarted = _restart(running)
    with _boot(2, "", kernel="stock") as running:
        stock = _after_boot(running)

    return [
        *_after_quick_boot(),
        Row("after a slow boot, by the host's clock",
            f"{mebibytes(booted.resident)}, of which {mebibytes(booted.anonymous)} anonymous",
            _peers(), "≤ 6 MiB", booted.resident <= AFTER_BOOT),
        _worst("after a slow boot of the stock kernel", stock),
        _worst(f"after four million samples of {STACKS:,} stacks", alike),
        _worst("after many folds of different stacks, and answers about them", unlike),
        _worst("after a restart from that, and the same answers", restarted,
               f"; checkpoint {mebibytes(full)}"),
        unwinder,
        Row("other memory after boot",
            f"{outside}; `pevd-keep` {mebibytes(keeper.anonymous)} anonymous"),
    ]


def many_cpus(_: meter.Options) -> list[Row]:
    rows = []
    for cpus in 2, 32:
        with _boot(cpus, "") as running:
            use = _after_boot(running)
            lost = _status(running, "'[.events[].lost // 0] | add'")
            rows.append(Row(f"a guest of {int(running.run('nproc').stdout)} CPUs after boot",
                            f"{mebibytes(use.anonymous)} anonymous; {_kernel_text(running)}; "
                            f"{use.descriptors} descriptors; {lost} samples lost"))
    return rows
