"""How a dataset's streams are read: over which window, and at which rate."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ml.checks import series_width
from ml.contact import are_grasps, contact_span, window_s
from ml.recipe import PRESSURE
from ml.series import Floats
from ml.signals import Sample, Signal
from ml.splits import Rows

MIN_FRAMES = 16
MAX_STRETCH = 8  # frames made from each recorded one, so that a gap in the clock can't exhaust memory


@dataclass(frozen=True)
class StreamLayout:
    name: str
    width: int
    rate_hz: float
    usual_frames: int
    """In the window, to the nearest power of two."""

    def frames(self, signal: Signal, window_s: tuple[float, float]) -> Floats:
        """The window at the usual rate. Nearest frames, since interpolation would damp a vibration."""
        count = round((window_s[1] - window_s[0]) * self.rate_hz) + 1
        grid_s = np.linspace(*window_s, max(min(count, MAX_STRETCH * len(signal.values)), MIN_FRAMES))
        nearest = np.rint(np.interp(grid_s, signal.times(), np.arange(len(signal.values))))
        return signal.values[nearest.astype(np.intp)].astype(np.float64)


@dataclass(frozen=True)
class Layout:
    """Its numbers are rounded, so that the splits of a dataset agree on one and can share features."""

    streams: tuple[StreamLayout, ...]
    align_on_contact: bool

    @classmethod
    def fit(cls, samples: Sequence[Sample], names: Sequence[str], known: Rows) -> Self:
        widths = [series_width(samples, name) for name in names]
        rows = [samples[row] for row in known]
        contacts = [contact_span(row[PRESSURE]) for row in rows] if PRESSURE in names else [None]
        align = are_grasps(contacts)
        windows_s = [window_s(row, names, contacts[i] if align else None) for i, row in enumerate(rows)]
        duration_s = np.median(np.diff(windows_s))
        streams = []
        for name, width in zip(names, widths, strict=True):
            rate_hz = float(f"{np.median([_rate_hz(row[name]) for row in rows]):.3g}")
            usual_frames = 2 ** round(np.log2(max(duration_s * rate_hz, MIN_FRAMES)))
            streams.append(StreamLayout(name, width, rate_hz, usual_frames))
        return cls(tuple(streams), align)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        return cls(tuple(StreamLayout(**stream) for stream in fields["streams"]), fields["align_on_contact"])

    @property
    def names(self) -> list[str]:
        return [stream.name for stream in self.streams]

    def check(self, samples: Sequence[Sample]) -> None:
        for stream in self.streams:
            series_width(samples, stream.name, stream.width)

    def window_s(self, sample: Sample) -> tuple[float, float]:
        return window_s(sample, self.names, contact_span(sample[PRESSURE]) if self.align_on_contact else None)


def _rate_hz(signal: Signal) -> float:
    duration_s = float(np.ptp(signal.times()))
    return (len(signal.values) - 1) / duration_s if duration_s else 0.0
