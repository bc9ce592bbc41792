# SPDX-License-Identifier: GPL-2.0
"""Exports, the check and the report, on real records and on records ten times their size."""

import gzip
import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from .. import paths, proc, product
from ..ui import DevError, say
from .meter import Options
from .table import Figure, Row, mebibytes

RECORDS = paths.TESTS / "fixtures/records-v1"
FACTOR = 10
HISTORY, SLOW = 100, 3
PEAKS = (16 << 20, 64 << 20)
# Sorting, and the noise of a clock.
SLACK = 1.5


def _enlarge(record: Any, factor: int) -> Any:
    """Each initcall, unit, function and stack so many times, under new names."""
    def named(name: str, copy: int) -> str:
        return f"x{copy}{name}" if copy else name

    copies, initcalls = range(factor), len(record["initcalls"])
    larger: dict[str, object] = {
        key: [{**item, "name": named(item["name"], copy)}
              for copy in copies for item in record[key]] for key in ("initcalls", "units")}
    if profile := record.get("profile"):
        names, calls = len(profile["names"]), len(profile["calls"])
        larger["profile"] = {
            **profile,
            "names": [named(name, copy) for copy in copies for name in profile["names"]],
            "calls": [[caller + copy * calls * (caller >= 0), name + copy * names, kernel]
                      for copy in copies for caller, name, kernel in profile["calls"]],
            "samples": [[event, phase, call + copy * calls, task + copy * names,
                         unit + copy * names, cpu, initcall + copy * initcalls * (initcall >= 0),
                         *rest] for copy in copies
                        for event, phase, call, task, unit, cpu, initcall, *rest
                        in profile["samples"]],
        }
    return {**record, **larger}


def write_history(pevctl: Path, folder: Path, factor: int) -> Path:
    """A full one, whose last boots have a unit that sleeps. Returns its folder."""
    usual, slow = ([json.loads(gzip.decompress(path.read_bytes()))
                    for path in sorted((RECORDS / case).iterdir())]
                   for case in ("unchanged", "sleeping-unit"))
    folder.mkdir(parents=True)
    for number in range(1, HISTORY + 1):
        # Only some of the stored records have a profile, so they lend it.
        record = (slow[HISTORY - number] if number > HISTORY - SLOW else
                  {**usual[number % len(usual)], "profile": usual[15 + number % 5]["profile"]})
        text = json.dumps({**_enlarge(record, factor), "boot_id": f"{number:032x}",
                           "number": number})
        path = folder / f"{number:08}-{number:032x}.tar"
        subprocess.run([pevctl, "show", "/dev/stdin", "-o", path], input=text.encode(), check=True)
    return folder


def _use(command: proc.Command) -> tuple[float, int]:
    """CPU seconds and peak bytes. A small program starts it, for a child inherits our peak."""
    with tempfile.NamedTemporaryFile("r") as peak:
        child = subprocess.Popen(["/usr/bin/time", "-qf", "%M", "-o", peak.name, *command],
                                 stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode not in (0, 1, 3):
            raise DevError(f"{command[1]} exited with {child.returncode}")
        return usage.ru_utime + usage.ru_stime, int(peak.read()) * 1024


def _require_regression(pevctl: Path, folders: list[Path]) -> None:
    """Only a finding makes the check read stacks, which take the most memory."""
    for folder in folders:
        done = subprocess.run([pevctl, "check", "--json", "-D", folder], stdout=subprocess.PIPE)
        if done.returncode != 1 or "stack" not in json.loads(done.stdout)["findings"][0]:
            raise DevError(f"the check finds no regression with a stack in {folder}")


def run(options: Options) -> list[Row]:
    pevctl, rows = product.build() / "pevd/cli/pevctl", []
    say("measuring the commands that read records")
    with tempfile.TemporaryDirectory() as name:
        folders = [write_history(pevctl, Path(name, str(factor)), factor) for factor in (1, FACTOR)]
        _require_regression(pevctl, folders)
        for title, words in [
            *((f"profile --format {kind}", f"profile --format {kind} -o /dev/null --boot 0")
              for kind in ("folded", "pprof", "perf", "svg")),
            ("check", "check"),
            ("report", f"report -o {name}/report.html"),
        ]:
            runs = [[_use([pevctl, *words.split(), "-D", folder]) for _ in range(options.repeats)]
                    for folder in folders]
            usual, large = (Figure.of(seconds for seconds, _ in uses) for uses in runs)
            usual_peak, large_peak = (max(peak for _, peak in uses) for uses in runs)
            is_bounded = title in ("check", "report")
            limits = PEAKS if is_bounded else (usual_peak, FACTOR * usual_peak)
            rows.append(Row(f"`{title}` at ten times the size",
                            f"{large.text(' s', 2)}; {mebibytes(large_peak)}",
                            f"the usual size: {usual.text(' s', 2)}; {mebibytes(usual_peak)}",
                            "linear; ≤ 64 MiB, and ≤ 16 MiB as usual" if is_bounded else "linear",
                            large.median <= SLACK * FACTOR * usual.median
                            and usual_peak <= limits[0] and large_peak <= limits[1]))
    return rows
