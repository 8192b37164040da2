import numpy as np
import pytest

from ml.physical import physical_features
from ml.signals import Signal


def test_a_ramp_and_a_decay_give_their_own_numbers():
    time_s = np.arange(601) / 100
    load = np.interp(time_s, [0, 1, 2, 2.02, 5, 5.01], [0, 0, 100, 100, 80, 0])
    cells = 50 + load[:, None] * np.array([3, 3, 0, 0, 0, 0])
    fingers = np.interp(time_s, [1, 2], [0, 20])[:, None]
    found = physical_features({"pressure": Signal(cells, 100), "position": Signal(fingers, 100)})
    expected = {"peak": 100, "rise_s": 0.8, "relaxation_pct": 15, "cells_pressed": 2, "stiffness": 5}
    assert found == pytest.approx(
        {f"pressure {name}": one for name, one in expected.items()} | {"position travel": 20}, rel=0.01
    )
