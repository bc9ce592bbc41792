# SPDX-License-Identifier: GPL-2.0
"""The short form of ./dev soak fuzz: the seeds, what once failed, and fixed mutations."""

import gzip
import os
import subprocess

import pytest

from pevdev import fuzz

RUNS = {"ring": 1500, "checkpoint": 2000, "handover": 3000, "record": 150, "settings": 1500,
        "kallsyms": 1000, "parameters": 1500, "waits": 500, "frames": 3000, "tables": 500,
        "request": 1000, "go": 200, "history": 300,
        "jit": 2000, "minidebug": 500, "flight": 500}


@pytest.fixture
def replay(build_dir, tmp_path):
    def replay(target, runs, files, **env):
        with fuzz.workspace(target) as home:
            done = subprocess.run([build_dir / f"tests/fuzz/fuzz-{target}", str(runs), *files],
                                  cwd=home, capture_output=True, text=True, errors="replace",
                                  timeout=600, env={**os.environ, **env})
            kept = tmp_path / "last-input"
            kept.write_bytes((home / "last-input").read_bytes())
        assert done.returncode == 0, f"{done.stderr[-6000:]}\nThe input is in {kept}"
        assert done.stderr == f"ran {len(files) + runs} inputs\n"

    return replay


@pytest.mark.parametrize("target", fuzz.SEEDS)
def test_no_input_breaks_a_parser_or_its_promises(replay, build_dir, tmp_path, target):
    replay(target, RUNS[target],
           fuzz.write_seeds(target, build_dir / "tests/fuzz", tmp_path / "seeds"))


@pytest.mark.parametrize("fixture", sorted(fuzz.FIXTURES.glob("checkpoint-v*")),
                         ids=lambda p: p.name)
def test_a_real_checkpoint_round_trips_and_keeps_its_weight_when_folded(replay, tmp_path, fixture):
    (tmp_path / "real").write_bytes(gzip.decompress((fixture / "checkpoint.gz").read_bytes()))
    replay("checkpoint", 0, [tmp_path / "real"], PEVD_FUZZ_GOOD="1")


def test_a_real_record_round_trips(replay, tmp_path):
    real = min(fuzz.RECORDS.glob("slow-module/*"))
    (tmp_path / "real").write_bytes(b"%d%s" % (fuzz.RECORD_ROWS - 1, real.read_bytes()))
    replay("record", 0, [tmp_path / "real"], PEVD_FUZZ_GOOD="1")


def test_the_cut_logs_are_read_to_their_ends_and_give_causes(replay, build_dir, tmp_path):
    files = fuzz.write_seeds("waits", build_dir / "tests/fuzz", tmp_path / "seeds")
    replay("waits", 0, [path for path in files if path.name.startswith("seed-")],
           PEVD_FUZZ_GOOD="1")


@pytest.mark.parametrize("path", sorted(fuzz.FIXTURES.glob("initrd-jobs-v*/initrd-jobs")),
                         ids=lambda p: p.parent.name)
def test_the_real_jobs_of_an_initramfs_are_written_as_they_were_read(replay, path):
    replay("handover", 0, [path], PEVD_FUZZ_GOOD="1")


def test_the_cut_records_are_good_enough_for_every_command(replay, build_dir, tmp_path):
    files = fuzz.write_seeds("record", build_dir / "tests/fuzz", tmp_path / "seeds")
    replay("record", 0, [path for path in files if path.name.startswith("seed-")][::2],
           PEVD_FUZZ_GOOD="1")


def test_functions_are_found_in_each_seed_of_unwind_tables(replay, build_dir, tmp_path):
    files = fuzz.write_seeds("frames", build_dir / "tests/fuzz", tmp_path / "seeds")
    replay("frames", 0, [path for path in files if path.name.startswith("seed-")],
           PEVD_FUZZ_GOOD="1")


@pytest.mark.parametrize("target", ["flight", "history", "jit", "minidebug"])
def test_each_seed_of_names_has_some(replay, build_dir, tmp_path, target):
    files = fuzz.write_seeds(target, build_dir / "tests/fuzz", tmp_path / "seeds")
    replay(target, 0, [path for path in files if path.name.startswith("seed-")], PEVD_FUZZ_GOOD="1")


@pytest.mark.parametrize("target", ["tables", "request"])
def test_each_seed_of_the_unwinder_gives_rules_or_a_whole_stack(replay, build_dir, tmp_path,
                                                                target):
    files = fuzz.write_seeds(target, build_dir / "tests/fuzz", tmp_path / "seeds")
    replay(target, 0, [path for path in files if path.name.startswith("seed-")], PEVD_FUZZ_GOOD="1")
