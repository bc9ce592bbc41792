# SPDX-License-Identifier: GPL-2.0
"""The guest tests may measure a time again, but must not hide a fault that comes and goes."""

from types import SimpleNamespace

import pytest

from driving import best_of, eventually, timing


def measurements(*readings):
    """Each is a count that must be 7, and a time that must be under a second."""
    def measure(number):
        count, seconds = readings[number]
        assert count == 7, "a wrong count"
        with timing():
            assert seconds < 1, f"it took {seconds} s"
        return number

    return measure


def test_a_time_is_measured_again_until_it_is_right():
    assert best_of(5, measurements((7, 2), (7, 3), (7, 0.5))) == 2


def test_a_time_that_is_wrong_in_every_try_fails_with_the_last():
    with pytest.raises(AssertionError, match="it took 4 s"):
        best_of(3, measurements((7, 2), (7, 3), (7, 4), (7, 0.5)))


@pytest.mark.parametrize("readings", [[(6, 0.5)], [(6, 2)], [(7, 2), (8, 0.5)]])
def test_one_wrong_count_fails_though_the_next_try_would_pass(readings):
    with pytest.raises(AssertionError, match="a wrong count"):
        best_of(5, measurements(*readings, (7, 0.5)))


def test_what_never_happened_is_not_tried_again():
    with pytest.raises(AssertionError, match="it never happened"):
        best_of(5, lambda number: eventually(SimpleNamespace(slowness=1), lambda: number, 0))


def test_an_error_in_a_timing_block_is_not_taken_for_a_wrong_time():
    with pytest.raises(TypeError):
        best_of(5, measurements((7, None), (7, 0.5)))
