# SPDX-License-Identifier: GPL-2.0
"""Guards the instruction counts of docs/cost.md. They do not depend on the host's speed."""

import pytest

from pevdev.bench import hits
from pevdev.bench.meter import OFF, Options

pytestmark = pytest.mark.background

OPTIONS = Options(repeats=3)


@pytest.fixture(scope="module")
def added(in_view):
    def measure():
        with hits.bare_guest("the plain loops", OFF, OPTIONS) as guest:
            plain = hits.loops(guest)
        return hits.added(OPTIONS, plain)

    return in_view(measure)


@pytest.mark.parametrize("kind, limit", [
    ("tracepoint", 78), ("software", 30), ("function", 50), ("timed", 600)])
def test_a_hit_adds_few_instructions(added, kind, limit):
    print(f"{kind}: {added[kind].text()}")
    assert 0 < added[kind].median <= limit


def test_a_sample_is_drained_in_few_instructions():
    with hits.bare_guest("draining", f"{hits.SAMPLING} {hits.NO_COPIES}", OPTIONS) as guest:
        each = hits.drain(guest)

    print(f"a sample: {each.text()}")
    assert 0 < each.median <= 6200
