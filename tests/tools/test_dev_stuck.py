# SPDX-License-Identifier: GPL-2.0
"""What ./dev says of a guest that hangs, and when it blames QEMU."""

import re
import time

import pytest

from pevdev import guest, paths, stuck

RECORDED = (paths.TESTS / "fixtures/stale-breakpoint.txt").read_text()


@pytest.mark.parametrize("recorded, instead, is_stale", [
    ("", "", True),
    (": 0x66\n", ": 0xcc\n", False),
    (": 0x66\n", ": Cannot access memory\n", False),
    ("0x8180ee0000101240", "0x8180ee0000101280", False),
    ("RFL=00000002", "RFL=00000202", False),
], ids=["as-recorded", "real-breakpoint", "unmapped", "another-trap", "interrupts-on"])
def test_only_a_trap_whose_breakpoint_is_gone_is_stale(recorded, instead, is_stale):
    assert recorded in RECORDED
    answers = dict(part.split("\n", 1)
                   for part in RECORDED.replace(recorded, instead).split("> ")[1:])
    cpus = stuck.cpus(lambda line, cpu: answers[f"{cpu} {line}"])
    assert [cpu.in_stale_trap for cpu in cpus] == [is_stale, is_stale]


@pytest.mark.slow
def test_a_kernel_that_really_hangs_is_not_put_down_to_qemu(boot, monkeypatch):
    def wait(running):
        deadline = time.monotonic() + guest.BOOT_SECONDS
        while "pev_delay_init" not in running.console() and time.monotonic() < deadline:
            time.sleep(0.2)
        monkeypatch.setattr(guest, "BOOT_SECONDS", 2)
        running.wait_for_agent()

    with pytest.raises(guest.GuestError) as raised:
        with boot(kernel="patched", cpus=1, wait=wait,
                  append="pev_test_initcall.die=hang initcall_debug loglevel=8"):
            pass
    assert raised.type is guest.GuestError
    assert re.search(r"\nCPU 0 runs at 0xffffffff\w+, with interrupts off\n", str(raised.value))


@pytest.mark.slow
def test_nor_is_one_that_really_resets_without_a_word(boot):
    with pytest.raises(guest.GuestStopped, match="^the guest stopped"):
        with boot(kernel="patched", cpus=1, append="pev_test_initcall.die=panic loglevel=0"):
            pass
