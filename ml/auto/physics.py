"""What a squeeze shows of a material: how the load builds and fades, and how it spreads."""

import numpy as np

from ml.series import Floats, despike
from ml.signals import Signal

LOAD_SHARES = np.array([0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9])  # of the peak
AFTER_PEAK_SHARES = np.array([0.02, 0.05, 0.1, 0.2, 0.3, 0.45, 0.6, 0.75, 0.9])  # of the rest of the window
FOOTPRINT_QUANTILES = np.linspace(0, 1, 13)
CELL_SHARES = np.array([0.1, 0.25, 0.5, 0.75])  # of the most loaded cell


def squeeze_features(signal: Signal, others: list[Signal], window_s: tuple[float, float]) -> list[Floats]:
    """Reads `signal` as a load, and then each of the `others` along it. A finger's travel is compliance."""
    times, cells = signal.times(), despike(signal.values.astype(np.float64))
    cells -= cells[0]
    load = cells.mean(axis=1)
    peak = int(np.abs(load).argmax())
    scale = load[peak] or 1.0
    share = load / scale
    rise_s = np.interp(LOAD_SHARES, np.maximum.accumulate(share[: peak + 1]), times[: peak + 1])
    after_s = times[peak] + AFTER_PEAK_SHARES * (window_s[1] - times[peak])
    held = np.interp(after_s, times, share)
    # Sorted, so that it doesn't matter where on the pad the fruit lies.
    footprint = np.sort(cells[peak:][share[peak:] >= share[peak] / 2].mean(axis=0) / scale)
    features = [
        [load[peak], window_s[1] - window_s[0], times[peak] - rise_s[0]],
        rise_s[1:] - rise_s[0],
        held,
        held * scale,
        held[1:] - held[1],
        np.interp(FOOTPRINT_QUANTILES * (len(footprint) - 1), np.arange(len(footprint)), footprint),
        (footprint > CELL_SHARES[:, None] * footprint[-1]).mean(axis=1),
    ]
    courses = [
        np.interp(np.append(rise_s, after_s), other.times(), other.values.mean(axis=1)) for other in others
    ]
    return [np.concatenate(features), *(np.append(course, course[1:] - course[0]) for course in courses)]
