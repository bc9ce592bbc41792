# SPDX-License-Identifier: GPL-2.0
"""The report in a real browser."""

import json
import re

import pytest
from selenium.webdriver.common.keys import Keys

from recording import MS, PHASES, event, initcall, phases, profile, record, save, unit
from reporting import HOSTILE, boot, comparison, large_boot, regression, spelled


def flame_shares(page):
    boxes = page.boxes(".flame .item")
    return {name: round((width + 1) / (boxes["all"][1] + 1), 2)
            for name, (_, width) in boxes.items()}


def test_the_summary_has_the_verdict_the_finding_and_the_system(page):
    assert page.text(".verdict") == "regression Slower than the baseline, beyond its noise."
    assert page.texts(".total strong") == ["9.032 s", "1.010 s", "2.000 s", "6.022 s"]
    assert page.text(".total.userspace :last-child") == "baseline 4.011 s (+2.011 s)"
    assert page.text(".finding h3") == \
        "The unit net.service took 3.500 s, not 1.500 s (+2.000 s): it was asleep."
    assert page.texts(".stack li") == ["do_nanosleep", "net.service", "main"]
    assert page.texts(".changes li") == ["command line: added debug"]
    assert page.facts(".system").items() >= {
        "Kernel": "6.12.2 #1 SMP", "Command line": "root=/dev/vda quiet debug",
        "CPUs": "2 × Some CPU", "Machine": "Some PC, x86_64, 1,024 MiB"}.items()


def test_the_timeline_places_marks_and_describes_its_rows(page):
    bands = dict(zip(PHASES, page.each(".timeline .band rect", "e.getBBox().x")))
    scale = (bands["userspace"] - bands["initrd"]) / 2000
    bars = {name: (round((x - bands["kernel"]) / scale) - 10, round(width / scale))
            for name, (x, width) in page.boxes(".timeline .item", ".bar").items()}
    assert bars.pop("simple.service")[0] == 6600
    assert bars == {"pci_init": (100, 300), "acpi_init": (400, 200), "mount.service": (1500, 1000),
                    "udev.service": (3500, 1000), "loop": (3600, 100), "net.service": (5000, 3500)}
    assert page.names(".timeline .item.critical") == ["mount.service", "net.service"]
    assert page.names(".timeline .item.culprit") == ["net.service"]
    assert page.hover(page.item(".timeline", "net.service")) == {
        "Start": "5.000 s", "In the kernel's log": "[5.050000]", "Duration": "3.500 s",
        "Baseline's median": "1.500 s", "Candidates' median": "3.500 s", "Running": "5.000 ms",
        "Waiting for a CPU": "1.000 ms", "Asleep": "3.494 s"}


def test_the_timeline_zooms_to_a_phase_a_row_and_a_dragged_span(page):
    page.press(".timeline", "kernel")
    assert page.names(".timeline .item") == ["pci_init", "acpi_init"]
    before = page.boxes(".timeline .item", ".bar")["pci_init"][1]

    page.item(".timeline", "pci_init").click()
    assert page.boxes(".timeline .item", ".bar")["pci_init"][1] == \
        pytest.approx(before * 1010 / 600)

    page.keys(Keys.ESCAPE)
    page.actions().drag_and_drop_by_offset(page.find(".band.initrd rect"), 20, 0).perform()
    assert page.names(".timeline .item") == ["mount.service"]

    page.press(".finding", "Show on the timeline")
    assert page.texts(".timeline [aria-pressed=true]") == ["userspace"]
    assert page.focused() == "net.service"


def test_a_large_boot_shows_its_longest_owners_and_the_rest_on_request(show_one):
    page = show_one(large_boot())
    shown = page.names(".timeline .item")
    assert len(shown) < 40 and {"unit-299.service", "init_499"} <= set(shown)

    page.select(".timeline", "all")
    assert page.text(".timeline .shown") == "1,800 of 1,800 in view"
    page.press(".timeline", "userspace")
    page.find(".timeline input").send_keys("t-7.s")
    assert page.names(".timeline .item") == ["unit-7.service"]

    # What the page has no room for still has its width.
    assert page.text(".flame .sum").startswith(spelled(sum(MS + i for i in range(12_000))))
    assert "The 8,006 narrowest frames" in page.text(".flame .notes")
    assert sum(page.each(".flame .rest rect", "e.getBBox().width + 1")) == \
        pytest.approx(page.boxes(".flame .item")["all"][1] * 2 / 3, rel=0.01)


