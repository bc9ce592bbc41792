# SPDX-License-Identifier: GPL-2.0
"""Debian's own kernel. This is its 6.12; `--kernel stock-6.1` runs the same on its 6.1."""

import json
import re

import pytest

from driving import (DEFAULTS, KILL_PEVD, PID, PROGRAMS, best_of, eventually, folded, initrd_unit,
                     journal, pevctl, python, set_cpu, snapshot, timing, top, weight_in)
from naming import assert_the_kernel_names_its_functions

pytestmark = pytest.mark.background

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


@pytest.fixture(scope="module")
def stock(boot, build_dir, pytestconfig, tmp_path_factory):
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

    chosen = pytestconfig.getoption("kernel")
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


def untraced_switches(guest):
    """The least and the most that ctxt in /proc/stat can be ahead of pevd."""
    before, text, after = guest.run("""
        grep ctxt /proc/stat; pevctl counts --json; grep ctxt /proc/stat""").stdout.splitlines()
    counted = json.loads(text)["counts"]["sched_switch"]
    return int(before.split()[1]) - counted, int(after.split()[1]) - counted


def execs_on(guest, cpu):
    return snapshot(guest)["PerCpu"]["sched_process_exec"][cpu]


def stamp(guest, name, unit=""):
    return int(guest.run(f"systemctl show -P {name}TimestampMonotonic {unit}").stdout) * 1000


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


def test_the_defaults_run_from_the_initramfs_on_and_the_rest_has_its_reason(stock):
    now = snapshot(stock)
    switch_root = stamp(stock, "Userspace")

    assert (now["Mode"], set(now["Counts"])) == ("stock", DEFAULTS | {"hits", "tenth", "faults"})
    assert all(0 < now["SinceNs"][name] < switch_root for name in DEFAULTS)
    assert now["SinceNs"]["hits"] > switch_root
    assert {name for name, source in now["Sources"].items() if source != "bpf"} == {
        "cpu_clock", "hits", "tenth", "faults"}
    assert set(now["Unavailable"]) == {"kernel_phase", "builtin_initcalls", "function_timing",
                                       "nonsense", "calls"}
    assert "no such tracepoint" in now["Unavailable"]["nonsense"] and now["Fallbacks"] == {}


def test_what_only_the_patches_can_do_is_an_error_and_not_zero(stock):
    for command in "counts --phase kernel", "profile --phase kernel", "functions":
        done = stock.run(f"pevctl {command}", check=False)
        assert done.returncode == 2 and "patched kernel" in done.stderr


def test_a_unit_that_ran_between_the_two_daemons_has_its_cpu_time_and_its_names(stock):
    start, end = (stamp(stock, f"ExecMain{edge}", "unattended") for edge in ("Start", "Exit"))
    now = snapshot(stock)
    stacks = folded(stock, "--unit unattended.service")
    seventy, thirty = (weight_in(stacks, name, "beta") for name in ("beta_seventy", "beta_thirty"))
    print(f"{seventy / 1e9:.3f} s and {thirty / 1e9:.3f} s; the gaps are", now["Gaps"]["cpu_clock"])

    assert stamp(stock, "Userspace") < start < end < stamp(stock, "ExecMainStart", "pevd")
    # It burns until it has had 2 s, which a busy host makes more.
    assert 0.8 * 2e9 < seventy + thirty < 1.2 * (end - start) and seventy > thirty > 0
    assert not any(now["Lost"].values())
    assert {name for name, gaps in now["Gaps"].items() if gaps} == {"cpu_clock"}
    assert [cpu for cpu, since, until in now["Gaps"]["cpu_clock"] if since < end < until] == [1]


def test_each_module_of_the_boot_has_its_record(stock):
    """But for those that came before pevd's first start."""
    recorded = {event["fields"]["name"] for event in pevctl(stock, "events module_load")["events"]}
    newest_first = stock.run("cut -d ' ' -f 1 /proc/modules").stdout.split()

    assert "nlmon" in recorded
    assert set(newest_first[:newest_first.index("ext4") + 1]) <= recorded


