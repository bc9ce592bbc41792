# SPDX-License-Identifier: GPL-2.0
"""pevctl check on boots that have a table of causes."""

import itertools
import json
import re
from xml.etree import ElementTree

import pytest

import causes
from causes import cause
from histories import History
from pevdev import judging, planted
from recording import MS, REAL_RECORDS, boot_id, initcall, load, save, stored_name, unit
from reporting import comparison
from test_check_verdicts import SLEEP, culprits, made, sleeper
from test_fleet_check import Fleet

AWAKE = [cause("init", 0, "systemd", time=5)]
NAP = cause("/bin/nap", 200, unit="u3.service", text="It naps.")


@pytest.fixture
def check(pevctl, home):
    """Of boots that are made with `how`, against those with the tables in `before`."""
    def check(before=(AWAKE,) * 20, n=3, options=(), **how):
        sides = comparison(home, [made(i, causes=rows) for i, rows in enumerate(before)],
                           [made(100 + i, **how) for i in range(n)])
        done = pevctl.run("check", "--config", "/dev/null", *sides, *(options or ["--json"]))
        return done.stdout if options else json.loads(done.stdout)

    return check


def test_a_sleep_in_a_noisy_unit_of_real_boots_is_found_by_its_cause(pevctl, home):
    draws = causes.Draws(pevctl.path, home)
    assert causes.caught(draws.check(20, sleep=200)) == 20
    assert causes.caught(draws.check(20, sleep=200, table=False)) <= 5
    assert causes.alarms(draws.check(100)) <= 2


def test_the_noise_of_causes_does_not_hide_a_slower_unit(pevctl, home):
    case, = (known for known in planted.CASES if known.name == "sleeping-unit")
    assert causes.planted_right(causes.Draws(pevctl.path, home), case, table=True) == 20


def test_causes_and_units_share_one_rate_of_false_alarms(pevctl, home):
    """Of the 286 ways to pick 3 of 13 boots, 0.5% is one. A unit and a cause each have one."""
    paths = [save(home / stored_name(n), made(n, causes=[NAP] if n <= 3 else AWAKE,
                                              **(sleeper() if n >= 11 else {})))
             for n in range(1, 14)]
    assert causes.alarms(judging.check_all(pevctl.path, [
        ([path for path in paths if path not in picked], picked)
        for picked in itertools.combinations(paths, 3)])) == 1


def test_a_cause_alone_names_its_unit_and_has_its_stack(check):
    samples = [("off_cpu", "userspace", SLEEP, "u3.service", 0, 200 * MS)]
    result = check(causes=[NAP], samples=samples)
    finding, = result["findings"]
    assert finding.pop("stack")["frames"][-1] == "do_nanosleep"
    assert (result["verdict"], finding) == ("regression", {
        "metric": "cause_time", "kind": "cause", "culprit": "u3.service", "cause": "/bin/nap",
        "cause_kind": "command", "unit": "u3.service", "text": "It naps.", "phase": "userspace",
        "baseline_ns": 0, "candidate_ns": 200 * MS, "change_ns": 200 * MS, "new": True,
        "unfinished": False, "p_value": 1 / 1771, "budget_ns": None, "activity": "waited",
        "waited_for": "wakeup", "running_change_ns": None, "waiting_change_ns": None,
        "effects": []})


@pytest.mark.parametrize("rows, expected", [
    ([cause("init3", 200, "initcall", phase="kernel")], [("init3", [])]),
    ([cause("sda", 200, "disk")], [("sda", [])]),
    ([NAP, cause("/bin/doze", 100, unit="u3.service")], [("u3.service", ["/bin/doze"])]),
    ([NAP, cause("/bin/nap", 300, unit="u7.service")], [("u7.service", []), ("u3.service", [])]),
    ([cause("/bin/busy", 0, unit="u3.service", time=900)], []),
    ([cause("/bin/nap", None, unit="u3.service", time=900)], []),
])
def test_there_is_one_finding_for_each_place_to_look(check, rows, expected):
    assert culprits(check(causes=rows)) == expected


@pytest.mark.parametrize("case, row", [
    ("sleeping-unit", cause("/bin/sleep", 2000, unit="systemd-tmpfiles-setup.service")),
    ("sleeping-unit", cause("vda", 2500, "disk")),
    ("sleeping-initcall", cause("pev_delay_init", 210, "initcall", phase="kernel")),
    ("sleeping-initcall", cause("pev_delay", 250, "driver", phase="kernel")),
    ("slow-module", cause("pev_delay", 400, "driver", unit="systemd-modules-load.service")),
])
def test_a_slower_unit_or_initcall_stays_the_culprit_and_has_its_cause_under_it(
        pevctl, home, case, row):
    case, = (known for known in planted.CASES if known.name == case)
    sides = comparison(
        home, [{**load(path), "causes": AWAKE}
               for path in judging.records(REAL_RECORDS / "unchanged")[:judging.BASELINE]],
        [{**load(path), "causes": [row]} for path in judging.records(REAL_RECORDS / case.name)])
    result = json.loads(pevctl.run("check", "--json", "--config", "/dev/null", *sides).stdout)

    assert case.faults(result) == []
    assert "cause" not in [finding["kind"] for finding in result["findings"]]
    assert [(effect["culprit"], effect["change_ns"]) for effect in result["findings"][0]["effects"]
            if effect["kind"] == "cause"] == [(row["name"], row["asleep_ns"])]


