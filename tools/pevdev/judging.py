# SPDX-License-Identifier: GPL-2.0
"""pevctl check on chosen sets of real records."""

import json
import random
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from . import proc
from .ui import DevError

BASELINE, CANDIDATES = 20, 3
ENOUGH_TO_PASS = 10

Result = dict[str, Any]
Split = tuple[Sequence[Path], Sequence[Path]]


def records(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.json.gz"))


def check(pevctl: Path, baseline: Sequence[Path], candidates: Sequence[Path]) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        for number, record in enumerate(baseline):
            shutil.copy(record, Path(folder, f"{number:04}.json.gz"))
        return _run(pevctl, "--baseline", folder, *candidates)


def follow(pevctl: Path, boots: Sequence[Path]) -> str:
    """The first letter of the verdict on each boot of this history that has enough before it."""
    verdicts = ""
    with tempfile.TemporaryDirectory() as folder:
        for number, record in enumerate(boots, 1):
            shutil.copy(record, Path(folder, f"{number:08}-{record.name.split('-')[1]}"))
            if number > ENOUGH_TO_PASS:
                verdicts += _run(pevctl, "-D", folder)["verdict"][0]
    return verdicts


def _run(pevctl: Path, *arguments: str | Path) -> Result:
    """With no budgets, whatever the host's settings are."""
    done = subprocess.run([pevctl, "check", "--json", "--config", "/dev/null", *arguments],
                          capture_output=True, text=True)
    if done.returncode not in (0, 1, 3):
        raise DevError(f"pevctl check exited with {done.returncode}: {done.stderr}")
    result: Result = json.loads(done.stdout)
    if done.returncode != {"pass": 0, "regression": 1, "inconclusive": 3}[result["verdict"]]:
        raise DevError(f"pevctl check exited with {done.returncode} for {result['verdict']}")
    return result


def check_all(pevctl: Path, splits: Iterable[Split]) -> list[Result]:
    with ThreadPoolExecutor(proc.JOBS) as pool:
        return list(pool.map(lambda split: check(pevctl, *split), splits))


def random_splits(boots: Sequence[Path], n: int, candidates: int = CANDIDATES) -> Iterator[Split]:
    chance = random.Random(0)
    for _ in range(n):
        chosen = chance.sample(boots, BASELINE + candidates)
        yield chosen[:BASELINE], chosen[BASELINE:]


def windows(boots: Sequence[Path]) -> Iterator[Split]:
    """Each three boots against the twenty before them."""
    for end in range(BASELINE, len(boots) - CANDIDATES + 1):
        yield boots[end - BASELINE:end], boots[end:end + CANDIDATES]
