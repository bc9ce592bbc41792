# SPDX-License-Identifier: GPL-2.0
"""pevctl why, on the records of real boots in which a known cause was planted."""

import json
import shutil

import pytest

from pevdev import slowboots
from recording import MS, REAL_RECORDS, record, save

WAITS = REAL_RECORDS.parent / "waits"
SECOND = 1000 * MS
CASES = [(case, prefix) for case in slowboots.BOOTS for prefix in ["", "stock-"]
         if not prefix or case.name in ("socket", "udev-helper", "polling")]


@pytest.fixture
def copy(home):
    return lambda name: shutil.copyfile(WAITS / f"{name}.tar", home / f"{name}.tar")


@pytest.fixture
def why(pevctl, copy):
    return lambda name, *more: pevctl.json("why", copy(name), *more)


@pytest.fixture
def edited(pevctl, copy, home):
    """The record as JSON, which `edit` may change."""
    def edited(name, edit):
        boot = pevctl.json("show", copy(name))
        edit(boot)
        (home / "edited.json").write_text(json.dumps(boot))
        return home / "edited.json"
    return edited


def job_of(boot, name):
    return [job for job in boot["jobs"] if job["name"] == name][-1]


def assert_unbroken(answer):
    time = answer["start_ns"]
    for step in answer["steps"]:
        assert step["start_ns"] == time and step["duration_ns"] > 0
        assert (step["state"] == "unknown") == (step["cause"] is None)
        time += step["duration_ns"]
    assert time == answer["start_ns"] + answer["duration_ns"]

    times = [0] * len(answer["causes"])
    for step in answer["steps"]:
        if step["cause"] is not None:
            times[step["cause"]] += step["duration_ns"]
    assert times == [cause["time_ns"] for cause in answer["causes"]] == sorted(times, reverse=True)
    assert sum(times) + answer["unexplained_ns"] == answer["duration_ns"]


@pytest.mark.parametrize("case, prefix", CASES, ids=[prefix + case.name for case, prefix in CASES])
def test_the_planted_cause_comes_first_and_no_bystander_is_named(why, case, prefix):
    answer = why(prefix + case.name)
    assert case.faults(answer) == []
    assert answer["finished"] != case.hangs
    assert_unbroken(answer)


@pytest.mark.parametrize("name, most", [("ordinary", 0.02), ("stock-ordinary", 0.05)])
def test_little_of_an_ordinary_boot_is_unexplained(pevctl, copy, why, name, most):
    answer, boot = why(name), pevctl.json("show", copy(name))
    assert_unbroken(answer)
    assert answer["duration_ns"] == boot["phases"][-1]["end_ns"] - boot["phases"][0]["start_ns"]
    assert answer["unrecorded_ns"] == (boot["waits"]["since_ns"] if "stock" in name else 0)
    assert answer["unexplained_ns"] - answer["unrecorded_ns"] < most * (
        answer["duration_ns"] - answer["unrecorded_ns"])
    assert not {"systemd", "a timer"} & {cause["name"] for cause in answer["causes"]}


def test_the_path_goes_on_where_systemd_262_asks_a_console_that_never_answers(why):
    """Each time that it starts, it polls for a third of a second. That is not its event loop."""
    answer = why("systemd-262")
    polls = [answer["causes"][step["cause"]]["name"] for step in answer["steps"]
             if step["task"] == "systemd" and "do_sys_poll" in (step["stack"] or [])
             and step["duration_ns"] > 300 * MS]

    assert answer["unexplained_ns"] == 0
    assert sum(cause["time_ns"] for cause in answer["causes"]) == answer["duration_ns"]
    assert len(polls) >= 2 and set(polls) == {"systemd: starting up"}
    assert ("/early", "early.service") in {(c["name"], c["unit"]) for c in answer["causes"]}


def test_a_sleep_is_as_long_as_it_was_asked_to_be_and_has_its_stack(why):
    sleep, = (step for step in why("socket")["steps"] if step["duration_ns"] > 3 * SECOND)
    assert (sleep["state"], sleep["task"], sleep["unit"], sleep["reason"]) == (
        "sleeping", "sleep", "lookup.service", "on a timer")
    assert "do_nanosleep" in sleep["stack"] and sleep["stack"][0] == "__schedule"
    assert sleep["duration_ns"] == pytest.approx(6 * SECOND, abs=50 * MS)


