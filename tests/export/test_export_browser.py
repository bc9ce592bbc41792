# SPDX-License-Identifier: GPL-2.0
"""The flame graph in a real browser."""

import pytest
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

from exporting import FILE, Object, Request, named

MARKUP = "]]></text><script>window.ran=1</script>&amp;\"'"


@pytest.fixture
def page(browser, pevd):
    request = Request(phases=(0, 0), unit="<b>.service", cpu=0)
    for frames, weight in ((named("main", "walk", "walk", "stat"), 30_000),
                           (named("main", "walk", "tiny"), 1),
                           (named("main", "print", "stat"), 9_999),
                           (named(MARKUP), 40_000),
                           ([(Object(FILE, "/bin/a"), 16)], 20_000)):
        request.add(frames, weight, unit="<b>.service")
    browser.get(pevd.export(request, "svg").as_uri())
    yield browser
    assert browser.get_log("browser") == []


def box(page, name):
    return page.execute_script(
        "return [...document.querySelectorAll('#boxes text')]"
        ".find((text) => text.textContent === arguments[0]).previousSibling", name)


def share(page, name):
    return box(page, name).rect["width"] / box(page, "all").rect["width"]


def text(page, name):
    return page.find_element(By.ID, name).get_attribute("textContent")


def search(page, pattern):
    page.find_element(By.ID, "search").click()
    ActionChains(page).send_keys(pattern).perform()


def test_the_title_gives_the_event_the_total_and_the_filters(page):
    assert text(page, "title") == "cpu_clock: 100000 ns"
    assert text(page, "filters") == \
        "phase kernel · uptime 0.0 s to 12.0 s · unit <b>.service · CPU 0"


def test_a_click_zooms_and_reset_undoes_it(page):
    assert share(page, "walk") == pytest.approx(0.3, abs=0.01)

    box(page, "walk").click()
    assert share(page, "walk") == share(page, "main") == pytest.approx(1, abs=0.01)
    assert share(page, "print") == 0

    page.find_element(By.ID, "reset").click()
    assert share(page, "walk") == pytest.approx(0.3, abs=0.01)
    assert share(page, "print") == pytest.approx(0.1, abs=0.01)


@pytest.mark.parametrize("pattern, matched, boxes", [
    ("walk", 30, 2), ("^(stat|print)$", 40, 3), ("a+0x10", 20, 1), ("(", 0, 0),
    ("Walk", 30, 2), ("^STAT$", 40, 2), ("A+0x10", 20, 1)])
def test_a_search_counts_each_sample_once(page, pattern, matched, boxes):
    search(page, pattern)
    assert text(page, "matched") == f"Matched {matched}.0%"
    assert len(page.find_elements(By.CLASS_NAME, "match")) == boxes

    ActionChains(page).send_keys(Keys.ESCAPE).perform()
    assert page.find_elements(By.CLASS_NAME, "match") == []


def test_a_search_below_a_zoom_says_what_its_share_is_of(page):
    search(page, "main")
    assert not page.find_element(By.ID, "whole").is_displayed()
    box(page, "print").click()
    assert page.find_element(By.ID, "whole").is_displayed()
    assert (text(page, "matched"), text(page, "whole")) == ("Matched 40.0%", "of the whole")


def test_a_small_match_is_not_rounded_to_nothing(page):
    search(page, "tiny")
    assert text(page, "matched") == "Matched under 0.1%"


def test_pointing_at_a_box_gives_its_weight(page):
    ActionChains(page).move_to_element(box(page, "walk")).perform()
    assert text(page, "details") == "walk (30001 ns, 30.00%)"


def test_markup_in_a_name_stays_text(page):
    box(page, MARKUP).click()
    assert page.execute_script("return window.ran") is None


def test_kernel_and_user_frames_differ_in_hue(page):
    def is_warm(name):
        red, _, blue = box(page, name).value_of_css_property("fill")[4:-1].split(",")
        return int(red) > int(blue)

    assert is_warm("main") and not is_warm("a+0x10")
