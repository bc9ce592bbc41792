# SPDX-License-Identifier: GPL-2.0
"""The boots that most tests share. A test leaves `plain` and `configured` as it found them."""

import pytest

import stock_guest
from driving import initrd_unit, set_cpu, snapshot
from pevdev.qemu import Machine

HIT = "syscalls:sys_enter_sched_rr_get_interval"
HIT_FUNCTION = "__x64_sys_sched_rr_get_interval"

DEFINITIONS = [
    f"{HIT},name=hits,period=1,stack,addr=pid",
    f"{HIT},name=tenth,period=10",
    f"{HIT},name=only_counted",
    f"ftrace:function,func={HIT_FUNCTION},name=calls",
    "ftrace:function,func=*register_blkdev,name=blkdev,stack",
    "syscalls:sys_enter_sched_get_priority_min,name=deep,stack",
    "sched:sched_stat_runtime,period=50000000,stack",
    "context-switches",
    "cpu-clock,hz=19,stack",
    # All of these are bad.
    "sched:no_such_event",
    "sched:sched_waking,period=often",
    "sched:sched_wakeup,name=sched_switch",
    "sched:sched_wakeup,name=Not-A-Name",
    "ftrace:function,func=no_such_function*,name=nothing",
    "sched:sched_process_exit,addr=comm",
    "irq_vectors:irq_work_exit,period=1",
    "cycles",
    "sched:sched_wakeup,name=total",
]


@pytest.fixture(scope="session")
def fast_kernel(pytestconfig):
    """The patched kernel of the chosen version, without the debug build's checks."""
    return "latest" if "latest" in pytestconfig.getoption("kernel") else "patched"


@pytest.fixture(scope="session")
def plain(boot, build_dir, tmp_path_factory):
    """No parameter of pevd's. A program burns CPU time in the initramfs."""
    overlay = initrd_unit(tmp_path_factory.mktemp("plain"), build_dir, """
        [Unit]
        After=pevd.service
        [Service]
        Type=oneshot
        ExecStart=/early burn 3
        """)
    with boot(append="initcall_debug trace_instance=execs,sched:sched_process_exec",
              initrd_overlay=overlay) as guest:
        yield guest


@pytest.fixture(scope="session")
def configured(boot, build_dir, pytestconfig, tmp_path_factory):
    """Many definitions. Of four CPUs, 0 boots and 2 comes late. Hits cross switch-root."""
    # To cross switch-root it needs an @ in argv[0], a relative path, and its unit on both sides.
    overlay = initrd_unit(tmp_path_factory.mktemp("configured"), build_dir, """
        [Unit]
        DefaultDependencies=no
        IgnoreOnIsolate=yes
        After=pevd.service
        [Service]
        WorkingDirectory=/run
        ExecStart=@/early @early pace paced
        """)
    # The hits keep their pace however long switch-root takes, and the ring has to hold them.
    mebibytes = 1 << (Machine(pytestconfig.getoption("kernel")).slowness - 1).bit_length()
    append = ["maxcpus=1", "perf_persistent_graph=pev_test_*,do_one_initcall",
              f"perf_persistent_ring={mebibytes}M", "perf_persistent_ring=lots",
              *(f"perf_persistent={definition}" for definition in DEFINITIONS)]
    with boot(cpus=4, append=" ".join(append), initrd_overlay=overlay, overlay=overlay) as guest:
        guest.run("touch /run/paced; until [ -s /run/paced ]; do sleep 0.1; done")
        guest.paced = int(guest.run("cat /run/paced").stdout)
        guest.lost_in_boot = snapshot(guest)["Lost"]["hits"]
        guest.flood = 12000 * mebibytes  # More hits than a ring holds.
        guest.run(set_cpu(2, True))
        yield guest


@pytest.fixture(scope="session")
def stock(boot, build_dir, pytestconfig, tmp_path_factory):
    chosen = pytestconfig.getoption("kernel")
    with stock_guest.booted(boot, build_dir, chosen, tmp_path_factory) as guest:
        yield guest
