# SPDX-License-Identifier: GPL-2.0
"""Guards the instruction counts of docs/cost.md. They do not depend on the host's speed."""

import pytest

from pevdev.bench import hits
from pevdev.bench.meter import OFF, Options

pytestmark = pytest.mark.background


@pytest.fixture(scope="module")
def options(pytestconfig):
    """For a debug build, the ordinary build of the same Linux is measured."""
    is_latest = pytestconfig.getoption("kernel").startswith("latest")
    return Options(repeats=3, kernel="latest" if is_latest else "patched")


@pytest.fixture(scope="module")
def added(in_view, options):
    def measure():
        with hits.bare_guest("the plain loops", OFF, options) as guest:
            plain = hits.loops(guest)
        return hits.added(options, plain)

    return in_view(measure)


@pytest.mark.parametrize("kind, limit", [
    ("tracepoint", 78), ("software", 30), ("function", 50), ("timed", 600)])
def test_a_hit_adds_few_instructions(added, kind, limit):
    print(f"{kind}: {added[kind].text()}")
    assert 0 < added[kind].median <= limit


def test_a_sample_is_drained_in_few_instructions(options):
    with hits.bare_guest("draining", f"{hits.SAMPLING} {hits.NO_COPIES}", options) as guest:
        each = hits.drain(guest)

    print(f"a sample: {each.text()}")
    assert 0 < each.median <= 6200
