# SPDX-License-Identifier: GPL-2.0
"""The newest Linux, set up as users run it. Each boot gets the checks that matter most."""

import errno
import lzma
from dataclasses import dataclass

import pytest

import kselftests
from booting import shown
from driving import (PROGRAMS, assert_every_switch_is_counted, folded, pevctl, python, set_cpu,
                     snapshot, weight_in)
from pevdev import archive, kernelpackage

HITS = ("perf_persistent=syscalls:sys_enter_sched_rr_get_interval,name=hits,period=1 "
        "perf_persistent=page-faults,name=faults,period=1000 perf_persistent_ring=4M")
# Those that a guest and the selftests use. All of Debian's would take hours to build.
MODULES = ("9p 9pnet_virtio autofs4 configfs ext4 loop virtio_blk virtio_console virtio_pci "
           "virtio_rng").split()


@dataclass(frozen=True)
class Configuration:
    kernel: str
    append: str
    proof: str  # a command that fails unless the kernel is set up so
    cpu: str = "qemu64"


CONFIGURATIONS = {
    "mitigations": Configuration(
        "latest", "mitigations=auto pti=on",
        "grep -q Retpolines /sys/devices/system/cpu/vulnerabilities/spectre_v2; "
        "grep -qw pti /proc/cpuinfo", "EPYC"),
    "nohz-full": Configuration(
        "latest", "nohz_full=2", "grep -qx 2 /sys/devices/system/cpu/nohz_full"),
    "integrity": Configuration(
        "latest", "lockdown=integrity", "dmesg | grep 'Kernel is locked down'"),
    "preempt-rt": Configuration("latest-rt", "", "grep -q PREEMPT_RT /proc/version"),
    "debian": Configuration(
        "latest", "", "uname -r | grep -q pevd; grep -q '^ext4 ' /proc/modules; "
        "grep -q apparmor /sys/kernel/security/lsm"),
}


def package_with_debians_configuration(folder):
    """As a user makes it with ./dev kernel-package."""
    source, = archive.BACKPORTS.dependencies("linux-source", "linux-source-")
    archive.BACKPORTS.extract(source.replace("source", "config"), folder)
    packed, = folder.glob("usr/src/*/config.amd64_none_amd64.xz")
    (folder / "config").write_bytes(lzma.decompress(packed.read_bytes()))
    (folder / "lsmod").write_text("Module\n" + "".join(f"{name} 0 0\n" for name in MODULES))
    image, _ = kernelpackage.build(kernelpackage.Request(
        folder / "config", folder / "lsmod", debug_info=False, flavour="latest"), folder / "dist")
    return image


@pytest.fixture(scope="module", params=CONFIGURATIONS)
def guest(boot_any, in_view, request, tmp_path_factory):
    wanted, share = CONFIGURATIONS[request.param], tmp_path_factory.mktemp("share")
    in_view(lambda: kselftests.build(share, flavour=wanted.kernel))
    package = None
    if request.param == "debian":
        folder = tmp_path_factory.mktemp("debian")
        package = in_view(lambda: package_with_debians_configuration(folder))
    with boot_any(kernel=wanted.kernel, cpus=3, append=f"{wanted.append} {HITS}", record=True,
                  share=share, qemu_args=["-cpu", wanted.cpu], kernel_package=package) as running:
        running.run(wanted.proof)
        yield running


def test_the_boot_is_explained_up_to_the_end_that_systemd_gives(guest):
    why = pevctl(guest, "why")
    finish = shown(guest, "FinishTimestampMonotonic")["FinishTimestampMonotonic"] * 1000
    assert (why["start_ns"] + why["duration_ns"], why["lost"]) == (finish, 0)
    assert why["unexplained_ns"] - why["unrecorded_ns"] < 0.02 * why["duration_ns"]
    assert guest.run("systemctl list-units --failed --no-legend 'pevd*'").stdout == ""


def test_every_switch_is_counted_across_hotplug(guest):
    guest.run(f"for _ in 1 2 3; do {set_cpu(1, False)}; {set_cpu(1, True)}; done")
    assert_every_switch_is_counted(guest)


def test_a_program_is_sampled_with_its_callers(guest):
    guest.run(f"taskset -c 1 {PROGRAMS}/alpha burn 2")
    stacks = folded(guest)
    assert weight_in(stacks, "main", "alpha") >= weight_in(stacks, "alpha_seventy") > 0.7e9


def test_no_hit_seems_lost_when_its_task_keeps_moving(guest):
    """A task can be preempted, and moved, between two probes of one tracepoint."""
    before = snapshot(guest)
    python(guest, f"""
        os.sched_setaffinity(0, [2])
        os.sched_setscheduler(0, os.SCHED_FIFO | os.SCHED_RESET_ON_FORK, os.sched_param(1))
        for _ in range(5):
            hitter = subprocess.Popen(["{PROGRAMS}/alpha", "hit", "10000"])
            while hitter.poll() is None:
                for cpu in 0, 1:
                    os.sched_setaffinity(hitter.pid, [cpu])
        print(0)""")
    after = snapshot(guest)
    assert [after[key]["hits"] - before[key]["hits"] for key in ("Counts", "Samples", "Lost")] == [
        50000, 50000, 0]


def test_the_selftests_pass_but_for_those_that_need_a_pmu(guest):
    # Debian adds a level 3, at which CAP_PERFMON counts for nothing.
    guest.run("sysctl kernel.perf_event_paranoid=2")
    assert kselftests.skipped_in(guest) == kselftests.NEED_PMU
    assert kselftests.skipped_in(guest, "stacks") == []


def test_confidentiality_leaves_the_software_counts_and_gives_the_reason_for_the_rest(boot_any):
    with boot_any(kernel="latest", append="lockdown=confidentiality", record=True) as guest:
        now = snapshot(guest)
        assert (now["Mode"], now["Samples"], now["Lost"]) == ("persistent", {}, {})
        assert {name for name, count in now["Counts"].items() if count} == {"page_faults",
                                                                            "cpu_clock"}
        assert [name for name in ("samples", "sched_switch", "block_rq_complete")
                if "lockdown" not in now["Unavailable"][name]] == []
        assert python(guest, "print([errno_of(perf_open, view) for view in (SAMPLES, WAITS)])") == [
            errno.EPERM] * 2
        assert pevctl(guest, "show")["unavailable"]["samples"] == now["Unavailable"]["samples"]
