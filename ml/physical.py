"""A few numbers about a row that a person can read, in the units of its signals."""

import numpy as np

from ml.images.regions import look_at
from ml.recipe import VIBRATION
from ml.series import despike
from ml.signals import Sample, Signal

POSITION = "position"
_PRESSED_SHARE = 0.1  # of the most loaded cell


def physical_features(sample: Sample) -> dict[str, float]:
    """By names such as `pressure peak`."""
    found: dict[str, float] = {}
    for stream, signal in sample.items():
        if signal.is_image:
            own = look_at(signal.values).features
        elif not signal.is_time_series:
            own = {"mean": float(signal.values.mean())}
        elif stream == VIBRATION:
            own = {"rms": float(signal.values.std())}
        elif stream == POSITION:
            own = {"travel": float(np.ptp(signal.values.astype(np.float64)))}
        else:
            own = _of_load(signal, sample.get(POSITION))
        found |= {f"{stream} {name}": value for name, value in own.items()}
    return found


def _of_load(signal: Signal, position: Signal | None) -> dict[str, float]:
    """The load is the mean of the channels, above its first value."""
    times, cells = signal.times(), despike(signal.values.astype(np.float64))
    cells -= cells[0]
    load = cells.mean(axis=1)
    top = int(np.abs(load).argmax())
    found = {"peak": float(load[top])}
    if not load[top]:
        return found
    share = load / load[top]
    rise_s = np.interp([0.1, 0.9], np.maximum.accumulate(share[: top + 1]), times[: top + 1])
    found["rise_s"] = float(rise_s[1] - rise_s[0])
    # Read well before the load falls to half, since by then the fingers are opening.
    held = np.flatnonzero(share[top:] >= 0.5)
    found["relaxation_pct"] = float(100 * (1 - share[top + held[len(held) * 3 // 4]]))
    if cells.shape[1] > 4:
        pressed = cells[top] / load[top]
        found["cells_pressed"] = float(np.sum(pressed > _PRESSED_SHARE * pressed.max()))
    if position and position.is_time_series:
        travel = np.ptp(np.interp(rise_s, position.times(), position.values[:, 0]))
        found |= {"stiffness": float(0.8 * abs(load[top]) / travel)} if travel else {}
    return found
