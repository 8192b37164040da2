"""Raw time series to the networks' input: 50 standardised steps per stream."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ml.checks import series_width
from ml.contact import Span, are_grasps, contact_span, window_s
from ml.recipe import PRESSURE, VIBRATION
from ml.series import Floats, bin_means, despike, high_pass
from ml.signals import Sample, Signal

STEPS = 50
ENERGY_FLOOR_SHARE = 0.1  # of the mean RMS; keeps the logarithm of a silent bin finite
CLIP_SD = 8.0

_Rows = tuple[tuple[tuple[str, Signal], ...], ...]


@dataclass(frozen=True)
class Prepared:
    inputs: list[NDArray[np.float32]]
    """(rows, STEPS, channels) for each stream."""
    windows_s: Floats
    """(rows, 2): the span that the steps cover, on each row's own clock."""


@dataclass(frozen=True)
class Scaler:
    """One stream's statistics over the training rows."""

    stream: str
    mean: list[float]
    sd: list[float]
    energy_floor: float | None

    @classmethod
    def fit(cls, stream: str, steps: Floats) -> Self:
        floor = (ENERGY_FLOOR_SHARE * float(steps.mean()) or 1.0) if stream == VIBRATION else None
        steps = _compress(steps, floor)
        mean, sd = steps.mean(axis=(0, 1)), steps.std(axis=(0, 1))
        if stream == PRESSURE:
            # The cells share a unit. Scaled one by one, the untouched ones would be all noise.
            sd = np.full_like(sd, np.sqrt(np.mean(sd**2)))
        varies = sd > 1e-9 * np.abs(mean)
        return cls(stream, mean.tolist(), np.where(varies, sd, 1.0).tolist(), floor)

    def apply(self, steps: Floats) -> NDArray[np.float32]:
        scores = (_compress(steps, self.energy_floor) - self.mean) / self.sd
        return np.asarray(np.clip(scores, -CLIP_SD, CLIP_SD), dtype=np.float32)


@dataclass(frozen=True)
class Preprocessor:
    scalers: list[Scaler]
    align_on_contact: bool

    @classmethod
    def fit(cls, samples: Sequence[Sample], streams: Sequence[str], train: NDArray[np.intp]) -> Self:
        """Learn from the `train` rows alone. The others are passed so that their steps get cached too."""
        rows = _freeze(samples)
        has_pressure = all(PRESSURE in sample for sample in samples)
        align = has_pressure and are_grasps(list(map(_contacts_s(rows).__getitem__, train)))
        scalers = [Scaler.fit(name, _steps(rows, tuple(streams), align, name)[train]) for name in streams]
        return cls(scalers, align)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        return cls([Scaler(**scaler) for scaler in fields["scalers"]], fields["align_on_contact"])

    @property
    def streams(self) -> tuple[str, ...]:
        return tuple(scaler.stream for scaler in self.scalers)

    @property
    def widths(self) -> tuple[int, ...]:
        return tuple(len(scaler.mean) for scaler in self.scalers)

    def apply(self, samples: Sequence[Sample]) -> Prepared:
        for stream, width in zip(self.streams, self.widths, strict=True):
            series_width(samples, stream, width)
        view = (_freeze(samples), self.streams, self.align_on_contact)
        inputs = [scaler.apply(_steps(*view, scaler.stream)) for scaler in self.scalers]
        return Prepared(inputs, _windows_s(*view).copy())


def _freeze(samples: Sequence[Sample]) -> _Rows:
    """Samples as a cache key. Signals compare by identity, so their arrays must not be edited.

    Without their images, which the caches would keep in memory after the dataset has gone.
    """
    return tuple(
        tuple((name, signal) for name, signal in sample.items() if not signal.is_image) for sample in samples
    )


def _thaw(rows: _Rows) -> list[Sample]:
    return [dict(row) for row in rows]


@lru_cache(maxsize=1)
def _contacts_s(rows: _Rows) -> list[Span | None]:
    samples = _thaw(rows)
    series_width(samples, PRESSURE)
    return [contact_span(sample[PRESSURE]) for sample in samples]


@lru_cache(maxsize=3)
def _windows_s(rows: _Rows, streams: tuple[str, ...], align: bool) -> Floats:
    samples = _thaw(rows)
    for stream in streams:
        series_width(samples, stream)
    contacts = _contacts_s(rows) if align else [None] * len(samples)
    return np.array(
        [window_s(sample, streams, contact) for sample, contact in zip(samples, contacts, strict=True)]
    )


@lru_cache(maxsize=4)  # the paper's experiment: two streams together, and each alone
def _steps(rows: _Rows, streams: tuple[str, ...], align: bool, stream: str) -> Floats:
    windows = _windows_s(rows, streams, align)
    return np.stack(
        [
            resample(stream, sample[stream], np.linspace(start, end, STEPS + 1))
            for sample, (start, end) in zip(_thaw(rows), windows, strict=True)
        ]
    )


def resample(stream: str, signal: Signal, edges: Floats) -> Floats:
    values, times = _floats(signal), signal.times()
    if stream == VIBRATION:
        return np.sqrt(bin_means(high_pass(values, times) ** 2, times, edges))
    steps = bin_means(despike(values), times, edges)
    if stream == PRESSURE:
        return np.asarray((steps - steps.mean()) / (steps.std() or 1.0))
    return steps


def _compress(steps: Floats, energy_floor: float | None) -> Floats:
    """Energy goes on a log scale, or the contact transient would drown the rest."""
    return steps if energy_floor is None else np.log(steps + energy_floor)


def _floats(signal: Signal) -> Floats:
    return signal.values.astype(np.float64)
