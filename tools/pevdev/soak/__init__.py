# SPDX-License-Identifier: GPL-2.0
"""./dev soak: the runs that are too long for the tests. Each module adds its own to RUNS."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from .. import judging
from ..ui import DevError, say
from . import allocations, check, faults, fuzz, why
from .request import Request, Run

RUNS: dict[str, Run] = {
    **check.RUNS,
    **why.RUNS,
    **faults.RUNS,
    **allocations.RUNS,
    **fuzz.RUNS,
}


def run(chosen: Sequence[str], records: Path | None, boots: int, kernel: str, seed: int,
        size: float) -> int:
    if unknown := [name for name in chosen if name not in RUNS]:
        raise DevError(f"no run named {unknown[0]}; there are: {' '.join(RUNS)}")
    if boots < judging.BASELINE + judging.CANDIDATES:
        raise DevError(f"--boots must be at least {judging.BASELINE + judging.CANDIDATES}")

    with tempfile.TemporaryDirectory() as scratch:
        request = Request((records or Path(scratch)).resolve(), boots, kernel, seed, size)
        failed = [name for name in chosen or RUNS if not RUNS[name](request)]
    if failed:
        say(f"short of the target: {' '.join(failed)}")
    return 1 if failed else 0