def test_a_program_of_the_initramfs_has_its_names_and_its_unit(stock):
    stacks = folded(stock, "--phase initrd --unit early.service")
    seventy, thirty = (weight_in(stacks, name) for name in ("early_seventy", "early_thirty"))
    assert seventy / (seventy + thirty) == pytest.approx(0.7, abs=0.07)


def test_the_clock_weighs_the_cpu_time_though_its_timer_is_late_and_not_the_idle_time(stock):
    """Emulation seldom keeps up with boot_hz. The unit slept for longer than it ran."""
    record = json.loads(stock.run("pevctl show").stdout)
    running, = (unit["running_ns"] for unit in record["units"] if unit["name"] == "early.service")
    stacks = folded(stock, "--phase initrd --unit early.service")
    burnt = weight_in(stacks, "early_seventy") + weight_in(stacks, "early_thirty")
    events = [record["events"][name] for name in ("cpu_clock", "sched_stat_runtime")]
    clock, runtime = (sum(event["counts"]["initrd"]) for event in events)
    late = events[0]["since_ns"] - events[1]["since_ns"]

    print(f"{burnt / 2e9:.3f} of the program's CPU time, {stacks.total() / running:.3f} of its "
          f"unit's, {clock / runtime:.3f} of the phase's {runtime / 1e9:.1f} s; it began "
          f"{late / 1e9:.1f} s later, and has the gaps {events[0]['gaps']}")
    assert burnt == pytest.approx(2e9, rel=0.2)
    assert stacks.total() == pytest.approx(running, rel=0.2)
    assert clock < 1.2 * runtime


def test_the_metrics_have_the_mode_the_sources_and_the_gaps(stock):
    lines = stock.run("pevctl metrics").stdout.splitlines()
    metrics = dict(line.rsplit(" ", 1) for line in lines if not line.startswith("#"))

    assert any(name.startswith("pevd_info") and 'mode="stock"' in name for name in metrics)
    assert any('event="sched_switch",source="bpf"' in name for name in metrics)
    assert int(metrics['pevd_event_hits_total{event="sched_switch",cpu="1"}']) > 0
    assert int(metrics['pevd_event_gaps_total{event="cpu_clock"}']) == len(
        snapshot(stock)["Gaps"]["cpu_clock"]) > 0
    assert metrics['pevd_check_verdict{verdict="inconclusive"}'] == "1"
    assert "cpu_clock, so its count is too low" in stock.run("pevctl check", check=False).stdout


def test_the_clock_weighs_the_cpu_time_after_the_boot_too(stock):
    def measure(number):
        stock.run(f"cp {PROGRAMS}/beta /run/try{number}; /run/try{number} burn 3")
        weight = top(stock, "--phase runtime --by task")[f"try{number}"]
        with timing():
            assert weight == pytest.approx(3e9, rel=0.2)

    best_of(5, measure)


def test_the_kernel_names_its_functions_and_the_modules_tables_are_saved(stock, build_dir):
    assert stock.run('ls "/var/lib/pevd/modules/ext4@$(uname -r)"').stdout
    assert_the_kernel_names_its_functions(stock, build_dir)


def test_the_boot_has_a_record_with_its_modules_and_units(stock):
    record = json.loads(stock.run("pevctl show").stdout)
    early, = (unit for unit in record["units"] if unit["name"] == "early.service")
    named = {call.get("module"): call["name"] for call in record["initcalls"]}

    assert record["mode"] == "stock" and record["events"]["cpu_clock"]["gaps"]
    assert "kernel" not in record["events"]["sched_switch"]["counts"]
    assert early["running_ns"] > 1.9e9 and early["blocked_ns"] > 2.9e9
    assert (named["ext4"], named["nlmon"]) == ("ext4_init_fs", "nlmon_register")
    assert None not in named
    assert "early.service" in stock.run("pevctl blame").stdout


