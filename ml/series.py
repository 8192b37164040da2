"""Operations on one time series. Values are (steps, channels), and times are in seconds."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, signal

Floats = NDArray[np.float64]

HIGH_PASS_HZ = 30.0
CONTACT_SHARE = 0.1  # of the range of the summed pressure


def despike(values: Floats) -> Floats:
    """A median of three frames: it removes a one-frame spike, and leaves the edge of a contact sharp."""
    # Mirrored, since a repeated edge frame would outvote its neighbour and keep a spike there.
    return np.asarray(ndimage.median_filter(values, size=(3, 1), mode="mirror"))


def high_pass(values: Floats, times: Floats) -> Floats:
    """Second-order Butterworth at 30 Hz, or at a quarter of the rate for sensors slower than 120 Hz."""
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


def contact_span(pressure: Floats, times: Floats) -> tuple[float, float] | None:
    """When the load first rises and last falls. None if the recording does not start unloaded."""
    load = despike(pressure).sum(axis=1)
    threshold = load.min() + CONTACT_SHARE * np.ptp(load)
    loaded = np.flatnonzero(load > threshold)
    if len(loaded) == 0 or loaded[0] == 0:
        return None

    # Between frames, because at 20 Hz a whole frame is 2.5 mm of finger travel.
    def crossing(below: int, above: int) -> float:
        return float(np.interp(threshold, load[[below, above]], times[[below, above]]))

    first, last = loaded[0], loaded[-1]
    release = crossing(last + 1, last) if last + 1 < len(load) else float(times[-1])
    return crossing(first - 1, first), release
