# SPDX-License-Identifier: GPL-2.0
"""The kernel's log of the boot's waits. No daemon runs, so the boot is never done."""

import errno

import pytest

import kselftests
from driving import eventually, python, set_cpu
from pevdev.bench.flight import REGION
from pevdev.bench.meter import BARE

pytestmark = pytest.mark.background

BAD_LIMITS = ["lots", "M", "63K", "2G", "16E"]
DELAY_MS = 200
EPROBE_DEFER = 517


@pytest.fixture(scope="module")
def bare(boot, pytestconfig, tmp_path_factory):
    overlay = tmp_path_factory.mktemp("waits")
    kselftests.build(overlay, flavour=pytestconfig.getoption("kernel"))
    limits = " ".join(f"perf_persistent_waits={limit}" for limit in ["32M", *BAD_LIMITS])
    with boot(overlay=overlay, append=f"{BARE} {limits} pev_test_initcall.async_ms={DELAY_MS} "
                                      f"pev_test_initcall.probe_ms={DELAY_MS} {REGION}") as guest:
        yield guest


def test_a_bad_limit_gets_a_reason_and_leaves_the_one_before(bare):
    lines = bare.run("dmesg | grep 'perf_persistent: ignoring'").stdout.splitlines()

    assert len(lines) == len(BAD_LIMITS)
    for line, limit in zip(lines, BAD_LIMITS):
        assert f"perf_persistent_waits={limit}" in line and "takes 0, or a size from 64K" in line
    assert python(bare, "print(wait_status(perf_open(WAITS)).limit)") == 32 << 20


def test_the_selftests_of_the_flight_recorder_pass(bare):
    assert kselftests.skipped(bare.run("/flight", 600).stdout) == []


def test_no_two_records_of_the_kernels_own_boot_have_the_same_time(bare):
    """Though the clock begins at 0 and counts jiffies at first."""
    start, times = python(bare, """
        records = wait_records()
        init = min(r.time for r in records if r.type == WAIT_EXEC and b"bench-init" in r.data)
        end = max(r.time for r in records if r.type == WAIT_LEAVE and r.detail == CALL_INITCALL
                  and r.time < init)
        print([wait_status(perf_open(WAITS)).start, [r.time for r in records if r.time <= end]])
    """)
    assert len(set(times)) == len(times) > 1000
    assert 0 < start < min(times)


def test_an_asynchronous_call_and_a_deferred_probe_have_their_names_and_lengths(bare):
    (call,), (deferred, bound) = python(bare, """
        function, = (int(line.split()[0], 16) for line in open("/proc/kallsyms")
                     if line.endswith(" pev_delay_async\\n"))
        running, entered, calls = {}, {}, ([], [])
        for r in sorted(wait_records(), key=lambda r: r.time):
            key = running.get(r.cpu), r.detail
            if r.type == WAIT_SWITCH:
                running[r.cpu] = r.subject
            elif r.type == WAIT_ENTER and (r.detail, r.value) == (CALL_ASYNC, function):
                entered[key] = r.time
            elif r.type == WAIT_ENTER and r.data.startswith(b"pev_delay\\0pev_delay.0\\0"):
                entered[key] = r.time
            elif r.type == WAIT_LEAVE and key in entered:
                calls[r.detail == CALL_PROBE].append(
                    dict(ms=(r.time - entered.pop(key)) / 1e6, ret=r.value))
        print(json.dumps(calls))
    """)
    assert (deferred["ret"], bound["ret"]) == (2**64 - EPROBE_DEFER, 0)
    # msleep() goes by jiffies, which can lag.
    assert call["ms"] > DELAY_MS / 2 and bound["ms"] > DELAY_MS / 2


def test_a_cpu_that_comes_back_is_logged_again(bare):
    assert python(bare, f"""
        subprocess.run("{set_cpu(1, False)} && {set_cpu(1, True)}", shell=True, check=True)
        since = wait_status(perf_open(WAITS)).time
        subprocess.run(["taskset", "-c", "1", "/bin/true"], check=True)
        print([r.cpu for r in wait_records()
               if r.type == WAIT_EXEC and r.time > since and r.data.startswith(b"/bin/true")])
    """) == [1]


def test_the_selftests_pass_and_their_expiry_gives_the_memory_back(bare):
    """That destroys the log, so this comes last."""
    def slab_bytes():
        return 1024 * int(bare.run("grep SUnreclaim /proc/meminfo").stdout.split()[1])

    size = python(bare, """
        view = perf_open(WAITS)
        while (size := wait_status(view).size) < 4 << 20:
            send_to_self(1000)
        print(size)""")
    before = slab_bytes()

    assert kselftests.skipped(bare.run("/waits", timeout=600).stdout) == []
    assert python(bare, "print(errno_of(perf_open, WAITS))") == errno.ENODEV
    # KASAN keeps freed memory in quarantine.
    if not bare.kernel.endswith("debug"):
        eventually(bare, lambda: slab_bytes() < before - size / 2)
