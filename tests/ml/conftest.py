import numpy as np
import pytest

from ml.signals import Signal


@pytest.fixture(scope="session")
def make_grasp():
    """A 3 s recording: a load from `contact_s` for 2 s, and an 80 Hz ring for 0.4 s from 1 s into it."""

    def make(rng, *, contact_s=0.4, ring=0.0, cells=4):
        slow_s, fast_s = np.arange(60) / 20, np.arange(600) / 200
        load = np.interp(slow_s - contact_s, [0, 0.2, 1.8, 2], [0, 300, 250, 0])
        ringing = (fast_s - contact_s > 1) & (fast_s - contact_s < 1.4)
        film = ring * ringing * np.sin(2 * np.pi * 80 * fast_s + rng.uniform(0, 2 * np.pi))
        pressure = 40 + np.outer(load, rng.uniform(0.5, 1, cells)) + rng.normal(0, 1, (60, cells))
        return {
            "pressure": Signal(pressure, rate_hz=20),
            "vibration": Signal(512 + film[:, None] + rng.normal(0, 2, (600, 1)), rate_hz=200),
        }

    return make
