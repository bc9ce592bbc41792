# SPDX-License-Identifier: GPL-2.0
"""Repeated measurements, and the table that shows them."""

import itertools
import operator
import statistics
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Union

Operand = Union["Figure", float]
MIB = 1 << 20

HEADER = "| Cost | Measured | Beside | Target | Met |\n|---|---|---|---|---|"


@dataclass(frozen=True)
class Figure:
    """Arithmetic pairs each value with each of the other's, so the range is the widest."""

    values: tuple[float, ...]

    @classmethod
    def of(cls, values: Iterable[float]) -> "Figure":
        return cls(tuple(values))

    @property
    def median(self) -> float:
        return statistics.median(self.values)

    def _combine(self, how: Callable[[float, float], float], other: Operand) -> "Figure":
        others = other.values if isinstance(other, Figure) else (other,)
        return Figure.of(itertools.starmap(how, itertools.product(self.values, others)))

    def __add__(self, other: Operand) -> "Figure":
        return self._combine(operator.add, other)

    def __sub__(self, other: Operand) -> "Figure":
        return self._combine(operator.sub, other)

    def __mul__(self, other: Operand) -> "Figure":
        return self._combine(operator.mul, other)

    def __truediv__(self, other: Operand) -> "Figure":
        return self._combine(operator.truediv, other)

    def text(self, unit: str = "", digits: int = 0) -> str:
        """The median, and the range if it shows at this precision."""
        median, low, high = (f"{value:z,.{digits}f}"
                             for value in (self.median, min(self.values), max(self.values)))
        return f"{median}{unit}" + ("" if low == high else f" ({low} to {high})")


@dataclass(frozen=True)
class Row:
    cost: str
    measured: str
    beside: str = ""
    target: str = ""
    met: bool | None = None

    def __str__(self) -> str:
        met = {None: "", True: "yes", False: "**no**"}[self.met]
        return "| " + " | ".join([self.cost, self.measured, self.beside, self.target, met]) + " |"


def mebibytes(size: float) -> str:
    return f"{size / MIB:.1f} MiB"
