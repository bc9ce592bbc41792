# SPDX-License-Identifier: GPL-2.0
"""QEMU's machine protocol."""

import json
import socket
from typing import Any

from .ui import DevError


class Client:
    """It says nothing until it is first used, and until then QEMU sends it no events."""

    def __init__(self, link: socket.socket, answer_seconds: float) -> None:
        link.settimeout(answer_seconds)
        self._link = link
        self._replies = link.makefile("rb")
        self._greeted = False

    def close(self) -> None:
        self._replies.close()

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
        if not (line := self._replies.readline()).endswith(b"\n"):
            raise ConnectionError("the guest stopped")
        return dict(json.loads(line))
