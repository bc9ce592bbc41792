# SPDX-License-Identifier: GPL-2.0
"""Where the CPUs of an x86 guest stand, when it hangs or resets and has printed no report.

QEMU 7.2 can go on running a breakpoint that has been patched out of the kernel. If that is in the
clock that printk reads, the report of the trap traps too, and the CPUs end up waiting for die_lock
or in a panic that cannot be printed.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

# Runs a command of QEMU's monitor on a CPU.
Ask = Callable[[str, int], str]

INT3, INT3_VECTOR, KERNEL_CS = 0xcc, 3, 0x10
# asm_exc_int3 calls its handler within this many bytes, and the next stub calls its own later.
STUB_BYTES = 0x50
# From the return address into that stub to the saved ip in its struct pt_regs. cs follows.
IP_WORD = 17
STACK_WORDS = 128

REGISTERS = re.compile(r"CPU#(\d+)\s.*?RSP=(\w+).*?RIP=(\w+) RFL=(\w+).*?HLT=(\d).*?IDT= +(\w+)",
                       re.DOTALL)


@dataclass(frozen=True)
class Cpu:
    number: int
    ip: int
    halted: bool
    takes_interrupts: bool
    in_stale_trap: bool

    def __str__(self) -> str:
        return (f"CPU {self.number} {'is halted' if self.halted else 'runs'} at {self.ip:#x}, "
                f"with interrupts {'on' if self.takes_interrupts else 'off'}"
                + (", in the trap of a breakpoint that is gone" if self.in_stale_trap else ""))


def _is_in_stale_trap(read: Callable[[str, int], Sequence[int]], stack: int, idt: int) -> bool:
    gate = read("2gx", idt + 16 * INT3_VECTOR)
    if len(gate) != 2:
        return False
    stub = gate[0] & 0xffff | gate[0] >> 48 << 16 | (gate[1] & 0xffffffff) << 32

    words = read(f"{STACK_WORDS}gx", stack)
    return any(0 < caller - stub < STUB_BYTES and cs == KERNEL_CS
               and any(byte != INT3 for byte in read("1bx", ip - 1))
               for caller, ip, cs in zip(words, words[IP_WORD:], words[IP_WORD + 1:]))


def _examine(ask: Ask, registers: re.Match[str]) -> Cpu:
    number = int(registers[1])
    stack, ip, flags, halted, idt = (int(value, 16) for value in registers.groups()[1:])

    def read(form: str, address: int) -> list[int]:
        """It ends early at memory that is not mapped."""
        return [int(value, 16)
                for value in re.findall(r" 0x(\w+)", ask(f"x /{form} {address:#x}", number))]

    takes_interrupts = bool(flags & 0x200)
    return Cpu(number, ip, bool(halted), takes_interrupts,
               not takes_interrupts and _is_in_stale_trap(read, stack, idt))


def cpus(ask: Ask) -> list[Cpu]:
    """Of another architecture there are none."""
    return [_examine(ask, match) for match in REGISTERS.finditer(ask("info registers -a", 0))]
