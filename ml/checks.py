"""Refusals of data that no model can use. Light enough to run before a job is queued."""

from collections.abc import Sequence

import numpy as np

from ml.errors import Untrainable
from ml.signals import Sample


def series_width(samples: Sequence[Sample], stream: str, expected: int | None = None) -> int:
    """The stream's channel count, once every row is seen to hold it as a sound time series."""
    if not samples:
        raise Untrainable("There are no rows.")
    for row, sample in enumerate(samples, start=1):
        if stream not in sample:
            raise Untrainable(f"Row {row} lacks the stream {stream!r}.")
        signal = sample[stream]
        where = f"Stream {stream!r} of row {row}"
        if not signal.is_time_series or signal.values.ndim != 2:
            raise Untrainable(f"{where} is not a time series of shape (steps, channels).")
        if signal.values.size == 0:
            raise Untrainable(f"{where} is empty.")
        if not np.isfinite(signal.values).all():
            raise Untrainable(f"{where} holds NaN or infinity.")
        times = signal.times()
        if len(times) != len(signal.values) or not np.isfinite(times).all() or (np.diff(times) < 0).any():
            raise Untrainable(f"{where} needs one time for each step, in rising order.")
        width = int(signal.values.shape[1])
        expected = expected or width
        if width != expected:
            raise Untrainable(f"{where} has {width} channels, not {expected}.")
    return width
