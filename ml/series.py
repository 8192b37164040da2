"""Operations on one time series. Values are (steps, channels), and times are in seconds."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

HIGH_PASS_HZ = 30.0


def despike(values: Floats) -> Floats:
    """A median of three frames: it removes a one-frame spike, and leaves the edge of a contact sharp."""
    # Mirrored, since a repeated edge frame would outvote its neighbour and keep a spike there.
    second = min(1, len(values) - 1)
    padded = np.concatenate([values[[second]], values, values[[-1 - second]]])
    before, after = padded[:-2], padded[2:]
    return np.asarray(np.minimum(np.maximum(values, np.minimum(before, after)), np.maximum(before, after)))


def high_pass(values: Floats, times: Floats) -> Floats:
    """Second-order Butterworth at 30 Hz, or at a quarter of the rate for sensors slower than 120 Hz."""
    from scipy import signal  # It takes a second to load, which only this function is worth.

    # Without its offset the signal starts at rest, so the filter doesn't ring.
    centred: Floats = values - values[0]
    if times[-1] == times[0]:
        return centred
    rate_hz = (len(times) - 1) / (times[-1] - times[0])
    sections = signal.butter(2, min(HIGH_PASS_HZ, rate_hz / 4), "highpass", fs=rate_hz, output="sos")
    return np.asarray(signal.sosfilt(sections, centred, axis=0))


def bin_means(values: Floats, times: Floats, edges: Floats) -> Floats:
    """The mean between each pair of edges. A bin that no frame falls in is interpolated."""
    centres = (edges[:-1] + edges[1:]) / 2
    means = np.stack([np.interp(centres, times, channel) for channel in values.T], axis=1)
    bounds = np.append(np.searchsorted(times, edges[:-1]), np.searchsorted(times, edges[-1], side="right"))
    counts = np.diff(bounds)
    filled = counts > 0
    means[filled] = np.add.reduceat(values[: bounds[-1]], bounds[:-1][filled]) / counts[filled, None]
    return means
