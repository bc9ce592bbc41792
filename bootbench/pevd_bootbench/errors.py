# SPDX-License-Identifier: GPL-2.0
"""What ends a run early."""

import signal
from pathlib import Path
from types import FrameType


class Failure(Exception):
    """`cause` is a word for programs. The message also says what to do next."""

    def __init__(self, cause: str, message: str) -> None:
        super().__init__(message)
        self.cause = cause
        self.console_log: Path | None = None


class Signals:
    """Notes a signal and acts on it in check(), so that none cuts a write or a cleanup short."""

    def __init__(self) -> None:
        self._caught: signal.Signals | None = None
        for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
            if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
                signal.signal(number, self._note)

    def _note(self, number: int, frame: FrameType | None) -> None:
        self._caught = signal.Signals(number)

    def check(self) -> None:
        if self._caught:
            raise Failure("interrupted", f"Stopped by {self._caught.name}.")

    def pass_on(self) -> None:
        """Die of the signal, if there was one, which tells a shell to leave its loop too."""
        if self._caught:
            signal.signal(self._caught, signal.SIG_DFL)
            signal.raise_signal(self._caught)
