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

RECORDS = paths.TESTS / "fixtures/records-v1/unchanged"
FACTOR = 10
BASELINE = 20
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


def _write_history(folder: Path, factor: int) -> Path:
    """Returns the candidate. Only some of the stored records have a profile, so they lend it."""
    records = [json.loads(gzip.decompress(path.read_bytes()))
               for path in sorted(RECORDS.iterdir())[:BASELINE + 1]]
    (folder / "baseline").mkdir(parents=True)
    for i, record in enumerate(records):
        path = folder / (f"baseline/{i}.json.gz" if i < BASELINE else "boot.json.gz")
        text = json.dumps(_enlarge({**record, "profile": records[0]["profile"]}, factor),
                          separators=(",", ":"))
        for key in '"initcalls":[', '"functions":':  # Where pevd begins a new line.
            text = text.replace(f",{key}", f",\n{key}", 1)
        path.write_bytes(gzip.compress(text.encode(), 1))
    return path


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


def run(options: Options) -> list[Row]:
    pevctl, rows = product.build() / "pevd/cli/pevctl", []
    say("measuring the commands that read records")
    with tempfile.TemporaryDirectory() as name:
        boots = [_write_history(Path(name, str(factor)), factor) for factor in (1, FACTOR)]
        for title, words in [
            *((f"profile --format {kind}", f"profile --format {kind} -o /dev/null --boot")
              for kind in ("folded", "pprof", "perf", "svg")),
            ("check", "check --baseline BASELINE"),
            ("report", f"report -o {name}/report.html --baseline BASELINE"),
        ]:
            runs = [[_use([pevctl, *words.replace("BASELINE", f"{boot.parent}/baseline").split(),
                           boot]) for _ in range(options.repeats)] for boot in boots]
            usual, large = (Figure.of(seconds for seconds, _ in uses) for uses in runs)
            usual_peak, large_peak = (max(peak for _, peak in uses) for uses in runs)
            rows.append(Row(f"`{title}` at ten times the size",
                            f"{large.text(' s', 2)}; {mebibytes(large_peak)}",
                            f"the usual size: {usual.text(' s', 2)}; {mebibytes(usual_peak)}",
                            "linear", large.median <= SLACK * FACTOR * usual.median
                            and large_peak <= FACTOR * usual_peak))
    return rows
