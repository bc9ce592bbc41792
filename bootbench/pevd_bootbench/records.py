# SPDX-License-Identifier: GPL-2.0
"""Records, and the folder that they are added to."""

import fcntl
import gzip
import json
import os
import re
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from .errors import Failure

NAME = re.compile(r"([0-9]+)-.*\.(?:json\.gz|tar)")
SUFFIX = ".json.gz"


@dataclass(frozen=True)
class Record:
    data: bytes
    boot_id: str
    end: str
    duration_ns: int | None


def parse(data: bytes) -> Record:
    """Only the keys that are shown are checked. pevctl judges the rest."""
    try:
        content = json.loads(gzip.decompress(data))
    except (OSError, EOFError, zlib.error, ValueError, RecursionError):
        content = None
    match content:
        case {"format": "pevd-boot", "boot_id": str(boot_id), "end": str(end)} \
                if re.fullmatch(r"[0-9a-f]{32}", boot_id):
            return Record(data, boot_id, end, _duration(content.get("phases")))
    raise Failure("record", "What the guest sent is not a boot record. Install the same version "
                            "of pevd in the image as on the host.")


def _duration(phases: object) -> int | None:
    if isinstance(phases, list) and phases:
        match phases[0], phases[-1]:
            case {"start_ns": int(start)}, {"end_ns": int(end)}:
                return end - start
    return None


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        # Find out now, and not after a boot, if it cannot be written.
        with self._writing():
            path.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=path).close()

    def add(self, record: Record) -> Path:
        with self._writing(), self._locked():
            numbers = [int(match[1]) for name in os.listdir(self.path)
                       if (match := NAME.fullmatch(name))]
            return self.write(f"{max(numbers, default=0) + 1:08}-{record.boot_id}{SUFFIX}",
                              record.data)

    def write(self, name: str, data: bytes) -> Path:
        """Atomically, and with mode 0600: records and logs hold kernel addresses."""
        with self._writing():
            descriptor, temporary = tempfile.mkstemp(prefix=".", suffix=".tmp", dir=self.path)
            try:
                with open(descriptor, "wb") as file:
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
                os.rename(temporary, self.path / name)
            except OSError:
                os.unlink(temporary)
                raise
        return self.path / name

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """So that runs which share the folder do not take the same number."""
        descriptor = os.open(self.path, os.O_RDONLY | os.O_DIRECTORY)
        try:
            with suppress(OSError):  # NFS cannot lock a folder. The boot IDs still differ.
                fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            why = "it is not a folder" if isinstance(error, FileExistsError) else error.strerror
            raise Failure("output", f"Cannot write to {self.path}: {why}. Choose another folder "
                                    "with -o.") from None
