# SPDX-License-Identifier: GPL-2.0
"""pevctl timeline, and pevctl diff of two spans."""

import pytest

from nights import FIRST, MINUTE, SECOND, ask, at, minutes, night, span, weights
from recording import record, save

QUIET, BUSY = "2026-12-30 02:00:20..03:00:20", "2026-12-30 03:10:20..+5min"


def lines(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def test_the_timeline_shows_who_was_busy_when(pevctl):
    assert lines(pevctl("timeline", *span("03:08:20", "03:18:20"), "--limit", 5))[:-1] == [
        "TIME DATA CPU SWITCH/s FAULT/s HEAVIEST UNITS",
        "2026-12-30 UTC",
        "03:08:20 2 min 10% 10 2.0 # web.service 10%",
        "03:10:20 2 min 100% 100 2.0 ########## backup.service 90%, web.service 10%",
        "03:12:20 2 min 100% 100 2.0 ########## backup.service 90%, web.service 10% "
        "! 1 mark_victim",
        "03:14:20 2 min 55% 55 2.0 ###### backup.service 45%, web.service 10%",
        "03:16:20 2 min 10% 10 2.0 # web.service 10%"]


def test_boots_steps_and_gaps_are_marked_in_their_places(pevctl):
    shown = lines(pevctl.run("timeline", *span("03:55", "05:55")).stdout)[2:-1]

    assert [line for line in shown if " -- " in line] == [
        "04:00:20 -- no data for 9 min 40 s: between two boots",
        f"04:10:00 -- boot {'b' * 32} began",
        "04:20:00 -- the clock was set forward by 1 h, from 2026-12-30 04:20:00 to 05:20:00 UTC",
        "04:20:00 -- no data for 1 h: the clock skipped it",
        "05:25:00 -- no data for 5 min: the machine was suspended",
        "05:35:00 -- no data for 5 min: between two boots",
        f"05:40:00 -- boot {'c' * 32} began",
        "05:50:00 -- the clock was set back by 5 min, from 2026-12-30 05:50:00 to 05:45:00 UTC"]
    assert shown == sorted(shown, key=lambda line: line[:8])


def test_a_step_within_a_minute_that_was_written_twice_is_marked_once(pevctl, home, minutes_tool):
    def chunk(*slices, end=""):
        return (f"chunk {FIRST}\nclock 0 {at('03:00')}\nclock 70 {at('05:00')}\nevent faults - x\n"
                + "".join(f"slice {times}\ncount faults =1\n" for times in slices)
                + f"{end}\nappend\n")

    minutes_tool("write", home / "own", input=chunk("0 60", "60 80", end="open")
                 + chunk("60 120", "120 180"))

    for words in (["--since", "2026-12-30 03:00"], ["--boot", 0]):
        found = ask(pevctl, "timeline", "-D", "own", *words)["span"]
        assert [(mark["realtime_ns"], mark["step_ns"]) for mark in found["marks"][1:]] == [
            (at("03:01:10") * SECOND, (at("05:00") - at("03:01:10")) * SECOND)]
        assert {gap["reason"] for gap in found["gaps"]} <= {"clock_step"}


@pytest.mark.parametrize("limit", [1, 7, 30, 0])
def test_the_intervals_add_up_to_the_span_however_many_they_are(pevctl, limit):
    intervals = ask(pevctl, "timeline", "-D", "copy", "--since", "epoch", "--limit", limit)[
        "intervals"]
    data = [minute for minute in night() if not minute.is_suspended]

    assert len(intervals) <= limit or len(intervals) == len({one.wall for one in data})
    assert sum(one["covered_ns"] for one in intervals) == len(data) * MINUTE
    assert sum(one["counts"]["sched_switch"] for one in intervals) == sum(m.switches for m in data)
    assert sum(weights(one).get("backup.service", 0) for one in intervals) == 5 * 54 + 45 + 450
    for one in intervals:
        assert one["rates"]["cpu_clock"] == pytest.approx(one["weight"] / one["covered_ns"])


def test_without_a_span_it_is_the_last_hour_or_the_whole_boot(pevctl):
    hour, boot = (ask(pevctl, "timeline", "-D", "copy", *words) for words in ([], ["-b", FIRST]))

    assert (hour["span"]["since_ns"], hour["span"]["to_ns"]) == (at("04:55") * SECOND,
                                                                 at("05:55") * SECOND)
    assert [one["covered_ns"] for one in boot["intervals"]] == [5 * MINUTE] * 24


@pytest.mark.parametrize("words, heading, row", [
    (["--unit", "web"], "CPU SWITCH/s FAULT/s HEAVIEST UNITS",
     "100% 100 2.0 ########## web.service 10%"),
    (["--event", "sched_switch"], "sched_switch/s", "100 ##########"),
    (["--cpu", 1], "CPU SWITCH/s FAULT/s HEAVIEST UNITS",
     "90% 1.0 - ########## backup.service 90%")])
def test_the_timeline_takes_filters(pevctl, words, heading, row):
    shown = lines(pevctl("timeline", *span("03:10:20", "03:11:20"), *words))

    assert (shown[0], shown[2]) == (f"TIME DATA {heading}", f"03:10:20 1 min {row}")


def test_an_event_that_did_not_run_yet_has_no_rate(pevctl, store):
    store(minutes(FIRST, 0, 1, at("03:00"), events=("page_faults",))
          + minutes(FIRST, 1, 1, at("03:01")))
    early, late = ask(pevctl, "timeline", "-D", "own")["intervals"]

    assert early["rates"] == {"page_faults": 2}
    assert (early["weight"], late["weight"]) == (None, 6 * SECOND)
    assert "03:00:00 1 min - - 2.0" in lines(pevctl.run("timeline", "-D", "own").stdout)


def rates(rows):
    return [(row["name"], row["before"], row["after"], row["change"]) for row in rows]


def test_a_diff_compares_rates_however_long_the_spans_are(pevctl):
    diff = ask(pevctl, "diff", "-D", "copy", QUIET, BUSY)

    assert (diff["before"]["covered_ns"], diff["after"]["covered_ns"]) == (60 * MINUTE, 5 * MINUTE)
    assert {("sched_switch", 10, 100, 90), ("cpu_clock", 0.1, 1, 0.9)} < set(rates(diff["events"]))
    assert rates(diff["units"]) == [("backup.service", 0, 0.9, 0.9), ("web.service", 0.1, 0.1, 0)]
    assert rates(diff["functions"]) == [("deflate", 0, 0.75, 0.75), ("vfs_read", 0, 0.15, 0.15),
                                        ("serve", 0.1, 0.1, 0)]
    assert {"10/s 100/s +90/s 10.00 sched_switch", "0% 90% +90% - backup.service",
            "2 more changed by less; --limit 0 shows all."} < set(
        lines(pevctl("diff", "-D", "copy", QUIET, BUSY, "--limit", 1)))


def test_a_gap_does_not_lower_a_rate(pevctl):
    diff = ask(pevctl, "diff", "-D", "copy", QUIET, "2026-12-30 03:30..05:25", "--unit", "web")

    assert rates(diff["units"]) == [("web.service", 0.1, 0.1, 0)]
    assert diff["shortfall"].startswith("After: 1 h 10 min of the span has no data")


def test_one_span_is_compared_with_as_much_time_before_it(pevctl):
    diff = ask(pevctl, "diff", *span("03:10:30", "03:14:30"))

    assert diff["before"]["to_ns"] == diff["after"]["from_ns"] == at("03:10:20") * SECOND
    assert diff["before"]["covered_ns"] == 4 * MINUTE
    assert rates(diff["units"])[0] == ("backup.service", 0, 0.9, 0.9)


def test_either_end_of_a_span_may_be_open(pevctl):
    diff = ask(pevctl, "diff", "-D", "copy", "..2026-12-30 02:10:20", "2026-12-30 05:52..")

    assert (diff["before"]["covered_ns"], diff["after"]["covered_ns"]) == (10 * MINUTE, 3 * MINUTE)


def test_a_side_without_data_is_not_compared(pevctl):
    diff = ask(pevctl, "diff", "-D", "copy", "2026-12-29..2026-12-30", BUSY)

    assert diff["empty_reason"].startswith("Before: The history has no data")
    assert diff["events"] == diff["units"] == diff["functions"] == []


def test_what_one_side_did_not_count_or_sample_is_unknown_there(pevctl, store):
    store(minutes(FIRST, 0, 1, at("03:00"), events=("page_faults",))
          + minutes(FIRST, 1, 1, at("03:01")))
    diff = ask(pevctl, "diff", "-D", "own", "--last", "1min")

    assert ("sched_switch", None, 10, None) in rates(diff["events"]) and diff["units"] == []
    assert "Before: cpu_clock was not sampled" in diff["shortfall"]


def test_a_path_with_two_dots_is_still_a_path(pevctl, home):
    for name in ("a..b", "c/d"):
        save(home / name, record())

    assert "phases" in pevctl.json("diff", "a..b", "c/../c/d")
    assert "c/../e" in pevctl.error("diff", "a..b", "c/../e")


@pytest.mark.parametrize("words, cause", [
    ([QUIET], "takes two spans"), ([QUIET, "0"], "takes two spans"),
    ([QUIET, BUSY, "--last", "1h"], "takes two spans"), (["--until", "now"], "add --since"),
    ([QUIET, "03:00..02:00"], "is after its end"), ([QUIET, "soon..later"], 'span at "soon"'),
    (["-1", "0", "--unit", "web"], "for a diff of two spans")])
def test_a_diff_that_makes_no_sense_is_an_error(pevctl, words, cause):
    assert cause in pevctl.error("diff", "-D", "copy", *words)
