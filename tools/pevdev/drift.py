# SPDX-License-Identifier: GPL-2.0
"""./dev kernel-drift: the backport may differ from the main series only where that is on record.

What counts is each patch's message and the lines that it adds and removes. Context and line numbers
do not, so this needs no kernel source.
"""

import difflib
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from . import series
from .ui import DevError, say

RECORD = "differences.txt"
HEADING = """\
# Where the backport (+) differs from the main series (-), by patch and file.
# ./dev kernel-drift --accept writes this, and docs/kernels.md gives the reasons.
"""


def _parts(patch: series.Patch) -> dict[str, list[str]]:
    """The message, and the lines that the patch adds to each file or removes from it."""
    head, *files = re.split(r"(?m)^diff --git a/(\S+) .*\n", patch.text.decode())
    parts = {"message": head.partition("\nSubject: ")[2].splitlines()}
    for name, diff in zip(files[::2], files[1::2]):
        parts[name] = re.findall(r"(?m)^[-+].*", diff.partition("\n@@")[2])
    return parts


def _changes(old: list[str], new: list[str]) -> list[str]:
    """Without line numbers, which a change to both sides would move."""
    lines = itertools.islice(difflib.unified_diff(old, new, n=0, lineterm=""), 2, None)
    return [line.rstrip() for line in lines if not line.startswith("@@")]


def _differences(main: Path, backport: Path) -> Iterator[str]:
    ours, theirs = ({patch.title: _parts(patch) for patch in series.read(folder)}
                    for folder in (main, backport))
    if order := _changes(list(ours), list(theirs)):
        yield from ["", "The patches and their order", *order]
    for title in filter(theirs.__contains__, ours):
        for name in ours[title] | theirs[title]:
            if lines := _changes(ours[title].get(name, []), theirs[title].get(name, [])):
                yield from ["", f"{title}: {name}", *lines]


def _text(main: Path, backport: Path) -> str:
    return HEADING + "".join(f"{line}\n" for line in _differences(main, backport))


def check(main: Path = series.MAIN, backport: Path = series.BACKPORT) -> None:
    recorded, now = (set(text.rstrip().split("\n\n")) for text in (
        (backport / RECORD).read_text(), _text(main, backport)))
    if places := sorted({entry.partition("\n")[0] for entry in recorded ^ now}):
        raise DevError("\n  ".join([
            f"the backport to Linux {backport.name} has drifted from the main series in:", *places])
            + "\nMake the change in both. If they must differ, run ./dev kernel-drift --accept.")


def accept(main: Path = series.MAIN, backport: Path = series.BACKPORT) -> None:
    (backport / RECORD).write_text(_text(main, backport))
    say(f"wrote {backport / RECORD}; read its changes with git diff")
