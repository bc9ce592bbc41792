# SPDX-License-Identifier: GPL-2.0
"""Spotting the kernel's reports of its own bugs."""

import re

SPLAT = re.compile("|".join([
    r"\bWARNING:", r"\bBUG:", r"kernel BUG at", r"\bOops\b", r"Kernel panic",
    r"general protection fault", r"\b(KASAN|UBSAN):",
    r"DEBUG_LOCKS_WARN_ON", r"turning off the locking correctness validator",
    r"INFO: trying to register non-static key",
    r"rcu.* (self-)?detected (expedited )?stalls?", r"rcu.* kthread starved",
    r"INFO: task .* blocked for more than",
]))
# Notes on the CPU's mitigations that happen to say WARNING, and the unwinder's one line on a sample
# within the function graph's trampoline; see docs/events.md.
HARMLESS = re.compile(r"(RETBleed|Spectre V2 |Speculative Return Stack Overflow): WARNING:"
                      r"|WARNING: stack going in the wrong direction\? at return_to_handler\+")

# QEMU 7.2 can go on running a breakpoint that another CPU has already patched out of the kernel.
# The report then shows that the byte which trapped is none.
STALE_BREAKPOINT = re.compile(r"int3: 0000 (?:.*\n){1,8}?.*Code: .*(?<!cc) <[0-9a-f]{2}>")


def is_emulators(report: str) -> bool:
    """Whether what first() found begins with a stale breakpoint."""
    match = STALE_BREAKPOINT.search(report)
    return match is not None and first(report[:match.start()].rpartition("\n")[0]) is None


def first(log: str, lines: int = 80) -> str | None:
    """The first report in the log, with the lines that follow it."""
    rows = log.splitlines()
    for number, row in enumerate(rows):
        if SPLAT.search(row) and not HARMLESS.search(row):
            return "\n".join(rows[max(number - 2, 0):number + lines])
    return None
