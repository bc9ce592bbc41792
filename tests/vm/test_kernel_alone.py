# SPDX-License-Identifier: GPL-2.0
"""What needs a CPU with mitigations, or one that counts instructions. No daemon runs."""

import struct
from contextlib import contextmanager

import pytest

from driving import PROGRAMS, python
from pevdev.bench.meter import BARE

PERIOD_NS = 100_000
# The last two share a function, which then goes through ftrace_caller and not a trampoline.
EVENTS = ("perf_persistent=clear perf_persistent_graph=*_sys_getgid "
          f"perf_persistent=cpu-clock,period={PERIOD_NS} "
          "perf_persistent=cpu-clock,name=patient,hz=100,boot_hz=499 "
          "perf_persistent=ftrace:function,func=*_sys_getpgrp,name=sampled,period=100 "
          "perf_persistent=ftrace:function,func=*_sys_getp?id,name=counted "
          "perf_persistent=ftrace:function,func=*_sys_getpgid,name=shared "
          "perf_persistent_waits=1M perf_persistent_ring=512K")
CALL, JMP, RET = 0xe8, 0xe9, 0xc3
# sarq $5, %gs:OFFSET(%rip), up to the offset.
ACCOUNT = bytes.fromhex("6548c13d")


@contextmanager
def alone(boot, cpu, mitigations):
    with boot(cpus=1, icount=True, qemu_args=["-cpu", cpu],
              append=f"{BARE} {EVENTS} {mitigations}") as guest:
        yield guest


@pytest.fixture(scope="module")
def skylake(boot):
    with alone(boot, "Skylake-Client",
               "mitigations=auto spectre_v2=retpoline retbleed=stuff") as guest:
        yield guest


class Text:
    """The kernel's code, as a kprobe reads it."""

    def __init__(self, guest):
        self.guest = guest
        found = guest.run("grep -E 'ftrace|return_thunk|sys_getpgid' /proc/kallsyms").stdout
        symbols = [(row[2], int(row[0], 16)) for row in map(str.split, found.splitlines())]
        self.symbols = dict(symbols)
        self.trampolines = [address for name, address in symbols if name == "ftrace_trampoline"]
        self.size = self.symbols["ftrace_caller_end"] - self.symbols["ftrace_caller"]

    def read(self, address):
        trace = self.guest.run(f"""
            cd /sys/kernel/tracing
            echo 'p:peek ksys_sync text=@{address:#x}:x64[48]' >kprobe_events
            echo 1 >events/kprobes/peek/enable; sync; echo 0 >events/kprobes/peek/enable
            cat trace; : >trace; : >kprobe_events""").stdout
        words = trace.split("text={")[1].split("}")[0].split(",")
        return b"".join(struct.pack("<Q", int(word, 16)) for word in words)

    def describe(self, address):
        """Of ftrace_caller or a copy: where it counts calls, what it calls, and how it returns."""
        code = self.read(address)

        def target(offset, end):
            return address + end + struct.unpack_from("<i", code, offset)[0]

        call = self.symbols["ftrace_call"] - self.symbols["ftrace_caller"]
        assert code[call] == CALL and code[self.size] in (JMP, RET)
        return ([target(at + 4, at + 9) for at in range(self.size) if code.startswith(ACCOUNT, at)],
                target(call + 1, call + 5),
                target(self.size + 1, self.size + 5) if code[self.size] == JMP else None)


def assert_trampolines_have(guest, thunk, accountings):
    text = Text(guest)
    counters, callee, _ = text.describe(text.symbols["ftrace_caller"])
    assert len(counters) == accountings
    # Not the call thunk before it, which would count that call a second time.
    assert callee == text.symbols["arch_ftrace_ops_list_func"]

    # Nor does a function go through a thunk to get there. It may begin with ENDBR.
    start = text.symbols["__x64_sys_getpgid"]
    site = text.read(start)[:9]
    at = site.index(CALL)
    assert start + at + 5 + struct.unpack_from("<i", site, at + 1)[0] == text.symbols[
        "ftrace_caller"]

    assert len(text.trampolines) == 4
    for address in text.trampolines:
        its_counters, _, returns_through = text.describe(address)
        # In the upper half of a cache line, a RET is safe from ITS.
        needs_none = not thunk or thunk == "its_return_thunk" and (address + text.size) & 0x20
        assert returns_through == (None if needs_none else text.symbols[thunk])
        assert its_counters == counters

    # ftrace would shut down if it found other code there than it had written.
    guest.run("""
        cd /sys/kernel/tracing; echo 'p:there __x64_sys_getpgid' >kprobe_events
        for on in 1 0; do echo $on >events/kprobes/there/enable; done; : >kprobe_events""")
    assert python(guest, """
        counts = [total_reader(name) for name in ("sampled", "counted", "shared")]
        before = [count() for count in counts]
        for _ in range(1000):
            os.getpgrp(), os.getppid(), os.getpgid(0), os.getgid()
        print([count() - old for count, old in zip(counts, before)])
    """) == [1000, 2000, 1000]


