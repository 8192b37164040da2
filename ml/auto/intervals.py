"""Quantiles of each channel over halves, quarters and so on, after QUANT (Dempster and others, 2024)."""

import numpy as np

from ml.series import Floats


def interval_features(series: Floats, *, depth: int) -> Floats:
    """The mean, least, median and greatest in each of 1, 2, ... 2 ** (depth - 1) equal intervals."""
    finest = 2 ** (depth - 1)
    steps = -(-len(series) // finest) * finest
    stretched = series[np.arange(steps) * len(series) // steps].T
    features = []
    for level in range(depth):
        parts = np.sort(stretched.reshape(series.shape[1], 2**level, -1))
        features += [parts.mean(axis=2), parts[..., 0], parts[..., parts.shape[2] // 2], parts[..., -1]]
    return np.concatenate(features, axis=None)


def decimate(frames: Floats, factor: int) -> Floats:
    """The means of `factor` steps at a time. The last takes in what is left over."""
    starts = np.arange(max(len(frames) // factor, 1)) * factor
    return np.asarray(np.add.reduceat(frames, starts) / np.diff(starts, append=len(frames))[:, None])
