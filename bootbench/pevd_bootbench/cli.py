# SPDX-License-Identifier: GPL-2.0
"""The run: boot after boot, and then the result."""

import json
import signal
import statistics
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from . import options, qemu, records
from .boot import Boot
from .console import STALE_BREAKPOINT, readable
from .errors import Failure, Signals
from .progress import Progress

FAILED_LOG = "failed-boot.log"
ATTEMPTS = 3


@dataclass(frozen=True)
class Collected:
    path: Path
    boot_id: str
    end: str
    duration_ns: int | None
    console_log: Path | None


class Run:
    def __init__(self, chosen: options.Options, signals: Signals) -> None:
        self.collected: list[Collected] = []
        self.failure: Failure | None = None
        self._options = chosen
        self._signals = signals
        self._progress = Progress(chosen.boots)

    def collect(self) -> None:
        try:
            qemu.check(self._options.machine)
            folder = records.Folder(self._options.output)
            for _ in range(self._options.boots):
                self._signals.check()
                self._progress.begin_boot()
                for attempt in range(1, ATTEMPTS + 1):
                    with tempfile.TemporaryDirectory(prefix="pevd-bootbench-") as scratch:
                        if self._boot(folder, Path(scratch), attempt < ATTEMPTS):
                            break
        except Failure as failure:
            self.failure = failure
        except OSError as error:
            self.failure = Failure("output", f"Cannot use temporary files: {error}. Set TMPDIR.")
        self._progress.clear()
        if self.failure:
            self._progress.say(str(self.failure))

    def _tick(self, activity: str) -> None:
        self._signals.check()
        self._progress.update(activity)

    def _boot(self, folder: records.Folder, scratch: Path, may_repeat: bool) -> bool:
        """Returns False if the boot is to be taken again."""
        boot = Boot(self._options.machine, self._options.timeout, scratch)
        try:
            record = records.parse(boot.run(self._tick))
        except Failure as failure:
            if may_repeat and failure.cause == "panic" and STALE_BREAKPOINT.search(
                    readable(boot.log())):
                self._progress.say(f"{self._progress.boot} died of a fault in QEMU's emulation of "
                                   "code patching, and is taken again.")
                return False
            raise self._with_console(failure, boot, folder) from None

        path, log = folder.add(record), None
        # QEMU's warnings would be the same for every boot.
        for line in [*([] if self.collected else boot.qemu_output()), *boot.link.stderr]:
            self._progress.say(f"{self._progress.boot}: {line}")
        if record.end != "finished":
            log = folder.write(path.name.removesuffix(records.SUFFIX) + ".log", boot.log())
            self._progress.say(f"{self._progress.boot} had not finished at the deadline. Its "
                               f"record is kept; pevctl blame {path} shows what it waited for. "
                               f"The console is in {log}.")
        self.collected.append(Collected(path, record.boot_id, record.end, record.duration_ns, log))
        took = "" if record.duration_ns is None else f"{record.duration_ns / 1e9:.2f} s, "
        self._progress.end_boot(f"{took}{path}")
        return True

    def _with_console(self, failure: Failure, boot: Boot, folder: records.Folder) -> Failure:
        lines = [f"{self._progress.boot}: {failure}"]
        log = None
        if console := boot.log():
            try:
                log = folder.write(FAILED_LOG, console)
                lines.append(f"The console is in {log}.")
            except Failure as unwritten:
                lines.append(str(unwritten))
            # The other causes say it all.
            if failure.cause in ("emergency", "stopped", "timeout"):
                lines += ["Its last lines:", *(f"  {line}" for line in boot.console.last_lines())]
        result = Failure(failure.cause, "\n".join(lines))
        result.console_log = log
        return result


def _as_json(run: Run) -> str:
    error = run.failure and {"cause": run.failure.cause, "message": str(run.failure),
                             "console_log": run.failure.console_log}
    return json.dumps({"records": [asdict(boot) for boot in run.collected], "error": error},
                      indent=2, default=str) + "\n"


def _as_text(run: Run, folder: Path) -> str:
    if not run.collected:
        return ""
    count = len(run.collected)
    text = f"Added {count} record{'' if count == 1 else 's'} to {folder}."
    times = [boot.duration_ns / 1e9 for boot in run.collected
             if boot.end == "finished" and boot.duration_ns is not None]
    if len(times) == 1:
        text += f" Boot time: {times[0]:.2f} s."
    elif times:
        text += (f" Boot time: median {statistics.median(times):.2f} s, "
                 f"from {min(times):.2f} to {max(times):.2f} s.")
    if unfinished := sum(boot.end != "finished" for boot in run.collected):
        text += f" {unfinished} had not finished at the deadline."
    return text + "\n"


def _print(text: str) -> bool:
    try:
        with open(1, "w", errors="backslashreplace", closefd=False) as stdout:
            stdout.write(text)
    except BrokenPipeError:
        pass
    except OSError as error:
        print(f"pevd-bootbench: Cannot print the result: {error.strerror}.", file=sys.stderr)
        return False
    return True


def main(argv: Sequence[str], version: str) -> int:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # For --help | head.
    chosen = options.parse(argv, version)
    signal.signal(signal.SIGPIPE, signal.SIG_IGN)

    signals = Signals()
    run = Run(chosen, signals)
    run.collect()
    printed = _print(_as_json(run) if chosen.json else _as_text(run, chosen.output))
    signals.pass_on()
    return 0 if printed and not run.failure else 2
