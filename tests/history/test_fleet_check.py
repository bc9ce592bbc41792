# SPDX-License-Identifier: GPL-2.0
"""pevctl check on made-up fleets, where the right answer is known by construction."""

import gzip
import json
import random
import subprocess
from xml.etree import ElementTree

import pytest

import tables
from recording import MS, event, initcall, record, save, stored_name, unit
from test_check_verdicts import EXITS, HOSTILE, culprits, made, sleeper


class Fleet:
    """Machines' folders in fleet/, or else in old/ and new/."""

    def __init__(self, pevctl, home):
        self.pevctl, self.home, self.n, self.ids = pevctl, home, 0, {}
        (home / "conf").write_text("")

    def boot(self, name, product="PC", kernel="6.12.1", **how):
        self.n += 1
        machine = self.ids.setdefault(name, len(self.ids))
        return made(self.n, machine_id=f"{machine:032x}", hostname=name,
                    system={**record()["system"], "product": product, "kernel": kernel}, **how)

    def add(self, names, boots, folder="fleet", **how):
        """Returns the last record's path."""
        for name in names:
            for _ in range(boots):
                boot = self.boot(name, **how)
                path = save(self.home / folder / name / stored_name(self.n), boot)
        return path

    def run(self, *arguments):
        where = ["fleet"] if (self.home / "fleet").exists() else ["--baseline", "old", "new"]
        return self.pevctl.run("check", "--config", "conf", *where, *arguments)

    def check(self, *arguments):
        done = self.run("--json", *arguments)
        result, self.warnings = json.loads(done.stdout), done.stderr
        assert done.returncode == EXITS[result["verdict"]]
        return result


@pytest.fixture
def fleet(pevctl, home):
    return Fleet(pevctl, home)


def hosts(prefix, n):
    return [f"{prefix}{i}" for i in range(n)]


def machines(item):
    return sorted(machine["hostname"] for machine in item["machines"])


def verdicts(result):
    return {group["kind"].split("; ")[3]: group["verdict"] for group in result["groups"]}


@pytest.mark.parametrize("n, boots", [(3, 23), (10, 4), (30, 2), (40, 1)])
def test_an_unchanged_fleet_passes_though_its_kinds_differ(fleet, n, boots):
    fleet.add(hosts("fast", n), boots)
    fleet.add(hosts("slow", n), boots, product="Board", pace=3)
    result = fleet.check()
    assert (verdicts(result), result["findings"]) == ({"PC": "pass", "Board": "pass"}, [])
    assert (result["n_machines"], result["n_boots"], result["gaps"]) == (2 * n, 2 * n * boots, [])


def test_one_machines_lasting_regression_is_found_with_its_stack(fleet):
    fleet.add(hosts("web", 10), 20)
    fleet.add(hosts("db", 2), 20, product="Board", pace=3)
    fleet.add(["web4"], 3, kernel="6.12.2", **sleeper())
    result = fleet.check()
    first = result["findings"][0]

    assert verdicts(result) == {"PC": "regression", "Board": "pass"}
    assert culprits(result) == [("u3.service", ["userspace"])]
    assert (machines(first), first["group"], first["confirmed"]) == (["web4"], 1, True)
    assert first["change_ns"] == pytest.approx(2000 * MS, rel=0.02)
    assert first["stack"]["frames"] == ["nanosleep", "do_nanosleep"]
    assert [change["text"] for change in first["changes"]] == ["kernel: 6.12.1 -> 6.12.2"]


@pytest.mark.parametrize("before, n", [(20, 4), (4, 10), (1, 20)])
def test_one_slow_boot_on_many_machines_is_one_regression(fleet, before, n):
    names = hosts("web", 2 * n)
    fleet.add(names, before)
    fleet.add(names[:n], 1, **sleeper())
    fleet.add(names[n:], 1)
    result = fleet.check()
    assert (result["verdict"], culprits(result)) == ("regression", [("u3.service", ["userspace"])])
    assert machines(result["findings"][0]) == sorted(names[:n])


def test_the_same_cause_in_many_kinds_is_one_finding(fleet):
    for i in range(5):
        fleet.add([f"m{i}"], 20, product=f"Model {i}")
        fleet.add([f"m{i}"], 1, product=f"Model {i}", **(sleeper() if i else {}))
    result = fleet.check()
    first, = result["findings"]
    assert (machines(first), first["groups"]) == (["m1", "m2", "m3", "m4"], [2, 3, 4, 5])
    assert list(verdicts(result).values()) == ["pass", *["regression"] * 4]


