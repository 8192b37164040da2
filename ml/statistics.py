"""95 % intervals and paired comparisons of scores from splits that share fruit.

`test_share` is the test rows' share of all the rows. The web server imports this, so it does without SciPy.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from statistics import NormalDist, fmean, variance

ALPHA = 0.05
ROUNDING = 1e-12  # differences of equal accuracies disagree in their last digits


@dataclass(frozen=True)
class Comparison:
    difference: float
    """The mean of the first less the second."""
    interval: tuple[float, float]
    p_value: float


def interval(scores: Sequence[float], test_share: float) -> tuple[float, float] | None:
    """Of the mean, by Nadeau and Bengio's corrected resampled t. Not clipped to the score's range."""
    return _t_interval(scores, test_share) if len(scores) > 1 else None


def proportion_interval(hits: int, n: int) -> tuple[float, float]:
    """Wilson's score interval."""
    if not 0 <= hits <= n or n == 0:
        raise ValueError(f"{hits} of {n} is not a proportion.")
    z = NormalDist().inv_cdf(1 - ALPHA / 2)

    def lower(count: int) -> float:
        reach = z * math.sqrt(count * (n - count) / n + z**2 / 4)
        return (count + z**2 / 2 - reach) / (n + z**2) if count else 0.0

    return lower(hits), 1 - lower(n - hits)


def compare(first: Sequence[float], second: Sequence[float], test_share: float) -> Comparison | None:
    """Two models' scores on the same splits, in the same order. None for a single split."""
    differences = [one - other for one, other in zip(first, second, strict=True)]
    if len(differences) < 2:
        return None
    mean, error = fmean(differences), _standard_error(differences, test_share)
    if error > ROUNDING:
        p_value = t_p_value(mean / error, len(differences) - 1)
    else:
        # An infinite t would claim certainty from two splits that happen to agree: use the sign test.
        p_value = 0.5 ** (len(differences) - 1) if abs(mean) > ROUNDING else 1.0
    return Comparison(mean, _t_interval(differences, test_share), p_value)


def t_p_value(t: float, degrees: int) -> float:
    """Both tails of Student's t, from the finite series that whole degrees of freedom have."""
    angle = math.atan(abs(t) / math.sqrt(degrees))
    odd = degrees % 2
    term, total = math.cos(angle) ** odd, 0.0
    for power in range(odd, degrees - 1, 2):
        total += term
        term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
    total *= math.sin(angle)
    return max(0.0, 1 - (2 / math.pi * (angle + total) if odd else total))


@cache
def _t_critical(degrees: int) -> float:
    low, high = 0.0, 13.0  # one degree of freedom needs the most, 12.7
    while high - low > ROUNDING:
        middle = (low + high) / 2
        low, high = (middle, high) if t_p_value(middle, degrees) > ALPHA else (low, middle)
    return high


def _t_interval(scores: Sequence[float], test_share: float) -> tuple[float, float]:
    mean, reach = fmean(scores), _t_critical(len(scores) - 1) * _standard_error(scores, test_share)
    return mean - reach, mean + reach


def _standard_error(scores: Sequence[float], test_share: float) -> float:
    if not 0 < test_share < 1:
        raise ValueError(f"test_share must be between 0 and 1, not {test_share}.")
    return math.sqrt(variance(map(float, scores)) * (1 / len(scores) + test_share / (1 - test_share)))
