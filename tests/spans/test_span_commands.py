# SPDX-License-Identifier: GPL-2.0
"""counts, top, profile and events for a span, and how a span is named."""

import gzip
import random
from collections import Counter
from xml.etree import ElementTree

import pytest

from nights import (BACKUP, FIRST, MINUTE, SECOND, SECOND_BOOT, THIRD, WEB, ask, at, minutes, night,
                    span, touched, weights)
from recording import record, save, soft_reboot, stored_name

BACKUP_TIME = span("03:10", "03:15")
COMMANDS = [["counts"], ["top"], ["profile"], ["events"], ["timeline"], ["report", "-o", "page"]]


def test_any_span_has_exactly_the_minutes_that_it_touches(pevctl):
    draw = random.Random(1)
    for _ in range(25):
        since, until = sorted(draw.sample(range(at("01:50"), at("06:10"), 10), 2))
        words = "-D", "copy", "--since", f"@{since}", "--until", f"@{until}"
        chosen = touched(night(), since, until)
        units = Counter()
        for unit, *_, seconds in (work for minute in chosen for work in minute.work):
            units[unit] += seconds
        counts = ask(pevctl, "counts", *words)
        seconds = {s for minute in chosen for s in range(minute.wall, minute.wall + 60)}
        until = min(until, at("05:55")) if chosen else until

        assert weights(ask(pevctl, "top", "--by", "unit", *words)) == units
        assert counts["counts"].get("sched_switch", 0) == sum(one.switches for one in chosen)
        assert counts["span"]["covered_ns"] == len(chosen) * MINUTE
        assert counts["span"]["missing_ns"] == len(set(range(since, until)) - seconds) * SECOND


def test_an_answer_says_what_it_really_covers(pevctl):
    cover = "2026-12-30 03:09:20 to 03:15:20 UTC: 6 min of boot aaaaaaaa, in steps of up to 1 min"

    assert ask(pevctl, "top", *BACKUP_TIME)["span"] == {
        "since_ns": at("03:10") * SECOND, "until_ns": at("03:15") * SECOND,
        "from_ns": at("03:09:20") * SECOND, "to_ns": at("03:15:20") * SECOND,
        "covered_ns": 6 * MINUTE, "missing_ns": 0, "resolution_ns": MINUTE, "boots": [FIRST],
        "gaps": [], "marks": [], "text": cover}
    for command in ("counts", "top", "events", "timeline"):
        assert f"This covers {cover}.\n" in pevctl(command, *BACKUP_TIME)
    assert pevctl.run("profile", *BACKUP_TIME).stderr == f"This covers {cover}.\n"


def test_each_gap_and_each_break_is_named(pevctl):
    answer = ask(pevctl, "counts", *span("01:00", "07:00"))
    gaps = [(gap["from_ns"] / SECOND, gap["to_ns"] / SECOND, gap["reason"])
            for gap in answer["span"]["gaps"]]
    marks = [(mark["realtime_ns"] / SECOND, mark["boot_id"], mark.get("step_ns"))
             for mark in answer["span"]["marks"]]

    assert gaps == [(at(start), at(end), reason) for start, end, reason in [
        ("01:00", "02:00:20", "unknown"), ("04:00:20", "04:10", "reboot"),
        ("04:20", "05:20", "clock_step"), ("05:25", "05:30", "suspend"),
        ("05:35", "05:40", "reboot")]]
    assert marks == [(at("02:00:20"), FIRST, None), (at("04:10"), SECOND_BOOT, None),
                     (at("04:20"), SECOND_BOOT, 60 * MINUTE), (at("05:40"), THIRD, None),
                     (at("05:50"), THIRD, -5 * MINUTE)]
    assert answer["shortfall"].startswith("2 h 20 min of the span has no data: ")
    assert "5 min of the span came twice" in answer["shortfall"]


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("since, until, reason", [
    ("00:00", "01:00", "It reaches from 2026-12-30 02:00:20 to 05:55:00 UTC."),
    ("04:02", "04:08", "It reaches from"), ("09:00", "10:00", "It reaches from"),
    ("04:30", "05:00", "the clock skipped it"), ("05:26", "05:29", "was suspended")])
