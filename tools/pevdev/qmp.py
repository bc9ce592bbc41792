# SPDX-License-Identifier: GPL-2.0
"""QEMU's machine protocol."""

import json
import socket
from typing import Any

from .ui import DevError

ANSWER_SECONDS = 60


class Client:
    """It says nothing until it is first used, and until then QEMU sends it no events."""

    def __init__(self, link: socket.socket) -> None:
        link.settimeout(ANSWER_SECONDS)
        self._link = link
        self._unread = b""
        self._greeted = False

    def call(self, command: str, arguments: dict[str, object] | None = None) -> Any:
        if not self._greeted:
            self._greeted = True
            self.call("qmp_capabilities")
        try:
            self._link.sendall(
                json.dumps({"execute": command, "arguments": arguments or {}}).encode())
            while not {"return", "error"} & (reply := self._receive()).keys():
                pass
        except OSError as error:
            raise DevError(f"QEMU did not answer {command}: {error}") from None
        if "error" in reply:
            raise DevError(f"QEMU refused {command}: {reply['error']['desc']}")
        return reply["return"]

    def ask(self, line: str, cpu: int = 0) -> str:
        """A command of the monitor for people."""
        return str(self.call("human-monitor-command", {"command-line": line, "cpu-index": cpu}))

    def _receive(self) -> dict[str, Any]:
        while b"\n" not in self._unread:
            if not (more := self._link.recv(1 << 16)):
                raise ConnectionError("the guest stopped")
            self._unread += more
        line, _, self._unread = self._unread.partition(b"\n")
        return dict(json.loads(line))
