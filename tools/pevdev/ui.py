# SPDX-License-Identifier: GPL-2.0
"""Progress and errors. Both go to stderr: stdout belongs to the guest's script."""

import sys


class DevError(Exception):
    """A failure whose message says enough, so it is shown without a traceback."""


def say(message: str) -> None:
    print(f"dev: {message}", file=sys.stderr, flush=True)


def tail(text: str, lines: int = 60) -> str:
    return "\n".join(text.splitlines()[-lines:])