def test_a_cause_does_not_drown_out_its_unit_or_its_initcall(check):
    result = check(before=[AWAKE] * 10, n=5, initcalls=[initcall("init3", 120, 40, 0)],
                   causes=[cause("init3", 900, "initcall", phase="kernel")])
    assert [finding["metric"] for finding in result["findings"]] == ["initcall_time"]


def test_a_unit_that_only_waited_meanwhile_is_an_effect_of_the_cause(check):
    waiter = unit("u4.service", 3950, 400, times=(100, 5, 295))
    assert culprits(check(causes=[NAP], units=[waiter])) == [("u3.service", ["u4.service"])]


def test_a_sleep_does_not_go_at_the_hosts_pace(check):
    def kinds(**how):
        return [item["kind"] for finding in check(before=[[NAP]] * 20, **how)["findings"]
                for item in [finding, *finding["effects"]]]

    assert kinds(pace=0.5, causes=[NAP]) == []
    assert "cause" in kinds(pace=2, causes=[{**NAP, "asleep_ns": 400 * MS}])


def test_a_boot_without_the_table_is_unknown(check):
    assert check(before=[None] * 20, causes=[NAP])["verdict"] == "pass"
    assert check(before=[None] * 18 + [AWAKE] * 2, causes=[NAP])["verdict"] == "pass"
    assert check(before=[[NAP]] * 20)["verdict"] == "pass"

    # There are 455 ways to pick 3 of the 15 that have it.
    finding, = check(before=[None] * 8 + [AWAKE] * 12, causes=[NAP])["findings"]
    assert finding["p_value"] == pytest.approx(1 / 455)


def test_a_history_passes_an_upgrade_and_then_follows_a_cause_until_it_is_gone(pevctl, home):
    history = History(pevctl, home)
    history.add(20)
    assert history.verdicts(14, causes=[NAP]) == "p" * 14

    longer = [{**NAP, "asleep_ns": 400 * MS}]
    assert history.verdicts(25, causes=longer) == "ii" + "r" * 23
    finding, = history.check()["findings"]
    assert (finding["cause"], finding["since"]["boot_id"]) == ("/bin/nap", boot_id(35))
    assert history.verdicts(2, causes=[NAP]) == "pp"


def test_a_budget_is_not_held_against_a_cause(check, home):
    (home / "conf").write_text("[Budget]\nUnit=* 1s\nInitcall=* 1s\n")
    rows = [cause("init3", 5000, "initcall", phase="kernel")]
    result = check(before=[rows] * 20, causes=rows, options=["--json", "--config", "conf"])
    assert json.loads(result)["verdict"] == "pass"


def test_a_fleet_has_one_finding_whether_the_unit_stands_out_or_only_its_cause(pevctl, home):
    fleet = Fleet(pevctl, home)
    fleet.add("abcdefgh", 20, causes=AWAKE)
    fleet.add("abc", 3, causes=[{**NAP, "asleep_ns": 2000 * MS}])
    fleet.add("de", 3, causes=[{**NAP, "asleep_ns": 2000 * MS}], **sleeper())
    finding, = fleet.check()["findings"]
    assert (finding["culprit"], finding["kind"]) == ("u3.service", "unit")
    assert sorted(machine["hostname"] for machine in finding["machines"]) == list("abcde")


@pytest.mark.parametrize("earlier, expected", [(AWAKE, ["/bin/nap"]), (None, [])])
def test_a_cause_in_one_boot_of_many_machines_is_a_regression_but_an_upgrade_is_none(
        pevctl, home, earlier, expected):
    fleet = Fleet(pevctl, home)
    fleet.add("abcdefgh", 15, causes=earlier)
    fleet.add("abcdefgh", 1, causes=[NAP])
    result = fleet.check()
    assert result["verdict"] == ("regression" if expected else "pass")
    assert [finding["cause"] for finding in result["findings"]] == expected


def test_each_format_names_the_cause(check, pevctl):
    headline = "The new wait for /bin/nap (command) in u3.service took 200.000 ms."
    assert f"\n{headline}\n  It naps.\n" in check(causes=[NAP], options=["--format", "text"])
    assert f"\nnot ok 1 - {headline}\n" in check(causes=[NAP], options=["--format", "tap"])
    assert ("  With it: the wait for /bin/nap (command) in u3.service +200.000 ms\n    It naps.\n"
            in check(causes=[NAP], options=["--format", "text"], **sleeper()))

    case = ElementTree.fromstring(check(causes=[{**NAP, "name": "<a&b>"}],
                                        options=["--format", "junit"])).find(".//testcase")
    assert case.attrib == {"classname": "pevd.userspace.cause_time", "name": "u3.service"}
    assert "<a&b>" in case[0].get("message")

    page = pevctl.run("report", "--baseline", "old", "new", "-o", "-").stdout
    assert re.search(r'"cause_kind": ?"command"', page)
