# SPDX-License-Identifier: GPL-2.0
"""Which memory the kernel takes for its flight recorder. No systemd runs, so each boot is brief."""

import errno

import pytest

from driving import python
from pevdev.bench.meter import BARE

FLIGHT_VIEW = 10


@pytest.mark.parametrize("reservation, region, reason", [
    ("", "4M@0x20000000", "no memmap=SIZE$ADDRESS has reserved all of it"),
    ("memmap=2M$0x20000000", "4M@0x20000000", "no memmap=SIZE$ADDRESS has reserved all of it"),
    ("memmap=4M$0xb0000000", "4M@0xb0000000", "there is no RAM at this address"),
    ("reserve_mem=512K:4096:small", "small", "the region must have from 1M to 256M"),
    ("reserve_mem=4M:4096:other", "flight", "no reserve_mem= has this name"),
])
def test_memory_that_is_not_set_aside_is_left_alone(boot, reservation, region, reason):
    with boot(cpus=1, append=f"{BARE} {reservation} perf_persistent_flight={region}") as guest:
        line, = guest.run("dmesg -t | grep 'perf_persistent: ignoring'").stdout.splitlines()

        assert line.endswith(f'"perf_persistent_flight={region}": {reason}')
        assert python(guest, f"""
            try:
                perf_open({FLIGHT_VIEW} << 32)
            except OSError as error:
                print(error.errno)""") == errno.ENODEV
