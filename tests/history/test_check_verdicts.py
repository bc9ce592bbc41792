# SPDX-License-Identifier: GPL-2.0
"""pevctl check on made-up boots, where the right answer is known by construction."""

import json
import random
import subprocess
from xml.etree import ElementTree

import pytest

from recording import MS, boot_id, initcall, phases, profile, record, save, stored_name, unit

EXITS = {"pass": 0, "regression": 1, "inconclusive": 3}
SLEEP = "sleep;nanosleep;do_nanosleep_[k]"


def made(n, pace=1, slower=0, initcalls=(), units=(), samples=(), **changes):
    """A boot with 3% of noise. The units given take the place of those of their names."""
    chance = random.Random(n)

    def noisy(ms):
        return ms * pace * chance.lognormvariate(0, 0.03)

    usual = [unit(f"u{i}.service", 3000 + 300 * i, noisy(200), times=(noisy(100), 5, 95))
             for i in range(10)]
    kernel = noisy(1000)
    return record(
        n, phases=phases(0, kernel, kernel + noisy(2000), kernel + noisy(6000) + slower),
        initcalls=[*(initcall(f"init{i}", 40 * i, noisy(30), 30) for i in range(20)), *initcalls],
        units=list({item["name"]: item for item in [*usual, *units]}.values()),
        profile=profile(*samples), **changes)


@pytest.fixture
def check(pevctl, home):
    """Checks `n` boots that are made with the arguments against a history of usual ones."""
    def check(n=3, history=20, config="", options=(), named=True, **how):
        for i in range(1, history + n + 1):
            save(home / "boots" / stored_name(i), made(i, **(how if i > history else {})))
        (home / "conf").write_text(config)
        boots = range(1 - n, 1) if named else []
        done = pevctl.run("check", "-D", "boots", "--config", "conf", *(options or ["--json"]),
                          *boots)
        if options:
            return done
        result = json.loads(done.stdout)
        assert done.returncode == EXITS[result["verdict"]]
        return result

    return check


def culprits(result):
    return [(finding["culprit"], sorted(effect["culprit"] for effect in finding.get("effects", [])))
            for finding in result["findings"]]


def sleeper(name="u3.service", start=3900):
    return {"units": [unit(name, start, 2200, times=(100, 5, 4100))], "slower": 2000,
            "samples": [("off_cpu", "userspace", SLEEP, name, 0, 2000 * MS),
                        ("off_cpu", "userspace", "sh;wait4;do_wait_[k]", name, 0, 2010 * MS)]}


@pytest.mark.parametrize("n", [1, 2, 3, 8])
def test_unchanged_boots_pass(check, n):
    result = check(n)
    assert (result["verdict"], result["findings"]) == ("pass", [])
    assert result["baseline"] == [boot_id(i) for i in range(1, 21)]


@pytest.mark.parametrize("history", [0, 4, 9])
def test_too_little_history_is_never_a_pass(check, history):
    result = check(history=history)
    assert result["verdict"] == "inconclusive" and f"has {history} like" in result["reason"]


@pytest.mark.parametrize("changes, trait", [
    ({"system": {**record()["system"], "cpus": 4}}, 'CPU count "2", not "4"'),
    ({"system": {**record()["system"], "product": "Other"}}, "product"),
    ({"mode": "stock"}, "mode"),
    ({"off_cpu": None}, "sampling"),
])
def test_unlike_boots_are_not_compared(check, changes, trait):
    result = check(**changes)
    assert result["verdict"] == "inconclusive" and trait in result["reason"]
    assert result["left_out"]["unlike"] == 20


def test_another_kernel_command_line_and_machine_id_are_compared_and_listed(check):
    result = check(machine_id="cd" * 16,
                   system={**record()["system"], "kernel": "6.12.2", "cmdline": "root=/dev/vda"})
    assert result["verdict"] == "pass"
    assert {change["what"] for change in result["changes"]} == {"kernel", "cmdline", "machine_id"}


def test_copies_of_one_boot_are_one_boot(pevctl, home):
    for i in range(20):
        save(home / "old" / f"{i}.json.gz", made(1))
    slow = save(home / "new.json.gz", made(2, **sleeper()))
    result = json.loads(pevctl.run("check", "--json", "--baseline", "old", slow, slow, slow).stdout)
    assert (result["verdict"], len(result["baseline"]), len(result["candidates"])) == (
        "inconclusive", 1, 1)


