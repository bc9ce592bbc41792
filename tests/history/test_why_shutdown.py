# SPDX-License-Identifier: GPL-2.0
"""`pevctl why --shutdown`, on real shutdowns and on made ones."""

import os
import re
import shutil

import pytest

from recording import MS, WAITS, boot_id, history, ns, record, save, stored_name

SHUTDOWNS = WAITS.parent / "shutdowns"
START = 100_000


def job(name, start, end, after="", *stages, **more):
    """Times are milliseconds of the shutdown. A stage is its state, its start and other keys."""
    def at(ms):
        return None if ms is None else ns(START + ms)

    result = "waiting" if start is None else "running" if end is None else "done"
    return ({"name": name, "start_ns": at(start), "end_ns": at(end), "result": result,
             **({"after": after} if after else {}), **more},
            [{"state": state, "start_ns": at(ms), **keys} for state, ms, keys in stages])


def shut_down(length, *jobs, n=1, seen="kill"):
    if seen == "kill":
        jobs += (job("systemd-shutdown", length, None),)
    return record(n, stopped="shutdown", stop_jobs=[item for item, _ in jobs],
                  shutdown={"action": "reboot", "start_ns": ns(START),
                            "end_ns": ns(START + length), "seen": seen},
                  stop_stages=[{"job": i, **stage} for i, (_, stages) in enumerate(jobs)
                               for stage in stages])


def process(file, **more):
    return {"pid": 77, "task": file.split("/")[-1], "file": file, "task_state": "sleeping",
            "stack": "hrtimer_nanosleep;do_syscall_64", **more}


def require_sound(why):
    at = why["start_ns"]
    for step in why["steps"]:
        assert step["start_ns"] == at and (step["state"] == "unknown") == (step["cause"] is None)
        at += step["duration_ns"]
    assert at == why["start_ns"] + why["duration_ns"]
    assert [cause["time_ns"] for cause in why["causes"]] == [
        sum(step["duration_ns"] for step in why["steps"] if step["cause"] == i)
        for i in range(len(why["causes"]))]
    assert why["unexplained_ns"] + sum(c["time_ns"] for c in why["causes"]) == why["duration_ns"]
    return why


@pytest.fixture
def why(pevctl, home):
    return lambda boot: require_sound(
        pevctl.json("why", "--shutdown", save(home / "boot.json.gz", boot)))


def figures(why):
    return [(cause["unit"], cause["time_ns"] / MS, cause["saving_ns"] and cause["saving_ns"] / MS)
            for cause in why["causes"]]


def test_jobs_in_a_chain_each_save_their_time(why):
    assert figures(why(shut_down(9000, job("a.service", 0, 5000),
                                 job("b.service", 5000, 9000, "a.service")))) == [
        ("a.service", 5000, 5000), ("b.service", 4000, 4000)]


def test_of_jobs_side_by_side_the_slowest_saves_only_its_lead(why):
    assert figures(why(shut_down(5000, job("a.service", 0, 5000), job("b.service", 0, 4000)))) == [
        ("a.service", 5000, 1000)]


def test_time_between_jobs_is_systemds_and_time_before_the_first_is_unexplained(why):
    result = why(shut_down(900, job("a.service", 100, 300),
                           job("b.service", 600, 900, "a.service")))
    assert result["unexplained_ns"] == result["unrecorded_ns"] == 100 * MS
    assert [(c["kind"], c["time_ns"], c["saving_ns"]) for c in result["causes"]
            if c["unit"] is None] == [("systemd", 300 * MS, 300 * MS)]


def test_a_command_and_the_wait_after_it_are_two_causes(why):
    first, second, _ = why(shut_down(99000, job(
        "db.service", 0, 99000, "", ("stop", 0, process("/bin/flush", timed_out=True)),
        ("stop-sigterm", 8000, process("/bin/db", sigterm="ignored", timed_out=True)),
        ("stop-sigkill", 98000, {}), file="/etc/db.service")))["causes"]

    assert (first["name"], first["time_ns"], first["stack"][0]) == (
        "/bin/db", 90000 * MS, "hrtimer_nanosleep")
    assert first["text"] == (
        "db.service, whose process /bin/db (PID 77) ignored SIGTERM. It was asleep on a timer. "
        "systemd killed it when its time-out ran out. Look at /etc/db.service.")
    assert second["text"].startswith("db.service, whose ExecStop= runs /bin/flush.")


@pytest.mark.parametrize("keys, words", [
    ({}, "was slow to end on SIGTERM"), ({"timed_out": True}, "systemd gave up on it")])
def test_a_process_is_not_called_killed_unless_it_was(why, keys, words):
    cause, = why(shut_down(5000, job("a.service", 0, 5000, "", (
        "stop-sigterm", 0, process("/bin/a", sigterm="handled", **keys)))))["causes"]
    assert words in cause["text"] and not re.search("killed|ignored", cause["text"])


