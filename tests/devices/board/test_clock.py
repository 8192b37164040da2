import numpy as np
import pytest

from devices.board.clock import ClockFit


@pytest.mark.parametrize("rate", [0.995, 1.0, 1.005])
def test_host_times_land_on_a_drifting_clock_despite_late_frames(rate):
    fit, random = ClockFit(), np.random.default_rng(0)
    for device_s in np.arange(0, 20, 0.025):
        stall_s = max(12.5 - device_s, 0) * (device_s > 11)
        fit.observe(device_s=device_s, host_s=9e4 + device_s / rate + random.exponential(0.01) + stall_s)
    assert fit.device_s(9e4 + np.array([2, 19]) / rate) == pytest.approx([2, 19], abs=0.002)
