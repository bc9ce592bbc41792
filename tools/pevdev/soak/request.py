# SPDX-License-Identifier: GPL-2.0
"""What each run of ./dev soak is given."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Request:
    records: Path  # A run may keep files here. It is temporary unless the user names it.
    boots: int
    kernel: str
    seed: int
    size: float

    def scaled(self, full: int) -> int:
        return max(round(full * self.size), 1)


# Prints its figures, and returns whether they meet its target.
Run = Callable[[Request], bool]
