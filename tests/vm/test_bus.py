# SPDX-License-Identifier: GPL-2.0
"""org.pevd, pevctl, and the journal's line for the boot."""

import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

import helps
from driving import (AS_NOBODY, CALL, DEFAULTS, KILL_PEVD, PID, eventually, journal, pevctl,
                     set_cpu, snapshot)

XML = Path(__file__).parents[2] / "config/org.pevd.Manager1.xml"


def members(text):
    interface = ElementTree.fromstring(text).find("interface[@name='org.pevd.Manager1']")
    return {(item.tag, item.get("name")): [arg.attrib for arg in item] for item in interface}


def test_the_shipped_xml_is_what_the_daemon_implements(plain):
    served = plain.run("busctl introspect --xml-interface org.pevd /org/pevd").stdout
    assert members(served) == members(XML.read_text())


def test_systemd_finds_no_fault_in_the_unit(plain):
    result = plain.run("systemd-analyze verify --man=no pevd.service")
    assert result.stdout + result.stderr == ""


def test_the_bus_refuses_a_user_who_is_not_root(plain):
    call = plain.run(f"{AS_NOBODY} {CALL} Snapshot", check=False)
    status = plain.run(f"{AS_NOBODY} pevctl status", check=False)
    assert (call.stdout, status.stdout, status.returncode) == ("", "", 2)
    assert "Access denied" in call.stderr and "Only root" in status.stderr


def test_signals_reach_root_but_no_other_user(plain):
    heard = plain.run(f"""
        cd /tmp; match="type=signal,interface=org.pevd.Manager1"
        dbus-monitor --system "$match" >root.txt 2>&1 & root=$!
        {AS_NOBODY} dbus-monitor --system "$match" >nobody.txt 2>&1 & nobody=$!
        until grep -q NameAcquired root.txt && grep -q NameAcquired nobody.txt; do sleep 0.1; done
        signals() {{ until [ "$(grep -c CpusChanged root.txt)" -ge "$1" ]; do sleep 0.1; done; }}
        {set_cpu(1, False)}; signals 1; {set_cpu(1, True)}; signals 2
        kill $root $nobody; cat nobody.txt""").stdout
    assert "CpusChanged" not in heard


def test_an_administrator_can_grant_a_group(plain):
    reload = "busctl call org.freedesktop.DBus / org.freedesktop.DBus ReloadConfig"
    assert "persistent" in plain.run(f"""
        mkdir -p /etc/dbus-1/system.d; policy=/etc/dbus-1/system.d/pevd-group.conf
        echo '<busconfig><policy group="nogroup"><allow send_destination="org.pevd"/>
              <allow receive_sender="org.pevd"/></policy></busconfig>' >$policy
        trap 'rm $policy; {reload}' EXIT; {reload}
        {AS_NOBODY} pevctl status""").stdout


def test_the_same_process_takes_its_name_again_after_the_bus_restarts(plain):
    pid = plain.run(f"{PID}; systemctl restart dbus.socket dbus.service").stdout
    eventually(plain, lambda: pid.strip() in plain.run(
        "busctl call org.freedesktop.DBus / org.freedesktop.DBus GetConnectionUnixProcessID "
        "s org.pevd", check=False).stdout.split())
    assert snapshot(plain)["Mode"] == "persistent"


def test_the_journal_gets_the_counts_once_whatever_restarts(plain):
    eventually(plain, lambda: journal(plain, "PEVD_KIND=boot"))
    plain.run(f"systemctl restart pevd; {KILL_PEVD}")
    counts = pevctl(plain, "counts --phase boot")["counts"]

    entry, = journal(plain, "PEVD_KIND=boot")
    for name in DEFAULTS:
        assert entry[f"PEVD_COUNT_{name.upper()}"] == str(counts[name])
    assert f" sched_switch {counts['sched_switch']}," in entry["MESSAGE"]
    assert f" cpu_clock {counts['cpu_clock'] / 1e9:.3f} s," in entry["MESSAGE"]
    assert "what the kernel counted" in plain.run(
        f"journalctl --update-catalog; journalctl -x MESSAGE_ID={entry['MESSAGE_ID']}").stdout


def test_status_and_counts_show_what_snapshot_does(plain):
    initcalls = snapshot(plain)["PerCpu"]["initcall_start"]
    status = pevctl(plain, "status")

    assert (status["mode"], status["online_cpus"]) == ("persistent", [0, 1])
    assert status["events"]["initcall_start"]["samples"] == sum(initcalls)
    assert status["cost"]["resident_bytes"] > 1 << 20
    assert pevctl(plain, "counts initcall_start")["counts"] == {"initcall_start": sum(initcalls)}
    assert plain.run("pevctl counts initcall_start --per-cpu").stdout.split() == [
        "EVENT", "COUNT", "CPU0", "CPU1", "initcall_start", *map(str, [sum(initcalls), *initcalls])]


def test_the_examples_that_ask_the_daemon_run(configured, build_dir):
    def run(*words):
        return subprocess.check_output([build_dir / "pevd/cli/pevctl", *words], text=True)

    examples = [example for command in [*helps.NEED_A_DAEMON, "top", "profile", "counts", "events",
                                        "functions"]
                for example in helps.examples(run, command) if "-1" not in example.split()]
    assert len(examples) >= 9
    configured.run("cd $(mktemp -d); trap 'rm -r $PWD' EXIT\n"
                   + "".join(f"pevctl {example}\n" for example in examples), timeout=300)


def test_the_running_boots_counts_and_events_take_the_filters(plain):
    def starts(filters):
        return len(pevctl(plain, f"events initcall_start {filters}")["events"])

    for filters in ["--cpu 1", "--phase kernel", "--phase initrd", "--phase userspace --cpu 0"]:
        counts = pevctl(plain, f"counts initcall_start {filters}")["counts"]
        assert starts(filters) == counts["initcall_start"], filters
    assert pevctl(plain, "counts initcall_start --cpu 1")["counts"] == {
        "initcall_start": snapshot(plain)["PerCpu"]["initcall_start"][1]}
    assert starts("--limit 3") == 3


@pytest.mark.parametrize("arguments, cause", [
    ("dance", "no command"),
    ("counts no_such_event", "does not run: no such tracepoint"),
    ("counts unheard_of", "no event called"),
    ("counts --phase lunch", "no phase called"),
    ("counts --format svg", "counts has no format called"),
    ("counts --cpu 9", "no CPU 9"),
    ("events --phase lunch", "no phase called"),
    ("profile --event sched_switch", "only counted"),
    ("profile --cpu 9", "no CPU 9"),
    ("profile --last soon", "takes a span"),
    ("profile --format png", "no format called"),
    ("profile -o /no/such/folder", "Cannot write /no/such/folder"),
    ("top --by address", "no addresses"),
    ("events sched_switch", "not one of the rare events"),
])
def test_bad_input_exits_2_and_names_the_cause(configured, arguments, cause):
    result = configured.run(f"pevctl {arguments}", check=False)
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr


@pytest.mark.parametrize("options, cause", [
    ("Colour s red", "no option called Colour"),
    ("Event u 1", "Event must be a string"),
    ("Cpu i -1", "Cpu must be an integer"),
])
def test_a_bad_option_gets_an_error_that_names_it(plain, options, cause):
    assert cause in plain.run(f"{CALL} -- Top 'a{{sv}}' 1 {options}", check=False).stderr