def test_a_sleep_is_one_finding_with_its_stack_and_not_the_shells(check):
    result = check(**sleeper())
    first = result["findings"][0]

    assert culprits(result) == [("u3.service", ["userspace"])]
    assert (first["metric"], first["activity"], first["waited_for"]) == ("unit_time", "waited",
                                                                         "wakeup")
    assert first["change_ns"] == pytest.approx(2000 * MS, rel=0.02)
    assert first["stack"] == {"event": "off_cpu", "change_ns": 2000 * MS, "task": "sleep",
                              "frames": ["nanosleep", "do_nanosleep"]}


def test_the_mark_of_a_cut_stack_is_not_what_grew(check):
    def spinner(*stacks):
        return {"units": [unit("u3.service", 3900, 2200, times=(2100, 5, 95))], "slower": 2000,
                "samples": [("cpu_clock", "userspace", stack, "u3.service", 0,
                             2000 * MS // len(stacks)) for stack in stacks]}

    stack = check(**spinner("spin;[cut];outer;inner"))["findings"][0]["stack"]
    assert (stack["frames"], stack["cut"]) == (["outer", "inner"], True)
    text = check(options=["--format", "text"], **spinner("spin;[cut];outer;inner")).stdout
    assert "    outer\n    and callers that are not known\n" in text

    stack = check(**spinner(*(f"spin;[cut];f{i}" for i in range(100))))["findings"][0]["stack"]
    assert (stack["task"], stack["frames"]) == ("spin", [])


def test_against_boots_without_stacks_a_stacks_time_is_not_called_a_rise(pevctl, home):
    for n in range(1, 24):
        save(home / stored_name(n), made(n, **sleeper()) if n > 20 else {**made(n), "profile": {}})
    assert "was asleep for 2.000 s in all, innermost first" in pevctl.run("check", ".").stdout


def test_a_unit_that_waits_for_the_culprit_is_its_effect(check):
    how = sleeper()
    how["units"].append(unit("u4.service", 4200, 2300, times=(100, 5, 2195)))
    assert culprits(check(**how)) == [("u3.service", ["u4.service", "userspace"])]


def test_two_causes_are_two_findings_largest_first(check):
    result = check(**sleeper(), initcalls=[initcall("new_init", 850, 100, 95)])
    assert [name for name, _ in culprits(result)] == ["u3.service", "new_init"]
    assert (result["findings"][1]["new"], result["findings"][1]["activity"]) == (True, "ran")


def test_a_slow_module_is_to_blame_and_not_the_unit_that_loads_it(check):
    result = check(units=[unit("u1.service", 3300, 720, times=(610, 5, 95))],
                   initcalls=[initcall("init", 3400, 500, 500, "userspace", module="slow",
                                       unit="u1.service")])
    assert [(name, effects[:1]) for name, effects in culprits(result)] == [("slow", ["u1.service"])]


def test_a_simple_unit_is_found_by_its_cpu_time(check):
    first, = check(units=[unit("spin.service", 6500, 0, times=(400, 0, 0))])["findings"]
    assert (first["culprit"], first["metric"], first["activity"]) == ("spin.service",
                                                                      "unit_cpu_time", "ran")


def test_a_slower_machine_is_one_finding_that_blames_no_unit(check):
    first, = check(pace=1.5)["findings"]
    assert first["culprit"] == "everything" and first["pace"] == pytest.approx(1.5, rel=0.05)


def test_a_faster_boot_passes(check):
    assert check(pace=0.5)["verdict"] == "pass"


def test_an_unknown_running_time_is_no_activity(check):
    first, = check(initcalls=[initcall("new_init", 850, 100, None)])["findings"][:1]
    assert (first["culprit"], first["activity"]) == ("new_init", None)


@pytest.mark.parametrize("n, verdict",
                         [(1, "inconclusive"), (2, "inconclusive"), (3, "regression")])
def test_a_lasting_regression_is_a_suspect_twice_and_then_confirmed(check, n, verdict):
    result = check(n, named=False, **sleeper())
    assert (result["verdict"], culprits(result)[0][0]) == (verdict, "u3.service")
    assert len(result["candidates"]) == (3 if n == 3 else 1)


def test_a_budget_needs_no_history_and_the_last_match_holds(check):
    result = check(1, history=0, config="[Budget]\nUnit=* 1s\nUnit=u3.* 2s\nUnit=u9.* 10s\n",
                   **sleeper())
    assert (result["verdict"], culprits(result)) == ("regression", [("u3.service", [])])
    assert result["budgets"] == [{"kind": "unit", "name": "u3.service", "limit": 2000 * MS,
                                  "value": 2200 * MS}]


def test_what_has_always_been_over_its_budget_has_no_rise_and_its_usual_activity(check):
    first, = check(1, config="[Budget]\nInitcall=init7 10ms\n")["findings"]
    assert first["activity"] == "ran" and abs(first["change_ns"]) < 5 * MS


def test_something_else_that_is_slow_now_and_then_hides_no_regression(pevctl, home):
    for n in range(1, 24):
        save(home / stored_name(n), made(
            n, units=[unit("timer.service", 6000, 3000, times=(9, 0, 0))] * (n % 4 == 0),
            initcalls=[initcall("new_init", 850, 200, 200)] * (n > 20)))
    done = pevctl.run("check", "--json", "-D", ".")
    assert (done.returncode, culprits(json.loads(done.stdout))[0][0]) == (1, "new_init")


def test_a_boot_that_hangs_among_good_ones_says_for_how_long(pevctl, home):
    paths = [save(home / "boots" / stored_name(n), made(n)) for n in (1, 2)]
    hung = made(3, slower=600_000, end="deadline", units=[unit("u3.service", 3900, None)])
    done = pevctl.run("check", "--json", *paths, save(home / "hung.json.gz", hung))
    first = json.loads(done.stdout)["findings"][0]
    assert (done.returncode, first["culprit"]) == (1, "u3.service")
    assert first["unfinished"] and first["candidate_ns"] > 600_000 * MS


def test_a_boot_over_its_budget_is_blamed_on_the_suspect(check):
    result = check(1, config="[Budget]\nBoot=8s\n", **sleeper())
    assert (result["verdict"], culprits(result)) == ("regression", [("u3.service", ["userspace"])])


def test_a_count_has_a_budget_too(check):
    assert check(config="[Budget]\nCount=sched_switch 333\n")["verdict"] == "pass"
    first, = check(config="[Budget]\nCount=sched_switch 332\n")["findings"]
    assert (first["metric"], first["culprit"], first["count"]) == ("count", "sched_switch", 333)


HOSTILE = 'a<b>&"\' # TODO \\ ]]>.service'


@pytest.mark.parametrize("how, history, tag", [
    ({}, 20, None), ({}, 2, "skipped"), (sleeper(HOSTILE), 20, "failure")])
def test_junit_parses_and_has_the_verdict(check, how, history, tag):
    done = check(history=history, options=["--format", "junit"], **how)
    case, = ElementTree.fromstring(done.stdout).iter("testcase")
    assert [child.tag for child in case] == ([tag] if tag else [])
    assert case.get("name") == (HOSTILE if how else "boot")


@pytest.mark.parametrize("how, history, says", [
    ({}, 20, "Result: PASS"), ({}, 2, "# SKIP Too little"), (sleeper(HOSTILE), 20, "Result: FAIL")])
def test_prove_reads_the_tap(check, home, how, history, says):
    tap = check(history=history, options=["--format", "tap"], **how).stdout
    (home / "boot.tap").write_text(tap)
    done = subprocess.run(["prove", "-v", "--exec", "cat", home / "boot.tap"], capture_output=True,
                          text=True)
    assert says in done.stdout and "Parse errors" not in done.stdout


def test_the_text_says_what_how_much_and_where(check):
    text = check(options=["--format", "text"], **sleeper()).stdout
    assert text.startswith("regression: ")
    assert "The unit u3.service took 2.200 s, not " in text and ": it was asleep.\n" in text
    assert "    do_nanosleep\n    nanosleep\n" in text


def test_bad_arguments_are_errors_and_not_verdicts(pevctl, home):
    path = save(home / "one.json.gz", made(1))
    (home / "empty").mkdir()
    assert "use text, json, junit or tap" in pevctl.error("check", "--format", "xml", path)
    assert "nowhere" in pevctl.error("check", "--baseline", "nowhere", path)
    assert "no record" in pevctl.error("check", "--baseline", path, "empty")


def test_with_budgets_only_nothing_else_is_a_regression(check):
    only = ["--budgets-only"]
    assert check(options=only, config="[Budget]\nUnit=u3.* 3s\n", **sleeper()).returncode == 0
    assert check(options=only, config="[Budget]\nUnit=u3.* 2s\n", **sleeper()).returncode == 1
    assert check(1, options=only, history=0, end="deadline").returncode == 0
