# SPDX-License-Identifier: GPL-2.0
"""The files in kernel-patches/: the series for the newest Linux, and its backport to 6.12."""

import re
from dataclasses import dataclass
from pathlib import Path

from . import paths

MAIN = paths.PATCHES
BACKPORT = paths.PATCHES / "6.12"

# To be run in a kernel's tree. A patch is signed off by whoever posts it.
CHECKPATCH = ["scripts/checkpatch.pl", "--strict", "--show-types", "--no-signoff",
              "--ignore=FILE_PATH_CHANGES"]


@dataclass(frozen=True)
class Patch:
    name: str
    text: bytes

    @property
    def title(self) -> str:
        """Its name, whatever its place in the series."""
        return self.name.partition("-")[2].removesuffix(".patch")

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


def folder_for(version: str) -> Path:
    return BACKPORT if version.startswith(f"{BACKPORT.name}.") else MAIN


def read(folder: Path) -> list[Patch]:
    return [Patch(path.name, path.read_bytes()) for path in sorted(folder.glob("*.patch"))]
