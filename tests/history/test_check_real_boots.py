# SPDX-License-Identifier: GPL-2.0
"""The statistics on stored records of real boots. ./dev soak takes fresh ones, and more splits."""

import pytest

from pevdev import judging, planted
from recording import REAL_RECORDS

UNCHANGED = judging.records(REAL_RECORDS / "unchanged")


@pytest.mark.parametrize("case", planted.CASES, ids=lambda case: case.name)
def test_a_planted_cause_is_the_first_culprit(pevctl, case):
    result = judging.check(pevctl.path, UNCHANGED[:judging.BASELINE],
                           judging.records(REAL_RECORDS / case.name))
    assert case.faults(result) == []


def test_unchanged_boots_seldom_raise_an_alarm(pevctl):
    results = judging.check_all(pevctl.path, judging.random_splits(UNCHANGED, 100))
    assert sum(result["verdict"] != "pass" for result in results) <= 2
