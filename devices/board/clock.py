"""Relates the host's clock to the board's, whose ceramic resonator may be 0.5% off."""

from collections import deque

import numpy as np
from numpy.typing import ArrayLike, NDArray

_MEMORY_S = 120
_FEWEST_FOR_DRIFT = 4
_GREATEST_DRIFT = 0.01


class ClockFit:
    """A frame can arrive late but never early, so the fit follows each second's promptest frame."""

    def __init__(self) -> None:
        self._promptest: deque[tuple[float, float]] = deque(maxlen=_MEMORY_S)

    def observe(self, *, device_s: float, host_s: float) -> None:
        lag_s = host_s - device_s
        if not self._promptest or int(device_s) != int(self._promptest[-1][0]):
            self._promptest.append((device_s, lag_s))
        elif lag_s < self._promptest[-1][1]:
            self._promptest[-1] = (device_s, lag_s)

    def device_s(self, host_s: ArrayLike) -> NDArray[np.float64]:
        seen_s, lag_s = np.array(self._promptest).T
        drift = 0.0
        if len(seen_s) >= _FEWEST_FOR_DRIFT:
            # The median slope of all pairs, so that a second in which the host stalled does not tilt it.
            early, late = np.triu_indices(len(seen_s), k=1)
            slopes = (lag_s[late] - lag_s[early]) / (seen_s[late] - seen_s[early])
            drift = float(np.clip(np.median(slopes), -_GREATEST_DRIFT, _GREATEST_DRIFT))
        return np.asarray(np.subtract(host_s, np.min(lag_s - drift * seen_s)) / (1 + drift))
