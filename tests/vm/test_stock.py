# SPDX-License-Identifier: GPL-2.0
"""Debian's own kernel. This is its 6.12; `--kernel stock-6.1` runs the same on its 6.1."""

import json
import re

import pytest

from driving import (DEFAULTS, KILL_PEVD, PID, PROGRAMS, best_of, eventually, folded, initrd_unit,
                     journal, pevctl, python, set_cpu, snapshot, timing, top, weight_in)

pytestmark = pytest.mark.background

SETTINGS = """
[Event hits]
Source=syscalls:sys_enter_sched_rr_get_interval
Stack=yes
[Event tenth]
Source=syscalls:sys_enter_sched_rr_get_interval
Period=10
[Event nonsense]
Source=sched:no_such_event
[Event calls]
Source=ftrace:function
Func=vfs_read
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
    root = tmp_path_factory.mktemp("root")
    (root / "etc/pevd").mkdir(parents=True)
    (root / "etc/pevd/pevd.conf").write_text(SETTINGS)
    # Debian's udev would bring a present CPU online.
    (root / "etc/udev/rules.d").mkdir(parents=True)
    (root / "etc/udev/rules.d/80-debian-compat.rules").symlink_to("/dev/null")

    chosen = pytestconfig.getoption("kernel")
    # The other parameters only save time under emulation.
    with boot(kernel=chosen if chosen.startswith("stock") else "stock", cpus=3, record=True,
              append="maxcpus=2 nohz_full=2 init_on_alloc=0 mitigations=off "
                     "modprobe.blacklist=kvm_amd",
              overlay=root, initrd_overlay=initrd) as guest:
        eventually(guest, lambda: journal(guest, "PEVD_KIND=check"), 300)
        yield guest


def untraced_switches(guest):
    """The least and the most that ctxt in /proc/stat can be ahead of pevd."""
    before, text, after = guest.run("""
        grep ctxt /proc/stat; pevctl counts --json; grep ctxt /proc/stat""").stdout.splitlines()
    counted = json.loads(text)["counts"]["sched_switch"]
    return int(before.split()[1]) - counted, int(after.split()[1]) - counted


def execs_on(guest, cpu):
    return snapshot(guest)["PerCpu"]["sched_process_exec"][cpu]


def test_the_defaults_run_from_the_initramfs_on_and_the_rest_has_its_reason(stock):
    now = snapshot(stock)
    switch_root = int(stock.run("systemctl show -P UserspaceTimestampMonotonic").stdout) * 1000

    assert (now["Mode"], set(now["Counts"])) == ("stock", DEFAULTS | {"hits", "tenth"})
    assert all(0 < now["SinceNs"][name] < switch_root for name in DEFAULTS)
    assert now["SinceNs"]["hits"] > switch_root
    assert {name for name, source in now["Sources"].items() if source != "bpf"} == {
        "cpu_clock", "hits", "tenth"}
    assert set(now["Unavailable"]) == {"kernel_phase", "builtin_initcalls", "function_timing",
                                       "nonsense", "calls"}
    assert "no such tracepoint" in now["Unavailable"]["nonsense"] and now["Fallbacks"] == {}


def test_what_only_the_patches_can_do_is_an_error_and_not_zero(stock):
    for command in "counts --phase kernel", "profile --phase kernel", "functions":
        done = stock.run(f"pevctl {command}", check=False)
        assert done.returncode == 2 and "patched kernel" in done.stderr


def test_switch_root_leaves_a_gap_in_the_samples_and_none_in_the_counts(stock):
    now = snapshot(stock)
    started = int(stock.run("systemctl show -P ExecMainStartTimestampMonotonic pevd").stdout) * 1000

    assert now["Gaps"]["sched_switch"] == now["Gaps"]["page_faults"] == []
    assert {cpu for cpu, start, end in now["Gaps"]["cpu_clock"] if start < started < end} == {0, 1}


def test_a_program_of_the_initramfs_has_its_names_and_its_unit(stock):
    stacks = folded(stock, "--phase initrd --unit early.service")
    seventy, thirty = (weight_in(stacks, name) for name in ("early_seventy", "early_thirty"))
    assert seventy / (seventy + thirty) == pytest.approx(0.7, abs=0.07)


def test_the_clock_weighs_the_cpu_time_though_its_timer_is_late_and_not_the_idle_time(stock):
    """Emulation seldom keeps up with boot_hz. The unit slept for longer than it ran."""
    record = json.loads(stock.run("zcat /var/lib/pevd/boots/*").stdout)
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


def test_the_boot_has_a_record_with_its_modules_and_units(stock):
    record = json.loads(stock.run("zcat /var/lib/pevd/boots/*").stdout)
    early, = (unit for unit in record["units"] if unit["name"] == "early.service")
    named = {call.get("module"): call["name"] for call in record["initcalls"]}

    assert record["mode"] == "stock" and record["events"]["cpu_clock"]["gaps"]
    assert "kernel" not in record["events"]["sched_switch"]["counts"]
    assert early["running_ns"] > 1.9e9 and early["blocked_ns"] > 2.9e9
    assert named["ext4"] == "ext4_init_fs" and None not in named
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

    gaps = [gap for gap in after["Gaps"]["hits"] if gap not in before["Gaps"]["hits"]]
    # A CPU's first start can stop another's clock for a moment, which looks like an offline.
    assert cpu in {gap[0] for gap in gaps} <= ({0, 1, 2} if cpu == 2 else {cpu})
    assert all(before["TimeNs"] - 1e9 < start < end < after["TimeNs"] for _, start, end in gaps)
    assert after["PerCpu"]["hits"][cpu] - before["PerCpu"]["hits"][cpu] == 200
    assert after["Samples"]["hits"] - before["Samples"]["hits"] == 200
    assert after["Samples"]["tenth"] - before["Samples"]["tenth"] == 20


def test_an_isolated_cpu_has_no_timer_and_that_is_shown_as_a_gap(stock):
    stock.run(f"taskset -c 2 {PROGRAMS}/alpha burn 0.5")
    now = snapshot(stock)
    assert now["PerCpu"]["cpu_clock"][2] == 0 < now["PerCpu"]["sched_stat_runtime"][2]
    assert max(end for cpu, _, end in now["Gaps"]["cpu_clock"] if cpu == 2) > now["TimeNs"] - 1e9


def test_a_cpu_that_cannot_be_opened_has_its_reason_and_the_rest_run(stock):
    def samples_of_50_hits(cpu):
        before = snapshot(stock)["Samples"]["hits"]
        stock.run(f"taskset -c {cpu} {PROGRAMS}/alpha hit 50")
        return snapshot(stock)["Samples"]["hits"] - before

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
        assert [samples_of_50_hits(cpu) for cpu in (0, 1)] == [50, 0]
        reason = snapshot(stock)["Unavailable"]["some_cpus"]
        assert reason.endswith("on 1 of the CPUs; on CPU 1: Operation not permitted")
        assert reason in stock.run("pevctl status").stdout
    finally:
        stock.run(f"""
            sysctl -q kernel.perf_event_mlock_kb={allowance}
            prlimit --pid {pid} --memlock={limit}:""")

    assert samples_of_50_hits(1) == 50
    assert "some_cpus" not in snapshot(stock)["Unavailable"]


def test_a_gap_is_listed_though_its_cpu_is_offline_by_the_next_start(stock):
    before = snapshot(stock)
    stock.run(f"systemctl stop pevd; {set_cpu(2, False)}; systemctl start pevd")
    assert {cpu for cpu, _, end in snapshot(stock)["Gaps"]["hits"] if end > before["TimeNs"]} == {
        0, 1, 2}


def test_samples_have_their_task_stack_and_weight(stock):
    stock.run(f"{PROGRAMS}/beta hit 100")
    assert weight_in(folded(stock, "--event hits"), "beta_hit", "beta") == 100
    weight = sum(top(stock, "--event tenth --by task").values())
    assert weight == 10 * snapshot(stock)["Samples"]["tenth"]


def test_a_reused_pid_has_the_name_of_the_program_that_has_it_now(stock):
    """Here a sample does not carry its task's name."""
    lines = stock.run(f"""
        cp {PROGRAMS}/alpha /run/one; cp {PROGRAMS}/beta /run/two
        run() {{
            echo 5000 >/proc/sys/kernel/ns_last_pid; "/run/$1" hit "$2" & echo "$1" $!; wait
        }}
        for _ in 1 2 3 4 5; do run one 1; run two 2; done""").stdout.splitlines()
    one, two = ({line.split()[1] for line in lines if line.startswith(task)}
                for task in ("one", "two"))
    stacks = folded(stock, "--event hits")

    assert one & two
    assert [weight_in(stacks, function, task) for task in ("one", "two")
            for function in ("alpha_hit", "beta_hit")] == [5, 0, 0, 10]


