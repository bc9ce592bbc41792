# SPDX-License-Identifier: GPL-2.0
"""counts, profile, functions and events on a record, with no daemon and no root."""

import gzip
import json
import subprocess
from xml.etree import ElementTree

import pytest

from recording import MS, event, function, initcall, profile, record, save, three_lines, unit

EVERY_COMMAND = [["boots"], ["blame"], ["diff", "1", "0"], ["counts", "--per-cpu"], ["functions"],
                 ["events"], ["profile"]]


@pytest.fixture
def boot(home):
    return save(home / "boot", record())


@pytest.mark.parametrize("options, per_cpu", [
    ([], [111, 222]), (["--phase", "boot"], [111, 222]), (["--phase", "initrd"], [10, 20])])
def test_counts_add_up_over_the_phases_asked_for(pevctl, boot, options, per_cpu):
    assert pevctl.json("counts", "sched_switch", "--per-cpu", "--boot", boot, *options) == {
        "counts": {"sched_switch": sum(per_cpu)}, "units": {"sched_switch": "hits"},
        "per_cpu": {"sched_switch": per_cpu}}


def test_a_count_that_the_record_lacks_is_not_zero(pevctl, home):
    late = event("l") | {"counts": {"initrd": [5]}}
    save(home / "boot", record(events={"wide": event("w", ([1, 2],)), "late": late}))
    assert pevctl("counts", "-b", "boot", "--per-cpu").split() == (
        "EVENT COUNT CPU0 CPU1  wide 3 1 2  late 5 5 -".split())
    assert pevctl.json("counts", "-b", "boot", "--phase", "kernel")["counts"] == {"wide": 3}
    assert "not counted" in pevctl.error("counts", "late", "-b", "boot", "--phase", "kernel")


def test_functions_add_up_over_phases_and_namesakes_stay_apart(pevctl, home, boot):
    assert pevctl.json("functions", "-b", boot)["functions"] == [
        function("vfs_read", 7, 15, 10, 4), function("vfs_write", 5, 9, 8, 0)]
    assert pevctl.json("functions", "-b", boot, "--phase", "kernel")["functions"] == [
        function("vfs_read", 1, 1, 1, 0), function("vfs_write", 0, 0, 0, 0)]

    twins = [function("show", 1, 2, 2, 0), function("show", 1, 1, 1, 0)]
    save(boot, record(functions={"kernel": twins, "initrd": twins}))
    assert pevctl.json("functions", "-b", boot)["functions"] == [
        function("show", 2, 4, 4, 0), function("show", 2, 2, 2, 0)]


def test_events_are_listed_with_those_that_are_missing(pevctl, home):
    boot = record()
    boot["events"]["module_load"].update(lost=2, unlisted=3)
    boot["events"]["cpu_clock"]["lost"] = 9
    save(home / "boot", boot)
    assert pevctl.json("events", "-b", "boot") == {"events": boot["recorded"],
                                                   "missing": {"module_load": 5}}
    assert pevctl("events", "initcall_start", "-b", "boot").splitlines()[1].split() == [
        "-0.002000", "0", "initcall_start", "func=0xffffffff81000000", "symbol=pci_init"]


@pytest.mark.parametrize("options, lines", [
    ([], ["swapper/0;kernel_init;pci_init 280", "mount;main;do_mount 100", "udevd;main;parse 400"]),
    (["--phase", "initrd"], ["mount;main;do_mount 100"]),
    (["--unit", "udev.service", "--cpu", 1], ["udevd;main;parse 100"]),
    (["--unit", "udev"], ["udevd;main;parse 400"]),
    (["--unit", "u*.serv?ce"], ["udevd;main;parse 400"]),
    (["--unit", "[none]"], ["swapper/0;kernel_init;pci_init 280"]),
    (["--event", "off_cpu"], [f"net;main;do_nanosleep {1494 * MS}"])])
def test_a_profile_takes_the_filters(pevctl, boot, options, lines):
    assert pevctl("profile", "-b", boot, *options).splitlines() == lines


def test_perf_reads_a_records_profile(pevctl, home, boot):
    pevctl("profile", "-b", boot, "--event", "off_cpu", "--format", "perf", "-o", "perf.data")
    script = subprocess.run(["perf", "script", "-f", "-F", "comm,period,ip,sym"], cwd=home,
                            capture_output=True, text=True, check=True, stdin=subprocess.DEVNULL)
    assert [word for word in script.stdout.split() if not word.startswith("ffff")] == [
        "net", str(1494 * MS), "do_nanosleep", "main"]


