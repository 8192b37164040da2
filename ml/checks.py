"""Refusals of data that no model can use. Light enough to run before a job is queued."""

from collections.abc import Sequence

import numpy as np

from ml.errors import Untrainable
from ml.signals import Sample, Signal


def series_width(samples: Sequence[Sample], stream: str, expected: int | None = None) -> int:
    """The stream's channel count, once every row is seen to hold it as a sound time series."""
    if not samples:
        raise Untrainable("There are no rows.")
    for row, sample in enumerate(samples, start=1):
        if stream not in sample:
            raise Untrainable(f"Row {row} lacks the stream {stream!r}.")
        if fault := series_fault(sample[stream], expected):
            raise Untrainable(f"Stream {stream!r} of row {row} {fault}.")
        expected = width = int(sample[stream].values.shape[1])
    return width


def series_fault(signal: Signal, width: int | None = None) -> str | None:
    """What is wrong with it, as the rest of a sentence that names it."""
    if not signal.is_time_series or signal.values.ndim != 2:
        return "is not a time series of shape (steps, channels)"
    times = signal.times()
    if len(times) != len(signal.values) or not np.isfinite(times).all() or (np.diff(times) < 0).any():
        return "needs one time for each step, in rising order"
    if width and signal.values.size and signal.values.shape[1] != width:
        return f"has {signal.values.shape[1]} channels, not {width}"
    return _values_fault(signal)


def spectrum_fault(signal: Signal) -> str | None:
    wavelength_nm = signal.wavelength_nm
    if wavelength_nm is None or signal.values.shape[1:] != (1,):
        return "is not a spectrum of shape (wavelengths, 1)"
    if len(wavelength_nm) != len(signal.values) or not (np.diff(wavelength_nm) > 0).all():
        return "needs one wavelength for each value, in rising order"
    return _values_fault(signal)


def image_fault(signal: Signal) -> str | None:
    if signal.is_time_series or signal.wavelength_nm is not None or signal.values.ndim != 3:
        return "is not an image of shape (height, width, channels)"
    return _values_fault(signal)


def _values_fault(signal: Signal) -> str | None:
    if signal.values.size == 0:
        return "is empty"
    return None if np.isfinite(signal.values).all() else "holds NaN or infinity"
