# SPDX-License-Identifier: GPL-2.0
"""What the guest's console tells about a boot that will give no record.

None of this is needed for a boot that goes well. It names a cause, and saves waiting for the
timeout.
"""

import re
from collections import deque

from .errors import Failure

TERMINAL_CODE = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|[\]P][^\x07\x1b\n]*(\x07|\x1b\\)|[Mc])")
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
MAX_LINE = 4096
MAX_SHOWN = 200

KERNEL = r"^(?:\[[^]]*\] ?)*"  # The stamps in front of one of its lines.
NO_ROOT = re.compile(r"Unable to mount root fs|root= argument|No root device specified"
                     r"|Failed to (mount|start) .*(sysroot|[Ss]witch.[Rr]oot)|ALERT! .* not exist"
                     r"|Could not boot|(Failed to execute|No working) /?init")

# The first line that one of these matches is the cause; those that follow are its effects.
FATAL = [(re.compile(pattern), cause, message) for pattern, cause, message in [
    (KERNEL + r"Kernel panic - not syncing: (.*?)\.?$", "panic", "The kernel panicked: {}."),
    (r"[Ss]tarted .*(?:emergency\.service|Emergency Shell)|(?:You are in|Entering) emergency mode"
     r"|^\(initramfs\) ", "emergency", "The guest went into emergency mode."),
    (r"Freezing execution", "stopped", "systemd gave up."),
    (KERNEL + r"reboot: Power down", "stopped", "The guest powered off."),
    (KERNEL + r"reboot: Restarting system", "stopped", "The guest rebooted."),
    (KERNEL + r"reboot: (?:System halted|Power off not available)", "stopped", "The guest halted."),
    (r"pevd-bootbench-send: (.*)", "port",
     "{}. The guest's kernel needs a driver for two serial ports, and 8250.nr_uarts of 2 or more."),
    (r"pevd-bootbench hello 0 ", "port",
     "The guest sends its record to the console. Leave its first two serial ports as they are."),
    (r"Failed to start .*pevd-bootbench", "no-pevd",
     "pevd-bootbench.service failed to start. Install the whole of pevd in the image."),
]]
UNIT_STARTS = re.compile(r"Start(ing|ed) .*pevd-bootbench")
SYSTEM_IS_UP = re.compile(r"Reached target .*(?i:multi-user|graphical)|^\S+ login: ")


# QEMU 7.2 can go on running a breakpoint that another CPU has already patched out of the kernel.
# The report then shows that the byte which trapped is none.
STALE_BREAKPOINT = re.compile(r"int3: 0000 (?:.*\n){1,8}?.*Code: .*(?<!cc) <[0-9a-f]{2}>")


def readable(data: bytes) -> str:
    """Text that is safe on the user's terminal."""
    text = TERMINAL_CODE.sub("", data.decode(errors="backslashreplace"))
    return CONTROL.sub("", re.sub(r"\r+\n?", "\n", text))


class Console:
    def __init__(self) -> None:
        self.fatal: Failure | None = None
        self.no_root = False
        self.unit_starts = False
        self.system_is_up = False
        self._lines: deque[str] = deque(maxlen=10)
        self._unfinished = b""

    def feed(self, data: bytes) -> None:
        *lines, rest = re.split(rb"[\r\n]", self._unfinished + data)
        self._unfinished = rest[-MAX_LINE:]
        for line in (readable(line[:MAX_LINE]) for line in lines):
            if line.strip():
                self._lines.append(line)
                self._read(line)
        # A prompt has no end of line. Any other line is left until it is whole.
        if (prompt := readable(self._unfinished)).endswith((" login: ", "(initramfs) ")):
            self._read(prompt)

    def last_lines(self) -> list[str]:
        lines = [*self._lines, readable(self._unfinished)]
        return [line.rstrip()[:MAX_SHOWN] for line in lines if line.strip()]

    def _read(self, line: str) -> None:
        self.no_root |= bool(NO_ROOT.search(line))
        self.unit_starts |= bool(UNIT_STARTS.search(line))
        self.system_is_up |= bool(SYSTEM_IS_UP.search(line))
        for pattern, cause, message in FATAL:
            if not self.fatal and (match := pattern.search(line)):
                self.fatal = Failure(cause, message.format(*match.groups()))