def test_counts_survive_hotplug_and_kills(stock):
    least, most = untraced_switches(stock)
    stock.run(f"for pid in 1 $PPID $({PID}); do taskset -p -c 0 $pid; done")
    before = execs_on(stock, 1)
    stock.run(f"""
        run() {{ for _ in $(seq "$1"); do taskset -c 1 /bin/true; done; }}
        run 20; {set_cpu(1, False)}; {KILL_PEVD}; {set_cpu(1, True)}; run 21""")
    try:
        assert execs_on(stock, 1) - before in range(41, 46)
    finally:
        stock.run("taskset -p -c 0-2 1; taskset -p -c 0-2 $PPID")

    now_least, now_most = untraced_switches(stock)
    assert now_least <= most + 1 and now_most >= least


@pytest.mark.parametrize("cpu, change", [
    (1, f"{set_cpu(1, False)}; {set_cpu(1, True)}"),
    (1, f"pkill -STOP -x pevd; {set_cpu(1, False)}; {set_cpu(1, True)}; pkill -CONT -x pevd"),
    (2, set_cpu(2, True)),
], ids=["back", "back unseen", "late"])
def test_sampling_reopens_on_a_cpu_that_comes_up_and_the_gap_is_shown(stock, cpu, change):
    before = snapshot(stock)
    stock.run(change)
    snapshot(stock)  # By its answer, pevd has seen the CPU.
    stock.run(f"taskset -c {cpu} {PROGRAMS}/alpha hit 200")
    after = snapshot(stock)

    gaps = [gap for gap in after["Gaps"]["faults"] if gap not in before["Gaps"]["faults"]]
    assert {gap[0] for gap in gaps} == {cpu}
    assert all(before["TimeNs"] - 1e9 < start < end < after["TimeNs"] for _, start, end in gaps)
    assert after["PerCpu"]["faults"][cpu] > before["PerCpu"]["faults"][cpu]
    assert after["Gaps"]["hits"] == []
    assert after["PerCpu"]["hits"][cpu] - before["PerCpu"]["hits"][cpu] == 200
    assert after["Samples"]["hits"] - before["Samples"]["hits"] == 200
    assert after["Samples"]["tenth"] - before["Samples"]["tenth"] == 20


def test_an_isolated_cpu_has_no_timer_and_that_is_shown_as_a_gap(stock):
    stock.run(f"taskset -c 2 {PROGRAMS}/alpha burn 0.5")
    now = snapshot(stock)
    assert now["PerCpu"]["cpu_clock"][2] == 0 < now["PerCpu"]["sched_stat_runtime"][2]
    assert max(end for cpu, _, end in now["Gaps"]["cpu_clock"] if cpu == 2) > now["TimeNs"] - 1e9


def test_a_cpu_that_cannot_be_opened_has_its_reason_and_the_rest_run(stock):
    def has_faults(cpu):
        before = snapshot(stock)["PerCpu"]["faults"][cpu]
        stock.run(f"taskset -c {cpu} true")
        return snapshot(stock)["PerCpu"]["faults"][cpu] > before

    pid, limit, allowance = stock.run(f"""
        pid=$({PID}); echo $pid
        prlimit --pid $pid --memlock --noheadings --raw -o SOFT
        sysctl -n kernel.perf_event_mlock_kb""").stdout.split()
    assert limit == "unlimited"  # or this would befall a large machine
    try:
        # The rings that are mapped stay so, and CPU 1 gets no new ones.
        stock.run(f"""
            sysctl -q kernel.perf_event_mlock_kb=0; prlimit --pid {pid} --memlock=0:
            {set_cpu(1, False)}; {set_cpu(1, True)}""")
        assert [has_faults(cpu) for cpu in (0, 1)] == [True, False]
        reason = snapshot(stock)["Unavailable"]["some_cpus"]
        assert reason.endswith("on 1 of the CPUs; on CPU 1: Operation not permitted")
        assert reason in stock.run("pevctl status").stdout
    finally:
        stock.run(f"""
            sysctl -q kernel.perf_event_mlock_kb={allowance}
            prlimit --pid {pid} --memlock={limit}:""")

    assert has_faults(1)
    assert "some_cpus" not in snapshot(stock)["Unavailable"]