def test_the_blame_adds_up_and_can_be_sorted(page):
    assert page.table(".blame .userspace tr") == [
        ["userspace", "6.023 s", ""],
        ["*net.service", "3.500 s", "58.1%", "3.500 s", "+2.000 s", "5.000 ms", "1.000 ms",
         "3.494 s"],
        ["udev.service", "900.000 ms", "14.9%", "1.000 s", "0", "400.000 ms", "50.000 ms",
         "550.000 ms"],
        ["module loop for udev.service", "100.000 ms", "1.7%", "100.000 ms", "0", "90.000 ms",
         "", ""],
        ["simple.service", "0", "0.0%", "0", "0", "300.000 ms", "20.000 ms", "80.000 ms"],
        ["remainder", "1.523 s", "25.3%", "", "", "", "", ""]]

    page.press(".blame", "Running")
    assert page.texts(".blame .userspace th")[1:3] == ["udev.service", "simple.service"]


def test_the_trend_has_each_boot_the_culprit_and_the_changes(page):
    def heights(selector):
        return page.each(selector, "e.getBBox().height")

    assert page.names(".trend .chart:has(.kernel) .candidate.item") == \
        ["b0000015", "b0000016", "b0000017"]
    assert [round(2000 * a / b) for a, b in
            zip(heights(".trend .bar.userspace"), heights(".trend .bar.initrd"))] == \
        [4000 + n + 2000 * (n > 20) for n in range(1, 24)]

    own = heights(".trend .bar:is(.usual, .culprit)")
    assert [round(1500 * height / own[0]) for height in own] == [1500] * 20 + [3500] * 3
    assert page.texts(".marks li") == ["1From boot b000000b · kernel: 6.12.1 -> 6.12.2",
                                       "2From boot b0000015 · command line: added debug"]
    columns = page.each(".trend .chart:has(.kernel) .item", "e.getCTM().e")
    assert page.each(".trend .chart:has(.kernel) .change line", "e.getBBox().x") == \
        pytest.approx([columns[10], columns[20]])
    assert page.hover(page.item(".trend", "b0000003"))["userspace"] == "4.003 s"


def test_the_flame_graph_opens_on_the_culprit_and_switches_event_and_scope(page):
    assert page.text(".flame .sum") == (
        "3.494 s asleep, over all tasks (mean of 3 boots), against 1.494 s in the baseline "
        "(mean of the last 5 boots): +2.000 s.")
    assert page.names(".flame .item.marked") == ["net", "main", "net.service", "do_nanosleep"]

    page.select(".flame", "kernel phase")
    assert page.text(".flame .sum") == \
        "Unknown: time asleep was collected from 1.100 s on, after the kernel phase."
    page.press(".flame", "running")
    assert page.names(".flame .item") == ["all", "swapper/0", "kernel_init", "pci_init"]

    page.press(".finding", "Show its stacks")
    assert flame_shares(page)["do_nanosleep"] == 0.57


def test_a_frame_has_the_candidates_width_and_its_changes_colour(page):
    page.press(".flame", "running")
    page.select(".flame", "whole boot")
    assert flame_shares(page).items() >= {"parse": 0.5, "log": 0.1, "pci_init": 0.28}.items()
    assert page.hover(page.item(".flame", "parse")) == {
        "Candidates' mean": "500.000 ms", "Baseline's mean": "200.000 ms",
        "Change": "+300.000 ms (+150.0%)", "Of the whole": "50.0%"}

    key = dict(page.each(".flame .swatch",
                         "[getComputedStyle(e).backgroundColor, e.parentNode.textContent]"))
    fills = dict(page.each(".flame .item",
                           "[e.getAttribute('aria-label'), getComputedStyle(e.firstChild).fill]"))
    assert [key[fills[name]] for name in ("parse", "udevd", "pci_init", "log")] == \
        ["over twice, or new", "10% more", "about the same", "half or less"]

    assert page.texts(".vanished li") == ["50.000 ms scan in udevd, called by main"]
    assert "scan" not in flame_shares(page)
    page.select(".flame", "baseline")
    assert flame_shares(page)["scan"] == 0.06


