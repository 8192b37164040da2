import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from ml.statistics import compare, interval, proportion_interval, t_p_value


@given(st.floats(-50, 50).map(lambda t: round(t, 3)), st.integers(1, 300))
def test_students_t_agrees_with_scipy(t, degrees):
    assert t_p_value(t, degrees) == pytest.approx(2 * stats.t.sf(abs(t), degrees), abs=1e-10)


@pytest.mark.parametrize("count", [2, 3, 10, 51])
def test_the_interval_is_widened_by_the_ratio_of_test_to_other_rows(count):
    scores = np.random.default_rng(0).normal(0.9, 0.05, count)
    error = scores.std(ddof=1) * np.sqrt(1 / count + 24 / 216)
    assert interval(scores, 0.1) == pytest.approx(stats.t.interval(0.95, count - 1, scores.mean(), error))


def test_one_split_gives_no_interval_and_no_comparison():
    assert interval([0.9], 0.1) is None
    assert compare([0.9], [0.8], 0.1) is None


@pytest.mark.parametrize(("hits", "n"), [(0, 1), (0, 24), (22, 24), (24, 24), (150, 300)])
def test_a_proportions_interval_is_wilsons(hits, n):
    expected = stats.binomtest(hits, n).proportion_ci(method="wilson")
    assert proportion_interval(hits, n) == pytest.approx(tuple(expected))


def test_a_comparison_is_paired_and_corrected():
    # Differences of 0.1, 0.2 and 0.3: variance 0.01, times 1/3 + 1/4.
    error = (0.01 * 7 / 12) ** 0.5
    result = compare([0.9, 0.5, 0.7], [0.8, 0.3, 0.4], 0.2)
    assert result.difference == pytest.approx(0.2)
    assert result.interval == pytest.approx(stats.t.interval(0.95, 2, 0.2, error))
    assert result.p_value == pytest.approx(2 * stats.t.sf(0.2 / error, 2))


def test_differences_that_do_not_vary_get_the_sign_test():
    assert compare([0.9, 0.8], [0.9, 0.8], 0.1).p_value == 1
    assert compare([0.9, 0.8], [0.8, 0.7], 0.1).p_value == 0.5
    assert compare([1.0] * 10, [0.5] * 10, 0.1).p_value == 2 / 1024


def test_impossible_shares_are_refused():
    with pytest.raises(ValueError, match="between 0 and 1, not 10"):
        interval([0.9, 0.8], 10)
    with pytest.raises(ValueError, match="0 of 0"):
        proportion_interval(0, 0)
