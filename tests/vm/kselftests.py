# SPDX-License-Identifier: GPL-2.0
"""The series' own selftests, built by their own Makefile and run in a guest."""

import re
import shutil
import tempfile
from pathlib import Path

from pevdev import kernel, proc

FOLDER = "tools/testing/selftests"
HEADERS = ["include/uapi/linux/perf_flight.h", "include/uapi/linux/perf_persistent.h"]
SOURCES = [*HEADERS, *(f"{FOLDER}/{name}" for name in (
    "perf_persistent", "lib.mk", "kselftest.h", "kselftest_harness.h"))]
NEED_PMU = ["a_hardware_event_yields_its_counter_and_says_so",
            "a_hardware_event_does_not_yield_in_vain",
            "only_root_reads_hardware_counters_from_user_space"]


def build(out, compiler="gcc", flavour="patched"):
    with tempfile.TemporaryDirectory() as name:
        tree = Path(name)
        kernel.source_of(flavour).extract(kernel.patches_of(flavour), SOURCES, tree)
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