def test_a_gap_is_listed_though_its_cpu_is_offline_by_the_next_start(stock):
    before = snapshot(stock)
    stock.run(f"systemctl stop pevd; {set_cpu(2, False)}; systemctl start pevd")
    assert {cpu for cpu, _, end in snapshot(stock)["Gaps"]["faults"]
            if end > before["TimeNs"]} == {2}


def test_a_cpu_that_goes_and_comes_while_no_daemon_runs_has_a_gap_but_for_tracepoints(stock):
    before = snapshot(stock)
    went = float(without_pevd(stock, f"""
        {set_cpu(1, False)}; cut -d ' ' -f 1 /proc/uptime; {set_cpu(1, True)}
        taskset -c 1 {PROGRAMS}/alpha hit 30""")) * 1e9
    after = snapshot(stock)

    for event in "faults", "cpu_clock":
        assert any(cpu == 1 and start < went < end for cpu, start, end in after["Gaps"][event])
    assert {cpu for cpu, _, end in after["Gaps"]["faults"] if end > before["TimeNs"]} == {1}
    assert after["Samples"]["hits"] - before["Samples"]["hits"] == 30
    assert after["Gaps"]["hits"] == []
    # One on each CPU, however often they have been replaced.
    eventually(stock, lambda: clock_timers(stock) == 2)


def test_each_hit_is_one_named_sample_across_restarts_and_kills(stock):
    before = snapshot(stock)
    hits = int(stock.run(f"""
        cp {PROGRAMS}/beta /run/paced
        systemd-run --quiet --unit=paced /run/paced pace /run/paced.done
        answers() {{ until pevctl status >/dev/null 2>&1; do sleep 0.2; done; }}
        for _ in 1 2; do {KILL_PEVD}; answers; done
        pkill -STOP -x pevd; sleep 1; {KILL_PEVD}; answers
        systemctl restart pevd; answers
        touch /run/paced.done; until [ -s /run/paced.done ]; do sleep 0.1; done
        cat /run/paced.done""", 300).stdout)
    after = snapshot(stock)
    stacks = folded(stock, "--event hits --unit paced.service")

    assert [after[key]["hits"] - before[key]["hits"] for key in ("Counts", "Samples", "Lost")] == [
        hits, hits, 0]
    assert stacks.total() == weight_in(stacks, "beta_hit", "paced") == hits > 100
    assert after["Gaps"]["faults"] == before["Gaps"]["faults"]


def test_what_began_and_ended_while_no_daemon_ran_has_its_names_and_never_others(stock):
    ids = {name: new_program(stock, f"/run/{name}") for name in ("brief", "nearby", "replaced")}
    without_pevd(stock, f"""
        systemd-run --quiet --wait --unit=brief /run/brief own-hit 11
        cd /run; ./nearby own-hit 12; ./nearby hit 7; sleep 20 &>/dev/null &
        /run/replaced own-hit 13; rm /run/replaced; cp {PROGRAMS}/beta /run/replaced
        jq -n '[range(100000)] | add'""")
    stacks = folded(stock, "--event hits")

    assert [weight_in(stacks, "alpha_own_hit", task) for task in ids] == [11, 12, 0]
    # Nothing says where its files were mapped, so its callers cannot be known.
    assert stacks["nearby", "[cut]", "syscall"] == 7
    assert top(stock, "--event hits --by unit")["brief.service"] == 11
    (stack, weight), = ((stack, n) for stack, n in stacks.items() if stack[0] == "replaced")
    assert weight == 13 and any(frame.startswith(ids["replaced"] + "+0x") for frame in stack)
    assert weight_in(stacks, "beta_own_hit", "replaced") == 0
    # No other process has this library.
    assert any(stack[0] == "jq" and stack[-1].startswith(("jv_", "jq_", "libjq.so"))
               for stack in folded(stock, "--phase runtime"))

    stock.run("rm /run/brief")
    assert weight_in(folded(stock, "--event hits"), "alpha_own_hit", "brief") == 11