def test_a_span_without_data_says_so_and_has_no_zeros(pevctl, command, since, until, reason):
    answer = ask(pevctl, *command, *span(since, until))

    assert answer["empty_reason"].startswith(
        f"The history has no data from 2026-12-30 {since}:00 to {until}:00 UTC.")
    assert reason in answer["empty_reason"] and answer["span"]["from_ns"] is None
    assert not any(answer.get(key) for key in ("counts", "top", "stacks", "events", "intervals"))
    assert answer.get("lost") is None
    assert "0" not in pevctl.run(*command, *span(since, until)).stdout


@pytest.mark.parametrize("command", COMMANDS)
def test_an_empty_history_says_so(pevctl, home, command):
    (home / "none").mkdir()

    for words in (["--last", "1d"], ["--until", "now"], ["--since", "today"]):
        assert "It is empty" in ask(pevctl, *command, "-D", "none", *words)["empty_reason"]


@pytest.mark.parametrize("words, expected", [
    (["--by", "symbol"], {"deflate": 225, "vfs_read": 45, "serve": 36}),
    (["--by", "object"], {"libz.so": 225, "[kernel]": 45, "nginx": 36}),
    (["--by", "task"], {"tar": 270, "nginx": 36}),
    (["--unit", "backup"], {"deflate": 225, "vfs_read": 45}),
    (["--unit", "w*"], {"serve": 36}), (["--cpu", 0], {"serve": 36}),
    (["--limit", 1], {"deflate": 225})])
def test_top_takes_its_filters(pevctl, words, expected):
    assert weights(ask(pevctl, "top", *BACKUP_TIME, *words)) == expected


def test_a_filter_that_finds_nothing_says_so(pevctl):
    assert ask(pevctl, "top", *BACKUP_TIME, "--unit", "backup", "--cpu", 0)["empty_reason"] == (
        "cpu_clock has samples from backup.service in that time, but none on CPU 0.")


def test_a_profile_has_the_same_stacks_in_each_format(pevctl, home):
    def export(name):
        assert pevctl.run("profile", *BACKUP_TIME, "--format", name, "-o", name).returncode == 0
        return (home / name).read_bytes()

    expected = {"tar;main;deflate": 225 * SECOND, "tar;main;vfs_read": 45 * SECOND,
                "nginx;main;serve": 36 * SECOND}
    svg = "".join(ElementTree.fromstring(export("svg")).itertext())

    assert sorted(export("folded").decode().splitlines()) == sorted(
        f"{stack} {weight}" for stack, weight in expected.items())
    assert {";".join([stack["task"], *stack["frames"]]): stack["weight"]
            for stack in ask(pevctl, "profile", *BACKUP_TIME)["stacks"]} == expected
    assert "cpu_clock: 306.00 s" in svg and "03:09:20 to 03:15:20 UTC" in svg
    assert b"deflate" in gzip.decompress(export("pprof")) and export("perf").startswith(b"PERFILE2")


def test_a_flame_graph_without_data_is_unknown(pevctl):
    assert "cpu_clock: unknown" in pevctl.run("profile", *span("00:00", "01:00"), "--format",
                                              "svg").stdout


def test_any_name_stays_text(pevctl, store):
    name = 'a"b\\x1b<c> ü'
    store(minutes(FIRST, 0, 2, at("03:00"), work=[(f"{name}.service", name, 0, name, 2)]))
    words = span("03:00", "03:02", "own")

    assert ask(pevctl, "profile", *words)["stacks"] == [
        {"task": name, "frames": [name], "weight": 4 * SECOND}]
    assert f"{name}.service 3.3%" in pevctl("timeline", *words)
    assert weights(ask(pevctl, "top", *words, "--unit", 'a"b\x1b<c> ü.service')) == {name: 4}


def test_counts_have_their_rates_and_their_cpus(pevctl):
    answer = ask(pevctl, "counts", "sched_switch", "cpu_clock", "page_faults", "--per-cpu",
                 *BACKUP_TIME)

    assert answer["counts"] == {"sched_switch": 30600, "cpu_clock": 306 * SECOND,
                                "page_faults": 720}
    assert answer["rates"] == {"sched_switch": 85, "cpu_clock": 0.85, "page_faults": 2}
    assert answer["per_cpu"] == {"sched_switch": [30240, 360],
                                 "cpu_clock": [36 * SECOND, 270 * SECOND]}
    assert answer["shortfall"] == "Of page_faults only the sum over the CPUs is kept."
    assert "sched_switch 30600 85/s" in " ".join(pevctl("counts", *BACKUP_TIME).split())


