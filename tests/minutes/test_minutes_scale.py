# SPDX-License-Identifier: GPL-2.0
"""A question about a week of eight busy CPUs. docs/cost.md has the time that it takes."""

import re
import struct
import subprocess
import zlib
from types import SimpleNamespace

import pytest

from folders import HOUR, NEW_YEAR, SECOND, Folder, boot_id
from metering import measure
from pevdev import minutes

# Of the hour's size in all: as much as two days by the minute and five coarser ones.
COPIES = 96


def as_boot(data, n):
    """The same file, as if another boot had written it n hours later."""
    out = bytearray(data)
    for block in minutes.blocks(data):
        at = block.offset
        out[at + 8:at + 40] = boot_id(n).encode()
        struct.pack_into("<q", out, at + 96, (NEW_YEAR + n * HOUR) * SECOND)
        struct.pack_into("<I", out, at + 84, zlib.crc32(out[at:at + 84] + out[at + 88:at + 104]))
    return out


@pytest.fixture(scope="module")
def week(build_dir, tmp_path_factory):
    """Each hour has a file of its own, so there are more stacks to read than in a real week."""
    folder = Folder(build_dir, tmp_path_factory.mktemp("week"))
    folder.units = {unit: COPIES * weight for unit, weight in folder.busy("hours=1").items()}
    hour = folder.files()[0].read_bytes()
    folder.files()[0].unlink()
    for n in range(COPIES):
        (folder.path / f"{n + 1:010}-{boot_id(n)}.pevh").write_bytes(as_boot(hour, n))
    return folder


def test_a_week_has_exact_totals_also_where_its_stacks_do_not_fit(week):
    buckets = f"from={NEW_YEAR} to={NEW_YEAR + COPIES * HOUR} bucket={HOUR}"
    whole, by_hour = (week.ask(f"detail=stacks entries=no {words}", fast=True)
                      for words in ("", buckets))

    assert whole["units"] == by_hour["units"] == week.units
    assert whole["folded"] < by_hour["folded"] < by_hour["weight"]


@pytest.mark.parametrize("command", ["top", "profile", "counts", "timeline", "report -o -"])
def test_a_week_takes_under_64_mib(week, build_dir, command):
    pevctl = SimpleNamespace(path=build_dir / "pevd/cli/pevctl", env=None)
    assert measure(pevctl, *command.split(), "-D", week.path, "--since", f"@{NEW_YEAR}")[2] <= 64


@pytest.mark.slow
def test_a_week_takes_no_more_instructions_than_a_second_has(week, build_dir, tmp_path):
    done = subprocess.run(
        ["valgrind", "--tool=callgrind", f"--callgrind-out-file={tmp_path}/out",
         build_dir / "pevd/cli/pevctl", "profile", "-D", week.path, "--since", f"@{NEW_YEAR}"],
        capture_output=True, text=True, check=True)
    assert int(re.search(r"Collected : (\d+)", done.stderr)[1]) < 4 * 10**9
