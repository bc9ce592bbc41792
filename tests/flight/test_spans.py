# SPDX-License-Identifier: GPL-2.0
"""What ran at a given time, asked two reboots and a step of the clock later."""

import json
from types import SimpleNamespace

import pytest

from driving import AS_NOBODY, CALL, PID, folded, pevctl, top, weight_in

HOUR = 3600 * 10**9
SAMPLE = 10**9 / 19
GRANT_NOGROUP = """
    mkdir -p /etc/dbus-1/system.d
    echo '<busconfig><policy group="nogroup"><allow send_destination="org.pevd"/></policy>
          </busconfig>' >/etc/dbus-1/system.d/pevd-group.conf
    busctl call org.freedesktop.DBus / org.freedesktop.DBus ReloadConfig"""


def burn(guest, name):
    """Runs a busy unit. Returns what systemd and the journal say about it."""
    unit = f"{name}.service"
    used, boot, *stamps = guest.run(f"""
        until pevctl show 0 >/dev/null 2>&1; do sleep 1; done
        systemd-run --quiet --unit {unit} -p Type=oneshot -p RemainAfterExit=yes \\
            -p CPUAccounting=yes -p LimitCPU=6 \\
            sh -c 'sh -c "while :; do :; done" || :'
        systemctl show --value -p CPUUsageNSec {unit}
        tr -d - </proc/sys/kernel/random/boot_id
        journalctl --sync; journalctl -b -o short-unix UNIT={unit} | cut -d' ' -f1
        """).stdout.split()
    return SimpleNamespace(unit=unit, used=int(used), boot=boot, start=stamps[0], end=stamps[-1],
                           span=f"--since @{stamps[0]} --until @{stamps[-1]}",
                           range=f"@{stamps[0]}..@{stamps[-1]}")


@pytest.fixture(scope="module")
def later(boot):
    """The third boot. The first ran `night`, set the clock forward by 3 hours and ran `morning`."""
    with boot.lasting() as machine:
        with boot(again=machine, record=True) as guest:
            night = burn(guest, "night")
            guest.run("""
                minute() { echo $(($(cut -d. -f1 /proc/uptime) / 60)); }
                first=$(minute); while [ $(minute) = $first ]; do sleep 1; done
                date -s '+3 hours'""", timeout=240)
            morning = burn(guest, "morning")
            guest.reboot()
        with boot(again=machine, record=True) as guest:
            second = burn(guest, "second")
            guest.reboot()
        with boot(again=machine, record=True) as guest:
            yield SimpleNamespace(guest=guest, night=night, morning=morning, second=second)


def is_near(weight, job):
    """Each end of the job can gain or lose a sample on each CPU."""
    return abs(weight - job.used) < 0.1 * job.used + 4 * SAMPLE and job.used > 5e9


def call(guest, method, *options, user=""):
    return guest.run(f"{user} {CALL} {method} 'a{{sv}}' {len(options)} {' '.join(options)}",
                     check=False)


