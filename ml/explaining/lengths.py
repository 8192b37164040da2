"""Grasps cut short, to learn how short one can be."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ml.errors import Untrainable
from ml.explaining.contact import onsets_s, series_of
from ml.signals import Sample, Signal

SHARES = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 1)
MIN_FRAMES = 3


def lengths_s(samples: Sequence[Sample]) -> list[float]:
    """Rising, up to the usual time from contact to the end, to two figures. None without a time series."""
    if not (timed := list(filter(series_of, samples))):
        return []
    clocks = [[signal.times() for signal in series_of(sample).values()] for sample in timed]
    whole_s = np.median([max(times[-1] for times in row) for row in clocks] - onsets_s(timed))
    frame_s = np.median([max(np.ptp(times) / max(len(times) - 1, 1) for times in row) for row in clocks])
    return [float(f"{whole_s * share:.2g}") for share in SHARES if whole_s * share > MIN_FRAMES * frame_s]


def shortened(samples: Sequence[Sample], seconds: float) -> list[Sample]:
    """Each row up to that long after contact, or after its start. Spectra and images stay whole."""
    if not seconds > 0:
        raise Untrainable(f"A grasp's length must be above 0 s, not {seconds}.")
    return [
        {stream: _cut(signal, onset_s + seconds) for stream, signal in sample.items()}
        for sample, onset_s in zip(samples, onsets_s(samples), strict=True)
    ]


def _cut(signal: Signal, end_s: float) -> Signal:
    if not signal.is_time_series:
        return signal
    kept = slice(max(1, int(np.searchsorted(signal.times(), end_s))))
    return replace(
        signal, values=signal.values[kept], time_s=None if signal.time_s is None else signal.time_s[kept]
    )