def test_the_trampolines_account_for_the_call_depth(skylake):
    assert_trampolines_have(skylake, "call_depth_return_thunk", 2)


@pytest.mark.slow
@pytest.mark.parametrize("cpu, mitigations, thunk", [
    ("EPYC", "mitigations=auto retbleed=unret spec_rstack_overflow=off", "retbleed_return_thunk"),
    ("EPYC", "mitigations=auto retbleed=off", "srso_return_thunk"),
    ("Nehalem", "mitigations=auto indirect_target_selection=force", "its_return_thunk"),
    ("EPYC", "mitigations=off", None),
], ids=["retbleed", "srso", "its", "off"])
def test_the_trampolines_return_as_the_cpu_needs(boot, cpu, mitigations, thunk):
    with alone(boot, cpu, mitigations) as guest:
        assert_trampolines_have(guest, thunk, 0)


def test_the_log_of_waits_grows_to_its_limit_and_then_stops_and_counts_the_loss(skylake):
    full, later, logged, last = python(skylake, """
        view = perf_open(WAITS)
        while not wait_status(view).stopped:
            send_to_self(1000)
        full = wait_status(view)
        send_to_self(1000)
        records = wait_records()
        print(json.dumps([full._asdict(), wait_status(view)._asdict(),
                          sum(32 + len(r.data) for r in records), records[-1].time]))
    """)
    assert full == later
    assert full["stopped"] == 1 and full["size"] == full["limit"] == 1 << 20
    assert 0.95 * full["size"] < logged < full["size"]
    assert full["lost"] > 0 and last <= full["losing_since"] <= full["time"]


def test_short_bursts_are_sampled_and_a_long_one_does_not_get_their_time(skylake):
    """
    A child wakes for a few microseconds at a time. The scheduler's CPU times are the oracle.
    The bursts vary: if all were alike to the instruction, the samples would fall in step with them.
    """
    sampled, used = python(skylake, f"""
        import collections, time
        clock, size = event_id("cpu_clock"), 512 << 10
        ring = mmap.mmap(perf_open(SAMPLES), mmap.PAGESIZE + size)
        ends = memoryview(ring)[1024:1040].cast("Q")

        ends[1] = ends[0]
        start = time.thread_time()
        child = os.posix_spawn("{PROGRAMS}/bench-loop", ["bench-loop", "fidget", "20000"], {{}})
        while not (ended := os.wait4(child, os.WNOHANG))[0]:
            sum(range(2000))
            time.sleep(0.0101)
        used = dict(long=time.thread_time() - start, short=ended[2].ru_utime + ended[2].ru_stime)

        head, position = ends
        data, weights = 2 * ring[mmap.PAGESIZE:], collections.Counter()
        while position < head:
            kind, length, event, pid, weight = struct.unpack_from("I2xHQ8xI12xQ", data,
                                                                  position % size)
            if (kind, event) == (9, clock):
                weights[pid] += weight / 1e9
            position += length
        print(json.dumps([dict(long=weights[os.getpid()], short=weights[child]), used]))
    """)
    print(sampled, used)
    assert sampled["long"] == pytest.approx(used["long"], rel=0.15)
    # The scheduler also charges it for the way out of idle, where the samples are the idle task's.
    assert 0.5 * used["short"] < sampled["short"] < 1.15 * used["short"]


def test_until_the_boot_is_done_an_unread_ring_slows_the_samples_down(skylake):
    with_room, without = python(skylake, """
        import time
        size, counts = 512 << 10, perf_open(COUNTS | event_id("patient"))
        ends = memoryview(mmap.mmap(perf_open(SAMPLES), mmap.PAGESIZE + size))[1024:1040].cast("Q")

        def taken():
            return sum(struct.unpack_from("32xQQ", os.read(counts, 4096)))

        def samples_in_100ms(unread):
            ends[1] = (ends[0] - unread) % 2**64
            time.sleep(0.001)  # On leaving idle, the clock's timer is set anew.
            before, end = taken(), time.thread_time() + 0.1
            while time.thread_time() < end:
                sum(range(1000))
            return taken() - before

        print([samples_in_100ms(0), samples_in_100ms(size - size // 32)])
    """)
    assert with_room >= 9 and without <= 1