def test_the_flame_graph_zooms_and_searches(page):
    page.press(".flame", "running")
    page.select(".flame", "whole boot")
    page.find(".flame input").send_keys("main|log")
    assert page.text(".flame .matched") == "Matched 72.0%"
    assert sorted(page.names(".flame .match")) == ["log", "main", "main"]

    page.item(".flame", "udevd").click()
    assert flame_shares(page) == {"all": 1, "udevd": 1, "main": 1, "log": 0.17, "parse": 0.83}
    page.press(".flame", "Reset zoom")
    assert flame_shares(page)["udevd"] == 0.6


@pytest.mark.parametrize("name", ["light", "dark"])
def test_a_search_colours_its_matches_and_no_other_frame(page, scheme, name):
    def fills():
        return dict(page.each(
            ".flame .item", "[e.getAttribute('aria-label'), getComputedStyle(e.firstChild).fill]"))

    scheme(name)
    page.press(".flame", "running")
    page.select(".flame", "whole boot")
    before = fills()
    page.find(".flame input").send_keys("parse|log|pci_init")
    changed = dict(fills().items() - before.items())
    assert set(changed) == {"parse", "log", "pci_init"}
    assert len(set(changed.values())) == 1 and changed["log"] not in before.values()


@pytest.mark.parametrize("pattern, matched", [
    ("udevd", "100.0% of this zoom, and 60.0%"), ("log", "0.0% of this zoom, and 10.0%")])
def test_a_search_counts_the_callers_of_a_zoomed_frame(page, pattern, matched):
    page.press(".flame", "running")
    page.select(".flame", "whole boot")
    page.item(".flame", "parse").click()
    page.find(".flame input").send_keys(pattern)
    assert page.text(".flame .matched") == f"Matched {matched} of the whole"


@pytest.mark.parametrize("pattern", ["Journal", "^SYSTEMD-j", "Journald ("])
def test_a_search_ignores_case_and_never_rounds_a_match_to_nothing(show_one, pattern):
    name = "systemd-journald (early)"
    page = show_one(record(
        units=[unit(name, 4000, 100), unit("other.service", 4000, 100)],
        profile=profile(("cpu_clock", "userspace", [name, "main"], "[none]", 0, MS),
                        ("cpu_clock", "userspace", "other;main", "[none]", 0, 9000 * MS))))
    page.find(".flame input").send_keys(pattern)
    assert page.text(".flame .matched") == "Matched under 0.1%"
    page.find(".timeline input").send_keys(pattern)
    assert page.names(".timeline .item") == [name]


def test_a_baseline_without_stacks_is_not_called_missing_nor_the_whole_time_a_rise(show, home):
    page = show(*comparison(home, [{**boot(n), "profile": {}} for n in range(1, 21)],
                            [boot(n, True) for n in range(21, 24)]))
    assert "a baseline of 20" in page.text(".compared")
    assert page.text(".flame .sum").endswith(
        "The baseline has 20 boots, but no such stacks to compare with.")
    assert page.text(".stack p") == \
        "Where the task net was asleep for 2.000 s in all (mean), innermost first:"


def test_the_keyboard_reaches_and_works_the_charts(page):
    page.find(".timeline input").send_keys(Keys.TAB, Keys.DOWN)
    assert page.focused() == "acpi_init"
    assert page.facts("#tip:not([hidden])")["Duration"] == "200.000 ms"
    page.keys(Keys.TAB)
    assert page.browser.switch_to.active_element.text.endswith("Share")

    page.find(".flame input").send_keys(Keys.TAB, Keys.DOWN, Keys.DOWN, Keys.DOWN, Keys.RIGHT)
    page.keys(Keys.ENTER)
    assert (page.focused(), flame_shares(page)["poll"]) == ("poll", 1)
    page.keys(Keys.ESCAPE)
    assert flame_shares(page)["poll"] == 0.43


