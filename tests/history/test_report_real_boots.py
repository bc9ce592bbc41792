# SPDX-License-Identifier: GPL-2.0
"""The report of real records in a real browser, against what those records hold."""

import re
import statistics

import pytest

from recording import PHASES, REAL_RECORDS, load, save
from reporting import real_comparison, spelled

SLEEPER = "systemd-tmpfiles-setup.service"


def records(case):
    return [load(path) for path in sorted((REAL_RECORDS / case).iterdir())]


def unit_of(made, name, phase="userspace"):
    [found] = [u for u in made["units"] if (u["name"], u["phase"]) == (name, phase)]
    return found


def test_the_figures_of_real_boots_are_those_in_their_records(show, home):
    def length(made, name):
        return next(p["end_ns"] - p["start_ns"] for p in made["phases"] if p["name"] == name)

    def planted(made):
        return next(i for i, call in enumerate(made["initcalls"])
                    if call["name"] == "pev_delay_init" and "module" not in call)

    def sampled(made):
        clock, call = made["profile"]["events"].index("cpu_clock"), planted(made)
        return sum(row[7] for row in made["profile"]["samples"]
                   if (row[0], row[6]) == (clock, call))

    page = show(*real_comparison(home, "busy-initcall"))
    slow = records("busy-initcall")

    assert page.texts(".finding h3 bdi")[0] == "pev_delay_init"
    assert page.texts(".total strong")[1:] == \
        [spelled(statistics.median(length(made, name) for made in slow)) for name in PHASES]
    assert page.texts(".flame .sum strong")[0] == spelled(statistics.mean(map(sampled, slow)))
    assert "pev_delay_spin" in page.names(".flame .more3.marked")
    assert page.hover(page.find(".timeline .item.culprit"))["Duration"] == \
        spelled(slow[-1]["initcalls"][planted(slow[-1])]["duration_ns"])

    page.press(".blame .userspace", "Show all")
    shown = {row[0].lstrip("*"): row[3] for row in page.table(".blame .userspace tr")[1:]}
    assert shown.items() >= {u["name"]: spelled(u["duration_ns"]) for u in slow[-1]["units"]
                             if u["phase"] == "userspace" and u["duration_ns"]}.items()


@pytest.mark.parametrize("n", [0, 1])
def test_the_switch_of_root_has_its_figures_or_unknown(show, home, n):
    name, made = "initrd-switch-root.service", records("burning-initramfs-unit")[n]
    stored = [unit_of(made, name, "initrd")[f"{key}_ns"]
              for key in ("running", "waiting", "blocked")]
    expected = [f"≥ {spelled(ns)}" if ns else "unknown" for ns in stored]
    assert stored.count(0) == (1, 3)[n]

    page = show(save(home / "one.json.gz", made))
    assert [row[-3:] for row in page.table(".blame .initrd tr") if row[0] == name] == [expected]
    tip = page.hover(page.item(".timeline", name))
    assert [tip[state] for state in ("Running", "Waiting for a CPU", "Asleep")] == expected


def test_the_flame_graph_compares_with_the_last_boots_that_have_stacks(show, home):
    def means(event, is_wanted):
        def total(profile):
            names = profile["names"]
            return sum(row[7] for row in profile["samples"] if profile["events"][row[0]] == event
                       and is_wanted(PHASES[row[1]], names[row[3]], names[row[4]]))

        return [statistics.mean(map(total, side)) for side in sides]

    baseline = [made.get("profile") for made in records("unchanged")]
    assert not any(baseline[-5:])
    sides = [list(filter(None, baseline))[-5:],
             [made["profile"] for made in records("sleeping-unit")]]
    before, after = means("off_cpu", lambda phase, _, unit: (phase, unit) == ("userspace", SLEEPER))

    page = show(*real_comparison(home, "sleeping-unit"))
    assert "a baseline of 40" in page.text(".compared")
    assert page.text(".flame .sum") == (
        f"{spelled(after)} asleep, over all tasks (mean of 3 boots), against {spelled(before)} in "
        f"the baseline (mean of the last 5 boots with stacks): +{spelled(after - before)}.")
    assert "do_nanosleep" in page.names(".flame .more3.marked")

    # The finding's stack has the size of its innermost frame in the graph.
    rise = page.hover(page.each(".flame .item.marked", "e")[-1])["Change"]
    size = re.search(r"asleep for (.*) more", page.text(".stack p"))[1]
    assert rise == f"+{size} (new)"

    page.press(".flame", "running")
    page.select(".flame", "whole boot")
    before, after = means("cpu_clock", lambda _, task, __: task == "systemd-tmpfile")
    assert 1.1 < after / before < 4 / 3
    assert page.hover(page.find(".flame .more1[aria-label=systemd-tmpfile]")).items() >= \
        {"Baseline's mean": spelled(before), "Candidates' mean": spelled(after)}.items()


def test_each_figure_of_a_culprit_says_which_it_is(show, home):
    before, times = [[unit_of(made, SLEEPER)["duration_ns"] for made in records(case)]
                     for case in ("unchanged", "sleeping-unit")]
    usual, median, last = map(spelled,
                              (statistics.median(before), statistics.median(times), times[-1]))
    assert median != last

    page = show(*real_comparison(home, "sleeping-unit"))
    assert re.fullmatch(f".* took {median}, not {usual} .* Median of 3 boots.",
                        page.text(".finding > summary"))
    assert page.facts(".finding").items() >= \
        {"Baseline's median": usual, "Candidates' median": median, "Last boot": last}.items()
    assert page.text(".timeline .item.culprit .figure").startswith(f"{last} in this boot")
    assert page.hover(page.find(".timeline .item.culprit")).items() >= \
        {"Duration": last, "Candidates' median": median}.items()
    assert "in the last boot's" in page.texts("#tip .note")[0]
    assert page.texts(".blame > .note")[0].startswith("The last boot")
    assert page.table(".blame tr.culprit")[0][3] == last


@pytest.mark.parametrize("case, state", [
    ("sleeping-unit", "asleep"), ("sleeping-initcall", "asleep"), ("forking-unit", "running")])
def test_each_state_has_one_name(show, pevctl, home, case, state):
    arguments = real_comparison(home, case)
    page = show(*arguments)
    assert page.texts(".finding h3")[0].endswith(f": it was {state}.")

    texts = [pevctl.run("check", *arguments).stdout, page.find("article").text]
    for selector in (".timeline .item.culprit", ".timeline .item.critical", ".trend .item"):
        assert page.hover(page.find(selector))
        texts += page.texts("#tip :is(p, dt)")
    for label in ("asleep", "running"):
        page.press(".flame", label)
        for scope in ("kernel phase", "whole boot"):
            page.select(".flame", scope)
            texts += page.texts(".flame :is(.sum, .notes)")
    others = r"\b(waited|slept|sleeps|sleeping|blocked|off_cpu|runnable|waiting(?! for a CPU))\b"
    assert re.findall(others, "\n".join(texts), re.I) == []
