# SPDX-License-Identifier: GPL-2.0
"""The default clock leaves a nohz_full CPU alone, and whatever lacks its samples says so."""

import re

import pytest

from driving import PROGRAMS, pevctl, snapshot
from dying import INITCALL_PANIC, REGION, ask, recovered
from pevdev.guest import Guest

ISOLATED = "nohz_full=1"
UNSAMPLED = r"cpu_clock was not sampled for ([\d.]+) s on CPU 1\."


def unsampled_ns(answer):
    return float(re.search(UNSAMPLED, answer.get("empty_reason") or answer["shortfall"])[1]) * 1e9


def running_times(record):
    return {call["running_ns"] for call in record["initcalls"]}


@pytest.fixture(scope="class")
def guest(boot_any):
    with boot_any(kernel="latest", append=ISOLATED, record=True) as running:
        yield running


class TestWhileItRuns:
    def test_it_is_counted_and_has_a_gap_since_the_kernels_start(self, guest):
        before = snapshot(guest)
        guest.run(f"taskset -c 1 {PROGRAMS}/alpha burn 2")
        now = snapshot(guest)
        (cpu, start, end), = now["Gaps"].pop("cpu_clock")

        assert now["PerCpu"]["cpu_clock"][1] - before["PerCpu"]["cpu_clock"][1] >= 2e9
        assert (cpu, start) == (1, 0) and before["TimeNs"] + 2e9 <= end <= now["TimeNs"]
        assert not any(now["Gaps"].values())
        assert "nohz_full CPUs are counted, but not sampled" in guest.run("pevctl status").stdout

    @pytest.mark.parametrize("command", ["top", "profile", "top --boot 0", "profile --boot 0"])
    def test_a_profile_says_what_it_lacks(self, guest, command):
        alone, other, both = (pevctl(guest, f"{command} --phase boot {cpu}")
                              for cpu in ("--cpu 1", "--cpu 0", ""))
        finish = int(guest.run("systemctl show -P FinishTimestampMonotonic").stdout) * 1000

        assert alone.get("top", alone.get("stacks")) == []
        assert unsampled_ns(alone) == unsampled_ns(both) == pytest.approx(finish, rel=0.1)
        assert other.keys() & {"shortfall", "empty_reason"} == set()

    def test_no_initcall_is_said_not_to_have_run(self, guest):
        assert running_times(pevctl(guest, "show")) == {None}

    def test_the_history_doubts_the_samples_and_not_the_count(self, guest):
        assert "cpu_clock was not sampled on the nohz_full CPUs." in pevctl(
            guest, "top --since -2h")["shortfall"]
        assert "cpu_clock" not in pevctl(guest, "counts --since -2h").get("shortfall", "")

    def test_a_comparison_still_trusts_the_count(self, guest):
        gap, = pevctl(guest, "diff 0 0")["gaps"]
        assert (gap["name"], gap["in_count"]) == ("cpu_clock", False)


def test_so_do_the_last_seconds_before_a_panic(boot_any):
    with boot_any.lasting(kernel="latest") as machine:
        with boot_any(again=machine, kernel="latest", append=f"{ISOLATED} {REGION}",
                      record=True) as guest:
            guest.run(f"sync; taskset -c 1 {PROGRAMS}/alpha burn 3")
            guest.stop_by("echo c >/proc/sysrq-trigger")
        with boot_any(again=machine, kernel="latest", append=REGION) as guest:
            recovered(guest)
            assert unsampled_ns(ask(guest, "top --boot -1 --last 2s")) == 2e9


def test_and_the_record_of_a_boot_that_died_early(boot_any):
    with boot_any.lasting(kernel="latest") as machine:
        with boot_any(again=machine, kernel="latest", wait=Guest.wait_for_stop,
                      append=f"{ISOLATED} {REGION} {INITCALL_PANIC} "
                             "perf_persistent=cpu-clock,name=other,hz=999"):
            pass
        with boot_any(again=machine, kernel="latest", append=REGION) as guest:
            recovered(guest)
            record = ask(guest, "show -1")

    assert [gap[:2] for gap in record["events"]["cpu_clock"]["gaps"]] == [[1, 0]]
    assert "gaps" not in record["events"]["other"]
    assert running_times(record) == {None}


def test_a_clock_that_the_user_defines_samples_it(boot_any):
    with boot_any(kernel="latest",
                  append=f"{ISOLATED} perf_persistent=cpu-clock,hz=99,stack") as guest:
        guest.run(f"taskset -c 1 {PROGRAMS}/alpha burn 1")
        answer = pevctl(guest, "top --cpu 1 --by task")
        assert "alpha" in [row["name"] for row in answer["top"]] and "shortfall" not in answer
        assert snapshot(guest)["Gaps"]["cpu_clock"] == []
