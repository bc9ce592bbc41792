# SPDX-License-Identifier: GPL-2.0
"""The report's critical path and causes, and its findings about a cause, in Chromium."""

import json
import re

import pytest
from selenium.webdriver.common.keys import Keys

import tables
from causes import cause
from recording import MS, boot_id, record, with_waits
from reporting import HOSTILE, comparison, spelled
from test_check_causes import AWAKE, NAP
from test_check_verdicts import SLEEP, made

SHOWN = ".path .cause:not([hidden], .headings)"


@pytest.fixture
def socket(show, home):
    """asker.service waits on the socket of lookup.service, whose ExecStartPre= sleeps for 6 s."""
    return show(with_waits(home, "socket"))


@pytest.fixture
def real(pevctl, home):
    return lambda name: json.loads(pevctl("show", with_waits(home, name)))


def rows(page):
    return page.each(SHOWN, "[...e.children].map((cell) => cell.textContent)")


def seconds(text):
    number, name = text.split()
    return float(number) / {"s": 1, "ms": 1e3, "us": 1e6}[name]


def copies(boot, numbers):
    return [{**boot, "boot_id": boot_id(n), "realtime_ns": n * 10**12} for n in numbers]


def area(page, selector):
    return sum(page.each(selector, "e.width.baseVal.value * e.height.baseVal.value"))


def test_one_boot_opens_with_the_causes_that_why_gives(socket, pevctl):
    why = pevctl.json("why", "socket.tar")
    assert socket.texts("section > h2")[0] == "Critical path"
    assert socket.each(SHOWN, "e.getBoundingClientRect().bottom < innerHeight")[0]
    assert "lookup.service" in rows(socket)[0][2] and 5 < seconds(rows(socket)[0][0]) < 7

    for n in (6, 40):
        assert rows(socket)[:n] == [
            [spelled(c["time_ns"]), spelled(c["saving_ns"]) if c["saving_ns"] else "nothing",
             c["text"]] for c in why["causes"][:n]]
        assert rows(socket)[n][2] == f"{len(why['causes']) - n} smaller causes."
        assert sum(seconds(row[0]) for row in rows(socket)) == \
            pytest.approx(why["duration_ns"] / 1e9, abs=0.005)
        socket.press(".path", "Show more" if n == 6 else "Show fewer")


def test_a_step_lies_at_its_time_in_the_lane_of_its_state_and_is_described(socket, pevctl):
    why = pevctl.json("why", "socket.tar")
    step = max(why["steps"], key=lambda step: step["duration_ns"])
    bands = socket.each(".path .band rect", "e.getBBox()")
    left, scale = bands[0]["x"], sum(band["width"] for band in bands) / why["duration_ns"]
    item = socket.item(".path", "sleep asleep")

    assert socket.boxes(".path .item", ".bar")["sleep asleep"] == pytest.approx(
        [left + (step["start_ns"] - why["start_ns"]) * scale, step["duration_ns"] * scale], abs=0.5)
    lanes = dict(socket.each(".path text.state", "[e.textContent, e.y.baseVal[0].value]"))
    [bar] = socket.each(".path .item[aria-label='sleep asleep'] .bar", "e.getBBox()")
    assert list(lanes) == ["running", "waiting for a CPU", "asleep", "unknown"]
    assert bar["y"] < lanes["asleep"] < bar["y"] + bar["height"]

    facts = socket.hover(item)
    assert (facts["Duration"], facts["Unit"], facts["Cause"]) == \
        (spelled(step["duration_ns"]), "lookup.service", "/bin/sleep")
    assert "nanosleep" in facts["Asleep in"] and socket.text("#tip .note") == "asleep on a timer"


def test_the_page_holds_few_steps_and_loses_none_of_their_time(socket, pevctl):
    why = pevctl.json("why", "socket.tar")
    steps = socket.browser.execute_script("return groups[0].path.steps")
    parts = [part for step in steps for part in
             step.get("parts") or [[step["state"], step["cause"], step["duration_ns"]]]]

    assert len(steps) <= 2001 < len(why["steps"]) and len(json.dumps(steps)) < 600_000
    assert all(a["start_ns"] + a["duration_ns"] == b["start_ns"] for a, b in zip(steps, steps[1:]))
    for key, column, values in [("state", 0, ["running", "runnable", "sleeping", "unknown"]),
                                ("cause", 1, range(40))]:
        for value in values:
            assert sum(part[2] for part in parts if part[column] == value) == \
                sum(step["duration_ns"] for step in why["steps"] if step[key] == value)