def test_an_event_that_began_late_or_lost_samples_says_so(pevctl, store):
    store(minutes(FIRST, 0, 3, at("03:00"), events=("cpu_clock",), lost=7)
          + minutes(FIRST, 3, 1, at("03:03")))
    counts = ask(pevctl, "counts", "sched_switch", *span("03:00", "03:04", "own"))
    top = ask(pevctl, "top", *span("03:00", "03:04", "own"))

    assert counts["rates"] == {"sched_switch": 10}
    assert counts["covered_ns"] == {"sched_switch": MINUTE}
    assert counts["shortfall"] == "sched_switch ran for only 1 min of the time that has data."
    assert top["lost"] == 21 and "21 samples of cpu_clock were lost" in top["shortfall"]


def test_events_are_listed_by_the_wall_clock(pevctl):
    assert ask(pevctl, "events", *BACKUP_TIME)["events"] == [
        {"name": "mark_victim", "time_ns": 72 * MINUTE + 30 * SECOND, "cpu": 1, "boot_id": FIRST,
         "realtime_ns": at("03:12:50") * SECOND, "fields": {"pid": 4242, "comm": "tar"}}]
    assert pevctl("events", *span("02:00:20", "04:00")).splitlines()[1:2] == [
        "2026-12-30 03:12:50 UTC    1  mark_victim  pid=4242 comm=tar"]
    assert [event["boot_id"] for event in ask(
        pevctl, "events", "initcall_start", *span("01:00", "07:00"))["events"]] == [
        FIRST, SECOND_BOOT, THIRD]
    assert ask(pevctl, "events", *span("03:00", "03:12:45"))["empty_reason"] == (
        "No rare event was recorded in that span.")


@pytest.mark.parametrize("words, boots, n_minutes, end", [
    (["--last", "3min"], [THIRD], 3, "05:55"),
    (["--last", "15min"], [THIRD], 15, "05:55"),
    (["--last", "1w"], [FIRST, SECOND_BOOT, THIRD], 160, "05:55"),
    (["--last", "2min", "--until", "2026-12-30 03:00:20"], [FIRST], 2, "03:00:20"),
    (["--until", "2026-12-30 02:10"], [FIRST], 10, "02:10:20"),
    (["-S", "2026-12-30 05:52"], [THIRD], 3, "05:55"),
    (["--boot", "-2", "--last", "90s"], [FIRST], 2, "04:00:20"),
    (["--boot", "1", "--last", "1w"], [FIRST], 120, "04:00:20"),
    (["--boot", SECOND_BOOT, "--last", "12min"], [SECOND_BOOT], 7, "05:35"),
    (["--boot", f"{FIRST}+1", "--until", "2026-12-30 05:22"], [SECOND_BOOT], 12, "05:22"),
    (["--boot", "-1", "--since", "2026-12-30 03:00"], [SECOND_BOOT], 20, "05:35")])
def test_the_options_name_the_span(pevctl, words, boots, n_minutes, end):
    found = ask(pevctl, "top", "-D", "copy", *words)["span"]

    assert (found["boots"], found["covered_ns"], found["to_ns"]) == (
        boots, n_minutes * MINUTE, at(end) * SECOND)


@pytest.mark.parametrize("folder", ["copy", "copy/", "copy/history", "copy/boots"])
def test_an_offset_counts_the_records_where_a_copy_has_them(pevctl, home, folder):
    for n, boot in enumerate([FIRST, THIRD], 1):
        save(home / "copy/boots" / stored_name(n), record(n, boot_id=boot))

    assert ask(pevctl, "top", "-D", folder, "-b", -1, "--last", "1min")["span"]["boots"] == [FIRST]


