from dataclasses import astuple

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from app.chambers.series import Series

BAND = (-6, -4)


def found(values, *window, minutes=None, tolerance_min=0):
    times = np.array(minutes or range(0, 10 * len(values), 10), float) * 60
    excursions = Series(times, np.array(values, float)).excursions(
        BAND, tolerance_min, *(60 * m for m in window)
    )
    return [(start / 60, end / 60, worst) for start, end, worst in map(astuple, excursions)]


def test_an_excursion_lasts_until_the_next_good_reading():
    assert found([-4, -3, -1, -6, -9, -5]) == [(10, 30, -1), (40, 50, -9)]
    assert found([-4, -3, -1, -6, -9, -5], tolerance_min=10) == [(10, 30, -1)]


def test_a_stay_meets_only_its_own_part():
    values = [-5, -3, -1, -5]
    assert found(values, 0, 10) == found(values, 21, 40) == []
    assert found(values, 0, 15) == [(10, 15, -3)]
    assert found(values, 12, 14) == [(12, 14, -3)]


def test_nothing_is_claimed_for_a_gap_in_the_log():
    values, minutes = [-5, -5, 0, 0, -5], [0, 10, 20, 500, 510]
    assert found(values, 100, 400, minutes=minutes) == []
    assert found(values, minutes=minutes) == [(20, 30, 0), (500, 510, 0)]


@given(st.lists(st.integers(-8, -2), min_size=1, max_size=12), st.integers(-1, 12), st.integers(1, 6))
def test_a_stay_is_flagged_exactly_if_a_reading_in_it_was_outside(values, start, length):
    start, end = start * 10, (start + length) * 10
    outside = [v for n, v in enumerate(values) if start <= 10 * n < end and not BAND[0] <= v <= BAND[1]]
    excursions = found(values, start, end)
    assert bool(excursions) == bool(outside)
    assert all(start <= first < last <= end and worst in outside for first, last, worst in excursions)
