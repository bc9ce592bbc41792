# SPDX-License-Identifier: GPL-2.0
"""Judges user stacks by what objdump and readelf say of the code.

A stack is a tuple of (path, offset in the file), outermost first. A caller's offset is the last
byte of its call.
"""

import bisect
import functools
import re
from collections import Counter

from pevdev import proc

PROVEN, INDIRECT, FALSE = "proven", "indirect", "false"

INSTRUCTION = re.compile(r"(?m)^ *([0-9a-f]+):\t(?:(?:bnd|notrack|addr32|data16|rex\.W|repz) +)*"
                         r"(\S+)[ \t]*(.*)")
CALL = re.compile(r"call|bl|blr\w*")
JUMP = re.compile(r"j\w+|b|b\.\w+|br|cbn?z|tbn?z")
ENDS_FLOW = re.compile(r"ret\w*|jmp|ud2|hlt|call|b|br|bl|brk")
TARGET = re.compile(r"(?:^|, )(?:0x)?([0-9a-f]+)(?: <(.*)>)?(?:\s+//.*)?$")
# The loader's first instructions have no table, and neither has the padding after them.
ENTRY_SIZE = 96


class Code:
    """One file. A function is a range of its .eh_frame, or else what lies between two of them."""

    def __init__(self, path, tools):
        headers = proc.output(["readelf", "-W", "-h", "-l", "--dyn-syms", path])
        self.entry = int(re.search(r"Entry point address: +(\w+)", headers)[1], 16)
        self.segments = [[int(word, 16) for word in words] for words in
                         re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R E", headers)]
        self.is_loader = path.name.startswith("ld-linux")
        self.exports = {}
        for value, kind, name in re.findall(r": (\w+) +\w+ (I?FUNC) .* \d+ (\w+)", headers):
            self.exports.setdefault(name, []).append(int(value, 16) if kind == "FUNC" else None)

        frames = proc.output(["readelf", "--debug-dump=frames,no-follow-links", path], check=False)
        self.outermost, bounds, undefined = set(), {0}, {}
        for block in frames.split("\n\n"):
            is_first = bool(re.search(r"DW_CFA_undefined: r(16|30) ", block))
            if found := re.search(r"FDE cie=(\w+) pc=(\w+)\.\.(\w+)", block):
                bounds |= {int(found[2], 16), int(found[3], 16)}
                if is_first or undefined[found[1]]:
                    self.outermost.add(int(found[2], 16))
            elif found := re.search(r"(?m)^(\w+) .* CIE$", block):
                undefined[found[1]] = is_first
        self.bounds = sorted(bounds)

        listing = proc.output([f"{tools}objdump", "-d", "--no-show-raw-insn", path])
        self.instructions = INSTRUCTION.findall(listing)
        self.addresses = [int(address, 16) for address, _, _ in self.instructions]

    def address(self, offset):
        return next((offset - start + address for start, address, size in self.segments
                     if 0 <= offset - start < size), None)

    def function(self, address):
        return self.bounds[bisect.bisect_right(self.bounds, address) - 1]

    def index(self, address):
        return bisect.bisect_right(self.addresses, address) - 1

    def is_entry(self, address):
        return self.function(address) in self.outermost or self._is_new_thread(address) or (
            self.entry != 0 and 0 <= address - self.entry < ENTRY_SIZE
            and self.function(address) == self.function(self.entry))

    def _is_new_thread(self, address):
        """Between the system call of clone() and its branch to where a thread begins."""
        at = self.index(address)
        return any(self.instructions[i][1] in ("syscall", "svc") for i in range(at - 3, at)) and \
            not self.outermost.isdisjoint(self.exits(self.function(address)))

    def is_sigreturn(self, address):
        at = self.index(address)
        return any(re.fullmatch(r"\$0xf,%rax|x8, #0x8b\s.*", self.instructions[i][2])
                   and self.instructions[i + 1][1] in ("syscall", "svc") for i in (at - 1, at))

    def target(self, index):
        """An address, an imported name, or None if only the running program knows."""
        operands = self.instructions[index][2]
        if found := TARGET.search(operands):
            name = re.fullmatch(r"(.*)@plt", found[2] or "")
            return (None if "*ABS*" in name[1] else name[1]) if name else int(found[1], 16)
        found = re.search(r"\(%rip\) +# \w+ <(\w+)@[^+]*>", operands)
        return found[1] if found and found[1] not in self.exports else None

    def _is_switch(self, index):
        _, name, operands = self.instructions[index - 1]
        return "(,%" in self.instructions[index][2] or (name == "add" and "sp" not in operands)

    @functools.cache
    def exits(self, function):
        """Where it goes on without a call."""
        end = self.bounds[bisect.bisect_right(self.bounds, function):][:1] or [1 << 63]
        indices = range(bisect.bisect_left(self.addresses, function),
                        bisect.bisect_left(self.addresses, end[0]))
        is_stub = self.instructions[indices[-1]][2] == "x17" if indices else False
        targets = {self.target(i) for i in indices if JUMP.fullmatch(self.instructions[i][1])
                   and (self.target(i) is not None or is_stub or not self._is_switch(i))}
        if end[0] in self.bounds and not (
                indices and ENDS_FLOW.fullmatch(self.instructions[indices[-1]][1])
                or self._is_padding(indices) and self._follows_an_end(indices)):
            targets.add(end[0])
        return targets

    def _is_padding(self, indices):
        return all("nop" in "".join(self.instructions[i][1:]) for i in indices)

    def _follows_an_end(self, indices):
        return ENDS_FLOW.fullmatch(self.instructions[indices.start - 1][1])


@functools.cache
def read_code(path, tools):
    return Code(path, tools)


class Judge:
    """`find` gives the host's copy of a guest's file. `tools` is the prefix of its binutils."""

    def __init__(self, find, tools=""):
        self._find, self._tools = functools.cache(find), tools

    def _place(self, frame):
        path = self._find(frame[0])
        code = path and read_code(path, self._tools)
        return code, code and code.address(frame[1])

    def reaches_entry(self, stack):
        code, address = self._place(stack[0])
        return address is not None and code.is_entry(address)

    @staticmethod
    def _leads_to(code, target, callee, function):
        """Follows tail calls. A name that the callee's file does not export leads elsewhere."""
        seen, due, verdict = set(), [(code, target)], FALSE
        while due:
            code, target = due.pop()
            if target is None:
                verdict = INDIRECT
            elif isinstance(target, str):
                due += [(callee, address) for address in callee.exports.get(target, [None])]
                # It may be on its way through a stub, or through the loader's resolver.
                if callee is code or (callee.is_loader and None in callee.exits(function)):
                    verdict = INDIRECT
            elif (place := (code, code.function(target))) == (callee, function):
                return PROVEN
            elif place not in seen:
                seen.add(place)
                due += [(code, exit) for exit in code.exits(place[1])]
        return verdict

    @functools.cache
    def call(self, caller, callee):
        (code, address), (other, inside) = self._place(caller), self._place(callee)
        if address is None:
            return FALSE
        at = code.index(address)
        if inside is not None and other.is_sigreturn(inside):
            return INDIRECT if code.addresses[at] == address else FALSE
        if code.is_sigreturn(address):
            return INDIRECT
        if not CALL.fullmatch(code.instructions[at][1]) or \
                code.addresses[at + 1:at + 2] not in ([address + 1], []):
            return FALSE
        if inside is None:
            return INDIRECT
        return self._leads_to(code, code.target(at), other, other.function(inside))

    def calls(self, stacks):
        """The different pairs of caller and callee, by verdict."""
        pairs = {pair for stack in stacks for pair in zip(stack, stack[1:])
                 if pair[0][0] not in ("[cut]", "[folded]")}
        verdicts = {PROVEN: [], INDIRECT: [], FALSE: []}
        for pair in pairs:
            verdicts[self.call(*pair)].append(pair)
        return verdicts

    def whole(self, stacks):
        return Counter({stack: n for stack, n in stacks.items() if self.reaches_entry(stack)})
