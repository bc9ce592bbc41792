# SPDX-License-Identifier: GPL-2.0
"""pevctl why in a running guest, judged by what was planted and by systemd's own times."""

import dataclasses
import json

import pytest

from booting import MS, read_record, shown
from driving import PROGRAMS, journal, pevctl
from pevdev import slowboots
from pevdev.qemu import Machine

CASES = {case.name: case for case in slowboots.BOOTS}
# They come one after the other in a boot, and the last one hangs it. The asynchronous call runs
# beside the probe, which begins later and so is the one that the boot waits for.
PLANTED = ["async-initcall", "deferred-probe", "generator", "udev-helper", "socket", "endless"]
IN_TURN = {f"{slowboots.UNITS}/endless.service.d/order.conf": "[Unit]\nAfter=asker.service\n",
           # Alone this time, for the first run may hide behind all the other devices.
           **slowboots.oneshot("again", "udevadm trigger --action=add /dev/zero ; udevadm settle",
                               "Before=asker.service"),
           **slowboots.script("rescue", f"""
               until systemctl list-jobs | grep -q 'endless.*running'; do sleep 1; done; sleep 4
               pevctl why --json >{slowboots.HUNG_ANSWER}
               systemctl daemon-reload
               systemctl kill endless""")}


def plant(boot, folder, kernel, seconds=4):
    cases = [CASES[name] for name in PLANTED if kernel != "stock" or not CASES[name].needs_patches]
    files = {name: text for case in cases for name, text in case.root.items()}
    machine = dataclasses.replace(
        cases[0], seconds=seconds, root={**files, **IN_TURN},
        append=" ".join(case.append for case in cases)).machine(folder)
    return cases, boot(kernel=kernel, append=machine.append, overlay=machine.overlay, record=True)


@pytest.fixture(scope="module", params=[None, "stock"], ids=["patched", "stock"])
def slow(boot, tmp_path_factory, request, pytestconfig):
    # A planted sleep is on the path only if it outlasts what runs beside it.
    seconds = 4 * Machine(request.param or pytestconfig.getoption("kernel")).slowness
    cases, booting = plant(boot, tmp_path_factory.mktemp("slow"), request.param, seconds)
    with booting as guest:
        guest.cases, guest.why = cases, pevctl(guest, "why")
        yield guest


def test_the_sleep_of_each_planted_cause_is_on_the_path(slow):
    for case in (case for case in slow.cases if case.name != "async-initcall"):
        cause, = (cause for cause in slow.why["causes"] if case.cause.items() <= cause.items())
        slept = sum(step["duration_ns"] for step in slow.why["steps"] if step["state"] == "sleeping"
                    and step["cause"] == slow.why["causes"].index(cause))
        assert slept > 3000 * MS, case.name
        assert "for a timeout" not in cause["text"]  # endless.service is killed on request.
        if case.name in ("udev-helper", "socket"):
            # Only the eight largest causes are looked up, and a slow guest has larger ones.
            is_small = slow.why["causes"].index(cause) >= 8
            assert [word for word in case.words if word not in cause["text"]] == [
                word for word in case.words if is_small and word.endswith(("=", ".rules:1"))]


def test_an_asynchronous_call_is_recorded_on_the_patched_kernel(slow):
    calls = [actor for actor in read_record(slow)["actors"]
             if (actor["kind"], actor.get("name")) == ("async", "pev_delay_async")]
    assert [call["end_ns"] - call["start_ns"] > 4000 * MS for call in calls] == (
        [] if slow.kernel == "stock" else [True])


def test_the_path_ends_when_systemd_says_that_the_boot_did(slow):
    why = slow.why
    finish = shown(slow, "FinishTimestampMonotonic")["FinishTimestampMonotonic"] * 1000
    assert why["start_ns"] + why["duration_ns"] == finish
    assert why["lost"] == 0
    assert why["unexplained_ns"] - why["unrecorded_ns"] < 0.02 * why["duration_ns"]


def test_while_it_hung_it_said_on_what(slow):
    answer = json.loads(slow.run(f"cat {slowboots.HUNG_ANSWER}").stdout)
    assert (answer["finished"], answer["waiting_for"]) == (False, ["endless.service"])
    last = answer["causes"][answer["steps"][-1]["cause"]]
    assert last["unit"] == "endless.service" and "ExecStart=" in last["text"]


def test_the_record_has_the_reload_and_the_failure(slow):
    jobs = read_record(slow)["jobs"]
    times = shown(slow, "InactiveExitTimestampMonotonic,InactiveEnterTimestampMonotonic", "endless")
    endless, = (job for job in jobs if job["name"] == "endless.service")
    assert (endless["start_ns"], endless["end_ns"], endless["result"]) == (
        times["InactiveExitTimestampMonotonic"] * 1000,
        times["InactiveEnterTimestampMonotonic"] * 1000, "failed")
    reload, = (job for job in jobs if job["name"] == "daemon-reload")
    assert endless["start_ns"] < reload["start_ns"] < reload["end_ns"] < endless["end_ns"]
    assert reload["end_ns"] - reload["start_ns"] > 4000 * MS


def test_the_journal_names_the_first_causes(slow):
    entry, = journal(slow, "--all PEVD_KIND=boot")
    for n, cause in enumerate(slow.why["causes"][:3], 1):
        assert [entry[f"PEVD_CAUSE{key}_{n}"] for key in ["", "_TIME_NS", "_SAVING_NS"]] == [
            cause["name"], str(cause["time_ns"]), str(cause["saving_ns"])]
        assert entry.get(f"PEVD_CAUSE_UNIT_{n}") == cause["unit"]
        assert cause["text"].rstrip(".") in entry["MESSAGE"]


def test_the_bus_gives_the_same(slow):
    def call(options):
        return slow.run(f"{PROGRAMS}/call-why {options}", check=False)

    assert json.loads(call("").stdout) == slow.why
    assert json.loads(call("Boot 0 Until asker").stdout) == pevctl(slow, "why --until asker")
    assert "no job for nothing.service" in call("Until nothing").stderr
    assert "offset or a boot ID" in call("Boot /etc/shadow").stderr


def test_the_log_is_freed_and_a_later_record_still_has_the_waits(slow):
    assert slow.run("ls /run/pevd/waits.log /sys/fs/bpf/pevd_waits*", check=False).stdout == ""
    slow.run("pevctl record -o /tmp/again.tar")
    assert pevctl(slow, "why /tmp/again.tar") == slow.why
