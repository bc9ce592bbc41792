# SPDX-License-Identifier: GPL-2.0
"""./dev vm --script: one script for each boot of a guest."""

import sys
from collections.abc import Sequence
from typing import BinaryIO

from . import guest, image, lasting, qemu
from .ui import say

# bash's status for SIGTERM, which a script gets from a shutdown that it has begun.
TERMINATED = 143


def _unbuffered(stream: BinaryIO) -> guest.Sink:
    def write(data: bytes) -> None:
        stream.write(data)
        stream.flush()

    return write


def _stream(running: guest.Guest, script: bytes, timeout: int | None) -> int:
    return running.stream(script, _unbuffered(sys.stdout.buffer), _unbuffered(sys.stderr.buffer),
                          timeout)


def run(machine: qemu.Machine, script: bytes, timeout: int | None = None) -> int:
    built = image.build(machine.kernel, machine.setup)
    say(f"booting the {machine.kernel} kernel")
    with guest.boot(machine, built) as running:
        return _stream(running, script, timeout)


def run_in_turn(first: qemu.Machine, later: qemu.Machine, scripts: Sequence[bytes],
                timeout: int | None) -> int:
    """Any boot but the last may die. Returns the status of the first script that failed."""
    built = image.build(first.kernel, first.setup)
    failure = 0
    with lasting.create(built, first.overlay) as kept:
        for number, script in enumerate(scripts[:-1], 1):
            say(f"boot {number} of the {first.kernel} kernel")
            try:
                with kept.boot(first if number == 1 else later, built) as running:
                    if (status := _stream(running, script, timeout)) != TERMINATED:
                        failure = failure or status
                    running.reboot()
            except guest.GuestStopped as error:
                say(str(error).partition("\n")[0])
        say(f"boot {len(scripts)} of the {first.kernel} kernel")
        with kept.boot(later, built) as running:
            status = _stream(running, scripts[-1], timeout)
    return failure or status
