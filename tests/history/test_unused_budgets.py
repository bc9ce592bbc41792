# SPDX-License-Identifier: GPL-2.0
"""A budget that holds for nothing does not pass unseen."""

import pytest

from histories import History
from recording import initcall, unit


@pytest.fixture
def history(pevctl, home):
    history = History(pevctl, home)
    history.add(1, units=[unit("once.service", 6000, 5)],
                initcalls=[initcall("init", 3400, 5, 5, "userspace", module="usb_once")])
    history.add(30, units=[unit("var-my\\x2dlog.mount", 6000, 50)])
    return history


def check(history, budget, *arguments):
    history.config.write_text(f"[Budget]\n{budget}\n")
    return history.check(*arguments)


@pytest.mark.parametrize("typed, name", [("u3", "u3.service"),
                                         ("/var/my-log", "var-my\\x2dlog.mount")])
def test_a_units_name_is_completed(history, typed, name):
    result = check(history, f"Unit={typed} 1ms")
    assert ([budget["name"] for budget in result["budgets"]], result["unused_budgets"]) == (
        [name], [])


@pytest.mark.parametrize("options", [[], ["--budgets-only"], ["--baseline", "boots"]])
@pytest.mark.parametrize("budget, name", [
    ("Unit=dbsu 1s", "dbsu.service"), ("Count=sched_proces_fork 10", "sched_proces_fork"),
    ("Initcall=pci_innit 1s", "pci_innit"), ("Module=usb-onse 1s", "usb_onse")])
def test_a_name_that_no_boot_has_had_is_inconclusive(history, budget, name, options):
    history.config.write_text(f"[Budget]\n{budget}\n")
    result = history.check(*options)
    assert result["verdict"] == "inconclusive" and f"names {name}," in result["reason"]
    assert [(item["name"], item["why"]) for item in result["unused_budgets"]] == [(name, "never")]


@pytest.mark.parametrize("options", [[], ["--budgets-only"]])
@pytest.mark.parametrize("budget, why", [
    ("Unit=nfs-* 1s", "absent"), ("Unit=once 1ms", "absent"), ("Module=usb-once 1ms", "absent"),
    ("Count=cycles 10", "unavailable"), ("Count=mce_record 0", "unavailable")])
def test_any_other_budget_that_matches_nothing_is_only_listed(history, budget, why, options):
    result = check(history, budget, *options)
    assert result["verdict"] == "pass"
    assert [item["why"] for item in result["unused_budgets"]] == [why]


def test_a_stock_kernel_has_no_initcall_to_mistype(history):
    history.add(11, mode="stock", unavailable={"builtin_initcalls": "it needs the patches"})
    result = check(history, "Initcall=pci_init 1ms")
    assert (result["verdict"], result["unused_budgets"][0]["why"]) == ("pass", "unavailable")


def test_a_mistyped_budget_hides_no_broken_one_and_is_in_the_text(history):
    assert check(history, "Unit=u3 1ms\nUnit=dbsu 1s")["verdict"] == "regression"
    text = history.pevctl.run("check", "--config", "conf", "boots").stdout
    assert "Unused budgets:\n  unit dbsu.service: no boot has had it\n" in text


@pytest.mark.parametrize("content", [None, b"", b"not a record"])
def test_a_baseline_that_holds_no_record_is_an_error(history, home, content):
    (home / "cache").mkdir()
    if content is not None:
        (home / "cache/1.json.gz").write_bytes(content)
    for command in ["check"], ["report", "-o", "page.html"]:
        assert "The baseline cache holds no record" in history.pevctl.error(
            *command, "--baseline", "cache", "boots")