def test_samples_have_their_task_stack_and_weight(stock):
    stock.run(f"{PROGRAMS}/beta hit 100")
    assert weight_in(folded(stock, "--event hits"), "beta_hit", "beta") == 100
    weight = sum(top(stock, "--event tenth --by task").values())
    assert weight == 10 * snapshot(stock)["Samples"]["tenth"]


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


def test_a_reused_pid_has_the_name_of_the_program_that_has_it_now(stock):
    run_two_programs_under_one_pid(stock)


def test_perf_record_of_a_command_has_its_names_beside_pevd(stock):
    """Older kernels would flag its records of mappings as they do pevd's."""
    text = stock.run(f"""
        cd /tmp
        perf record -q -e cpu-clock -B -N --no-buildid-mmap --no-bpf-event -o data \
            {PROGRAMS}/alpha burn 0.2
        perf script --no-inline -i data -F ip,sym --show-mmap-events""", timeout=300).stdout
    inode = stock.run(f"stat -c %i {PROGRAMS}/alpha").stdout.strip()
    assert "alpha_seventy" in text
    assert re.search(rf"MMAP2 .* \w+:\w+ {inode} \d+\]: r-xp {PROGRAMS}/alpha", text)


def test_a_kernel_worker_is_not_named_after_the_queue_that_it_once_served(stock):
    workers = [task for task in top(stock, "--phase boot --by task") if task.startswith("kworker/")]
    assert workers
    assert [task for task in workers if re.match(r"kworker/[^R].*[-+]", task)] == []


def test_what_overflows_a_ring_is_counted(stock):
    stock.run(f"pkill -STOP -x pevd; taskset -c 0 {PROGRAMS}/alpha hit 60000; pkill -CONT -x pevd")
    now = snapshot(stock)
    assert now["Lost"]["hits"] > 0
    assert now["Samples"]["hits"] + now["Lost"]["hits"] == now["Counts"]["hits"]


@pytest.mark.slow
def test_modules_that_come_while_no_daemon_runs_have_their_records_and_their_own_frames(stock):
    """Each logs a line from its init function, and the second takes the first one's place."""
    add_event(stock, "lines", "Source=printk:console", "Stack=yes")
    before = snapshot(stock)
    without_pevd(stock, "modprobe loop; udevadm settle; rmmod loop; modprobe brd rd_nr=0")
    snapshot(stock)
    stock.run("modprobe dummy")
    now = snapshot(stock)
    stacks = folded(stock, "--event lines")

    assert [now[key]["module_load"] - before[key]["module_load"]
            for key in ("Counts", "Samples", "Lost")] == [3, 3, 0]
    assert [event["fields"]["name"] for event in pevctl(stock, "events module_load")["events"][-3:]
            ] == ["loop", "brd", "dummy"]
    assert weight_in(stacks, "do_one_initcall") == 2
    assert sum(n for stack, n in stacks.items() if "brd" in " ".join(stack)) == 1
    assert weight_in(stacks, "brd_init") == 1


@pytest.mark.slow
def test_a_weighted_tracepoint_at_a_bounded_rate_keeps_its_whole_weight(stock):
    add_event(stock, "ran", "Source=sched:sched_stat_runtime", "Hz=5")
    stock.run(f"{PROGRAMS}/alpha burn 1")
    weight = sum(top(stock, "--event ran --by task").values())
    now = snapshot(stock)
    seconds = (now["TimeNs"] - now["SinceNs"]["ran"]) / 1e9

    assert 0.5e9 < weight <= now["Counts"]["ran"]
    assert 5 <= now["Samples"]["ran"] <= 2 * (5 * seconds + 2)


