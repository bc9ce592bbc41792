# SPDX-License-Identifier: GPL-2.0
"""The arm64 guests. QEMU's PMU has seven counters, and one cycle is one nanosecond."""

import functools

import pytest

import kselftests
from pevdev import arm64, image, kernel

# An NMI every five seconds. On a busy host, so short a threshold would find soft lockups.
WATCHDOG = ("irqchip.gicv3_pseudo_nmi=1 watchdog_thresh=1 nosoftlockup "
            "perf_persistent=ftrace:function,func=watchdog_overflow_callback,name=watchdog")


def defining(*definitions):
    return " ".join(f"perf_persistent={definition}" for definition in definitions)


@pytest.fixture(scope="session")
def boot_arm64(boot_any):
    boot_any.image_for(kernel.ARM64_FLAVOUR, image.Setup())
    return functools.partial(boot_any, kernel=kernel.ARM64_FLAVOUR)


@pytest.fixture(scope="module")
def roomy(boot_arm64, tmp_path_factory):
    """Counters to spare. Of three CPUs, the last has not been up."""
    share = tmp_path_factory.mktemp("roomy")
    kselftests.build(share, f"{arm64.TRIPLET}-gcc --sysroot={arm64.root()}")
    events = defining("cycles", "cycles,name=profile,hz=20,stack", "branch-misses")
    with boot_arm64(cpus=3, share=share, append=f"maxcpus=2 {WATCHDOG} {events} "
                    "perf_persistent_graph=do_one_initcall perf_persistent_ring=2M") as guest:
        yield guest


@pytest.fixture(scope="module")
def crowded(boot_arm64):
    """Ten events for the six counters that the watchdog leaves. Its boot is recorded."""
    events = defining(*(f"cycles,name=c{n}" for n in range(10)))
    with boot_arm64(append=f"{WATCHDOG} {events}", record=True) as guest:
        yield guest
