# SPDX-License-Identifier: GPL-2.0
"""Making a fault in a guest of its own, and telling how that went."""

import time
from collections.abc import Callable, Sequence

from .. import guest as guests
from .. import image, qemu, splats
from ..guest import Guest, GuestError
from ..ui import say
from .books import HITS, Broken
from .request import Request, Run

# Takes a guest that has the event of books.HITS, a seed and a size. Raises if something is wrong,
# and returns what it did.
Fault = Callable[[Guest, int, int], str]


def machine(request: Request, cpus: int, append: str,
            qemu_args: Sequence[str] = ()) -> qemu.Machine:
    return qemu.Machine(kernel=request.kernel, cpus=cpus, qemu_args=qemu_args,
                        append=f"{HITS} systemd.mask=pevd-record.service {append}")


def judge(name: str, guest: Guest, seed: int, act: Callable[[], str]) -> bool:
    """Print what act() returns or raises, and whatever the kernel has reported by its end."""
    start = time.monotonic()
    try:
        text, good = act(), True
    except (Broken, GuestError) as error:
        text, good = f"FAILED: {error}", False
    log = guest.run("dmesg").stdout if guest.alive else ""
    if report := splats.first(log) or splats.first(guest.console()):
        text, good = f"{text}\nFAILED: the kernel reported a bug:\n{report}", False

    print(f"{name} ({guest.kernel} kernel, seed {seed}, {time.monotonic() - start:.0f} s): {text}",
          flush=True)
    return good


def of(fault: Fault, full: int, cpus: int = 2, append: str = "") -> Run:
    def run(request: Request) -> bool:
        built = image.build(request.kernel)
        say(f"{fault.__name__}: booting the {request.kernel} kernel")
        with guests.boot(machine(request, cpus, append), built) as guest:
            return judge(fault.__name__, guest, request.seed,
                         lambda: fault(guest, request.seed, request.scaled(full)))

    return run
