# SPDX-License-Identifier: GPL-2.0
"""The real store, units and journal, with a history that is made from the running boot's record."""

import json

import pytest

from booting import BOOTS, failed_units
from driving import eventually, journal, pevctl, python

CONFIG = "/run/pevd/pevd.conf.d/verdicts.conf"
GOOD, SLOW = 14, 12
WARNING, INFO = "4", "6"


def check(guest, arguments=""):
    return json.loads(guest.run(f"pevctl check --json {arguments}", check=False).stdout)


@pytest.fixture(scope="module")
def regressed(plain):
    """early.service burns 3 s in this boot and in the last ones, but it did not in the first."""
    # Other tests in this guest run commands that are meant to fail.
    plain.run("systemctl reset-failed 'run-*.service'")
    plain.run(f"mkdir -p {BOOTS} $(dirname {CONFIG}); pevctl record -o /run/this.json.gz")
    python(plain, f"""
        import gzip
        boot = json.load(gzip.open("/run/this.json.gz"))
        del boot["profile"], boot["recorded"]
        boot["initcalls"] = boot["initcalls"][:20]
        slow = boot["units"]
        good = [unit for unit in slow if unit["name"] != "early.service"]
        for n in range(1, {GOOD + SLOW} + 1):
            boot.update(boot_id=f"{{n:032x}}", units=good if n <= {GOOD} else slow)
            with gzip.open(f"{BOOTS}/{{n:08}}-{{n:032x}}.json.gz", "wt", 1) as file:
                file.write(json.dumps(boot))
        print(0)""")
    plain.run(f"printf '[History]\\nMaxRecords=5\\n' >{CONFIG}; pevctl record")
    yield plain
    plain.run(f"rm -r {BOOTS} {CONFIG} /run/this.json.gz")


def test_a_regression_outlasts_the_records_and_is_a_warning_once(regressed):
    regressed.run("systemctl start pevd-check; systemctl start pevd-check")
    matches = "PEVD_KIND=regression PEVD_CULPRIT=early.service"
    entries = eventually(regressed, lambda: (found := journal(regressed, matches))[1:] and found)

    assert [(entry["PRIORITY"], entry.get("PEVD_REPEAT"), entry["PEVD_CULPRIT"],
             int(entry["PEVD_SINCE_BOOT_ID"], 16)) for entry in entries] == [
        (WARNING, None, "early.service", GOOD + 1), (INFO, "1", "early.service", GOOD + 1)]
    assert len(regressed.run(f"ls {BOOTS}").stdout.split()) == 5
    assert failed_units(regressed) == []


def test_copies_change_nothing_and_a_mistyped_budget_does_not_pass(regressed):
    regressed.run(f"""
        cd {BOOTS}; files=(*); cp ${{files[0]}} good.tar
        pevctl show ${{files[-1]}} >last.json
        printf '[Budget]\\nUnit=early 1h\\nCount=sched_proces_fork 10\\n' >/run/this.conf""")
    budgets = check(regressed, "--budgets-only --config /run/this.conf")
    regressed.run("rm /run/this.conf")

    assert [boot["offset"] for boot in pevctl(regressed, "boots")["boots"]] == [-4, -3, -2, -1, 0]
    assert (budgets["verdict"], [budget["name"] for budget in budgets["unused_budgets"]]) == (
        "inconclusive", ["sched_proces_fork"])


def test_once_it_is_accepted_it_is_no_regression(regressed):
    running = regressed.run("tr -d - </proc/sys/kernel/random/boot_id").stdout.strip()
    assert pevctl(regressed, "accept")["boot_id"] == running
    result = check(regressed)
    assert (result["verdict"], result["accepted"]) == ("inconclusive", running)
