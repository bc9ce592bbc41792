# SPDX-License-Identifier: GPL-2.0
"""An empty or short answer from a record keeps its form and its exit status, and says why."""

import json
import re

import pytest

from recording import MS, function, profile, record, save


def ask(pevctl, *words):
    """The JSON, once it is clear that both forms give the same reason on stderr."""
    text, as_json = pevctl.run(*words, "-b", "boot"), pevctl.run(*words, "-b", "boot", "--json")
    answer = json.loads(as_json.stdout)
    said = answer.get("empty_reason") or answer["shortfall"]
    assert (text.returncode, as_json.returncode) == (0, 0)
    assert text.stderr == as_json.stderr and text.stderr.endswith(f": {said}\n")
    return answer


@pytest.mark.parametrize("options, reason", [
    ("--unit net", "cpu_clock has no samples from net.service during the boot."),
    ("--unit simple.service", "cpu_clock has no samples from simple.service during the boot."),
    ("--unit z*", "cpu_clock has no samples from a unit that matches z* during the boot."),
    ("--unit udev --phase initrd",
     "cpu_clock has no samples from udev.service in the initrd phase."),
    ("--unit *.slice", "cpu_clock has no samples from a unit that matches *.slice during the boot. "
                       "A sample belongs to the service or scope whose task ran."),
    ("--cpu 0 --phase initrd", "cpu_clock has no samples on CPU 0 in the initrd phase."),
    ("--unit mount --cpu 0",
     "cpu_clock has samples from mount.service during the boot, but none on CPU 0."),
    ("--event off_cpu --phase initrd",
     "off_cpu has no samples in the initrd phase, only at other times."),
    ("--event module_load", "module_load has no samples at all."),
    ("--event off_cpu --cpu 1",
     "off_cpu has no samples on CPU 1 during the boot. 100% of that time's weight has lost its CPU "
     "to bound memory, and the filter cannot find it.")])
def test_an_empty_profile_names_the_filter_that_emptied_it(pevctl, home, options, reason):
    save(home / "boot", record())
    assert ask(pevctl, "profile", *options.split()) == {"stacks": [], "empty_reason": reason}


@pytest.mark.parametrize("form", ["pprof", "perf", "svg"])
def test_so_it_does_in_every_format(pevctl, home, form):
    done = pevctl.run("profile", "-b", save(home / "boot", record()), "--unit", "net", "--format",
                      form, text=False)
    assert done.returncode == 0 and done.stdout and "no samples from net.service" in done.stderr


@pytest.mark.parametrize("name, full", [("udve", "udve.service"), ("udev.scope", "udev.scope"),
                                        ("/srv/www", "srv-www.mount")])
def test_a_unit_that_the_boot_did_not_have_is_an_error(pevctl, home, name, full):
    (home / "old").write_text("old")
    assert f"no unit called {full};" in pevctl.error(
        "profile", "-b", save(home / "boot", record()), "--unit", name, "-o", "old")
    assert (home / "old").read_text() == "old"


@pytest.mark.parametrize("options, lacking", [
    ("--phase initrd", "300.000 ms on CPU 1"),
    ("--phase userspace --cpu 0", "50.000 ms on CPU 0"),
    ("--phase userspace", "250.000 ms, added up over several CPUs"),
    ("--cpu 1", "500.000 ms on CPU 1"),
    ("--phase kernel", None),
    ("--phase initrd --cpu 0", None)])
@pytest.mark.parametrize("command", ["top", "profile"])
def test_as_much_of_the_gaps_as_was_asked_about_is_stated(pevctl, home, command, options, lacking):
    boot = record()
    switch_root, end = (phase["counted_until_ns"] for phase in boot["phases"][1:])
    boot["events"]["cpu_clock"] |= {"source": "perf", "gaps": [
        [1, switch_root - 300 * MS, switch_root + 200 * MS], [0, end - 50 * MS, end + 900 * MS]]}
    said = pevctl.run(command, "-b", save(home / "boot", boot), *options.split()).stderr

    assert re.findall(r"cpu_clock was not sampled for (.*)\.\n", said) == [lacking] * bool(lacking)


def test_what_a_filter_cannot_find_since_it_was_folded_is_stated(pevctl, home):
    save(home / "boot", record(profile=profile(
        ("cpu_clock", "initrd", "a;main", "udev.service", 0, 300),
        ("cpu_clock", "initrd", "[folded];[folded]", "[folded]", -1, 100))))

    for options, lost in (["--unit", "udev"], "unit"), (["--cpu", 0], "CPU"):
        answer = ask(pevctl, "profile", *options)
        assert [stack["weight"] for stack in answer["stacks"]] == [300]
        assert answer["shortfall"].startswith(f"25% of that time's weight has lost its {lost} ")

    # It may be among the folded ones, so it is not called unknown.
    assert "25%" in ask(pevctl, "profile", "--unit", "other")["empty_reason"]
    assert list(pevctl.json("profile", "-b", "boot")) == ["stacks"]


@pytest.mark.parametrize("lost, names, reason", [
    (0, [], "No rare event was recorded in that boot."),
    (0, ["module_load"], "No hit of module_load was recorded in that boot."),
    (3, ["module_load"], "All the hits in that boot are lost, or too old to be listed.")])
def test_no_events_are_told_from_lost_ones(pevctl, home, lost, names, reason):
    boot = record(recorded=[])
    boot["events"]["module_load"]["lost"] = lost
    save(home / "boot", boot)
    assert json.loads(pevctl.run("events", *names, "-b", "boot", "--json").stdout) == {
        "events": [], "missing": {"module_load": lost} if lost else {}, "empty_reason": reason}
    assert reason[-20:] in pevctl.run("events", *names, "-b", "boot").stderr


def test_functions_that_were_never_called_say_so(pevctl, home):
    save(home / "boot", record(functions={"initrd": [function("f", 1, 2, 2, 0)]}))
    assert ask(pevctl, "functions", "--phase", "kernel") == {
        "functions": [function("f", 0, 0, 0, 0)],
        "empty_reason": "None of the timed functions was called in the kernel phase."}