@pytest.mark.parametrize("boot", ["1", FIRST])
@pytest.mark.parametrize("stopped", ["panic", "unclean", "shutdown"])
def test_the_end_of_a_boot_that_died_is_not_passed_off_as_whole(pevctl, home, boot, stopped):
    save(home / "copy/boots/boot.json.gz", record(boot_id=FIRST, stopped=stopped))

    end, middle = (ask(pevctl, "top", "-D", "copy", "-b", boot, "--last", "1min", *more)
                   for more in ([], ["--until", "2026-12-30 03:00"]))

    assert ("without a shutdown" in end.get("shortfall", "")) == (stopped != "shutdown")
    assert "shortfall" not in middle


def test_a_boot_whose_clock_was_far_ahead_is_not_the_recent_past(pevctl, store):
    store(minutes(FIRST, 0, 2, at("03:00", "2031-01-01")) + minutes(THIRD, 0, 2, at("03:00")))

    assert ask(pevctl, "timeline", "-D", "own")["span"]["boots"] == [THIRD]


def test_a_reboot_within_time_that_an_earlier_boot_skipped_is_a_reboot(pevctl, store):
    store(minutes(FIRST, 0, 1, at("03:00")) + minutes(FIRST, 1, 1, at("06:00"))
          + minutes(THIRD, 0, 1, at("03:05")))

    gaps = ask(pevctl, "counts", *span("03:00", "07:00", "own"))["span"]["gaps"]

    assert [gap["reason"] for gap in gaps] == ["reboot", "clock_step"]


def test_a_boot_that_the_history_lacks_has_no_data(pevctl, home):
    save(home / "boot.tar", record(boot_id="d" * 32))

    for boot in ("d" * 32, "boot.tar"):
        assert ask(pevctl, "top", "-D", "copy", "-b", boot, "--last", "1min")[
            "empty_reason"].startswith(f"The history has no data of boot {'d' * 32}.")


def test_times_are_read_and_shown_in_the_local_zone(pevctl):
    pevctl.env["TZ"] = "Europe/Berlin"

    assert "04:09:20 to 04:15:20 CET" in pevctl("top", *span("04:10", "04:15"))


def test_a_span_takes_in_both_of_a_time_that_came_twice(pevctl, store):
    store(minutes(FIRST, 0, 40, at("00:10", "2026-10-25"), work=[WEB])
          + minutes(FIRST, 40, 40, at("00:50", "2026-10-25"), work=[BACKUP]))
    pevctl.env["TZ"] = "Europe/Berlin"

    done = pevctl.run("top", "-D", "own", "-S", "2026-10-25 02:15", "-U", "2026-10-25 02:20")

    assert "02:15:00 CEST to 2026-10-25 02:20:00 CET: 1 h 5 min" in done.stdout
    assert done.stderr.count("came twice, because daylight saving ended") == 2


def test_a_damaged_part_is_left_out_and_counted(pevctl, home):
    path = min((home / "copy/history").iterdir())
    data = bytearray(path.read_bytes())
    data[4096 * 3:4096 * 3 + 8] = bytes(8)
    path.write_bytes(data)

    answer = ask(pevctl, "counts", *span("02:00:20", "02:10:20"))

    assert answer["span"]["covered_ns"] == 9 * MINUTE and "Damaged" in answer["shortfall"]


@pytest.mark.parametrize("words, cause", [
    (["top", "--since", "soon"], 'Cannot begin a span at "soon": it is no time such as'),
    (["top", "--until", "2026-02-30"], 'Cannot end a span at "2026-02-30": there is no such date'),
    (["top", "--since", "today", "--until", "yesterday"], '"today", is after its end, "yesterday"'),
    (["top", "--since", "today", "--until", "00:00"], "is the same as its end"),
    (["top", "--since", "today", "--last", "1h"], "--since and --last exclude each other"),
    (["counts", "--since", "today", "--phase", "boot"], "--phase and --since exclude each other"),
    (["top", "--last", "1d", "--by", "address"], "no addresses"),
    (["top", "--last", "1d", "--debuginfod"], "names the frames of a record"),
    (["top", "--last", "1d", "--cpu", 2], "There was no CPU 2"),
    (["top", "--last", "1d", "--boot", -3], "The history has no boot -3"),
    (["top", "--last", "1d", "--event", "nothing"], 'No event called "nothing"'),
    (["top", "--last", "1d", "--event", "off_cpu"], "OffCpu=always"),
    (["profile", "--last", "1d", "--event", "sched_switch"], "only counted"),
    (["profile", "--last", "1d", "--format", "png"], "no format called"),
    (["counts", "nothing", "--last", "1d"], 'No event called "nothing"'),
    (["events", "sched_switch", "--last", "1d"], "not one of the rare events"),
    (["timeline", "--event", "nothing"], 'No event called "nothing"'),
    (["timeline", "--event", "sched_switch", "--unit", "web"], "only counted"),
    (["report", "-o", "page", "--last", "1d", "--baseline", "old"], "judges no boots"),
    (["report", "-o", "page", "--unit", "web"], "add --since or --last"),
    (["functions", "--since", "today"], "functions has no --since"),
    (["why", "--since", "today"], "why has no --since"),
    (["top", "--last", "1d", "-D", "nowhere"], "Cannot read the history in nowhere")])
