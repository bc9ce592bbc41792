# SPDX-License-Identifier: GPL-2.0
"""The series' own selftests, built by their own Makefile and run in a guest."""

import re
import shutil
import tempfile
from pathlib import Path

from pevdev import proc, series, source

FOLDER = "tools/testing/selftests"
HEADERS = ["include/uapi/linux/perf_flight.h", "include/uapi/linux/perf_persistent.h"]
SOURCES = [*HEADERS, *(f"{FOLDER}/{name}" for name in (
    "perf_persistent", "lib.mk", "kselftest.h", "kselftest_harness.h"))]


def build(out, compiler="gcc"):
    with tempfile.TemporaryDirectory() as name:
        tree = Path(name)
        source.installed().extract(series.read(), SOURCES, tree)
        proc.run(["make", "-C", tree / FOLDER / "perf_persistent", f"CC={compiler} -Werror",
                  f"KHDR_INCLUDES=-I{tree}/include/uapi"])
        for program in "views", "waits", "stacks", "flight":
            shutil.copy(tree / FOLDER / "perf_persistent" / program, out)


def skipped_in(guest, program="views"):
    """Run one that needs the rings to itself, from the shared folder."""
    return skipped(guest.run(f"""
        systemctl stop pevd
        trap 'systemctl start pevd' EXIT
        /mnt/share/{program}""", timeout=600).stdout)


def skipped(tap):
    """None may have failed; returns the names of those that skipped."""
    passed = re.findall(r"(?m)^ok \d+ \w+\.(\w+)( # SKIP)?", tap)

    assert len(passed) == int(re.search(r"(?m)^1\.\.(\d+)$", tap)[1]) > 0, tap
    return [name for name, skip in passed if skip]
