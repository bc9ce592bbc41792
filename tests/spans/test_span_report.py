# SPDX-License-Identifier: GPL-2.0
"""The report of a span, in a browser."""

import pytest
from selenium.webdriver.common.keys import Keys

from nights import FIRST, WEB, at, minutes, span
from reporting import HOSTILE, Page

FRAMES = ".flame .item"


@pytest.fixture
def show(browser, pevctl, home):
    """Opens a report. It must leave the console empty."""
    def show(*arguments):
        done = pevctl.run("report", *arguments, "-o", "-")
        assert done.returncode == 0, done.stderr
        (home / "page.html").write_text(done.stdout)
        browser.get((home / "page.html").as_uri())
        return Page(browser)

    yield show
    assert browser.get_log("browser") == []


@pytest.fixture
def page(show):
    """Its intervals are minutes."""
    return show(*span("02:30:20", "03:30:20"))


def interval(page, clock):
    return page.item(".when", f"2026-12-30 {clock}:20 UTC")


def seconds(page, name):
    return page.hover(page.item(".flame", name))["In this time"]


def test_at_first_the_flame_graph_is_of_the_whole_span(page):
    assert page.text(".cover").startswith("This covers 2026-12-30 02:30:20 to 03:30:20 UTC: 1 h")
    assert len(page.names(".when .item")) == 60
    assert (seconds(page, "all"), seconds(page, "deflate")) == ("630.000 s", "225.000 s")


def test_an_interval_tells_its_units_and_its_rates(page):
    assert page.hover(interval(page, "03:12")) == {
        "backup.service": "90%", "web.service": "10%", "cpu_clock": "100%", "sched_switch": "100/s",
        "page_faults": "2.0/s", "mark_victim": "1 hit"}


@pytest.mark.parametrize("start, end", [("03:09", "03:11"), ("03:11", "03:09")])
def test_dragging_on_the_axis_selects_the_flame_graph(page, start, end):
    page.actions().drag_and_drop(interval(page, start), interval(page, end)).perform()

    assert "from 2026-12-30 03:09:20 UTC to 2026-12-30 03:12:20 UTC, in 3 min" in page.text(".sum")
    assert page.hover(page.item(".flame", "deflate")) == {
        "In this time": "90.000 s", "Rate": "50%", "Rate at other times": "3.9%",
        "Of the whole": "71.4%"}
    assert "deflate" in page.names(f"{FRAMES}.more3") and "serve" in page.names(f"{FRAMES}.same")


def test_a_quiet_time_has_none_of_the_burst_and_a_button_goes_back(page):
    interval(page, "02:40").click()
    assert page.names(FRAMES) == ["all", "nginx", "main", "serve"]

    page.press(".when", "Whole span")
    assert seconds(page, "all") == "630.000 s"


def test_the_keyboard_selects_too(page):
    page.keys(Keys.TAB, *[Keys.RIGHT] * 40, Keys.ENTER)
    assert page.names(".when .chosen") == [page.focused()] == ["2026-12-30 03:10:20 UTC"]

    page.actions().key_down(Keys.SHIFT).send_keys(Keys.RIGHT, Keys.RIGHT, Keys.RIGHT,
                                                  Keys.LEFT).key_up(Keys.SHIFT).perform()
    assert page.text(".sum").startswith("180.000 s") and len(page.names(".when .chosen")) == 3

    page.keys(Keys.ESCAPE)
    assert page.text(".sum").startswith("630.000 s")

    page.actions().key_down(Keys.SHIFT).send_keys(Keys.LEFT).key_up(Keys.SHIFT).perform()
    assert page.text(".sum").startswith("120.000 s")


def test_breaks_are_drawn_and_listed(show):
    page = show(*span("03:55", "05:32"))

    assert page.each(".when .mark-line", "e.classList[1]") == ["boot", "clock_step"]
    assert len(page.texts(".when rect.no-data")) == 3
    assert "2026-12-30 04:20:00 to 05:20:00 UTC: no data (the clock skipped it)." in page.texts(
        ".breaks li")
    assert "of the span has no data" in page.text(".gaps")


def test_a_span_without_data_has_no_charts(show):
    page = show(*span("00:00", "01:00"))

    assert page.text(".gaps").startswith("The history has no data") and not page.texts(".chart")


def test_a_span_without_samples_has_only_its_rates(show, store):
    store(minutes(FIRST, 0, 2, at("03:00"), events=("page_faults",)))
    page = show("-D", "own", "--last", "2min")

    assert page.texts(".when text.name") == ["page_faults, up to 2.0/s"]
    assert not page.texts(".flame")


def test_no_name_is_markup(show, store):
    name = HOSTILE.replace(";", "")
    store(minutes(FIRST, 0, 2, at("03:00"), work=[(name, name, 0, name, 2)]))
    page = show("-D", "own", "--last", "2min")

    assert page.names(FRAMES) == ["all", name, name] and name in page.texts(".when .legend span")
    assert page.browser.execute_script("return window.ran") is None


def test_a_short_burst_outlasts_frames_that_are_heavier_over_the_whole_span(show, store):
    history = minutes(FIRST, 0, 60, at("03:00"))
    for n, minute in enumerate(history):
        minute.work = [("web.service", "nginx", 0, f"main;f{n % 10}_{i}", 1) for i in range(450)]
    history[30].work = [WEB, ("cron.service", "cron", 1, "main;burst", 3)]
    store(history)
    page = show("-D", "own", "--last", "1h")

    assert seconds(page, "all") == f"{59 * 450 + 9}.000 s" and "narrowest" in page.text(".notes")
    assert "[narrower frames]" in page.names(FRAMES)
    page.item(".when", "2026-12-30 03:30:00 UTC").click()
    assert seconds(page, "burst") == "3.000 s"