@pytest.mark.slow
def test_when_the_sampler_is_removed_or_was_never_there_that_is_a_gap_and_counts_go_on(stock):
    """As after an upgrade from a release without it."""
    before = snapshot(stock)
    without_pevd(stock, """
        rm -r /sys/fs/bpf/pevd_sampler_*
        while grep -q pevd_trace /proc/kallsyms; do sleep 0.2; done
        modprobe ifb""")
    snapshot(stock)
    stock.run(f"{PROGRAMS}/alpha hit 9")
    now = snapshot(stock)

    assert [now[key][name] - before[key][name] for name in ("hits", "module_load")
            for key in ("Counts", "Samples", "Lost")] == [9, 9, 0, 1, 0, 1]
    for event in "hits", "module_load", "faults", "cpu_clock":
        assert {cpu for cpu, _, end in now["Gaps"][event] if end > before["TimeNs"]} >= {0, 1}


def test_a_reload_starts_a_new_event_and_loses_no_count(stock):
    before = snapshot(stock)
    add_event(stock, "syncs", "Source=syscalls:sys_enter_sync")
    stock.run("sync; sync; systemctl restart pevd")
    now = snapshot(stock)

    assert now["Counts"]["syncs"] == 2 and now["Counts"]["hits"] == before["Counts"]["hits"]
    assert now["Samples"]["hits"] == before["Samples"]["hits"]


def test_a_system_calls_sample_ends_in_its_caller(stock):
    new_program(stock, "/run/caller")
    stock.run("/run/caller hit 3")
    assert {stack[-1] for stack in folded(stock, "--event hits") if stack[0] == "caller"} == {
        "syscall"}


def test_a_new_kernel_thread_has_its_own_name_and_not_its_parents(stock):
    add_event(stock, "commits", "Source=jbd2:jbd2_start_commit", "Period=1")
    device = stock.run("""
        cd /run; mkfs.ext4 -q image 8M >&2; mkdir mounted; mount -o loop image mounted
        touch mounted/file; sync -f mounted; findmnt -n -o SOURCE mounted""").stdout.strip()
    tasks = top(stock, "--event commits --by task")
    stock.run("umount /run/mounted")

    assert f"jbd2/{device.removeprefix('/dev/')}-8" in tasks and "kthreadd" not in tasks


def test_a_bpf_program_keeps_its_name_across_a_gap(stock):
    symbols = python(stock, """
        def restart():
            subprocess.run("systemctl restart pevd; until pevctl status; do sleep 0.2; done",
                           shell=True, check=True, stdout=subprocess.DEVNULL)
            with open("/proc/kallsyms") as lines:
                print(json.dumps([line.split()[2] for line in lines if "bpf_prog_" in line]))
        bpf_spin("earlier", 1.5, restart)""")
    name, = (symbol for symbol in symbols if symbol.endswith("_earlier"))
    assert weight_in(folded(stock, "--phase runtime"), name) > 0.5e9


def test_a_process_whose_first_thread_has_exited_keeps_its_names_across_a_gap(stock):
    pid = stock.run("""
        python3 -c 'if True:
            import ctypes, os, threading, time
            def hit():
                while not os.path.exists("/run/go"): time.sleep(0.1)
                while True: os.sched_rr_get_interval(0); time.sleep(0.1)
            open("/proc/self/comm", "w").write("headless")
            threading.Thread(target=hit, name="headless").start()
            ctypes.CDLL(None).syscall(60, 0)' & echo $!
        until grep -q zombie /proc/$!/status; do sleep 0.1; done
        systemctl restart pevd; touch /run/go""").stdout.strip()
    try:
        eventually(stock, lambda: any(
            stack[0] == "headless" and "sched_rr_get_interval" in stack
            for stack in folded(stock, "--event hits")), 30)
    finally:
        stock.run(f"kill {pid}; while [ -e /proc/{pid} ]; do sleep 0.1; done")


