# SPDX-License-Identifier: GPL-2.0
"""Boots that give no record. The timeout is 15 minutes, so any other cause is found promptly."""

import gzip
import json
import signal

import pytest

from benching import (FAKE_QEMU, HELLO, boot_id, console, eventually, good_boot, link, message,
                      record)

OK = "[\x1b[0;32m  OK  \x1b[0m] "
EXIT = ["exit", 0]
NO_ROOT = console("[    1.2] Kernel panic - not syncing: VFS: Unable to mount root fs on (0,0)\n")

FAILURES = {
    "panic": ([console("[    0.5] Kernel panic - not syncing: Oh no\n"), EXIT],
              "panic", "The kernel panicked: Oh no."),
    "power-off": ([HELLO, console("[    9.1] reboot: Power down\n"), EXIT],
                  "stopped", "The guest powered off."),
    "halt": ([console("reboot: System halted\n")], "stopped", "The guest halted."),
    "reset": ([EXIT], "stopped", "reset or powered off"),
    "emergency": ([console(f"{OK}Started \x1b[0;1;39memergency.service\x1b[0m.\n"), *good_boot(2)],
                  "emergency", "emergency mode"),
    "initramfs-shell": ([console("(initramfs) ")], "emergency", "emergency mode"),
    "no-pevd": ([console(f"{OK}Reached target \x1b[0;1;39mmulti-user.target\x1b[0m.\n")],
                "no-pevd", "Install pevd in the image"),
    "no-systemd": ([console("box login: ")], "no-pevd", "boot it with systemd"),
    "no-port": ([console("pevd-bootbench-send: Cannot send over the serial port /dev/ttyS1\n")],
                "port", "/dev/ttyS1. The guest's kernel needs"),
    "ports-swapped": ([console(message("hello").decode())], "port", "record to the console"),
    "pevctl": ([HELLO, link(message("stderr", b"pevctl: pevd is not running\n")),
                link(message("failed", b"pevctl exited with 2"))],
               "pevctl", "pevctl exited with 2.\n  pevctl: pevd is not running"),
    "damaged": ([link(message("record", record(2))[:-1] + b"x")], "record", "checksum"),
    "not-gzip": ([link(message("record", b"{}"))], "record", "not a boot record"),
    "a-list": ([link(message("record", gzip.compress(b"[]")))], "record", "not a boot record"),
    "bad-id": (good_boot(2, boot_id="../" + boot_id(2)), "record", "not a boot record"),
    "qemu-fails": ([["stderr", "qemu: invalid kernel header\n"], ["exit", 1]],
                   "qemu", "exited with 1.\n  qemu: invalid kernel header"),
    "qemu-killed": ([["kill", 9]], "qemu", "was killed by signal 9"),
}


@pytest.mark.parametrize("steps, cause, words", FAILURES.values(), ids=FAILURES)
def test_a_failed_boot_ends_the_run_with_its_cause_and_console_and_earlier_records_stay(
        bench, steps, cause, words):
    bench.plan(good_boot(1), [console("second boot\n"), *steps], good_boot(3))

    error = bench.error()

    assert error["cause"] == cause
    assert error["message"].startswith("Boot 2 of 3: ") and words in error["message"]
    assert bench.files() == [f"00000001-{boot_id(1)}.json.gz", "failed-boot.log"]
    assert (bench.folder / error["console_log"]).read_text().startswith("second boot\n")


def int3(byte):
    return [console("[ 1.25] Oops: int3: 0000 [#1] SMP\n[ 1.25] RIP: 0010:sched_clock_tick+0x5\n"
                    f"[ 1.25] Code: 0f 1f 00 {byte} <90> c3\n"
                    "[ 1.26] Kernel panic - not syncing: Fatal exception in interrupt\n"), EXIT]


@pytest.mark.parametrize("boots, fails", [
    ([int3("66"), good_boot(1)], False), ([int3("cc")], True), ([int3("66")] * 3, True),
], ids=["the emulator's fault", "a real breakpoint", "again and again"])
def test_only_a_trap_where_there_is_no_breakpoint_is_booted_again(bench, boots, fails):
    bench.plan(*boots, good_boot(2))
    bench.run("--boots", "1", status=2 if fails else 0)
    assert len(bench.runs()) == len(boots)


def test_a_panic_that_does_not_end_qemu_is_logged_to_its_end(bench):
    bench.plan([console("Kernel panic - not syncing: O"), ["sleep", 0.2], console("h no\n"),
                ["sleep", 0.2], console("Call Trace:\n")])

    # The rest has a second to come, and a busy host can hold it up for longer.
    assert any("panicked: Oh no." in bench.error()["message"]
               and (bench.out / "failed-boot.log").read_text().endswith("Call Trace:\n")
               for _ in range(3))


@pytest.mark.parametrize("args, advice", [([], "Give --disk"),
                                          (["--disk", "disk"], "Check --root")])
def test_a_missing_root_gets_advice_that_fits(bench, args, advice):
    bench.plan([NO_ROOT, EXIT])

    assert advice in bench.error(*args)["message"]


@pytest.mark.parametrize("steps, words", [
    ([], "The console stayed empty"),
    ([console("Probing the bus")], "Its last lines:\n  Probing the bus"),
    ([HELLO], "The boot had not finished"),
    ([HELLO, link(message("record", b"0123456789")[:-3])], "Only 7 of its 10 bytes"),
], ids=["silent", "early", "late", "sending"])
def test_a_hang_ends_at_the_timeout_and_says_how_far_the_boot_got(bench, steps, words):
    bench.plan(steps)

    # On a busy host, the stand-in for QEMU may need longer to get that far.
    for seconds in 1.5, 6.5, 30.5:
        error = bench.error("--timeout", f"{seconds}s")
        if words in error["message"]:
            break

    assert error["cause"] == "timeout"
    assert f"no record in {seconds} s" in error["message"] and words in error["message"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_the_records_and_no_qemu_even_behind_a_wrapper(bench, number):
    wrapper = bench.folder / "wrapper"
    wrapper.write_text(f'#!/bin/sh\n"{FAKE_QEMU}" "$@"\nexit\n')
    wrapper.chmod(0o755)
    bench.plan(good_boot(1), [])
    process = bench.start("--json", "--qemu", wrapper)
    eventually(lambda: len(bench.runs()) == 2)

    process.send_signal(number)
    done = bench.finish(process)

    result = json.loads(done.stdout)
    assert (done.returncode, result["error"]["cause"]) == (-number, "interrupted")
    assert [bench.folder / boot["path"] for boot in result["records"]] == [*bench.out.iterdir()]
    assert len(result["records"]) == 1 and list(bench.scratch.iterdir()) == []


def test_qemu_does_not_outlive_sigkill(bench):
    bench.plan([])
    process = bench.start()
    eventually(bench.runs)

    process.kill()

    assert bench.finish(process).returncode == -signal.SIGKILL  # It waits for QEMU's end too.