def test_a_wait_for_a_cpu_says_behind_whom(why):
    longest = max(why("hog")["steps"], key=lambda step: step["duration_ns"])
    assert (longest["state"], longest["reason"]) == ("runnable", "behind hog of hog.service")


def test_initcalls_are_on_the_path_in_the_order_of_the_kernels_log(pevctl, copy, why):
    calls = {call["name"]: call for call in pevctl.json("show", copy("ordinary"))["initcalls"]}
    steps = [step for step in why("ordinary")["steps"] if step["initcall"] == "acpi_init"]
    assert steps[0]["start_ns"] == pytest.approx(calls["acpi_init"]["start_ns"], abs=20 * MS)
    assert steps[-1]["start_ns"] + steps[-1]["duration_ns"] - steps[0]["start_ns"] == pytest.approx(
        calls["acpi_init"]["duration_ns"], abs=5 * MS)


@pytest.mark.parametrize("name", ["second-chain", "no-saving"])
def test_a_saving_ends_where_the_next_chain_takes_over(pevctl, copy, why, name):
    boot = pevctl.json("show", copy(name))
    lead = job_of(boot, "sleeper.service")["end_ns"] - job_of(boot, "rival.service")["end_ns"]
    first = why(name)["causes"][0]
    assert first["time_ns"] > 5 * SECOND
    assert first["saving_ns"] == pytest.approx(lead, abs=200 * MS)


@pytest.mark.parametrize("name", ["initramfs-tools.json.gz", "ordinary.tar", "stock-ordinary.tar"])
def test_a_cause_that_took_next_to_no_time_saves_next_to_none(pevctl, home, name):
    """Without systemd in the initramfs, the root's mount has no job, and most jobs follow it."""
    causes = pevctl.json("why", shutil.copyfile(WAITS / name, home / name))["causes"]
    least = min(causes, key=lambda cause: cause["time_ns"])
    assert least["time_ns"] < MS // 10 and least["saving_ns"] < MS


def test_the_path_goes_on_past_a_kernel_thread_that_had_slept_from_the_start(pevctl, home):
    """systemd waits for rcu_tasks_kthread, which then runs for the first time in the log."""
    name = "initramfs-tools.json.gz"
    answer = pevctl.json("why", shutil.copyfile(WAITS / name, home / name))
    assert_unbroken(answer)
    assert "rcu_tasks_kthre" in {step["task"] for step in answer["steps"]}
    assert answer["unexplained_ns"] - answer["unrecorded_ns"] < 0.001 * answer["duration_ns"]


def test_a_kernel_worker_is_not_taken_for_the_task_that_asked_for_a_job(why):
    """It wrote pages back just before an automount began, and then ran modprobe for that mount."""
    answer = why("stock-polling", "--limit", "0")
    states = {step["state"] for step in answer["steps"] if step["cause"] is not None
              and answer["causes"][step["cause"]]["name"] == "wb_workfn"}
    assert "modprobe" in {step["task"] for step in answer["steps"]}
    assert states <= {"runnable"}


@pytest.mark.parametrize("name", ["start-timeout", "stop-timeout"])
def test_a_kill_after_a_timeout_is_called_so(why, name):
    assert "until systemd killed it for a timeout" in why(name)["causes"][0]["text"]


def test_the_chores_of_a_servers_helper_hold_no_saving_back(pevctl, copy, why):
    """The gate asks pevd, which asks pevd-unwind. That had worked twice a second all along."""
    boot = pevctl.json("show", copy("gate"))
    slow = job_of(boot, "slow.service")["end_ns"]
    rest = max(job["end_ns"] for job in boot["jobs"] if job["end_ns"] and job["end_ns"] < slow)
    first = why("gate")["causes"][0]
    assert first["unit"] == "slow.service"
    assert first["saving_ns"] == pytest.approx(slow - rest, abs=SECOND)
    assert slow - rest > 30 * SECOND


def test_until_ends_the_path_at_that_unit(pevctl, copy, why):
    answer = why("second-chain", "--until", "rival")
    assert_unbroken(answer)
    assert answer["start_ns"] + answer["duration_ns"] == job_of(
        pevctl.json("show", copy("second-chain")), "rival.service")["end_ns"]
    assert answer["causes"][0]["unit"] == "rival.service"
    assert "sleeper.service" not in {step["unit"] for step in answer["steps"]
                                     if step["duration_ns"] > SECOND}


