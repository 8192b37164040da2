import numpy as np
import pytest

from ml.auto.physics import LOAD_SHARES, squeeze_features
from ml.signals import Signal

TIMES_S = np.arange(300) / 100
LOAD = np.interp(TIMES_S, [0.1, 1.1, 1.2, 3], [0, 100, 100, 60])


def squeeze(cell_shares, others=()):
    pad = Signal(40 + np.outer(LOAD, cell_shares), rate_hz=100)
    return np.concatenate(squeeze_features(pad, list(others), (0, 3)))


def test_where_the_fruit_lies_on_the_pad_changes_nothing():
    assert squeeze([1, 0.4, 0, 0]) == pytest.approx(squeeze([0, 0, 0.4, 1]))
    assert squeeze([1, 0.4, 0, 0]) != pytest.approx(squeeze([0.35, 0.35, 0.35, 0.35]))


def test_the_travel_to_each_load_is_that_of_the_spring():
    position_mm = Signal(80 - LOAD[:, None] / 25, rate_hz=100)
    travel_mm = squeeze([1], [position_mm])[-15:-9]
    assert travel_mm == pytest.approx(-(LOAD_SHARES[1:] - 0.1) * 100 / 25)