@pytest.mark.parametrize("name", ["light", "dark"])
def test_a_cause_lights_its_steps_and_dims_the_others(socket, pevctl, scheme, name):
    scheme(name)
    why = pevctl.json("why", "socket.tar")
    whole = area(socket, ".path .bar")
    assert len(set(socket.each(".path .bar", "getComputedStyle(e).fill"))) >= 3

    # The second consists of short steps.
    for i, row in enumerate(socket.each("button.cause", "e")[:2]):
        socket.hover(row)
        assert area(socket, ".path .lit") / whole == \
            pytest.approx(why["causes"][i]["time_ns"] / why["duration_ns"], abs=0.02)
        assert set(socket.each(".path .bar", "`${e.matches('.lit')} ${getComputedStyle(e).opacity}`"
                               )) == {"true 1", "false 0.2"}

    socket.hover(socket.find(".path h2"))
    assert socket.texts(".path .lit, .path .dimmed") == []
    row.click()
    socket.hover(socket.find(".path h2"))
    assert socket.texts(".path .lit") and row.get_attribute("aria-pressed") == "true"


def test_the_keyboard_walks_zooms_and_chooses(socket):
    socket.press("nav", "Critical path")
    socket.keys(Keys.TAB * 5)
    names = socket.names(".path .item")
    assert socket.focused() == names[0]

    socket.keys(Keys.ARROW_RIGHT * names.index("sleep asleep"))
    assert socket.facts("#tip:not([hidden])")["Unit"] == "lookup.service"
    before = socket.boxes(".path .item")["sleep asleep"][1]
    socket.keys(Keys.ENTER)
    assert socket.focused() == "sleep asleep"
    assert socket.boxes(".path .item")["sleep asleep"][1] > 1.2 * before

    socket.keys(Keys.TAB, Keys.SPACE)
    assert socket.texts(".path .item[aria-label='sleep asleep'] .lit")
    socket.keys(Keys.ESCAPE)
    assert socket.names(".path .item") == names
    assert socket.texts(".path .lit, .cause[aria-pressed=true]") == []


def test_the_blame_has_the_slack_and_the_causes_without_an_owner(show, home):
    page = show(with_waits(home, "missing-disk"))
    assert page.texts(".blame thead th")[:3] == ["Owner", "Share", "Slack"]
    assert page.table(".blame .userspace tr")[1][0] == r"*device dev-disk-by\x2dlabel-gone.device"
    assert {row[3] for row in page.table(".blame .kernel tr")
            if row[0] == "*acpi_init"} == {"0"}


def test_an_unfinished_boot_says_what_it_was_waiting_for(show, home):
    page = show(with_waits(home, "endless"))
    assert "had not finished after" in page.text(".took")
    assert "still asleep" in page.text(".pending")
    assert "endless.service" in page.texts(".pending .literal")
    assert rows(page)[0][1] == "unknown"


def test_lost_records_are_unexplained_and_listed(show_one, real):
    boot = real("socket")
    start = boot["phases"][1]["start_ns"] + 500 * MS
    boot["waits"]["lost"] = 7
    page = show_one({**boot, "wait_gaps": [[start, start + 1000 * MS]]})

    assert "Lost records of waits: 7." in page.text(".gaps.losses")
    assert rows(page)[-1][2] == "what is unexplained." and seconds(rows(page)[-1][0]) >= 1
    assert seconds(page.hover(page.item(".path", "path unknown"))["Duration"]) >= 1


def test_the_time_before_a_stock_kernels_log_has_its_own_row(show, home):
    def as_on_stock(text):
        text = re.sub(r'"unexplained_ns":\d+', f'"unexplained_ns":{3100 * MS}', text)
        return text.replace('"unrecorded_ns":0', f'"unrecorded_ns":{3000 * MS}')

    early, other = rows(show(with_waits(home, "socket"), edit=as_on_stock))[-2:]
    assert early[0] == "3.000 s" and "before pevd started" in early[2]
    assert other == ["100.000 ms", "", "what is unexplained."]


def test_hostile_names_stay_text(show_one, real):
    boot = real("socket")
    for actor in boot["actors"]:
        if actor.get("file") == "/bin/sleep":
            actor.update(name=HOSTILE, file=HOSTILE)

    page = show_one(boot)
    assert HOSTILE in rows(page)[0][2]
    [step] = page.each(".path .item:has(text):has(.is-sleeping)", "e")
    assert page.hover(step)["Cause"] == page.text("#tip strong") == HOSTILE
    assert page.texts("img, main script") == []


@pytest.mark.parametrize("changes, reason", [
    ({}, "its record has no waits"),
    ({"unavailable": {"waits": "BPF is off"}}, "its waits were not recorded: BPF is off."),
    ({"waits": {"since_ns": 0, "until_ns": 7000 * MS, "lost": 0}}, "no longer holds its waits")])