def test_each_cause_names_its_own_machines(fleet):
    fleet.add(hosts("web", 6), 20)
    fleet.add(["web0", "web1"], 3, **sleeper())
    fleet.add(["web2"], 3, initcalls=[initcall("new_init", 850, 400, 395)])
    fleet.add(["web3"], 3, pace=1.5)
    found = {item["culprit"]: machines(item) for item in fleet.check()["findings"]}
    assert found == {"u3.service": ["web0", "web1"], "new_init": ["web2"], "everything": ["web3"]}


def test_one_slow_boot_of_one_machine_is_a_suspect(fleet):
    fleet.add(hosts("web", 4), 20)
    fleet.add(["web1"], 1, **sleeper())
    result = fleet.check()
    first, = result["findings"]
    assert (result["verdict"], machines(first), first["confirmed"]) == ("inconclusive", ["web1"],
                                                                        False)


@pytest.mark.parametrize("others, boots", [((2, 20), 3), ((30, 1), 1)])
def test_a_new_machine_is_held_against_its_like_ones(fleet, others, boots):
    fleet.add(hosts("web", others[0]), others[1])
    fleet.add(["fresh"], boots, **sleeper())
    result = fleet.check()
    assert result["verdict"] == "inconclusive"
    assert culprits(result) == [("u3.service", ["userspace"])]
    assert machines(result["findings"][0]) == ["fresh"]


@pytest.mark.parametrize("boots", [7, 20])
def test_a_machine_that_was_always_slower_has_not_regressed(fleet, boots):
    fleet.add(hosts("web", 8), boots)
    fleet.add(["db"], boots, **sleeper())
    assert fleet.check()["verdict"] == "pass"


def test_what_chance_gives_among_many_machines_is_no_alarm(fleet, pevctl):
    """Each machine has three slow boots somewhere. On two they are the last three."""
    unlucky = ["web5", "web6"]
    for name in hosts("web", 60):
        slow = random.Random(name).sample(range(12, 15) if name in unlucky else range(14), 3)
        for i in range(15):
            fleet.add([name], 1, **(sleeper() if i in slow else {}))

    assert pevctl.run("check", "fleet/web5").returncode == EXITS["regression"]
    result = fleet.check()
    assert (result["verdict"], result["findings"]) == ("pass", [])
    assert [item["hostname"] for item in result["groups"][0]["unconfirmed"]] == unlucky


def test_a_kind_with_too_little_history_does_not_pass(fleet):
    fleet.add(["web"], 12)
    fleet.add(["rare"], 4, product="Board")
    result = fleet.check()
    assert (result["verdict"], verdicts(result)) == ("inconclusive",
                                                     {"PC": "pass", "Board": "inconclusive"})


def test_a_machine_is_of_the_kind_of_its_latest_boot(fleet):
    fleet.add(["a", "b"], 2, product="Board", pace=0.3)
    fleet.add(["a", "b"], 11)
    result = fleet.check()
    assert (verdicts(result), result["left_out"]["unlike"]) == ({"PC": "pass"}, 4)


def unwatched(ms):
    return {"events": {**record()["events"],
                       "syncs": event("s", source="perf", gaps=[[0, 3000 * MS, (3000 + ms) * MS]])}}


@pytest.mark.parametrize("history", [2, 20])
@pytest.mark.parametrize("old, new, judged", [("fleet", "fleet", 1), ("old", "new", 3)])
def test_gaps_are_shown_with_the_machines_whose_judged_boots_have_them(fleet, history, old, new,
                                                                       judged):
    fleet.add(hosts("web", 6), history, old)
    fleet.add(["db"], history, old, product="Board")
    fleet.add(["web0"], 1, old, **unwatched(100))
    fleet.add(hosts("web", 5), judged, new)
    fleet.add(["web5"], judged, new, **unwatched(500))
    fleet.add(["db"], judged, new, product="Board", **unwatched(300))
    gap, = fleet.check()["gaps"]

    # Machines with a short history are lent each other's latest boots.
    before = 500 if (old, history) == ("fleet", 2) else 100
    assert (gap["name"], gap["before_ns"], gap["after_ns"]) == ("syncs", before * MS, 500 * MS)
    assert machines(gap) == ["db", "web5"]
    assert (f"  syncs, so its count is too low: {before}.000 ms -> 500.000 ms, on web5, db\n"
            in fleet.run().stdout)


def test_budgets_and_the_deadline_hold_for_each_machine(fleet, home):
    (home / "conf").write_text("[Budget]\nUnit=u3.* 1s\nCount=sched_switch 332\n")
    fleet.add(hosts("web", 3), 1)
    fleet.add(["slow1", "slow2"], 1, **sleeper())
    fleet.add(["stuck"], 1, product="Board", end="deadline",
              units=[unit("hang.service", 3100, None)])
    result = fleet.check()

    assert {item["culprit"]: machines(item) for item in result["findings"]} == {
        "hang.service": ["stuck"], "u3.service": ["slow1", "slow2"],
        "sched_switch": sorted(fleet.ids)}
    assert result["findings"][0]["candidate_ns"] > 2000 * MS and result["findings"][0]["unfinished"]
    assert {item["name"]: len(item["machines"]) for item in result["budgets"]} == {
        "u3.service": 2, "sched_switch": 6}


