# SPDX-License-Identifier: GPL-2.0
"""The guest that the test_stock files share: Debian's 6.12, or the stock kernel of --kernel."""

from contextlib import contextmanager

from driving import (PROGRAMS, eventually, folded, initrd_unit, journal, python, set_cpu, snapshot,
                     weight_in)

SETTINGS = """
[Event hits]
Source=syscalls:sys_enter_sched_rr_get_interval
Stack=yes
[Event tenth]
Source=syscalls:sys_enter_sched_rr_get_interval
Period=10
[Event faults]
Source=minor-faults
Period=1000
[Event nonsense]
Source=sched:no_such_event
[Event calls]
Source=ftrace:function
Func=vfs_read
"""

# The real root's pevd waits for it, so it begins and ends while no daemon runs. It also gives
# CPU 1 a gap.
UNATTENDED = f"""
[Unit]
DefaultDependencies=no
Before=pevd.service
[Service]
Type=oneshot
RemainAfterExit=yes
CPUAffinity=0
ExecStartPre=sh -c '{set_cpu(1, False)}; {set_cpu(1, True)}; modprobe nlmon'
ExecStart={PROGRAMS}/beta burn 2
"""


@contextmanager
def booted(boot, build_dir, chosen, tmp_path_factory):
    """The third CPU is isolated, and has not come up. A program burns time in the initramfs."""
    initrd = initrd_unit(tmp_path_factory.mktemp("initrd"), build_dir, """
        [Unit]
        DefaultDependencies=no
        After=pevd.service
        # Which loads ext4, and pevd is to see that.
        Before=sysroot.mount
        [Service]
        Type=oneshot
        ExecStartPre=sh -c 'until [ -e /run/pevd/private ]; do sleep 0.2; done; sleep 3'
        ExecStart=/early burn 2
        """)
    # On a busy host switch-root takes a minute, and the samples of that would grow too coarse.
    (initrd / "etc/pevd").mkdir()
    (initrd / "etc/pevd/pevd.conf").write_text("[Kernel]\nRingSize=2M\n")
    root = tmp_path_factory.mktemp("root")
    (root / "etc/pevd").mkdir(parents=True)
    (root / "etc/pevd/pevd.conf").write_text(SETTINGS)
    units = root / "etc/systemd/system"
    (units / "sysinit.target.wants").mkdir(parents=True)
    (units / "unattended.service").write_text(UNATTENDED)
    (units / "sysinit.target.wants/unattended.service").symlink_to("../unattended.service")
    # Debian's udev would bring a present CPU online.
    (root / "etc/udev/rules.d").mkdir(parents=True)
    (root / "etc/udev/rules.d/80-debian-compat.rules").symlink_to("/dev/null")

    # The other parameters only save time under emulation.
    with boot(kernel=chosen if chosen.startswith("stock") else "stock", cpus=3, record=True,
              append="maxcpus=2 nohz_full=2 init_on_alloc=0 mitigations=off "
                     "modprobe.blacklist=kvm_amd",
              overlay=root, initrd_overlay=initrd) as guest:
        try:
            eventually(guest, lambda: journal(guest, "PEVD_KIND=check"), 300)
        finally:
            print(guest.run("systemctl list-jobs; journalctl -b -n 60 -u 'pevd*'").stdout)
        yield guest


def without_pevd(guest, script):
    return guest.run(f"systemctl stop pevd\n{script}\nsystemctl start pevd", 300).stdout


def add_event(guest, name, *settings):
    lines = "\\n".join([f"[Event {name}]", *settings, ""])
    guest.run(f"printf '{lines}' >>/etc/pevd/pevd.conf; systemctl reload pevd")
    eventually(guest, lambda: name in snapshot(guest)["Counts"])


def new_program(guest, path):
    """A copy of alpha with a build ID of its own, which it returns."""
    return python(guest, f"""
        image, build_id = Path("{PROGRAMS}/alpha").read_bytes(), os.urandom(20)
        at = image.index(struct.pack("III", 4, 20, 3) + b"GNU") + 16
        Path("{path}").write_bytes(image[:at] + build_id + image[at + 20:])
        os.chmod("{path}", 0o755)
        print(json.dumps(build_id.hex()))""")


def clock_timers(guest):
    return guest.run("cat /proc/timer_list").stdout.count("perf_swevent_hrtimer")


def run_two_programs_under_one_pid(stock):
    lines = stock.run(f"""
        cp {PROGRAMS}/alpha /run/one; cp {PROGRAMS}/beta /run/two
        run() {{
            echo 5000 >/proc/sys/kernel/ns_last_pid; "/run/$1" own-hit "$2" & echo "$1" $!; wait
        }}
        for _ in 1 2 3 4 5; do run one 1; run two 2; done""").stdout.splitlines()
    one, two = ({line.split()[1] for line in lines if line.startswith(task)}
                for task in ("one", "two"))
    stacks = folded(stock, "--event hits")

    assert one & two
    assert [weight_in(stacks, function, task) for task in ("one", "two")
            for function in ("alpha_own_hit", "beta_own_hit")] == [5, 0, 0, 10]