def answer(guest, method, *options):
    done = call(guest, method, *options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["data"][0]


def bus_span(job):
    return f"Since s @{job.start}", f"Until s @{job.end}"


@pytest.mark.parametrize("name", ["night", "morning", "second"])
def test_a_busy_unit_is_found_by_its_time_and_no_other_is(later, name):
    job = getattr(later, name)
    units = top(later.guest, f"--by unit {job.span}")

    assert is_near(units[job.unit], job), (units, job)
    assert {"night.service", "morning.service", "second.service"} & set(units) == {job.unit}
    assert pevctl(later.guest, f"counts {job.span}")["span"]["boots"] == [job.boot]


def test_its_stacks_have_their_names_and_its_time_is_in_the_counts(later):
    stacks = folded(later.guest, f"--unit night {later.night.span}")
    counts = pevctl(later.guest, f"counts {later.night.span}")["counts"]

    assert is_near(sum(w for stack, w in stacks.items() if stack[0] == "sh"), later.night)
    assert weight_in(stacks, "__libc_start_main") > 0
    assert counts["sched_stat_runtime"] >= later.night.used


def test_the_end_of_an_earlier_boot_is_found_by_its_offset(later):
    for offset, job in ((-2, later.morning), (-1, later.second)):
        assert is_near(top(later.guest, f"--by unit --boot {offset} --last 2min")[job.unit], job)


def test_the_timeline_marks_the_boots_and_the_step_and_has_each_unit(later):
    timeline = pevctl(later.guest, "timeline --since -1h --limit 0")
    marks = timeline["span"]["marks"]
    [step] = [mark for mark in marks if mark["kind"] == "clock_step" and mark["step_ns"] > HOUR]
    print(later.guest.run("pevctl timeline --since -1h --limit 0").stdout)

    assert [mark["boot_id"] for mark in marks if mark["kind"] == "boot"][:2] == [
        later.night.boot, later.second.boot]
    assert abs(step["step_ns"] - 3 * HOUR) < 5e9 and step["boot_id"] == later.night.boot
    assert float(later.night.end) < step["realtime_ns"] / 1e9 < float(later.second.start)
    for job in (later.night, later.morning, later.second):
        rows = [(one, unit["weight"]) for one in timeline["intervals"] for unit in one["top"]
                if unit["name"] == job.unit]
        assert is_near(sum(weight for _, weight in rows), job)
        assert all(one["from_ns"] < float(job.end) * 1e9 + 1e9
                   and one["to_ns"] > float(job.start) * 1e9 - 1e9 for one, _ in rows)


def test_a_diff_has_one_unit_go_and_the_other_come(later):
    diff = pevctl(later.guest, f"diff {later.night.range} {later.morning.range}")
    units = {row["name"]: row for row in diff["units"]}

    assert (units["night.service"]["after"], units["morning.service"]["before"]) == (0, 0)
    assert is_near(units["morning.service"]["after"] * diff["after"]["covered_ns"], later.morning)


def test_the_time_that_the_clock_skipped_has_no_data(later):
    start = int(float(later.morning.start))
    counts = pevctl(later.guest, f"counts --since @{start - 1800} --until @{start - 600}")

    assert counts["counts"] == {} and "the clock skipped it" in counts["empty_reason"]


def test_the_events_of_an_earlier_boot_have_the_journals_times(later):
    events = pevctl(later.guest, f"events initcall_start --until @{later.night.end}")["events"]

    assert len(events) > 100 and {event["boot_id"] for event in events} == {later.night.boot}
    assert 0 < float(later.night.start) - events[0]["realtime_ns"] / 1e9 < 600


def test_only_root_reads_the_history_but_anyone_a_copy(later):
    command = f"pevctl top --by unit {later.night.span}"
    refused = later.guest.run(f"{AS_NOBODY} {command}", check=False)
    later.guest.run("cp -r /var/lib/pevd /tmp/copy; chown -R nobody /tmp/copy")

    assert (refused.returncode, refused.stdout) == (2, "") and "for root" in refused.stderr
    for copy in ("/tmp/copy", "/tmp/copy/history"):
        assert later.guest.run(f"{AS_NOBODY} {command} -D {copy}").stdout == later.guest.run(
            command).stdout


def test_the_bus_answers_as_pevctl_does(later):
    guest, job, span = later.guest, later.night, bus_span(later.night)
    counts = pevctl(guest, f"counts --per-cpu {job.span}")
    explained = {key: value["data"] for key, value in answer(guest, "Explain", *span).items()}
    events = pevctl(guest, "events initcall_finish --boot -1 --last 1d")["events"]

    assert dict(answer(guest, "Top", *span, "By s unit", "Limit u 0")) == top(
        guest, f"--by unit {job.span}")
    assert answer(guest, "Counts", f"SinceNs t {job.start.replace('.', '')}000",
                  f"UntilNs t {job.end.replace('.', '')}000") == counts["per_cpu"]
    assert [explained[key] for key in ("FromNs", "ToNs", "CoveredNs")] == [
        counts["span"][key] for key in ("from_ns", "to_ns", "covered_ns")]
    assert [(name, at, cpu, {key: value["data"] for key, value in fields.items()})
            for name, at, cpu, fields in answer(guest, "Events", "Event s initcall_finish",
                                                f"Boot s {later.second.boot}")
            ] == [(e["name"], e["realtime_ns"], e["cpu"], e["fields"]) for e in events] != []
    assert json.loads(call(guest, "Profile", *span).stdout)["type"] == "h"


@pytest.mark.parametrize("options, error", [
    ("Since s soon", "InvalidArgs"), ("Boot s /etc/passwd", "InvalidArgs"),
    ("Since s today Phase s boot", "InvalidArgs"), ("Since s yesterday By s file", "InvalidArgs"),
    ("Since s yesterday Event s nothing", "NoSuchEvent"),
    ("Since s yesterday Event s sched_switch", "Unavailable")])
def test_the_bus_names_the_error_in_a_span(later, options, error):
    done = later.guest.run("SYSTEMD_LOG_LEVEL=debug "
                           f"{CALL} Top 'a{{sv}}' {options.count(' s ')} {options}", check=False)

    assert done.returncode != 0 and f".Error.{error} " in done.stderr


def test_a_group_that_may_ask_the_daemon_may_not_ask_the_history(later):
    later.guest.run(GRANT_NOGROUP)

    assert call(later.guest, "Top", "LastNs t 60000000000", user=AS_NOBODY).returncode == 0
    for method in ("Counts", "Top", "Profile", "Explain", "Events"):
        for option in ("Since s yesterday", f"LastNs t {2 * HOUR}", "Boot s 1"):
            done = call(later.guest, method, option, user=AS_NOBODY)
            assert done.returncode != 0 and "denied" in done.stderr.lower(), (method, option)


def test_the_daemon_keeps_nothing_of_its_answers(later):
    before, after = map(int, later.guest.run(f"""
        ask() {{ for i in $(seq $1); do {CALL} Events 'a{{sv}}' 1 Since s yesterday; done; }}
        memory() {{ awk '/RssAnon/ {{ print $2 }}' /proc/$({PID})/status; }}
        ask 2 >/dev/null; memory; ask 4 >/dev/null; memory""", timeout=240).stdout.split())
    print(f"the daemon's own memory: {before} KiB, and then {after} KiB")

    # Each reply has over 200 KiB.
    assert after - before < 400