@pytest.mark.parametrize("old, new", [
    ((["a"], 20), (["a"], 3)),
    ((["golden"], 20), (["other"], 3)),
    ((hosts("old", 20), 1), (hosts("new", 3), 1)),
    ((hosts("web", 15), 1), (hosts("web", 15), 1)),
    ((["golden"], 12), (hosts("web", 150), 1)),
], ids=["same", "another", "fresh-ids", "one-each", "golden"])
def test_each_kind_is_held_against_the_same_kind_of_the_baseline(fleet, old, new):
    fleet.add(*old, folder="old")
    fleet.add(*old, folder="old", product="Board", pace=3)
    fleet.add(["gone"], 2, folder="old", product="Retired")
    fleet.add(*new, folder="new", **sleeper())
    fleet.add(*new, folder="new", product="Board", pace=3)
    fleet.add(["first"], 1, folder="new", product="Novel")
    result = fleet.check()

    assert verdicts(result) == {"PC": "regression", "Board": "pass", "Novel": "inconclusive"}
    first, = result["findings"]
    assert (first["culprit"], first["stack"]["task"]) == ("u3.service", "sleep")
    assert machines(first) == sorted(new[0])


def test_of_machines_that_are_judged_together_only_the_slow_ones_are_named(fleet):
    fleet.add(["golden"], 20, folder="old")
    fleet.add(hosts("slow", 9), 1, folder="new", **sleeper())
    fleet.add(hosts("fast", 3), 1, folder="new")
    fleet.add(["first"], 1, folder="new", product="Novel")
    first, = fleet.check()["findings"]
    assert (first["confirmed"], machines(first)) == (True, hosts("slow", 9))


def test_one_machine_or_one_kind_against_a_baseline_is_an_ordinary_check(fleet, pevctl):
    fleet.add(["a"], 12, folder="old")
    fleet.add(["b", "c"], 2, folder="new")
    for arguments in (["old"], ["-D", "."], ["--baseline", "old", "new"]):
        result = json.loads(pevctl.run("check", "--json", *arguments).stdout)
        assert "groups" not in result and result["candidates"]


def test_torn_records_are_named_once_and_copies_count_once(fleet, home):
    good = fleet.add(["a", "b"], 12)
    (home / "fleet/copy.tar").write_bytes(good.read_bytes())
    for name, cut in [("early", 40), ("late", -1100)]:
        torn = fleet.add([name], 1)
        torn.write_bytes(torn.read_bytes()[:cut])
    result = fleet.check()

    assert (result["verdict"], result["n_boots"]) == ("pass", 24)
    assert result["left_out"]["unreadable"] == 2
    assert [line.split("/")[1] for line in fleet.warnings.splitlines()] == ["early", "late"]


def test_a_record_with_a_bad_checksum_gives_no_finding(fleet):
    fleet.add(["a", "b"], 12)
    path = fleet.add(["b"], 1, **sleeper())
    path.write_bytes(tables.with_changed_bit(path.read_bytes(), "owners"))
    result = fleet.check()
    assert (result["findings"], result["left_out"]["unreadable"]) == ([], 1)
    assert path.name in fleet.warnings and "damaged" in fleet.warnings


@pytest.mark.parametrize("suffix, pack", [
    (".json", lambda boot: json.dumps(boot, indent=1).encode()),
    (".json.gz", lambda boot: gzip.compress(json.dumps(boot).encode())),
    (".json.gz", lambda boot: gzip.compress(json.dumps(boot, sort_keys=True, indent=0).encode())),
], ids=["plain", "one-line", "sorted"])
def test_any_layout_and_any_names_are_read_in_the_order_of_the_clock(fleet, home, suffix, pack):
    (home / "fleet").mkdir()
    for name, how in [("a", {})] * 20 + [('b"}\\', {})] * 20 + [('b"}\\', sleeper())] * 3:
        boot = fleet.boot(name, **how)
        (home / f"fleet/{fleet.n * 37 % 101}{suffix}").write_bytes(pack(boot))
    first, = fleet.check()["findings"]
    assert (first["culprit"], machines(first)) == ("u3.service", ['b"}\\']) and first["confirmed"]


@pytest.fixture
def mixed(fleet):
    """A regression with a suspect beside it, a pass and too little history."""
    fleet.add(hosts("web", 3), 20)
    fleet.add(["web0", "web1"], 3, **sleeper(HOSTILE))
    fleet.add(["web2"], 1, initcalls=[initcall("new_init", 850, 400, 395)])
    fleet.add(["a", "b"], 11, product="<Board> # TODO")
    fleet.add(["rare"], 1, product="Rare")
    return fleet


