# SPDX-License-Identifier: GPL-2.0
"""What the guest tests ask a guest, and how they read the answers."""

import json
import re
import shutil
import textwrap
import time
from collections import Counter
from contextlib import contextmanager

PROGRAMS = "/usr/libexec/pevd-tests"
PMU = "/sys/bus/event_source/devices/persistent"
CALL = "busctl --json=short call org.pevd /org/pevd org.pevd.Manager1"
AS_NOBODY = "setpriv --reuid nobody --regid nogroup --clear-groups"
# Not a child that has yet to exec, and is still called pevd.
PID = "pgrep -P 1 -x pevd"
# A call that reached it while it was dying would get no answer.
KILL_PEVD = f"while kill -9 ${{dying:=$({PID})}} 2>/dev/null; do sleep 0.1; done; dying="

DEFAULTS = {
    "sched_switch", "sched_process_fork", "sched_process_exec", "page_faults", "irq_handler_entry",
    "softirq_entry", "block_rq_complete", "sched_stat_runtime", "initcall_start", "initcall_finish",
    "module_load", "mark_victim", "mce_record", "cpu_clock",
}


def parse_snapshot(text):
    return {key: value["data"] for key, value in json.loads(text)["data"][0].items()}


def snapshot(guest):
    return parse_snapshot(guest.run(f"{CALL} Snapshot").stdout)


def pevctl(guest, arguments):
    return json.loads(guest.run(f"pevctl --json {arguments}").stdout)


def top(guest, arguments):
    rows = pevctl(guest, f"top --limit 0 {arguments}")["top"]
    return {row["name"]: row["weight"] for row in rows}


def parse_folded(text):
    """From (task, outermost, ..., leaf) to weight."""
    stacks = Counter()
    for line in text.splitlines():
        frames, weight = line.rsplit(" ", 1)
        stacks[tuple(frames.split(";"))] += int(weight)
    return stacks


def folded(guest, arguments=""):
    return parse_folded(guest.run(f"pevctl profile {arguments}").stdout)


def weight_in(stacks, frame, task=None):
    return sum(weight for stack, weight in stacks.items()
               if frame in stack[1:] and task in (None, stack[0]))


def python(guest, code, timeout=120):
    """Run code in the guest, with tests/programs/syscalls.py at hand. It prints JSON."""
    return json.loads(guest.run(f"PYTHONPATH={PROGRAMS} python3 -B - <<'END'\n"
                                "import errno, fcntl, json, mmap, os, struct, subprocess\n"
                                f"from syscalls import *\n{textwrap.dedent(code)}\nEND",
                                timeout).stdout)


def inject_machine_checks(guest, least):
    """The kernel drops those that it has no room for, so go by the tracepoint's count."""
    return python(guest, f"""
        import time
        subprocess.run(["dmesg", "-n", "1"], check=True)
        count = total_reader("mce_record")
        flags, status, bank = (os.open(f"/sys/kernel/debug/mce-inject/{{name}}", os.O_WRONLY)
                               for name in ["flags", "status", "bank"])
        os.write(flags, b"sw\\n")
        while count() < {least}:
            for _ in range(20):
                os.write(status, b"0x9c00000000000135")
                os.write(bank, b"2")
            time.sleep(0.001)
        print(count())""", 120 + least / 50)


def journal(guest, matches):
    lines = guest.run(f"journalctl -b -o json SYSLOG_IDENTIFIER=pevd {matches}").stdout
    return [json.loads(line) for line in lines.splitlines()]


def eventually(guest, condition, seconds=120):
    """What `condition` returns, once that is true. It must not redo the work that is checked."""
    deadline = time.monotonic() + seconds * guest.slowness
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.3)
    return result


class Mistimed(AssertionError):
    pass


@contextmanager
def timing():
    """Marks assertions about a time, which the host can spoil by stopping the guest.

    A failure ends the try, so the block comes after the exact checks.
    """
    try:
        yield
    except AssertionError as error:
        raise Mistimed(str(error)) from error


