# SPDX-License-Identifier: GPL-2.0
"""What goes to stderr: one line that updates on a terminal, and plain lines elsewhere."""

import os
import sys
import time
from contextlib import suppress

# Some CI services end a job that is silent for long.
REMINDER_SECONDS = 60


def span(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 100 else f"{seconds / 60:.0f} min"


class Progress:
    def __init__(self, boots: int) -> None:
        self._boots = boots
        self._done = 0
        self._began = self._boot_began = self._last_line = time.monotonic()
        self._live = os.isatty(2) and os.environ.get("TERM") != "dumb"
        self._shown = ""

    @property
    def boot(self) -> str:
        return f"Boot {self._done + 1} of {self._boots}"

    def begin_boot(self) -> None:
        self._boot_began = time.monotonic()
        if not self._live and not self._done:
            self._line(f"{self.boot}: booting")

    def update(self, activity: str) -> None:
        now = time.monotonic()
        text = f"{self.boot}: {activity}, {span(now - self._boot_began)}"
        if self._done:
            each = (self._boot_began - self._began) / self._done
            left = each * (self._boots - self._done) - min(now - self._boot_began, each)
            text += f" (about {span(left)} to go)"
        if self._live:
            self._show(text)
        elif now - self._last_line >= REMINDER_SECONDS:
            self._line(text)

    def end_boot(self, result: str) -> None:
        if not self._live:
            self._line(f"{self.boot}: {result}")
        self._done += 1

    def say(self, message: str) -> None:
        self.clear()
        self._line(f"pevd-bootbench: {message}")

    def clear(self) -> None:
        self._show("")

    def _show(self, text: str) -> None:
        if text != self._shown:
            self._shown = text
            with suppress(OSError):
                # A line that wraps cannot be drawn over.
                self._write(f"\r{text[:(os.get_terminal_size(2).columns or 80) - 1]}\x1b[K")

    def _line(self, text: str) -> None:
        self._last_line = time.monotonic()
        self._write(text + "\n")

    def _write(self, text: str) -> None:
        # The records matter more than whether anyone still reads this. Unbuffered, or Python
        # would try again at exit and fail the run.
        with suppress(OSError):
            os.write(2, text.encode(sys.getfilesystemencoding(), "backslashreplace"))
