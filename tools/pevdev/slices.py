# SPDX-License-Identifier: GPL-2.0
"""A record's slices as docs/record-format.md describes them, written and read without pevd."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

GOES_ON, RESUMED, WOKEN, FORKED, TAKEN, QUEUED, UNSEEN, ASLEEP = range(8)
TASK, TIMER, DISK, INTERRUPT = range(4)
BLOCKED, KILLED = 32, 64

BASE = 45
DIGITS = "".join(chr(ord("#") + n) for n in range(2 * BASE)).replace("\\", "~")
PAGE_SIZE = 65000


class Slice(NamedTuple):
    """Times are microseconds. `start` is counted from the slice before."""
    start: int
    length: int
    actor: int
    input: int = GOES_ON
    origin: int = TASK
    sender: int = 0  # so many slices earlier, or a position among the origins
    stack: int = 0
    lead: int = 0
    cpu: int = 0
    flags: int = 0

    @property
    def has_sender(self) -> bool:
        return WOKEN <= self.input <= QUEUED

    def text(self) -> str:
        numbers = [self.input + 8 * self.origin + self.flags, self.start, self.length, self.actor,
                   self.cpu, *([self.lead, self.sender] if self.has_sender else []),
                   *([self.stack] if self.input in (WOKEN, ASLEEP) else [])]
        return "".join(map(_spelt, numbers))


def _spelt(n: int) -> str:
    return DIGITS[n] if n < BASE else DIGITS[BASE + n % BASE] + _spelt(n // BASE)


def pages(texts: Iterable[str]) -> list[str]:
    """Of the texts of whole slices."""
    done, page = [], ""
    for text in texts:
        if len(page) > PAGE_SIZE:
            done.append(page)
            page = ""
        page += text
    return [*done, page]


def _numbers(text: str) -> Iterator[int]:
    number, factor = 0, 1
    for digit in map(DIGITS.index, text):
        number, factor = number + digit % BASE * factor, factor * BASE
        if digit < BASE:
            yield number
            number, factor = 0, 1


def read(texts: Iterable[str]) -> Iterator[Slice]:
    numbers = _numbers("".join(texts))
    for head in numbers:
        start, length, actor, cpu = (next(numbers) for _ in range(4))
        found = Slice(start, length, actor, head % 8, head // 8 % 4, cpu=cpu, flags=head & ~31)
        if found.has_sender:
            found = found._replace(lead=next(numbers), sender=next(numbers))
        yield found._replace(stack=next(numbers)) if found.input in (WOKEN, ASLEEP) else found
