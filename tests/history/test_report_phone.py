# SPDX-License-Identifier: GPL-2.0
"""The report on a screen that is 390 pixels wide, worked with a finger."""

import pytest

from recording import with_waits
from reporting import real_comparison, regression

WIDTH = 390


@pytest.fixture(scope="module", autouse=True)
def phone(browser):
    """Each test file has a browser of its own."""
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                            {"width": WIDTH, "height": 844, "deviceScaleFactor": 1, "mobile": True})
    browser.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": True})


def cut_off(page, selector):
    """The markup of those that reach past the screen's edge, or past their chart's."""
    boxes = page.each(selector, "[e.outerHTML, e.getBoundingClientRect(),"
                                " (e.closest('svg') ?? document.body).getBoundingClientRect()]")
    assert boxes
    return [markup for markup, box, holder in boxes if box["width"] > 0 and (
        box["left"] < max(holder["left"], 0) - 1 or box["right"] > min(holder["right"], WIDTH) + 1)]


def test_nothing_of_real_boots_is_cut_off(show, home):
    page = show(*real_comparison(home, "sleeping-unit"))
    assert page.each("html", "e.scrollWidth") == [WIDTH]
    assert len(page.names(".trend .chart:has(.kernel) .item")) == 43
    for selector in (".trend .bar", ".trend text", ".timeline .bar", ".timeline .band rect",
                     ".timeline text", ".blame :is(th, td)", ".flame .item rect",
                     "button, select, input"):
        assert cut_off(page, selector) == []


def test_the_path_fits_and_is_worked_by_taps(show, home):
    page = show(with_waits(home, "socket"))
    assert page.each("html", "e.scrollWidth") == [WIDTH]
    for selector in (".path .bar", ".path text", ".path .cause > *", ".blame :is(th, td)"):
        assert cut_off(page, selector) == []

    assert page.tap(page.item(".path", "sleep asleep"))["Unit"] == "lookup.service"
    assert cut_off(page, "#tip") == []
    for is_lit in (True, False):
        page.tap(page.find("button.cause"))
        assert bool(page.texts(".path .lit")) == is_lit


@pytest.mark.parametrize("chart, name, fact, value", [
    (".timeline", "net.service", "Duration", "3.500 s"),
    (".trend", "b0000017", "userspace", "6.023 s"),
    (".flame", "do_nanosleep", "Candidates' mean", "2.000 s")])
def test_a_tap_shows_the_tooltip_until_a_tap_elsewhere(show, home, chart, name, fact, value):
    page = show(*regression(home))
    assert page.tap(page.item(chart, name))[fact] == value
    assert cut_off(page, "#tip") == []
    assert page.tap(page.find(f"{chart} h2")) == {}


@pytest.mark.parametrize("chart, name, other", [
    (".timeline", "pci_init", "net.service"), (".flame", "do_nanosleep", "poll")])
def test_only_a_second_tap_on_the_same_item_zooms(page, chart, name, other):
    assert "Tap it again" in page.texts(f"{chart} > .note")[0]
    for tapped in (other, name):
        page.tap(page.item(chart, tapped))
        assert {name, other} <= set(page.names(f"{chart} .item"))
    page.tap(page.item(chart, name))
    assert other not in page.names(f"{chart} .item")
