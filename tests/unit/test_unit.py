# SPDX-License-Identifier: GPL-2.0
"""Runs each TEST() of the C programs in this folder as a test of its own."""

import gzip
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
CASES = [pytest.param(source.stem, name, id=f"{source.stem.removeprefix('test-')}-{name}")
         for source in sorted(HERE.glob("test-*.c"))
         for name in re.findall(r"^TEST\((\w+)\)", source.read_text(), re.MULTILINE)]


def run(build_dir, folder, program, *arguments):
    done = subprocess.run([build_dir / "tests/unit" / program, *arguments], cwd=folder,
                          env={**os.environ, "TMPDIR": str(folder)}, timeout=600, text=True,
                          errors="replace", stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if done.returncode != 0:
        pytest.fail(done.stdout, pytrace=False)
    return done.stdout


@pytest.mark.parametrize("program, name", CASES)
def test_unit(build_dir, tmp_path, program, name):
    output = run(build_dir, tmp_path, program, name)
    print(output)  # Some tests measure something, which -rP shows.
    assert f"OK ] {name}\n" in output


def test_a_ledger_from_a_real_boot_opens_whole(build_dir, tmp_path):
    fixture = HERE.parent / "fixtures/ledger-v2"
    shutil.copy(fixture / "ledger", tmp_path)
    status = json.loads((fixture / "status.json").read_text())

    assert run(build_dir, tmp_path, "read-ledger", status["boot_id"]).splitlines() == [
        f"{name} {event['since_ns']} {event['count']} {len(event['gaps'])}"
        for name, event in status["events"].items() if event["source"] != "persistent"] != []


@pytest.mark.parametrize("version", [3, 4, 5])
def test_a_checkpoint_from_a_real_boot_opens_whole(build_dir, tmp_path, version):
    fixture = HERE.parent / f"fixtures/checkpoint-v{version}"
    (tmp_path / "checkpoint").write_bytes(gzip.decompress((fixture / "checkpoint.gz").read_bytes()))
    shutil.copy(fixture / "events.bin", tmp_path)
    events = json.loads((fixture / "status.json").read_text())["events"]

    rows = [line.split() for line in run(build_dir, tmp_path, "read-checkpoint").splitlines()]
    assert {name for name, _, _ in rows} == set(events)
    assert events["cpu_clock"]["samples"] > 0 and events["initcall_start"]["samples"] > 0
    for name, tallied, in_profile in rows:
        least = events[name].get("samples") or 0
        assert int(in_profile) == int(tallied) >= least
        assert int(tallied) == least or not name.startswith("initcall_")


def test_a_summary_from_a_real_boot_has_the_figures_that_the_journal_got(build_dir, tmp_path):
    fixture = HERE.parent / "fixtures/summary-v1"
    shutil.copy(fixture / "summary", tmp_path)
    entry = json.loads((fixture / "entry.json").read_text())
    names = re.findall(r" (\w+)=", entry["MESSAGE"].partition("Totals:")[2])

    time, *rows = run(build_dir, tmp_path, "read-summary", entry["_BOOT_ID"], *names).splitlines()

    assert time == entry["PEVD_TIME_NS"] and len(names) == 14
    assert {f"{name} {entry['PEVD_COUNT_' + name.upper()]}" for name in names} < set(rows)
    assert {f"cpu_clock {row}" for row in entry["PEVD_TOP_CPU_CLOCK"].splitlines()} < set(rows)


def test_a_summary_of_version_2_has_the_units_that_the_journal_got(build_dir, tmp_path):
    """The file has the weights since boot, and each entry has those of its own span."""
    fixture = HERE.parent / "fixtures/summary-v2"
    shutil.copy(fixture / "summary", tmp_path)
    entries = json.loads((fixture / "entries.json").read_text())
    first = json.loads((HERE.parent / "fixtures/summary-v1/entry.json").read_text())
    names = re.findall(r" (\w+)=", first["MESSAGE"].partition("Totals:")[2])
    weight = sum(int(re.search(r"(?m)^(\d+) pevd.service$", entry["PEVD_UNITS_CPU_CLOCK"])[1])
                 for entry in entries)

    time, *rows = run(build_dir, tmp_path, "read-summary", entries[0]["_BOOT_ID"],
                      *names).splitlines()

    assert time == entries[-1]["PEVD_TIME_NS"] and f"cpu_clock unit {weight} pevd.service" in rows