def test_the_time_for_which_perf_throttles_the_clock_is_a_gap(stock):
    """At this limit, each of the clock's samples is the last before the next tick."""
    before = snapshot(stock)
    stock.run(f"""
        limit=kernel.perf_event_max_sample_rate; old=$(sysctl -n $limit); sysctl -q $limit=1
        trap 'sysctl -q $limit=$old' EXIT; taskset -c 1 {PROGRAMS}/alpha burn 2""")
    stock.run(f"for cpu in 0 1; do taskset -c $cpu {PROGRAMS}/alpha burn 0.1; done")
    after = snapshot(stock)
    gaps = [gap for gap in after["Gaps"]["cpu_clock"] if gap[1] > before["TimeNs"]]

    assert sum(cpu == 1 for cpu, _, _ in gaps) >= 10
    assert after["GapCount"]["cpu_clock"] - before["GapCount"]["cpu_clock"] == len(gaps)
    assert snapshot(stock)["GapNs"]["cpu_clock"] == after["GapNs"]["cpu_clock"]
    assert after["GapNs"]["hits"] == before["GapNs"]["hits"]


def test_with_perf_on_a_legacy_cgroup_hierarchy_the_default_one_still_gives_the_unit(stock):
    def units_of_7_hits():
        before = top(stock, "--event hits --by unit")
        stock.run(f"{PROGRAMS}/alpha hit 7")
        return {unit: weight - before.get(unit, 0)
                for unit, weight in top(stock, "--event hits --by unit").items()
                if weight != before.get(unit)}

    assert units_of_7_hits() == {"dev-agent.service": 7}
    stock.run("""
        systemctl stop pevd; mkdir /run/legacy; mount -t cgroup -o perf_event none /run/legacy
        systemctl start pevd""")
    assert units_of_7_hits() == {"dev-agent.service": 7}


def test_without_bpf_perf_counts_and_pevd_says_so(stock):
    """Near the end, for it starts pevd afresh."""
    stock.run("systemctl stop pevd; rm -r /sys/fs/bpf/pevd_* /run/pevd/*")
    eventually(stock, lambda: clock_timers(stock) == 0)
    stock.run("""
        mkdir -p /run/systemd/system/pevd.service.d
        printf '[Service]\\nSystemCallFilter=~bpf\\nSystemCallErrorNumber=ENOSYS\\n' \
            >/run/systemd/system/pevd.service.d/test.conf
        systemctl daemon-reload; systemctl start pevd""")
    now = snapshot(stock)
    # pevd may run pevd-keep meanwhile, so go by counters of the test's own.
    ours, theirs = python(stock, f"""
        tracepoint = int(Path("/sys/kernel/tracing/events/sched/sched_process_exec/id").read_text())
        counters = [perf_open(tracepoint, cpu, pmu=2) for cpu in {now["OnlineCpus"]}]
        def read():
            while True:
                before = sum(map(read_count, counters))
                reply = json.loads(subprocess.check_output(["pevctl", "counts", "--json"]))
                if sum(map(read_count, counters)) == before + 1:  # Only pevctl itself.
                    return reply["counts"]["sched_process_exec"], before
        first = read()
        for _ in range(10): subprocess.call("/bin/true")
        print([new - old for new, old in zip(read(), first)])""")

    assert ours == theirs >= 11
    assert set(now["Sources"].values()) == {"perf"}
    assert "BPF" in now["Fallbacks"]["sched_switch"]
    assert "cannot load and pin BPF" in stock.run("pevctl status").stdout


def test_without_bpf_perf_samples_and_a_restart_is_a_gap(stock):
    """In the state that the last test has left, with perf's controller on a legacy hierarchy."""
    run_two_programs_under_one_pid(stock)
    assert top(stock, "--event hits --by unit") == {"[unknown]": 15}

    without_pevd(stock, f"{PROGRAMS}/alpha hit 5")
    now = snapshot(stock)
    assert now["Samples"]["hits"] == 15 and {cpu for cpu, _, _ in now["Gaps"]["hits"]} >= {0, 1}
    assert "cannot sample it by pinned BPF" in now["Fallbacks"]["cpu_clock"]
