# SPDX-License-Identifier: GPL-2.0
"""The times of --since and --until, against systemd's own parser."""

import os
import random
import re
import subprocess
import time
from decimal import Decimal

import pytest

ZONES = ["UTC", "Europe/Berlin", "America/St_Johns", "Australia/Lord_Howe", "Asia/Kathmandu"]
SECOND = 10**9
NOW = 1798683000 * SECOND


def systemd(zone, *texts):
    done = subprocess.run(["systemd-analyze", "timestamp", "--", *texts], text=True, check=True,
                          env={**os.environ, "TZ": zone}, stdout=subprocess.PIPE)
    found = [int(Decimal(s) * SECOND) for s in re.findall(r"UNIX seconds: @(\S+)", done.stdout)]
    assert len(found) == len(texts)
    return found


@pytest.fixture
def parse(build_dir):
    """For each text its first and its last meaning, or why it has none."""
    def parse(zone, *texts, now=NOW):
        lines = subprocess.check_output([build_dir / "tests/unit/read-timestamp", str(now), *texts],
                                        env={"TZ": zone}, text=True).splitlines()
        return [tuple(map(int, line.split())) if line[0].isdigit() else line for line in lines]

    return parse


def certain(times):
    return [(ns, ns) for ns in times]


@pytest.mark.parametrize("zone", ZONES)
def test_a_date_means_what_it_means_to_systemd(parse, zone):
    texts = ["2026-12-30", "2026-12-30 03:10", "26-12-30 03:10:01", "2026-7-1 3:1:2.25",
             "2026-12-30  03:10", "Wed 2026-12-30 03:10", "wednesday 2026-12-30", "2028-02-29",
             "2026-12-30 03:10 UTC", "2026-12-30 UTC", "2026-06-30 23:59:60", "68-01-01",
             "99-01-01", "2026-12-30 03:10:01.123456", "@1798683000", "@1798683000.123456", "@5min"]

    assert parse(zone, *texts) == certain(systemd(zone, *texts))
    # systemd 252 takes it in lower case too, and 257 does not.
    assert parse(zone, "2026-12-30 utc") == certain(systemd(zone, "2026-12-30 UTC"))


@pytest.mark.parametrize("zone", ZONES)
def test_a_time_that_depends_on_now_means_what_it_means_to_systemd(parse, zone):
    texts = ["03:10", "3:10:59", "23:59:59.5", "03:10 UTC", "yesterday", "today", "tomorrow",
             "yesterday UTC", "now", "-1h", "- 1h", "-1h30", "-.5h", "-1d 2h 3min", "+5min", "+5",
             "2 hours ago", "1 week ago", "5min left", "-1M", "2 months ago", "1 year ago", "-7µs"]

    earliest = parse(zone, *texts, now=time.time_ns() // 1000 * 1000)
    theirs = systemd(zone, *texts)
    latest = parse(zone, *texts, now=time.time_ns())

    assert [text for text, (low, _), ns, (high, _) in zip(texts, earliest, theirs, latest)
            if not low <= ns <= high] == []


@pytest.mark.parametrize("zone", ZONES)
def test_a_named_zone_holds_for_that_time_alone(parse, zone):
    texts = ["2026-12-30 03:10", "Wed 2026-07-01"]

    assert parse("Asia/Tokyo", *[f"{text} {zone}" for text in texts], texts[0]) == certain(
        systemd(zone, *texts) + systemd("Asia/Tokyo", texts[0]))


def test_today_is_that_of_the_zone_that_is_named(parse):
    assert parse("UTC", "today America/Denver", "22:00 -07:00") == certain(
        systemd("America/Denver", "2026-12-30", "2026-12-30 22:00"))


def test_the_forms_of_rfc_3339_mean_what_they_mean_to_date(parse):
    """systemd has these since version 255."""
    texts = ["2026-12-30T03:10", "2026-12-30T03:10:01", "2026-12-30T03:10:01Z",
             "2026-12-30t03:10:01z", "2026-12-30T03:10:01.123456789+05:45",
             "2026-12-30T03:10-08:00",
             "2026-12-30 03:10:01 +0200", "2026-12-30 03:10 -03", "2026-12-30 03:10:01 Z",
             "2026-12-30T03:10:01+0100", "Wed 2026-12-30T03:10:01+01:00"]
    theirs = subprocess.check_output(["date", "--file=-", "+%s%N"], input="\n".join(texts),
                                     text=True, env={**os.environ, "TZ": "Europe/Berlin"})

    assert parse("Europe/Berlin", *texts) == certain(map(int, theirs.split()))


@pytest.mark.parametrize("zone, text", [("Europe/Berlin", "2026-03-29 02:30"),
                                        ("Australia/Lord_Howe", "2026-10-04 02:15"),
                                        ("America/Havana", "2026-03-08")])
def test_a_time_that_daylight_saving_skipped_counts_on_from_before(parse, zone, text):
    assert parse(zone, text) == certain(systemd(zone, text))


def test_a_time_that_came_twice_has_both_meanings_unless_its_zone_says_which(parse):
    summer, winter = systemd("UTC", "2026-10-25 00:30", "2026-10-25 01:30")

    assert parse("Europe/Berlin", "2026-10-25 02:30", "2026-10-25 02:30 CEST",
                 "2026-10-25 02:30 CET") == [(summer, winter), *certain([summer, winter])]


def test_a_time_past_either_end_is_that_end(parse):
    assert parse("UTC", "9999-12-31", "+999y", "-999y", "epoch") == certain(
        [2**63 - 1, 2**63 - 1, 0, 0])


@pytest.mark.parametrize("cause, texts", [
    ("no time such as", ["", "soon", "3", "03:", "03:10:", "1h", "2026-12-30 03", "x" * 999]),
    ("YEAR-MONTH-DAY", ["30-12-2026", "2026-12", "226-12-30"]),
    ("no such date", ["2026-02-29", "2026-13-01", "2026-12-00"]),
    ("no such time of day", ["24:00", "03:60", "03:10:62"]),
    ("no time zone", ["03:10 Mars/Olympus", "03:10 Europe", "03:10+25:00", "03:10 pm"]),
    ("another day of the week", ["Thu 2026-12-30", "Mon 03:10"]),
    ("needs its date", ["Thu"]),
    ("before 1970", ["1969-12-31", "69-01-01"]),
    ("no span", ["-", "-1x", "@", "@-5", "long ago"]),
])
def test_what_is_no_time_is_refused_with_its_cause(parse, cause, texts):
    assert [text for text, why in zip(texts, parse("UTC", *texts), strict=True)
            if cause not in why] == []


def test_any_text_is_a_time_or_has_a_reason(parse):
    """The program runs under the sanitizers."""
    pieces = [*"-+@:.TZ 09", "2026", "12", "30", "99999999999999999999", "Wed", "UTC", "CET", "ago",
              "today", "Asia/Tokyo", "2026-12-30", "03:10", "min", "y", "µ", "\t"]
    draw = random.Random(1)
    texts = ["".join(draw.choices(pieces, k=draw.randint(1, 7))) for _ in range(10_000)]

    results = parse("Europe/Berlin", *texts)
    times = [result for result in results if isinstance(result, tuple)]

    assert len(results) == len(texts) and len(times) > 100
    assert all(0 <= first <= last for first, last in times)