def test_junit_and_tap_have_a_test_for_each_finding_and_each_other_group(mixed, home):
    suite, = ElementTree.fromstring(mixed.run("--format", "junit").stdout)
    failed, passed, skipped = suite.iter("testcase")
    assert [suite.get(key) for key in ("tests", "failures", "skipped")] == ["3", "1", "1"]
    assert failed.get("name") == HOSTILE and "web1" in failed.find("failure").text
    assert "<Board>" in passed.get("name") and len(passed) == 0
    assert "Too little" in skipped.find("skipped").get("message")

    (home / "fleet.tap").write_text(mixed.run("--format", "tap").stdout)
    said = subprocess.run(["prove", "--exec", "cat", home / "fleet.tap"], capture_output=True,
                          text=True).stdout
    assert "Tests: 3 Failed: 1" in said and "Parse errors" not in said and "TODO" not in said


def test_the_text_says_where_each_finding_is_and_how_each_group_stands(mixed):
    text = mixed.run().stdout
    assert text.startswith("regression: Of 3 groups, 1 has a regression.\n")
    assert "  On 2 machines of group 1: web" in text
    assert "  Suspected on 1 machine of group 1: web2.\n" in text
    assert "\nGroup 3: inconclusive. Too little history" in text


def test_a_machines_regression_lasts_until_it_is_accepted(fleet, pevctl, home):
    fleet.add(hosts("pc", 4), 25)
    fleet.add(["pc1"], 40, **sleeper())
    first = fleet.check()["findings"][0]
    assert (first["culprit"], first["confirmed"], machines(first)) == ("u3.service", True, ["pc1"])

    (home / "fleet/pc1").chmod(0o777)
    pevctl("accept", "-D", "fleet/pc1", -20)
    assert fleet.check()["verdict"] == "pass"


def test_a_slowdown_that_was_just_accepted_is_not_found_again_through_peers(fleet, pevctl, home):
    fleet.add(hosts("pc", 4), 25)
    fleet.add(["pc1"], 3, **sleeper())
    assert fleet.check()["verdict"] == "regression"

    (home / "fleet/pc1").chmod(0o777)
    pevctl("accept", "-D", "fleet/pc1", -2)
    assert fleet.check()["findings"] == []


def test_a_machine_that_drifts_is_named(fleet):
    fleet.add(hosts("pc", 4), 25)
    for step in range(1, 81):
        fleet.add(["pc2"], 1, pace=1.01**step)
    result = fleet.check()
    assert (result["verdict"], machines(result["findings"][0])) == ("regression", ["pc2"])


def test_a_budget_must_name_what_some_machine_has_had(fleet, home):
    fleet.add(hosts("pc", 4), 12)
    fleet.add(["pc3"], 1, units=[unit("rare.service", 6000, 1)])
    (home / "conf").write_text("[Budget]\nUnit=rare 1s\n")
    assert (fleet.check()["verdict"], fleet.check()["unused_budgets"]) == ("pass", [])

    (home / "conf").write_text("[Budget]\nUnit=raer 1s\n")
    result = fleet.check()
    assert result["verdict"] == "inconclusive" and "raer.service" in result["reason"]


def test_an_empty_baseline_is_an_error_for_a_fleet_too(fleet, home):
    fleet.add(["pc"], 3, "new")
    fleet.add(["board"], 3, "new", product="Board")
    (home / "old").mkdir()
    done = fleet.run()
    assert done.returncode == 2 and "holds no record" in done.stderr


def test_a_machine_that_became_slow_early_is_a_regression_as_it_is_alone(fleet):
    fleet.add(hosts("pc", 3), 20)
    fleet.add(["new"], 7)
    fleet.add(["new"], 13, **sleeper())
    first = fleet.check()["findings"][0]
    assert (first["culprit"], first["confirmed"], machines(first)) == ("u3.service", True, ["new"])


@pytest.mark.parametrize("slow", [0, 1, 2, 3, 9])
@pytest.mark.parametrize("how", [sleeper(), {"pace": 1.3}], ids=["unit", "everything"])
def test_a_machine_gets_the_verdict_and_the_figures_that_it_gets_alone(fleet, pevctl, slow, how):
    fleet.add(hosts("pc", 3), 25)
    fleet.add(["pc1"], slow or 1, **(how if slow else {}))
    alone = json.loads(pevctl.run("check", "--json", "--config", "conf", "fleet/pc1").stdout)
    result = fleet.check()

    assert result["verdict"] == alone["verdict"] and bool(alone["findings"]) == bool(slow)
    assert [{key: finding[key] for key in own} for finding, own
            in zip(result["findings"], alone["findings"], strict=True)] == alone["findings"]
