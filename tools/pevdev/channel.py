# SPDX-License-Identifier: GPL-2.0
"""The host's end of the link to tools/guest/root/usr/local/libexec/dev-agent.

A message is one byte for its kind, a 32-bit length and that many bytes.
"""

import socket
import struct
import time

HEADER = struct.Struct("!cI")

# To the guest. RUN carries bash's options, a newline and the script.
RUN, KILL, PING = b"r", b"k", b"p"
# From the guest. ALIVE is sent at start and in answer to PING.
ALIVE, STDOUT, STDERR, EXIT = b"a", b"1", b"2", b"x"


class Channel:
    """Both methods raise TimeoutError, and ConnectionError once QEMU has gone."""

    def __init__(self, link: socket.socket) -> None:
        self._link = link
        self._buffer = b""

    def send(self, kind: bytes, body: bytes, timeout: float) -> None:
        self._link.settimeout(timeout)
        self._link.sendall(HEADER.pack(kind, len(body)) + body)

    def receive(self, deadline: float) -> tuple[bytes, bytes]:
        self._fill(HEADER.size, deadline)
        kind, length = HEADER.unpack_from(self._buffer)
        end = HEADER.size + length
        self._fill(end, deadline)
        body, self._buffer = self._buffer[HEADER.size:end], self._buffer[end:]
        return kind, body

    def _fill(self, size: int, deadline: float) -> None:
        while len(self._buffer) < size:
            if (left := deadline - time.monotonic()) <= 0:
                raise TimeoutError
            self._link.settimeout(left)
            if not (data := self._link.recv(1 << 16)):
                raise ConnectionResetError
            self._buffer += data