def test_perf_record_of_a_command_has_its_names_beside_pevd(stock):
    """Older kernels would flag its records of mappings as they do pevd's."""
    text = stock.run(f"""
        cd /tmp; perf record -q -e cpu-clock -B -N --no-bpf-event -o data {PROGRAMS}/alpha burn 0.2
        perf script -i data -F ip,sym --show-mmap-events""", timeout=300).stdout
    inode = stock.run(f"stat -c %i {PROGRAMS}/alpha").stdout.strip()
    assert "alpha_seventy" in text
    assert re.search(rf"MMAP2 .* \w+:\w+ {inode} \d+\]: r-xp {PROGRAMS}/alpha", text)


def test_a_kernel_worker_is_not_named_after_the_queue_that_it_once_served(stock):
    workers = [task for task in top(stock, "--phase boot --by task") if task.startswith("kworker/")]
    assert workers
    assert [task for task in workers if re.match(r"kworker/[^R].*[-+]", task)] == []


def test_what_overflows_a_ring_is_counted(stock):
    stock.run(f"pkill -STOP -x pevd; taskset -c 0 {PROGRAMS}/alpha hit 8000; pkill -CONT -x pevd")
    now = snapshot(stock)
    assert now["Lost"]["hits"] > 0
    assert now["Samples"]["hits"] + now["Lost"]["hits"] == now["Counts"]["hits"]


