# SPDX-License-Identifier: GPL-2.0
"""The longest answers stay within 64 MiB, and the page within a few."""

import json
import subprocess

import pytest

from nights import FIRST, at

WEEK = "--since", "epoch"


def crowded_week():
    """Each minute has twelve units, twenty events and three hits."""
    yield "limits 6048000 1000000000"
    fields = " ".join(f"field{n}={n}000" for n in range(18))
    for first in range(0, 7 * 1440, 120):
        yield f"chunk {FIRST}\nclock {first * 60} {at('00:00') + first * 60}"
        yield "event cpu_clock ns,sampled x\nevent mce_record recorded x"
        yield from (f"event counter_{n} - x" for n in range(18))
        for minute in range(first, first + 120):
            yield f"slice {minute * 60} {minute * 60 + 60}"
            yield "count cpu_clock =12000000000\ncount mce_record =3"
            yield from (f"count counter_{n} =1234" for n in range(18))
            yield from (f"sample cpu_clock unit{n}.service task 0 20 1000000000 f{n}_{minute % 400}"
                        for n in range(12))
            yield from (f"hit mce_record {minute * 60 + n} 0 {fields}" for n in range(3))
        yield "append"


@pytest.fixture(scope="module")
def measure(build_dir, minutes_tool, tmp_path_factory):
    folder = tmp_path_factory.mktemp("week")
    minutes_tool("write", folder / "history", input="\n".join(crowded_week()) + "\n")

    def measure(*arguments):
        done = subprocess.run(["time", "-f", "%M", build_dir / "pevd/cli/pevctl", "-D", folder,
                               *arguments], text=True, capture_output=True, check=True)
        assert int(done.stderr.split()[-1]) < 64 * 1024
        return done.stdout

    return measure


def test_hits_past_the_limit_are_counted(measure):
    answer = json.loads(measure("events", "--json", *WEEK))

    assert len(answer["events"]) + answer["missing"]["mce_record"] == 3 * 7 * 1440
    assert measure("events", *WEEK).count(" field17=") == len(answer["events"]) > 10_000


def test_the_finest_timeline_has_all_of_the_week(measure):
    intervals = json.loads(measure("timeline", "--json", "--limit", "0", *WEEK))["intervals"]

    assert [one["counts"]["counter_0"] for one in intervals] == [5 * 1234] * (7 * 288)


def test_the_page_of_a_week_is_small_and_loses_no_weight(measure):
    page = measure("report", "-o", "-", *WEEK)
    [item] = json.loads(page.split('type="application/json">')[1].split("</script>")[0])

    assert len(page) < 4 << 20
    assert [sum(pairs[1::2]) for pairs in item["flame"]["weights"]] == [720 * 10**9] * 168
