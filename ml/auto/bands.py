"""Energy by frequency, on a log scale."""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

from ml.series import Floats

FLOOR_SHARE = 1e-7  # of the mean power; keeps the logarithm of a silent band finite


def band_power(frames: Floats, *, span: int, hop: int, bands: int) -> Floats:
    """(spans, channels, bands). The bands widen with frequency, and each holds at least one FFT bin."""
    padded = np.pad(frames.T, ((0, 0), (span // 2, span // 2)), mode="reflect")
    spans = sliding_window_view(padded, span, axis=1)[:, ::hop].swapaxes(0, 1)
    taper, starts = _taper_and_bands(span, bands)
    spectrum = fft.rfft((spans - spans.mean(axis=2, keepdims=True)) * taper)[..., 1:]
    return np.asarray(np.add.reduceat(spectrum.real**2 + spectrum.imag**2, starts, axis=2))


@lru_cache(maxsize=32)
def _taper_and_bands(span: int, bands: int) -> tuple[Floats, NDArray[np.intp]]:
    starts = (np.linspace(0, 1, bands, endpoint=False) ** 1.5 * (span // 2)).astype(np.intp)
    return np.hanning(span), np.unique(starts)


def log_power(power: Floats) -> Floats:
    return np.log(power + (FLOOR_SHARE * float(power.mean()) or 1.0))