def test_a_rare_event_is_recorded_and_one_in_a_gap_counts_as_lost(stock):
    before = snapshot(stock)
    stock.run("systemctl stop pevd; modprobe dummy; systemctl start pevd")
    snapshot(stock)
    stock.run("modprobe loop")
    now = snapshot(stock)

    assert now["Counts"]["module_load"] - before["Counts"]["module_load"] == 2
    samples, lost, count = (now[key]["module_load"] for key in ("Samples", "Lost", "Counts"))
    assert samples + lost == count and lost > before["Lost"]["module_load"]
    assert pevctl(stock, "events module_load")["events"][-1]["fields"]["name"] == "loop"


def test_a_reload_starts_a_new_event_and_loses_no_count(stock):
    before = snapshot(stock)
    stock.run("""
        printf '[Event syncs]\\nSource=syscalls:sys_enter_sync\\n' >>/etc/pevd/pevd.conf
        systemctl reload pevd""")
    eventually(stock, lambda: "syncs" in snapshot(stock)["Counts"])
    stock.run("sync; sync; systemctl restart pevd")
    now = snapshot(stock)

    assert now["Counts"]["syncs"] == 2 and now["Counts"]["hits"] == before["Counts"]["hits"]
    assert now["Samples"]["hits"] == before["Samples"]["hits"]


def test_a_new_kernel_thread_has_its_own_name_and_not_its_parents(stock):
    stock.run("""
        printf '[Event commits]\\nSource=jbd2:jbd2_start_commit\\nPeriod=1\\n' >>/etc/pevd/pevd.conf
        systemctl reload pevd""")
    eventually(stock, lambda: "commits" in snapshot(stock)["Counts"])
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
            threading.Thread(target=hit).start()
            ctypes.CDLL(None).syscall(60, 0)' & echo $!
        until grep -q zombie /proc/$!/status; do sleep 0.1; done
        systemctl restart pevd; touch /run/go""").stdout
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


def test_with_perf_on_a_legacy_cgroup_hierarchy_a_unit_is_unknown_and_not_none(stock):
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
    assert units_of_7_hits() == {"[unknown]": 7}


def test_without_bpf_perf_counts_and_pevd_says_so(stock):
    """Last, for it starts pevd afresh."""
    stock.run("""
        systemctl stop pevd; rm -r /sys/fs/bpf/pevd_* /run/pevd/*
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