def test_without_waits_it_says_why_and_nothing_on_stderr(show_one, changes, reason):
    page = show_one(record(**changes))
    assert reason in page.text(".no-path") and page.texts(".path .chart") == []


def test_damaged_waits_cost_only_the_path(pevctl, home):
    path = with_waits(home, "socket")
    path.write_bytes(tables.with_changed_bit(path.read_bytes(), "waits"))
    done = pevctl.run("report", path, "-o", "-")
    assert done.returncode == 0 and "socket.tar" in done.stderr
    assert '"no_path":"unreadable"' in done.stdout and '"name":"lookup.service"' in done.stdout


def test_a_baseline_without_waits_gives_no_finding(show, home, real):
    new = {**real("ordinary"), "profile": {}, "recorded": []}
    old = {key: value for key, value in new.items() if key in record()}
    for key in ("initcalls", "units"):
        old[key] = [{k: v for k, v in owner.items() if k != "path"} for owner in new[key]]

    page = show(*comparison(home, copies(old, range(1, 13)), copies(new, range(13, 16)),
                            ".json.gz"))
    assert page.text(".verdict strong") == "pass" and page.texts(".path .item")
    assert page.texts(".blame thead th")[2:5] == ["Slack", "Duration", "Change"]
    assert "new" not in page.texts(".blame td")


def test_a_finding_about_a_cause_leads_to_it_on_the_path(show, home, real):
    slow = {**real("socket"), "profile": {}, "recorded": []}
    usual = {key: value for key, value in slow.items() if key in record()}
    usual["causes"] = [row for row in slow["causes"] if row["unit"] != "lookup.service"]

    page = show(*comparison(home, copies(usual, range(1, 21)), copies(slow, range(21, 24)),
                            ".json.gz"))
    page.press(".findings", "Show on the path")
    assert "lookup.service" in page.text(".cause[aria-pressed=true]:focus")
    assert page.texts(".path .item[aria-label='sleep asleep'] .lit")


@pytest.fixture
def show_causes(show, home):
    """Three boots that have these causes, against twenty that do not."""
    return lambda **how: show(*comparison(home, [made(n, causes=AWAKE) for n in range(20)],
                                          [made(100 + n, **how) for n in range(3)]))


def test_a_cause_in_a_unit_has_its_trend_its_stacks_and_its_units_highlight(show_causes):
    page = show_causes(causes=[NAP], samples=[
        ("off_cpu", "userspace", SLEEP, "u3.service", 0, 200 * MS),
        ("off_cpu", "userspace", "other;poll_[k]", "u4.service", 0, 900 * MS)])

    assert page.text(".finding h3 bdi") == "/bin/nap"
    assert page.facts(".finding")["Cause"] == "It naps." and "Running" not in page.facts(".finding")
    assert page.text(".trend h3").startswith("Time asleep of /bin/nap in u3.service")
    assert page.hover(page.find(".trend .item:has(.culprit)"))["Time asleep"] == "200.000 ms"

    assert page.text(".blame .culprit bdi") == "u3.service"
    page.press(".finding", "Show on the timeline")
    assert page.names(".timeline .item.culprit") == [page.focused()] == ["u3.service"]
    assert page.text(".timeline .culprit .figure").endswith("(median +200.000 ms asleep)")
    facts = page.hover(page.item(".timeline", "u3.service"))
    assert facts["Cause"] == "/bin/nap, median +200.000 ms asleep"
    assert "Candidates' median" not in facts

    page.press(".finding", "Show its stacks")
    assert "culprit: u3.service" in page.texts(".flame option:checked")
    assert "do_nanosleep" in page.names(".flame .item")
    assert "poll" not in page.names(".flame .item")


def test_a_cause_that_is_an_initcall_highlights_that(show_causes):
    page = show_causes(causes=[cause("init3", 200, "initcall", phase="kernel")])
    assert page.names(".timeline .item.culprit") == ["init3"]
    assert page.text(".trend h3").startswith("Time asleep of init3")
    assert "culprit: init3" in page.texts(".flame option")


def test_a_cause_without_a_host_has_its_own_row_and_its_phases_stacks(show_causes):
    page = show_causes(
        causes=[{**cause("sda", 200, "disk", time=200), "unowned_ns": 200 * MS}],
        waits={"since_ns": 0, "until_ns": 9000 * MS, "lost": 0},
        samples=[("off_cpu", "userspace", "fsck;io_schedule_[k]", "[none]", 0, 200 * MS)])

    assert page.text(".blame .culprit th") == "*disk sda"
    assert page.text(".trend h3").startswith("Time asleep of sda")
    page.press(".finding", "Show its stacks")
    assert "userspace phase" in page.texts(".flame option:checked")
    assert "io_schedule" in page.names(".flame .item")