@pytest.mark.parametrize("name, job", [("endless", "endless.service"),
                                       ("hung-on-disk", "dev-disk-by\\x2dlabel-gone.device")])
def test_an_unfinished_boot_says_what_it_waits_for_and_promises_no_saving(pevctl, copy, why, name,
                                                                          job):
    answer = why(name)
    assert job in answer["waiting_for"]
    assert answer["steps"][-1]["cause"] == 0 and answer["steps"][-1]["state"] == "sleeping"
    assert {cause["saving_ns"] for cause in answer["causes"]} == {None}
    assert why(name, "--until", "multi-user.target")["causes"][0] == answer["causes"][0]
    text = pevctl("why", copy(name))
    assert text.startswith("The boot is waiting for ") and "SAVES is unknown" in text


def test_only_the_endless_unit_and_those_before_it_are_critical(pevctl, copy):
    boot = pevctl.json("show", copy("endless"))
    critical = [unit for unit in boot["units"] if unit["critical"] and unit["start_ns"]]
    assert critical[-1]["name"] == "endless.service"


def test_the_record_has_each_kind_of_job_with_its_result(pevctl, copy):
    disk, twice = (pevctl.json("show", copy(name)) for name in ["missing-disk", "twice"])
    assert job_of(disk, "dev-disk-by\\x2dlabel-gone.device")["result"] == "timeout"
    assert job_of(disk, "srv-gone.mount")["result"] == "dependency"
    assert job_of(disk, "sysroot.mount")["end_ns"] < disk["phases"][-1]["start_ns"]
    assert job_of(disk, "/usr/lib/systemd/system-generators/systemd-fstab-generator")[
        "result"] == "done"
    first, second = (job for job in twice["jobs"] if job["name"] == "prepare.service")
    assert first["end_ns"] - first["start_ns"] > 6 * SECOND > second["end_ns"] - second["start_ns"]


def test_a_loss_is_unexplained_and_leaves_the_savings_unknown(pevctl, edited, why):
    sleep, = (step for step in why("socket")["steps"] if step["duration_ns"] > 3 * SECOND)
    gap = [sleep["start_ns"] + SECOND, sleep["start_ns"] + 3 * SECOND]
    path = edited("socket", lambda boot: boot.update(wait_gaps=[gap],
                                                     waits={**boot["waits"], "lost": 7}))
    answer = pevctl.json("why", path)
    assert_unbroken(answer)
    assert [gap[0], 2 * SECOND] in [[step["start_ns"], step["duration_ns"]]
                                    for step in answer["steps"] if step["state"] == "unknown"]
    assert (answer["lost"], answer["causes"][0]["saving_ns"]) == (7, None)
    assert "7 records of waits were lost" in pevctl("why", path)


def test_the_first_screen_is_short_and_adds_up(pevctl, copy):
    lines = pevctl("why", copy("socket")).splitlines()
    assert len(lines) < 30 and max(map(len, lines)) <= 100
    assert lines[0].startswith("The boot took ") and lines[2].split() == ["TIME", "SAVES"]
    assert "lookup.service" in lines[3]
    assert len(pevctl.json("why", "--limit", "2", copy("socket"))["causes"]) == 2
    assert "asleep on a timer" in pevctl("why", "--steps", copy("socket"))


def test_a_record_as_json_is_explained_as_it_is_as_tables(pevctl, edited, why):
    assert pevctl.json("why", edited("lock", lambda boot: None)) == why("lock")


def test_names_stay_text(pevctl, edited):
    def rename(boot):
        for actor in boot["actors"]:
            if actor.get("unit") == "holder.service":
                actor.update(name="a\\x1b[2J", file="/bin/%s\\xff;é")
    assert "/bin/%s\\xff;é" in pevctl("why", edited("lock", rename))


def test_what_cannot_be_explained_is_an_error_that_says_why(pevctl, copy, edited, home):
    def error(*arguments):
        return pevctl.error("why", *arguments)

    assert "has no waits" in error(save(home / "old.json.gz", record()))
    assert "cannot load" in error(save(home / "stock.json.gz",
                                       record(unavailable={"waits": "cannot load it"})))
    assert "no job for nothing.service" in error(copy("lock"), "--until", "nothing")
    assert "takes one boot" in error(copy("lock"), copy("socket"))
    assert "damaged" in error(edited("lock", lambda boot: boot["slices"].append("z")))
