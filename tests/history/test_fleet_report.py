# SPDX-License-Identifier: GPL-2.0
"""A fleet's report in a real browser."""

from recording import initcall
from reporting import HOSTILE
from test_check_verdicts import sleeper
from test_fleet_check import Fleet, hosts, unwatched


def test_an_overview_leads_to_the_boots_behind_each_finding(show, pevctl, home):
    fleet = Fleet(pevctl, home)
    fleet.add(hosts("web", 3), 20)
    fleet.add(["web0", "web1"], 3, **sleeper())
    fleet.add(["web2"], 3, initcalls=[initcall("new_init", 850, 400, 395)])
    fleet.add([HOSTILE], 11, product="Board", **unwatched(500))
    page = show("fleet")

    assert page.text(".fleet header .verdict") == "regression Of 2 groups, 1 has a regression."
    assert [sorted(text.split(", ")) for text in page.texts(".causes .machines")] == [
        ["web0", "web1"], ["web2"]]
    assert page.texts(".kinds .verdict strong") == ["regression", "pass"]
    assert "syncs was not watched for up to 500.000 ms of a judged" in page.text(".fleet .gaps")
    assert page.texts(".fleet .gaps .machines") == [HOSTILE]

    _, first, second, third = page.texts("h1")
    assert first[:-1].endswith(" web") and second.endswith(" web2") and third.endswith(HOSTILE)
    assert page.texts("article:not(.fleet) .finding h3 .literal") == ["u3.service", "new_init"]

    page.press(".causes li:nth-child(2)", "Show the boots")
    assert abs(page.each("article", "e.getBoundingClientRect().top")[2]) < 1
    assert f"{2:032x}" not in (home / "page.html").read_text()
