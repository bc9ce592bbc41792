# SPDX-License-Identifier: GPL-2.0
"""SMT switching, suspend, kexec and reboot, one after the other in one guest."""

import shutil

import pytest

import kselftests
from driving import (PROGRAMS, assert_every_switch_is_counted, folded, offlines, pevctl, python,
                     snapshot, weight_in)
from pevdev import image

pytestmark = pytest.mark.slow

EXTRA = ("kexec-tools",)
CPUS = [0, 1, 2, 3]


@pytest.fixture(scope="module")
def machine(boot, pytestconfig, tmp_path_factory):
    """Two cores of two threads, which may reboot."""
    share = tmp_path_factory.mktemp("power")
    built = boot.image_for(pytestconfig.getoption("kernel"), image.Setup(extra=EXTRA))
    shutil.copy(built.kernel.image, share / "vmlinuz")
    shutil.copy(built.initrd(None, share), share / "initrd")
    kselftests.build(share, flavour=pytestconfig.getoption("kernel"))

    with boot(cpus=4, extra=EXTRA, share=share, qemu_args=[
            "-cpu", "Nehalem", "-smp", "4,cores=2,threads=2", "-action", "reboot=reset"]) as guest:
        guest.run("cp /mnt/share/{vmlinuz,initrd} /root")
        yield guest


def execs_around(guest, script, cpu):
    """How far the count of execs rises on the CPU, for 20 before the script and 21 after it."""
    return python(guest, f"""
        def run(n):
            os.sched_setaffinity(0, [{cpu}])
            for _ in range(n):
                subprocess.run("/bin/true")
            os.sched_setaffinity(0, [0])

        # Whatever udev and systemd start meanwhile stays off that CPU too.
        for task in Path("/proc").glob("[0-9]*"):
            errno_of(os.sched_setaffinity, int(task.name), [0])
        view = perf_open(event_id("sched_process_exec"), cpu={cpu})
        run(20)
        subprocess.run({script!r}, shell=True, check=True, stdout=subprocess.DEVNULL)
        run(21)
        print(read_count(view))
    """)


def assert_all_is_well(guest):
    """Every switch is counted, nothing is lost, and both the boot CPU and another are sampled."""
    assert_every_switch_is_counted(guest)
    before = [weight_in(folded(guest, f"--cpu {cpu}"), "alpha_seventy") for cpu in (0, 3)]
    guest.run(f"for cpu in 0 3; do taskset -c $cpu {PROGRAMS}/alpha burn 1; done")
    for cpu, old in zip((0, 3), before):
        assert weight_in(folded(guest, f"--cpu {cpu}"), "alpha_seventy") > old

    now = snapshot(guest)
    assert now["OnlineCpus"] == CPUS
    assert set(now["Lost"].values()) == {0}


def assert_a_new_boot_follows(guest, script):
    before = snapshot(guest)
    guest.run(script)
    guest.wait_for_boot()

    assert snapshot(guest)["BootId"] != before["BootId"]
    assert offlines(guest) == 0
    assert pevctl(guest, "counts --phase kernel")["counts"]["initcall_start"] > 300
    assert_all_is_well(guest)


def test_the_selftests_of_the_copies_of_stacks_pass(machine):
    assert kselftests.skipped_in(machine, "stacks") == []


def test_the_selftests_pass_but_for_those_that_need_a_pmu(machine):
    assert kselftests.skipped_in(machine) == kselftests.NEED_PMU


def test_counts_and_samples_outlive_switching_smt(machine):
    before = offlines(machine)
    assert execs_around(machine, """
        cd /sys/devices/system/cpu
        echo off >smt/control && grep -qx 0,2 online && echo on >smt/control""", cpu=3) == 41
    assert offlines(machine) - before == 2
    assert_all_is_well(machine)


def test_counts_and_samples_outlive_a_suspend_to_ram(machine):
    machine.run("systemctl stop mnt-share.mount")  # Its driver cannot resume.
    before = offlines(machine)
    assert execs_around(machine, "rtcwake --mode mem --seconds 20", cpu=3) == 41
    assert "Waking up from system sleep state S3" in machine.run("dmesg").stdout
    assert offlines(machine) - before == 3
    assert_all_is_well(machine)


def test_the_next_kernel_counts_anew_after_kexec(machine):
    assert_a_new_boot_follows(machine, """
        kexec --load /root/vmlinuz --initrd /root/initrd --reuse-cmdline --append kexeced
        systemctl --no-block kexec""")
    assert "kexeced" in machine.run("cat /proc/cmdline").stdout


def test_the_next_kernel_counts_anew_after_a_reboot(machine):
    assert_a_new_boot_follows(machine, "systemctl --no-block reboot")
    assert "kexeced" not in machine.run("cat /proc/cmdline").stdout
