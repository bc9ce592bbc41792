# SPDX-License-Identifier: GPL-2.0
"""Each of the targets in tests/fuzz under libFuzzer, ASan and UBSan."""

import os
import re
import signal
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .. import apt, fuzz, packages, paths, proc, product
from ..ui import tail
from .request import Request, Run

CPU_SECONDS = 600
OPTIONS = ["-Dtests=true", "-Dman=disabled", "-Doptimization=1", "-Ddebug=false",
           "-Db_sanitize=address,undefined", "-Db_lundef=false",
           "-Dc_args=-fsanitize=fuzzer-no-link -fno-sanitize-recover=all -gline-tables-only"]
MAX_LENGTHS = {"checkpoint": 16384, "record": 16384, "ring": 12288, "waits": 16384}
# The timeout is by the wall clock, and the host may be busy.
FLAGS = ["-timeout=120", "-rss_limit_mb=2048", "-malloc_limit_mb=256", "-print_final_stats=1",
         "-entropic_scale_per_exec_time=1"]
# Memory that is used again costs no page faults.
SANITIZERS = {"ASAN_OPTIONS": "quarantine_size_mb=16:allocator_release_to_os_interval_ms=-1",
              "UBSAN_OPTIONS": "print_stacktrace=1"}


def build() -> Path:
    """Returns the folder that has the targets."""
    apt.install(packages.FUZZ)
    folder = product.build_with("fuzz", "the fuzz targets", OPTIONS, keep=2, targets=["fuzzers"],
                                env={"CC": "clang"})
    return folder / "tests/fuzz"


def _stop_after(child: "subprocess.Popen[bytes]", cpu_seconds: float) -> float:
    """Returns the CPU time that it had used when it was last seen."""
    used = 0.0
    while child.poll() is None:
        fields = Path(f"/proc/{child.pid}/stat").read_text().rpartition(")")[2].split()
        used = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
        if used >= cpu_seconds:
            child.send_signal(signal.SIGUSR1)  # libFuzzer ends after this input.
            child.wait()
        time.sleep(0.2)
    return used


def run_target(programs: Path, target: str, folder: Path, cpu_seconds: float, seed: int) -> bool:
    """The corpus stays in `folder`, and an input that fails goes to the cache."""
    corpus, failed = folder / target, paths.cache() / "fuzz-failures"
    corpus.mkdir(parents=True, exist_ok=True)
    failed.mkdir(exist_ok=True)

    with fuzz.workspace(target) as home, tempfile.TemporaryFile("w+", errors="replace") as log:
        fuzz.write_seeds(target, programs, home / "seeds")
        command: proc.Command = [
            programs / f"fuzz-{target}", *FLAGS, f"-max_len={MAX_LENGTHS.get(target, 4096)}",
            f"-seed={seed}", f"-artifact_prefix={failed}/{target}-", corpus, "seeds"]
        with subprocess.Popen(command, cwd=home, stdout=log, stderr=log,
                              env=proc.environment(SANITIZERS)) as child:
            try:
                used = _stop_after(child, cpu_seconds)
            finally:
                child.kill()
        log.seek(0)
        text = log.read()

    inputs = re.findall(r"number_of_executed_units: (\d+)", text) or ["?"]
    edges = re.findall(r" cov: (\d+)", text) or ["?"]
    good = child.returncode == 0 and used >= cpu_seconds
    print(f"{target}: {inputs[-1]} inputs in {used:.0f} s of CPU time, {edges[-1]} edges, "
          f"{'no fault' if good else 'FAILED'}", flush=True)
    if not good:
        print(tail(re.sub(r"(?m)^#\d+\t.*\n", "", text), 80), flush=True)
    return good


def _fuzz(request: Request) -> bool:
    programs = build()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        runs = [pool.submit(run_target, programs, target, request.records / "fuzz",
                            request.scaled(CPU_SECONDS), request.seed) for target in fuzz.SEEDS]
        try:
            return all([run.result() for run in runs])
        finally:
            pool.shutdown(cancel_futures=True)


RUNS: dict[str, Run] = {"fuzz": _fuzz}
