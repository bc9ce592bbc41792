# SPDX-License-Identifier: GPL-2.0
"""perf_event_open() and bpf() written from the kernel's documentation and not from pevd."""

import collections
import ctypes
import fcntl
import json
import os
import socket
import struct
import subprocess
import time
from pathlib import Path

PMU = Path("/sys/bus/event_source/devices/persistent")
TOTAL = 1 << 16
COUNTER, STATUS, EVENTS, COUNTS, SAMPLES, RARE, FUNCTIONS = (view << 32 for view in range(7))
WAITS = 8 << 32
WAIT_SWITCH, WAIT_EXEC, WAIT_ENTER, WAIT_LEAVE = 2, 6, 12, 13
CALL_INITCALL, CALL_ASYNC, CALL_PROBE = 0, 2, 3
ENABLE, DISABLE, REFRESH, RESET = 0x2400, 0x2401, 0x2402, 0x2403
PERIOD, SET_OUTPUT, SET_FILTER = 0x40082404, 0x2405, 0x40082406
SET_BPF, PAUSE_OUTPUT, MODIFY = 0x40042408, 0x40042409, 0x4008240b

_PERF_EVENT_OPEN, _BPF = {"x86_64": (298, 321), "aarch64": (241, 280)}[os.uname().machine]
_libc = ctypes.CDLL(None, use_errno=True)


def _call(*args):
    result = _libc.syscall(*(ctypes.c_long(a) if isinstance(a, int) else a for a in args))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def perf_open(config, cpu=-1, pmu=None, pid=-1, group=-1, period=0, flags=0, read_format=0,
              config1=0):
    pmu = int((PMU / "type").read_text()) if pmu is None else pmu
    attr = struct.pack("IIQQQQQ8xQ", pmu, 128, config, period, 0, read_format, flags, config1)
    return _call(_PERF_EVENT_OPEN, ctypes.create_string_buffer(attr, 128), pid, cpu, group, 0)


def read_count(fd):
    return struct.unpack("Q", os.read(fd, 8))[0]


def event_id(name):
    table = os.read(perf_open(EVENTS), 1 << 20)
    return next(number for number, stored, _ in struct.iter_unpack("I60x64s384s", table)
                if stored.rstrip(b"\0").decode() == name)


def total_reader(name):
    """A function that gives the count on all CPUs, with one system call."""
    fd = perf_open(COUNTS | event_id(name))
    return lambda: sum(value for value, in struct.iter_unpack("Q56x", os.read(fd, 1 << 20)))


def reader_beside_perf(name, tracepoint, cpus, own_hits=0):
    """
    A function that gives pevctl's count and that of ordinary events, at a moment when the only hits
    are those that running pevctl makes.
    """
    config = int(Path(f"/sys/kernel/tracing/events/{tracepoint}/id").read_text())
    counters = [perf_open(config, cpu, pmu=2) for cpu in cpus]

    def read():
        while True:
            before = sum(map(read_count, counters))
            reply = json.loads(subprocess.check_output(["pevctl", "counts", "--json"]))
            if sum(map(read_count, counters)) == before + own_hits:
                return reply["counts"][name], before
    return read


WaitStatus = collections.namedtuple("WaitStatus",
                                    "start time offset lost losing_since size limit stopped")
Wait = collections.namedtuple("Wait", "type detail cpu time subject value data")


def wait_status(fd):
    return WaitStatus(*struct.unpack("QQq5Q", fcntl.ioctl(fd, 0x80402441, bytes(64))))


def wait_records():
    fd, records = perf_open(WAITS), []
    while block := os.read(fd, 4096):
        while block:
            kind, detail, size, *rest = struct.unpack_from("BBHIQQQ", block)
            records.append(Wait(kind, detail, *rest, block[32:size]))
            block = block[size:]
    return records


def send_to_self(times):
    """Each message makes two records in the log of waits."""
    one, other = socket.socketpair()
    with one, other:
        for _ in range(times):
            one.send(b"x")
            other.recv(1)


def errno_of(function, *args, **keywords):
    try:
        function(*args, **keywords)
    except OSError as error:
        return error.errno
    return 0


def instruction(code, dst=0, src=0, offset=0, value=0):
    return struct.pack("BBhi", code, src << 4 | dst, offset, value)


RETURN_ZERO = instruction(0xb7) + instruction(0x95)


def bpf_load(kind, name, program):
    code, licence = ctypes.create_string_buffer(program), ctypes.create_string_buffer(b"GPL")
    attr = struct.pack("IIQQ24x16s", kind, len(program) // 8, ctypes.addressof(code),
                       ctypes.addressof(licence), name.encode())
    return _call(_BPF, 5, ctypes.create_string_buffer(attr), len(attr))


def bpf_pinned(name):
    path = ctypes.create_string_buffer(f"/sys/fs/bpf/{name}".encode())
    attr = struct.pack("QII", ctypes.addressof(path), 0, 0)
    return _call(_BPF, 7, ctypes.create_string_buffer(attr), len(attr))


def bpf_spin(name, seconds, once_loaded=lambda: None):
    """Load a socket filter, run it for so long, and unload it.

    It divides 4,000 times, so that what the kernel adds to each run is little even with lockdep.
    """
    loop = (instruction(0xb7) + instruction(0xb7, 1) + instruction(0x37, value=3)
            + instruction(0x07, 1, value=1) + instruction(0x55, 1, 0, -3, 4000))
    fd, packet = bpf_load(1, name, loop + RETURN_ZERO), ctypes.create_string_buffer(64)
    once_loaded()
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        attr = struct.pack("IIIIQQII", fd, 0, 64, 0, ctypes.addressof(packet), 0, 500, 0)
        _call(_BPF, 10, ctypes.create_string_buffer(attr), len(attr))
    os.close(fd)
