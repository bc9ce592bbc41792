# SPDX-License-Identifier: GPL-2.0
"""The files in kernel-patches/."""

import re
from dataclasses import dataclass
from pathlib import Path

from . import paths


@dataclass(frozen=True)
class Patch:
    name: str
    text: bytes

    @property
    def diff(self) -> bytes:
        """The patch without its message, so that rewording one rebuilds nothing."""
        start = re.search(rb"^diff --git ", self.text, re.MULTILINE)
        return without_blob_ids(self.text[start.start():] if start else self.text)

    @property
    def added_files(self) -> list[str]:
        found = re.findall(rb"^--- /dev/null\n\+\+\+ b/(\S+)", self.text, re.MULTILINE)
        return [name.decode() for name in found]


def without_blob_ids(text: bytes) -> bytes:
    """Drop the "index" lines, which change with every earlier patch and every 6.12.y."""
    return re.sub(rb"(?m)^index [0-9a-f]+\.\.[0-9a-f]+( \d+)?\n(?=--- )", b"", text)


def read(folder: Path = paths.PATCHES) -> list[Patch]:
    return [Patch(path.name, path.read_bytes()) for path in sorted(folder.glob("*.patch"))]
