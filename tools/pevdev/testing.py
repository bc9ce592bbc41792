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

from . import apt, guest, image, packages, paths, proc, releases
from .ui import DevError, say

ON_REQUEST = {"arm64", "flight", "install", "kernels", "perfetto", "series", "systemd"}
# Only for the tests whose guest QEMU has killed.
RETRIES = 3

Tally = tuple[int, int]


def suites() -> list[str]:
    """The folders of tests/ that hold tests, with unit first because it fails soonest."""
    names = {path.parent.name for path in paths.TESTS.glob("*/test_*.py")}
    return sorted(names, key=lambda name: (name != "unit", name))


def _outcomes(junit: str) -> dict[str, list[ElementTree.Element]]:
    """By pytest's name for each test. One that also fails in its teardown is listed twice."""
    outcomes: dict[str, list[ElementTree.Element]] = {}
    for case in ElementTree.fromstring(junit).iter("testcase"):
        name = f"{case.get('classname', '').replace('.', '/')}.py::{case.get('name')}"
        outcomes.setdefault(name, []).extend(case)
    return outcomes


def tally(junit: str) -> Tally:
    """Passed and failed. An error is a failure, and a test counts once."""
    outcomes = [{item.tag for item in items} for items in _outcomes(junit).values()]
    failed = sum(bool(tags & {"failure", "error"}) for tags in outcomes)
    passed = sum(not tags & {"failure", "error", "skipped"} for tags in outcomes)
    return passed, failed


def emulators_victims(junit: str) -> list[str]:
    """The tests whose guest QEMU killed, and that did not also fail for a reason of their own."""
    return [name for name, items in _outcomes(junit).items()
            if {guest.EMULATOR_FAULT in item.get("message", "") for item in items
                if item.tag in ("failure", "error")} == {True}]


def _pytest(targets: Sequence[str], options: Sequence[str], log: IO[str] | None = None,
            retries: int = RETRIES) -> Tally:
    """With a log, it runs in the background."""
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "junit.xml")
        status = subprocess.call(
            [*(["nice", "-n", "5"] if log else []), sys.executable, "-m", "pytest", *targets,
             *options, f"--junitxml={report}"],
            cwd=paths.CHECKOUT, env=proc.environment(), stdout=log, stderr=log)
        junit = report.read_text() if report.exists() else "<testsuite/>"

    passed, failed = tally(junit)
    if retries and (victims := emulators_victims(junit)):
        say(f"QEMU killed the guest of {len(victims)} tests; running those again")
        again = _pytest(victims, options, log, retries - 1)
        return passed + again[0], failed - len(victims) + again[1]
    no_tests = status == 5
    return passed, failed or int(status != 0 and not no_tests)


def _folders(names: Sequence[str]) -> list[str]:
    return [f"tests/{name}" for name in names]


def _in_two_lanes(chosen: Sequence[str], options: Sequence[str]) -> Tally:
    """Guests leave a core idle for much of the time. It goes to the tests that do not mind."""
    def second_lane() -> list[Tally]:
        return [_pytest(_folders([name for name in chosen if name != "vm"]), options, log),
                _pytest(_folders(["vm"]), [*options, "-m", "background"], log)]

    with tempfile.TemporaryFile("w+", errors="replace") as log, ThreadPoolExecutor(1) as pool:
        others = pool.submit(second_lane)
        results = [_pytest(_folders(["vm"]), [*options, "-m", "not background"]), *others.result()]
        log.seek(0)
        print(log.read(), end="")
    return sum(passed for passed, _ in results), sum(failed for _, failed in results)


def _run(chosen: Sequence[str], kernel: str, release: str, extra: Sequence[str]) -> Tally:
    if unknown := [name for name in chosen if name not in suites()]:
        raise DevError(f"no suite named {unknown[0]}; there are: {' '.join(suites())}")
    apt.install(packages.TEST)
    usual = [name for name in suites() if name not in ON_REQUEST]
    options = [f"--kernel={kernel}", f"--release={release}", *extra]
    if chosen or set(extra) - {"--all"}:
        return _pytest(_folders(chosen or usual), options)
    # First, so that nothing competes with a kernel build.
    image.build(kernel, image.Setup(release=release))
    return _in_two_lanes(usual, [*options, "--durations=10"])


def run(chosen: Sequence[str], kernel: str, release: str | None, extra: Sequence[str]) -> int:
    try:
        passed, failed = _run(chosen, kernel, releases.for_guest(release), extra)
    except DevError as error:
        say(f"error: {error}")
        passed, failed = 0, 1
    print(f"{passed} passed, {failed} failed", flush=True)
    return 0 if passed and not failed else 1