def test_the_path_goes_through_a_users_manager(why):
    user = {"manager": "user@7.service"}
    result = why(shut_down(
        9000, job("user@7.service", 0, 8000, "", ("stop-sigterm", 0, process("/lib/systemd"))),
        job("a.service", 8000, 9000, "user@7.service"), job("a.service", 0, 5000, **user),
        job("b.service", 5000, 7500, "a.service", **user), job("c.service", 0, 6000, **user)))
    assert figures(result) == [("a.service", 5000, 1500), ("b.service", 2500, 1500),
                               ("a.service", 1000, 1000), ("user@7.service", 500, 500)]
    assert [cause["manager"] for cause in result["causes"]] == [*[user["manager"]] * 2, None, None]


def test_one_that_has_not_finished_waits_for_its_oldest_job(why):
    result = why(shut_down(8000, job("a.service", 0, 1000), job("new.service", 3000, None),
                           job("old.service", 1000, None, "a.service"),
                           job("later.service", None, None, "old.service"), seen="part"))
    assert figures(result) == [("old.service", 7000, None), ("a.service", 1000, None)]
    assert (result["finished"], result["waiting_for"]) == (False, ["new.service", "old.service"])


def test_a_time_out_beside_the_path_is_told_too(pevctl, home):
    path = save(home / "b.json.gz", shut_down(9000, job("a.service", 0, 9000), job(
        "b.service", 0, 5000, "", ("stop-sigterm", 0, process("/bin/b", timed_out=True)))))
    assert re.search(r"went wrong too:\s+b.service, whose process /bin/b",
                     pevctl("why", "--shutdown", path))


def test_jobs_that_wait_for_each_other_or_lie_outside_still_add_up(why):
    why(shut_down(900, job("a", 0, 500, "b a"), job("b", 400, 5000, "a gone"), job("c", -50, 0),
                  job("u", 0, 100, manager="u"), job("u", 0, 50, "u")))
    assert why(shut_down(900, seen="unmount"))["unexplained_ns"] == 900 * MS


def test_the_longest_chain_that_a_record_may_have_is_quick(pevctl, home):
    jobs = [job(f"u{n}.service", n, n + 1, f"u{n - 1}.service") for n in range(99_999)]
    path = save(home / "long.json.gz", shut_down(len(jobs), *jobs))
    began = sum(os.times()[2:4])
    assert "99991 smaller causes" in pevctl("why", "--shutdown", path)
    assert sum(os.times()[2:4]) - began < 5


@pytest.mark.parametrize("changes, words", [
    ({"shutdown": {"start_ns": 5}}, "its shutdown lacks a time"),
    ({"stop_jobs": [{"name": "a", "start_ns": 5, "end_ns": 4}]}, "ends before it starts"),
    ({"stop_stages": [{"job": 9, "state": "stop", "start_ns": 5}]}, "refers to nothing"),
    ({"stop_stages": [{"job": 0, "state": "stop", "start_ns": n} for n in (5, 4)]}, "out of order"),
])
def test_a_wrong_shutdown_is_refused(pevctl, home, changes, words):
    path = save(home / "b.json.gz", {**shut_down(1), **changes})
    assert words in pevctl.error("why", "--shutdown", path)


def test_the_default_is_the_last_boot_that_has_one(pevctl, home):
    history(home / "d", 1, 4)
    assert "no record of a shutdown" in pevctl.error("why", "--shutdown", "-D", "d")
    for n in 2, 3:
        save(home / "d" / stored_name(n, ".json.gz"), shut_down(5, n=n))
    assert pevctl.json("why", "--shutdown", "-D", "d")["boot_id"] == boot_id(3)
    assert pevctl.json("why", "--shutdown", "-D", "d", "-2")["boot_id"] == boot_id(2)
    assert "pevd did not see it stop" in pevctl.error("why", "--shutdown", "-D", "d", "0")


@pytest.mark.parametrize("name, seen, units", [
    ("slow", "kill", ["stubborn.service", "inner.service", "flush.service"]),
    ("cut", "part", ["stuck.service"]),
    ("var", "unmount", ["systemd-journal-flush.service", "pevd-release.service"])])
def test_real_shutdowns_have_their_slow_units_in_order(pevctl, home, name, seen, units):
    path = shutil.copyfile(SHUTDOWNS / f"{name}.tar", home / "real.tar")
    result = require_sound(pevctl.json("why", "--shutdown", path))
    named = [cause["unit"] for cause in result["causes"] if cause["unit"] in units]
    assert (result["seen"], named[:len(units)]) == (seen, units)

    pevctl("show", path, "-o", "again.json.gz")
    assert pevctl.json("why", "--shutdown", "again.json.gz") == result