def test_one_boot_is_inconclusive_and_has_a_plain_flame_graph(show_one):
    page = show_one(record(profile=profile(*[
        ("cpu_clock", "initrd", stack, "[none]", 0, 100 * MS) for stack in (
            "sh;libc.so+0x10;libc.so+0x2f;read_[k]", "sh;libc.so+0x30;read_[k]",
            "sh;libc.so+0x40", "sh;operator+0xyz")])))
    assert page.text(".verdict").startswith("inconclusive Too little history")
    assert page.text(".flame .sum") == \
        "400.000 ms running, over all tasks (1 boot). There is no baseline to compare with."
    assert flame_shares(page) == \
        {"all": 1, "sh": 1, "libc.so+…": 0.75, "read": 0.5, "operator+0xyz": 0.25}
    assert page.names(".flame .in-kernel.item") == ["read"]


def test_every_loss_gap_and_late_start_is_listed_under_the_verdict(show, home):
    lossy, last = boot(1), boot(2)
    lossy["events"]["cpu_clock"]["lost"] = 7
    last["events"]["cpu_clock"]["lost"] = 101
    last["events"]["module_load"]["unlisted"] = 102
    last["events"]["late"] = event("cycles", source="perf", since_ns=560 * MS, gaps=[
        [0, 2000 * MS, 2100 * MS], [1, 2050 * MS, 2300 * MS], [0, 9000 * MS, 9500 * MS]])
    last.update(end="deadline", faults=dict(zip(last["faults"], range(103, 108))), off_cpu={
        "since_ns": 1100 * MS, "until_ns": 6000 * MS, "gap_ns": 250 * MS, "lost": 108})
    unfinished = {**boot(3), "end": "early"}

    page = show(*comparison(home, [lossy, unfinished], [last]))
    text = page.find(".gaps.losses").text
    assert sorted(re.findall(r": (10\d)\.$", text, re.M)) == list(map(str, range(101, 109)))
    for words in ("had not finished by the deadline", "Not watched before 0.560 s: late",
                  "late has 2 gaps between 2.000 s and 2.300 s, of 0.350 s over all CPUs",
                  "watched from 1.100 s on", "stopped at 6.000 s", "interrupted for 0.250 s",
                  "cycles did not run: this machine has no such counter",
                  "Baseline boot b0000001: Lost samples of cpu_clock: 7."):
        assert words in text
    assert "left out: 1 unfinished" in page.text(".compared")
    assert page.text(".total.boot strong") == "≥ 7.012 s"
    assert page.texts(".trend .loss") == ["!", "!"]


def test_an_isolated_cpu_is_mentioned_but_is_no_loss(show, home):
    boots = [boot(1), boot(2)]
    for each in boots:
        each["events"]["cpu_clock"]["gaps"] = [[1, 0, 9000 * MS]]

    page = show(*comparison(home, boots[:1], boots[1:]))
    assert "cpu_clock is counted but not sampled on 1 nohz_full CPU." in page.find(
        ".gaps").get_attribute("textContent")
    assert page.texts(".trend .loss") == []


def test_what_is_unknown_is_not_shown_as_zero(show_one):
    page = show_one({
        **{key: record()[key] for key in ("format", "version", "boot_id", "end", "phases")},
        "initcalls": [initcall("stuck_init", 500, None)], "recorded": [],
        "units": [unit("forgotten.service", None, None), unit("plain.service", 4000, 100)]})
    assert page.table(".blame .kernel tr")[1][3:5] == ["unfinished", "unknown"]
    assert [row[3:] for row in page.table(".blame .userspace tr")[1:3]] == \
        [["100.000 ms", "unknown", "unknown", "unknown"], ["unknown"] * 4]
    assert page.text(".flame .sum") == "Unknown: time running was not collected."
    assert page.facts(".system")["OS"] == "unknown"
    assert "1 unit whose start is unknown" in page.text(".omitted")
    assert "are not in the record: unknown" in page.text(".gaps")
    assert not re.search("undefined|null|NaN", page.text("article"))


def test_a_phase_before_sampling_began_has_an_unknown_flame_graph(show_one):
    made = record(mode="stock", initcalls=[], profile=profile(
        ("cpu_clock", "initrd", "mount;main", "mount.service", 0, MS)))
    made["events"]["cpu_clock"]["since_ns"] = 1200 * MS
    page = show_one(made)
    assert "not watched before 1.200 s" in page.text(".flame .notes")
    page.select(".flame", "kernel phase")
    assert page.text(".flame .sum") == \
        "Unknown: time running was collected from 1.200 s on, after the kernel phase."