def best_of(tries, measure):
    """Calls measure(number) again after a failure in a timing() block. Any other one stands."""
    for number in range(tries - 1):
        try:
            return measure(number)
        except Mistimed as error:
            print(f"try {number}: {error}")
    return measure(tries - 1)


def set_cpu(cpu, online):
    return f"echo {int(online)} >/sys/devices/system/cpu/cpu{cpu}/online"


def offlines(guest):
    """As x86 and arm64 log them."""
    return len(re.findall(r"CPU \d+ is now offline|psci: CPU\d+ killed", guest.run("dmesg").stdout))


def assert_every_switch_is_counted(guest):
    """Less the last of each offline. First through Snapshot, then with nothing in between."""
    before, text, after = guest.run(f"""
        ctxt() {{ while read -r key n; do [ "$key" != ctxt ] || echo "$n"; done </proc/stat; }}
        ctxt; {CALL} Snapshot; ctxt""").stdout.splitlines()
    counted = parse_snapshot(text)["Counts"]["sched_switch"]
    assert int(before) - offlines(guest) <= counted <= int(after)
    assert_untraced_switches(guest, offlines(guest))


def assert_untraced_switches(guest, expected):
    """Exactly, in each of 20 readings that no switch on any CPU overlaps.

    A real-time task on each CPU makes switches rare. The kernel adds to ctxt before the tracepoint
    fires, so pevd's count is read only once every one of those tasks has been seen to run.
    """
    untraced = python(guest, """
        count, stat = total_reader("sched_switch"), os.open("/proc/stat", os.O_RDONLY)
        ctxt = lambda: int(os.pread(stat, 1 << 16, 0).split(b"ctxt ")[1].split()[0])
        first, *others = (int(word[3:]) for word in Path("/proc/stat").read_text().split()[1:]
                          if word.startswith("cpu"))
        unseen, parent = mmap.mmap(-1, 4096), os.getpid()
        os.sched_setaffinity(0, [first])
        for cpu in others:
            if (pid := os.fork()) == 0:
                while os.getppid() == parent:
                    unseen[cpu] = 0
                os._exit(0)
            os.sched_setaffinity(pid, [cpu])
            os.sched_setscheduler(pid, os.SCHED_FIFO, os.sched_param(99))
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(99))

        untraced = []
        while len(untraced) < 20:
            before = ctxt()
            for cpu in others:
                unseen[cpu] = 1
                while unseen[cpu]:
                    pass
            counted = count()
            if ctxt() == before:
                untraced.append(before - counted)
        print(untraced)
    """)
    assert untraced == [expected] * 20, f"{expected} switches are untraced, and not {untraced}"


def initrd_unit(folder, build_dir, settings):
    """An overlay with which the initramfs runs the workload, as /early, in early.service."""
    units = folder / "etc/systemd/system"
    (units / "initrd.target.wants").mkdir(parents=True)
    (units / "initrd.target.wants/early.service").symlink_to("../early.service")
    (units / "early.service").write_text(textwrap.dedent(settings))
    shutil.copy(build_dir / "tests/programs/early", folder)
    return folder


class Signals:
    """The signals that pevd sends from now until the end of the block."""

    def __init__(self, guest):
        self.guest = guest

    def __enter__(self):
        self.pid = self.guest.run("""
            rm -f /run/signals
            busctl --json=short monitor --match "type=signal,interface=org.pevd.Manager1" \
                >/run/signals 2>/dev/null & echo $!
            until [ -s /run/signals ]; do busctl emit /test org.pevd.Manager1 Ready; sleep 0.1; done
            """).stdout
        return self

    def __exit__(self, *exception):
        self.guest.run(f"kill {self.pid}")

    def of(self, member):
        messages = map(json.loads, self.guest.run("cat /run/signals").stdout.split("\n")[:-1])
        return [m["payload"]["data"] for m in messages if m["member"] == member]
