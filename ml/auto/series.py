"""The features of a row's time series, which are read together over one window."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ml.auto.bands import band_power, log_power
from ml.auto.blocks import Block, Found, collect
from ml.auto.intervals import decimate, interval_features
from ml.auto.kernels import kernel_features
from ml.auto.physics import squeeze_features
from ml.checks import series_fault
from ml.contact import Span, are_grasps, contact_span, window_s
from ml.recipe import PRESSURE
from ml.series import Floats, despike
from ml.signals import Sample, Signal

MIN_FRAMES = 16
MAX_STRETCH = 8  # frames made from each recorded one, so that a gap in the clock can't exhaust memory
FAST_FRAMES = 1024  # a stream with this many frames in its window is also read as a vibration
LEVEL_STEPS = 128
FINE_STEPS = 256  # the reach of the kernels that see every frame; the level's kernels cover the rest
MAX_CHANNELS = 64
MAX_FAST_CHANNELS = 4

Parts = list[NDArray[Any]]


@dataclass(frozen=True)
class SeriesLayout:
    name: str
    width: int
    rate_hz: float
    usual_frames: int
    """In the window, to the nearest power of two."""

    def fault(self, signal: Signal) -> str | None:
        return series_fault(signal, self.width)

    def frames(self, signal: Signal, window_s: Span) -> Floats:
        """The window at the usual rate. Nearest frames, since interpolation would damp a vibration."""
        count = round((window_s[1] - window_s[0]) * self.rate_hz) + 1
        grid_s = np.linspace(*window_s, max(min(count, MAX_STRETCH * len(signal.values)), MIN_FRAMES))
        nearest = np.rint(np.interp(grid_s, signal.times(), np.arange(len(signal.values))))
        return _pool(signal.values[nearest.astype(np.intp)].astype(np.float64), MAX_CHANNELS)


@dataclass(frozen=True)
class Recording:
    """Its numbers are rounded, so that the splits of a dataset agree on one and can share features."""

    streams: tuple[SeriesLayout, ...]
    align_on_contact: bool

    @classmethod
    def fit(cls, rows: Sequence[Sample], names: Sequence[str]) -> Self:
        rows = [row for row in rows if any(name in row for name in names)]
        if not rows:
            return cls((), False)
        contacts = [
            contact_span(row[PRESSURE]) if PRESSURE in names and PRESSURE in row else None for row in rows
        ]
        align = are_grasps(contacts)
        windows_s = [
            window_s(row, [name for name in names if name in row], contact if align else None)
            for row, contact in zip(rows, contacts, strict=True)
        ]
        duration_s = np.median(np.diff(windows_s))
        streams = []
        for name in names:
            signals = [row[name] for row in rows if name in row]
            rate_hz = float(f"{np.median([_rate_hz(signal) for signal in signals]):.3g}")
            usual_frames = 2 ** round(np.log2(max(duration_s * rate_hz, MIN_FRAMES)))
            streams.append(SeriesLayout(name, signals[0].values.shape[1], rate_hz, usual_frames))
        return cls(tuple(streams), align)

    def window_s(self, sample: Sample) -> Span:
        names = [stream.name for stream in self.streams if stream.name in sample]
        contact = contact_span(sample[PRESSURE]) if self.align_on_contact and PRESSURE in sample else None
        return window_s(sample, names, contact) if names else (0.0, 0.0)

    def read(self, samples: Sequence[Sample]) -> Found:
        return collect((row, self._blocks(sample)) for row, sample in enumerate(samples))

    def read_spare(self, samples: Sequence[Sample]) -> Found:
        return collect((row, self._spare_blocks(sample)) for row, sample in enumerate(samples))

    def _blocks(self, sample: Sample) -> dict[Block, Parts]:
        if self.align_on_contact and PRESSURE not in sample:
            return self._spare_blocks(sample)
        window_s, aligned = self.window_s(sample), (PRESSURE,) * self.align_on_contact
        names = [stream.name for stream in self.streams if stream.name in sample]
        blocks: dict[Block, Parts] = {}
        for stream in (stream for stream in self.streams if stream.name in sample):
            signal, others = sample[stream.name], [name for name in names if name != stream.name]
            frames = stream.frames(signal, window_s)
            level = _level(frames, stream)
            kinds = _kernels(level, stream) | _summaries(frames, level, stream)
            blocks |= {Block(kind, stream.name, aligned): parts for kind, parts in kinds.items()}
            own, *courses = squeeze_features(signal, [sample[name] for name in others], window_s)
            blocks[Block("physics", stream.name, aligned)] = [own]
            for other, course in zip(others, courses, strict=True):
                blocks[Block("physics", stream.name, (*aligned, other))] = [course]
            blocks |= {
                Block(kind, stream.name, aligned): parts for kind, parts in _fine(frames, stream).items()
            }
        return blocks

    def _spare_blocks(self, sample: Sample) -> dict[Block, Parts]:
        """Without the pressure there is no contact to align on, so these read the whole recording."""
        blocks: dict[Block, Parts] = {}
        for stream in self.streams:
            if self.align_on_contact and stream.name != PRESSURE and stream.name in sample:
                frames = stream.frames(sample[stream.name], window_s(sample, [stream.name], None))
                kinds = _summaries(frames, _level(frames, stream), stream)
                blocks |= {Block(kind, stream.name, role="spare"): parts for kind, parts in kinds.items()}
        return blocks


def _level(frames: Floats, stream: SeriesLayout) -> tuple[Floats, Floats]:
    """The course at about `LEVEL_STEPS` steps, and its change from each to the next."""
    fast = stream.usual_frames >= FAST_FRAMES
    level = decimate(frames if fast else despike(frames), max(stream.usual_frames // LEVEL_STEPS, 1))
    if stream.width > 1:
        level = np.column_stack([level, level.mean(axis=1), level.std(axis=1), level.max(axis=1)])
    return level, np.diff(level, axis=0, prepend=level[:1])


def _kernels(level: tuple[Floats, Floats], stream: SeriesLayout) -> dict[str, Parts]:
    steps, kernels = min(stream.usual_frames, LEVEL_STEPS), 48 if stream.width > 1 else 24
    sizes, shapes = zip(*(kernel_features(series, steps, kernels=kernels) for series in level), strict=True)
    return {"kernel_sizes": list(sizes), "kernel_shapes": list(shapes)}


def _summaries(frames: Floats, level: tuple[Floats, Floats], stream: SeriesLayout) -> dict[str, Parts]:
    span = min(stream.usual_frames // 2, 256)
    power = band_power(frames, span=span, hop=span // 2, bands=max(8, 64 // frames.shape[1]))
    return {
        "intervals": [interval_features(level[0], depth=4), interval_features(level[1], depth=3)],
        "bands": [log_power(power.mean(axis=0)), log_power(power).mean(axis=0)],
    }


def _fine(frames: Floats, stream: SeriesLayout) -> dict[str, Parts]:
    features: dict[str, Parts] = {}
    if stream.usual_frames >= FAST_FRAMES:
        power = band_power(frames, span=64, hop=max(16, stream.usual_frames // LEVEL_STEPS), bands=12)
        envelopes = log_power(_pool(power, MAX_FAST_CHANNELS)).reshape(len(power), -1)
        features["envelopes"] = [interval_features(envelopes, depth=4)]
    if stream.usual_frames > LEVEL_STEPS:
        features["fine_kernels"] = list(kernel_features(frames, FINE_STEPS, kernels=24))
    return features


def _pool(values: Floats, channels: int) -> Floats:
    """Sums neighbours along the second axis until no more than `channels` are left."""
    width = values.shape[1]
    return np.add.reduceat(values, np.arange(channels) * width // channels, 1) if width > channels else values


def _rate_hz(signal: Signal) -> float:
    duration_s = float(np.ptp(signal.times()))
    return (len(signal.values) - 1) / duration_s if duration_s else 0.0
