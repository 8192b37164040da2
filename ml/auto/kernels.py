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


def kernel_features(series: Floats, usual_steps: int, *, kernels: int) -> NDArray[np.float32]:
    """`series` is (steps, channels), and `kernels` is the number at each dilation."""
    steps, channels = series.shape
    dilations = np.geomspace(1, max(usual_steps / (TAPS + 1), 1), DILATIONS).round().astype(int)
    reach = TAPS // 2 * dilations[-1]
    # The taps sum to zero, so the offset changes nothing but float32's rounding.
    centred = (series - series.mean(axis=0)).astype(np.float32)
    padded = centred[np.clip(np.arange(-reach, steps + reach), 0, steps - 1)].T
    mixes, taps = _draw(channels, kernels)
    ranks = (QUANTILES * (steps - 1)).round().astype(int)
    features = []
    for dilation, mixed, weights in zip(dilations, mixes @ padded, taps, strict=True):
        start = reach - TAPS // 2 * dilation
        shifted = sliding_window_view(mixed, steps, axis=1)[:, start : start + TAPS * dilation : dilation]
        outputs = (weights @ np.ascontiguousarray(shifted)).reshape(-1, steps)
        outputs.sort()
        features.append(outputs[:, ranks].ravel())
    return np.concatenate(features)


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
