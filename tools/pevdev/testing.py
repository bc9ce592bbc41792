# SPDX-License-Identifier: GPL-2.0
"""./dev test: pytest over the suites, and a last line that a script can read."""

import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO
from xml.etree import ElementTree

from . import apt, image, packages, paths, proc
from .ui import DevError, say

ON_REQUEST = {"install", "series"}
WITH_GUESTS = {"tools", "vm"}


def suites() -> list[str]:
    """The folders of tests/ that hold tests, with unit first because it fails soonest."""
    names = {path.parent.name for path in paths.TESTS.glob("*/test_*.py")}
    return sorted(names, key=lambda name: (name != "unit", name))


def tally(junit: str) -> tuple[int, int]:
    """Passed and failed. An error is a failure, and a test counts once."""
    outcomes: dict[tuple[str, str], set[str]] = {}
    for case in ElementTree.fromstring(junit).iter("testcase"):
        name = (case.get("classname", ""), case.get("name", ""))
        outcomes.setdefault(name, set()).update(child.tag for child in case)
    failed = sum(bool(tags & {"failure", "error"}) for tags in outcomes.values())
    passed = sum(not tags & {"failure", "error", "skipped"} for tags in outcomes.values())
    return passed, failed


def _pytest(chosen: Sequence[str], kernel: str, extra: Sequence[str],
            log: IO[str] | None = None) -> tuple[int, int]:
    """With a log, it runs in the background."""
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "junit.xml")
        status = subprocess.call(
            [*(["nice", "-n", "10"] if log else []), sys.executable, "-m", "pytest",
             *(f"tests/{name}" for name in chosen), f"--kernel={kernel}", *extra,
             f"--junitxml={report}"],
            cwd=paths.CHECKOUT, env=proc.environment(), stdout=log, stderr=log)
        passed, failed = tally(report.read_text()) if report.exists() else (0, 0)
    no_tests = status == 5
    return passed, failed or int(status != 0 and not no_tests)


def _side_by_side(chosen: Sequence[str], kernel: str) -> tuple[int, int]:
    """Guests leave a core idle for much of the time, which is enough for the other suites."""
    image.build(kernel)  # First, so that nothing competes with a kernel build.
    with tempfile.TemporaryFile("w+", errors="replace") as log, ThreadPoolExecutor(1) as pool:
        others = pool.submit(_pytest, [name for name in chosen if name not in WITH_GUESTS], kernel,
                             [], log)
        results = _pytest([name for name in chosen if name in WITH_GUESTS], kernel, [])
        passed, failed = others.result()
        log.seek(0)
        print(log.read(), end="")
    return passed + results[0], failed + results[1]


def _run(chosen: Sequence[str], kernel: str, extra: Sequence[str]) -> tuple[int, int]:
    if unknown := [name for name in chosen if name not in suites()]:
        raise DevError(f"no suite named {unknown[0]}; there are: {' '.join(suites())}")
    apt.install(packages.TEST)
    usual = [name for name in suites() if name not in ON_REQUEST]
    if chosen or extra:
        return _pytest(chosen or usual, kernel, extra)
    return _side_by_side(usual, kernel)


def run(chosen: Sequence[str], kernel: str, extra: Sequence[str]) -> int:
    try:
        passed, failed = _run(chosen, kernel, extra)
    except DevError as error:
        say(f"error: {error}")
        passed, failed = 0, 1
    print(f"{passed} passed, {failed} failed", flush=True)
    return 0 if passed and not failed else 1