def test_a_unit_that_started_before_it_was_watched_has_lower_bounds(show_one):
    page = show_one(record(units=[unit("early.service", 1050, 100, "initrd", times=(20, 0, 0))]))
    assert page.table(".blame .initrd tr")[1][4:] == ["≥ 20.000 ms", "unknown", "unknown"]


def test_a_failed_initcall_and_a_rare_event_are_shown(show_one):
    page = show_one(record(
        phases=phases(0, 1000), initcalls=[initcall("probe_init", 100, 50, result=-19)], units=[],
        recorded=[{"name": "mark_victim", "time_ns": 700 * MS, "cpu": 1,
                   "fields": {"comm": "hog"}}]))
    assert page.hover(page.item(".timeline", "probe_init"))["Returned"] == "-19"
    assert page.hover(page.item(".timeline", "mark_victim"))["comm"] == "hog"


def test_each_kind_of_broken_budget_is_a_finding(show_one, home):
    (home / "budget.conf").write_text(
        "[Budget]\nInitrd=1s\nInitcall=pci_* 1ms\nModule=loop 1ms\nCount=sched_switch 5\n")
    page = show_one(record(), "--config", "budget.conf")
    assert sorted(page.texts(".budgets li")) == [
        "initrd: 2.000 s, limit 1.000 s", "loop: 100.000 ms, limit 1.000 ms",
        "pci_init: 300.000 ms, limit 1.000 ms", "sched_switch: 333, limit 5"]
    assert page.names(".timeline .item.culprit") == ["pci_init", "loop"]
    assert not re.search("undefined|null|NaN", page.text("article"))


def test_hostile_names_stay_text(show, home):
    def hostile(n, slow):
        made = {**boot(n, slow, HOSTILE), "hostname": HOSTILE, "unavailable": {HOSTILE: HOSTILE}}
        made["system"].update(kernel=HOSTILE, os="\u202eevil", cmdline=HOSTILE * slow)
        made["initcalls"][0]["name"] = "__proto__"
        return made

    page = show(*comparison(home, [hostile(n, False) for n in range(20)],
                            [hostile(n, True) for n in range(20, 23)], ".json.gz"))
    for selector in ("h1 bdi", ".finding h3 bdi", ".stack li:nth-child(2)", ".blame .culprit bdi",
                     ".trend h3 bdi"):
        assert page.text(selector) == HOSTILE
    assert page.names(".timeline .item.culprit") == [HOSTILE]
    assert HOSTILE in page.names(".flame .item") and HOSTILE in page.text(".gaps")
    assert page.facts(".system")["OS"] == r"\xe2\x80\xaeevil"

    page.hover(page.find(".timeline .item.culprit"))
    assert page.text("#tip strong") == HOSTILE
    assert page.texts("img, main script") == []
    assert page.browser.execute_script("return window.ran") is None


def test_each_group_is_drawn_and_works_by_itself(show, pevctl, home):
    data = re.compile('(?<="application/json">).*')
    other = data.search(pevctl("report", save(home / "one.json.gz", record()), "-o", "-"))[0]
    other = json.loads(other.removesuffix("</script>"))
    page = show(*regression(home), edit=lambda text: data.sub(
        lambda found: json.dumps(other + json.loads(found[0].removesuffix("</script>")))
        + "</script>", text, 1))

    assert page.texts(".verdict strong") == ["inconclusive", "regression"]
    assert page.browser.title == "Boot report: regression"
    page.press("article:last-child .timeline", "initrd")
    assert page.texts(".timeline [aria-pressed=true]") == ["whole boot", "initrd"]


def test_the_page_follows_the_dark_scheme_and_reads_without_scripts(show, home, browser, scheme):
    def brightness():
        return page.each("body", "parseInt(getComputedStyle(e).backgroundColor.slice(4))")[0]

    page = show(*regression(home))
    scheme("dark")
    dark = brightness()
    scheme("light")
    assert dark < 64 < 192 < brightness()

    browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": True})
    try:
        browser.refresh()
        assert "The unit net.service took 3.500 s" in page.text("noscript pre")
    finally:
        browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": False})