def test_pprof_has_waits_in_nanoseconds(pevctl, boot):
    data = pevctl("profile", "-b", boot, "--event", "off_cpu", "--format", "pprof", text=False)
    assert all(word in gzip.decompress(data)
               for word in (b"off_cpu", b"nanoseconds", b"do_nanosleep", b"net.service"))


def test_a_flame_graph_tells_the_kernel_from_user_space(pevctl, boot):
    root = ElementTree.fromstring(pevctl("profile", "-b", boot, "--format", "svg", "--phase",
                                         "initrd"))
    kinds = {box.find("{*}text").text: box.get("class").split()[0]
             for box in root.iterfind(".//{*}svg[@data-box]")}
    assert (kinds["main"], kinds["do_mount"]) == ("user", "kernel")
    assert "uptime 1.0 s to 3.0 s" in root.find("{*}text[@id='filters']").text


@pytest.mark.parametrize("name, lost", [("cpu_clock", 3), ("off_cpu", 8)])
def test_lost_samples_are_warned_of(pevctl, home, name, lost):
    boot = record()
    boot["events"]["cpu_clock"]["lost"], boot["off_cpu"]["lost"] = 3, 8
    done = pevctl.run("profile", "-b", save(home / "boot", boot), "--event", name)
    assert done.returncode == 0 and done.stdout
    assert f"{lost} samples of {name} were lost" in done.stderr


def test_waits_from_before_the_daemon_are_unknown_and_not_none(pevctl, boot):
    assert "not collected then" in pevctl.error("profile", "-b", boot, "--event", "off_cpu",
                                                "--phase", "kernel")


@pytest.mark.parametrize("words, reason", [
    *[([command, "--phase", "runtime"], "no runtime phase")
      for command in ("counts", "profile", "functions")],
    (["profile", "--format", "png"], "no format called"),
    (["profile", "--cpu", 2], "no CPU 2"),
    (["profile", "--event", "sched_switch"], "only counted"),
    (["profile", "--event", "off_cpu"], "did not collect off_cpu"),
    (["profile", "--event", "nothing"], 'no event called "nothing"'),
    (["counts", "cycles"], "no such counter"),
    (["events", "sched_switch"], "not one of the rare events"),
    (["functions"], "perf_persistent_graph=")])
def test_what_a_record_cannot_answer_is_an_error_with_the_reason(pevctl, home, words, reason):
    save(home / "boot", record(off_cpu=None, functions={}))
    assert reason in pevctl.error(*words, "--boot", "boot")


@pytest.mark.parametrize("command", EVERY_COMMAND, ids=lambda words: words[0])
def test_hostile_names_stay_text(pevctl, home, command):
    name = "%s%n\x1b[2J\n;<\"\u202e@\0"
    boot = record(
        2, hostname=name, system={"kernel": name, "cmdline": name}, events={name: event(name)},
        initcalls=[initcall(name, 0, 5), initcall(name, 4000, 5, 1, "userspace", module=name,
                                                  unit=name)],
        units=[unit(name, 4000, 9)], functions={"kernel": [function(name, 1, 1, 1, 1)]},
        recorded=[{"name": name, "time_ns": 1, "cpu": 0, "fields": {name: name}}],
        profile=profile(("cpu_clock", "kernel", [name, name], name, 0, 1)))
    boot["events"]["cpu_clock"] = record()["events"]["cpu_clock"]
    save(home / "d/1.json.gz", record(1))
    (home / "d/2\x1b\udcff.json").write_bytes(three_lines(boot).replace(b"@", b"\xff"))

    table = pevctl(*command, "-D", "d")
    as_json = json.dumps(pevctl.json(*command, "-D", "d"), ensure_ascii=False)
    assert r"%s%n\x1b[2J\x0a" in table and r"\xe2\x80\xae\xff" in table
    assert table.replace("\n", "").isprintable()
    assert r"\\x1b[2J" in as_json and r"\u001b" not in as_json


@pytest.mark.parametrize("command", EVERY_COMMAND, ids=lambda words: words[0])
def test_a_record_with_only_the_required_keys_gets_an_answer_or_a_reason(pevctl, home, command):
    (home / "least.json").write_text(json.dumps(
        {key: record(phases=[])[key] for key in ("format", "version", "boot_id", "end", "phases")}))
    done = pevctl.run(*command, "-D", ".")
    if command[0] in ("counts", "functions", "profile"):
        assert done.returncode == 2 and done.stderr.endswith(".\n")
    else:
        assert done.returncode == 0 and done.stdout
