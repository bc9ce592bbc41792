# SPDX-License-Identifier: GPL-2.0
"""The messages that the guest sends over its second serial port. send.c has the format."""

import re
import zlib

from .console import readable
from .errors import Failure

HEADER = re.compile(rb"pevd-bootbench ([a-z]+) ([0-9]{1,12}) ([0-9a-f]{8})\n")


class Link:
    def __init__(self) -> None:
        self.greeted = False
        self.stderr: list[str] = []
        self.record: bytes | None = None
        self.receiving: tuple[int, int] | None = None  # Bytes so far, and in all.
        self._pending = bytearray()

    def feed(self, data: bytes) -> None:
        self._pending += data
        # What is not a message is skipped: firmware may write to every port.
        while header := HEADER.search(self._pending):
            kind, size, checksum = header[1].decode(), int(header[2]), int(header[3], 16)
            body = bytes(self._pending[header.end():header.end() + size])
            if len(body) < size:
                self.receiving = len(body), size
                return
            del self._pending[:header.end() + size]
            self.receiving = None
            if zlib.crc32(body) != checksum:
                raise Failure("record", "What the guest sent does not match its checksum. See that "
                                        "nothing else in the image uses the second serial port.")
            self._take(kind, body)

    def _take(self, kind: str, body: bytes) -> None:
        if kind == "hello":
            self.greeted = True
        elif kind == "stderr":
            self.stderr += readable(body).splitlines()
        elif kind == "record":
            self.record = body
        elif kind == "failed":
            raise Failure("pevctl", "\n  ".join([f"In the guest, {readable(body)}.", *self.stderr]))