def test_what_cannot_be_answered_is_an_error_with_its_cause(pevctl, words, cause):
    assert cause in pevctl.error("-D", "copy", *words)


@pytest.mark.parametrize("closed", ["copy", "copy/history", "copy/history/*"])
def test_a_user_who_may_not_read_the_history_is_told_so(pevctl, home, closed):
    for path in home.glob(closed):
        path.chmod(0)

    assert "You may not read copy" in pevctl.error("top", *BACKUP_TIME)


def test_counts_and_events_of_a_span_take_a_cpu(pevctl):
    answer = ask(pevctl, "counts", *BACKUP_TIME, "--cpu", 1)
    assert (answer["counts"]["sched_switch"], answer["rates"]["sched_switch"]) == (360, 1)
    assert "page_faults" not in answer["counts"]
    assert "Of page_faults only the sum" in answer["shortfall"]

    assert [len(ask(pevctl, "events", *BACKUP_TIME, "--cpu", cpu)["events"])
            for cpu in (0, 1)] == [0, 1]


def test_a_limit_keeps_a_spans_latest_events(pevctl):
    answer = ask(pevctl, "events", "initcall_start", *span("01:00", "07:00"), "--limit", 2)
    assert [hit["boot_id"] for hit in answer["events"]] == [SECOND_BOOT, THIRD]
    assert answer["omitted"] == 1


@pytest.mark.parametrize("command", COMMANDS)
def test_a_boot_narrows_a_span_as_an_argument_too(pevctl, command):
    words = *command, "-D", "copy", "--last", "5min"
    answer = ask(pevctl, *words, -1)
    assert answer == ask(pevctl, *words, "--boot", -1) and answer["span"]["boots"] == [SECOND_BOOT]


def test_a_diff_takes_the_end_of_one_boot(pevctl):
    answer = ask(pevctl, "diff", "-D", "copy", "--last", "30min", "--boot", FIRST)
    assert [(answer[side]["from_ns"], answer[side]["to_ns"]) for side in ("before", "after")] == [
        (at(start) * SECOND, at(end) * SECOND)
        for start, end in [("03:00:20", "03:30:20"), ("03:30:20", "04:00:20")]]


def test_each_soft_reboot_has_its_own_part_of_its_kernels_history(pevctl, home):
    """The kernel is up for 120 minutes. The second soft reboot ran no stop jobs."""
    full = record(1, boot_id=FIRST)
    boots = [{**full, "stopped": "soft-reboot"},
             {**soft_reboot(full, 1, 60 * 60_000), "stopped": "soft-reboot"},
             soft_reboot(full, 2, 100 * 60_000)]
    for n, boot in enumerate(boots, 1):
        save(home / "copy/boots" / f"{n:08}-{boot['boot_id']}.tar", boot)

    def switches(boot, length):
        return ask(pevctl, "counts", "-D", "copy", "--boot", boot, "--last", length)[
            "counts"]["sched_switch"]

    each = [minute.switches for minute in night()[:120]]
    assert [switches(boot, "1d") for boot in ("1", "2", "3")] == [
        sum(each[:60]), sum(each[60:100]), sum(each[100:])]
    assert switches("2", "27min") == sum(each[73:100])
