# SPDX-License-Identifier: GPL-2.0
"""The names that a guest's kernel gives pevd-worker, against its own /proc/kallsyms."""

import base64
import re
import subprocess
from collections import defaultdict
from itertools import pairwise

from driving import PID, parse_folded

WORKER = "/usr/libexec/pevd/pevd-worker"


def names_at(guest, build_dir, addresses):
    words = ["query", "cpu_clock", 1, 0, 3, "", -1]
    for address in addresses:
        words += ["entry", 0, address, "", 0, 0, 0, 1, 1, 1, 0, address]
    request = subprocess.run(build_dir / "tests/export/make-request", capture_output=True,
                             input="".join(f"{word}\0" for word in words).encode(), check=True)
    text = base64.encodebytes(request.stdout).decode()
    folded = guest.run(f"base64 -d <<EOF | {WORKER} profile folded\n{text}EOF").stdout
    return {int(task): name for task, name in parse_folded(folded)}


def profile_and_reads(guest):
    """How often the daemon and its children call read() for it."""
    done = guest.run(f"perf stat -x, -e syscalls:sys_enter_read -p $({PID}) -- "
                     "pevctl profile --phase boot --unit init.scope")
    return done.stdout, int(re.search(r"(?m)^(\d+),,syscalls", done.stderr)[1])


def assert_the_kernel_names_its_functions(guest, build_dir, stride=100):
    """At both ends of all that have several names, and of every so many of the others."""
    listing = guest.run("cat /proc/kallsyms", timeout=300).stdout
    names, marks = defaultdict(set), {}
    # A kernel may have functions in Rust. The padding before each has its name too.
    readable = subprocess.check_output(["c++filt", "--no-verbose"], text=True,
                                       input=re.sub(r" __(pfx|cfi)_", " ", listing))
    for address, name in re.findall(r"(?m)^(\w+) \w ([^\t\n]+)$", readable):
        marks[name] = int(address, 16)
        is_mark = re.fullmatch(r"_[se]?(init)?text|__init_begin|_.*_(text|thunk)_(start|end)", name)
        names[marks[name]].add(None if is_mark else name)

    allowed = {at: {f"[kernel]+{at:#x}"}
               for at in (marks["_stext"] - 1, marks["_etext"], marks["_einittext"], 1 << 63)}
    for i, (start, end) in enumerate(pairwise(sorted(names))):
        is_code = (marks["_stext"] <= start < marks["_etext"] or
                   marks["_sinittext"] <= start < marks["_einittext"])
        if is_code and (len(names[start]) > 1 or i % stride == 0):
            for at in start, end - 1:
                allowed[at] = names[start] - {None} or {f"[kernel]+{at:#x}"}
    allowed.update({marks[name]: {name} for name in ("__x64_sys_getpid", "memcpy")})

    given = names_at(guest, build_dir, allowed)
    assert len(allowed) > 1000
    wrong = {hex(at): (given[at], allowed[at]) for at in allowed if given[at] not in allowed[at]}
    assert wrong == {}, wrong

    # The kernel gives out kallsyms a page at a time.
    profile, reads = profile_and_reads(guest)
    assert ";do_syscall_64;" in profile
    assert 0 < reads < len(listing) / 4096 / 2
