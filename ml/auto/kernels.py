"""Random-kernel features, after MiniRocket (Dempster, Schmidt and Webb, 2021).

MiniRocket counts how often a kernel's output passes biases drawn from the training rows. Quantiles of the
output say the same the other way round and need no other row, so every split can share them.
"""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ml.series import Floats

TAPS = 9
DILATIONS = 6
QUANTILES = np.array([0.03, 0.2, 0.5, 0.8, 0.97])
FLOOR_SHARE = 1e-3  # of the mean range; a dead channel has none to divide by


def kernel_features(series: Floats, usual_steps: int, *, kernels: int) -> tuple[Floats, Floats]:
    """The sizes of the kernels' outputs, and their shapes: each quantile as a share of the range.

    `series` is (steps, channels), and `kernels` is the number at each dilation.
    """
    steps, channels = series.shape
    dilations = _dilations(usual_steps)
    reach = TAPS // 2 * dilations[-1]
    # The taps sum to zero, so the offset changes nothing but float32's rounding.
    centred = (series - series.mean(axis=0)).astype(np.float32)
    padded = centred[np.clip(np.arange(-reach, steps + reach), 0, steps - 1)].T
    mixes, taps = _draw(channels, kernels)
    ranks = (QUANTILES * (steps - 1)).round().astype(int)
    windows = sliding_window_view(mixes @ padded, steps, axis=2)
    found = []
    for dilation, shifts, weights in zip(dilations, windows, taps, strict=True):
        start = reach - TAPS // 2 * dilation
        shifted = shifts[:, start : start + TAPS * dilation : dilation]
        outputs = (weights @ np.ascontiguousarray(shifted)).reshape(-1, steps)
        outputs.sort()
        found.append(outputs[:, ranks])
    quantiles = np.concatenate(found, dtype=np.float64)
    ranges = quantiles[:, -1:] - quantiles[:, :1]
    ranges += FLOOR_SHARE * ranges.mean() or 1.0
    sizes = np.sign(quantiles) * np.sqrt(np.abs(quantiles))
    return sizes, np.hstack([quantiles[:, 1:] / ranges, np.log(ranges)])


@lru_cache(maxsize=32)
def _dilations(usual_steps: int) -> list[int]:
    return [round(one) for one in np.geomspace(1, max(usual_steps / (TAPS + 1), 1), DILATIONS)]


@lru_cache(maxsize=32)
def _draw(channels: int, kernels: int) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Sums of a few channels, (dilations, mixes, channels), and (dilations, mixes, kernels per mix, taps)."""
    # A saved model needs the same kernels for ever, and NumPy promises that of RandomState alone.
    rng = np.random.RandomState(0)
    count = min(kernels, 1 if channels == 1 else 4 * channels)
    sizes = 2 ** rng.uniform(0, np.log2(min(channels, 9) + 1), (DILATIONS, count, 1))
    mixes = rng.rand(DILATIONS, count, channels).argsort() < sizes.astype(int)
    taps = np.where(rng.rand(DILATIONS, count, kernels // count, TAPS).argsort() < 3, 2, -1)
    return mixes.astype(np.float32), taps.astype(np.float32)
