"""The features of a row. They depend on that row and the layout alone, so sharing them leaks nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ml.auto.intervals import interval_features
from ml.auto.kernels import kernel_features
from ml.auto.layout import Layout, StreamLayout
from ml.auto.physics import squeeze_features
from ml.auto.spectra import band_power, log_power
from ml.errors import Untrainable
from ml.series import Floats, despike
from ml.signals import Sample

VERSION = 2  # raise it with any change to a feature: a saved model's weights are for these alone
FAST_FRAMES = 1024  # a stream with this many frames in its window is also read as a vibration
LEVEL_STEPS = 128
FINE_STEPS = 256  # the reach of the kernels that see every frame; the level's kernels cover the rest
MAX_CHANNELS = 64
MAX_FAST_CHANNELS = 4


class Block(NamedTuple):
    kind: str
    stream: str


Table = NDArray[np.float32]
Columns = dict[Block, slice]


@dataclass(frozen=True, eq=False)
class Features:
    table: Table
    """(rows, features)."""
    columns: Columns
    windows_s: Floats


def extract(samples: Sequence[Sample], layout: Layout) -> Features:
    windows_s = [layout.window_s(sample) for sample in samples]
    rows = []
    for sample, window_s in zip(samples, windows_s, strict=True):
        blocks = {
            Block(kind, stream.name): np.concatenate(parts, axis=None, dtype=np.float32)
            for stream in layout.streams
            for kind, parts in _stream_features(sample, stream, layout, window_s).items()
        }
        rows.append(np.concatenate(list(blocks.values())))
        if not np.isfinite(rows[-1]).all():
            raise Untrainable(f"Row {len(rows)} holds values too large to compute with.")
    ends = np.cumsum([len(values) for values in blocks.values()]).tolist()
    columns = {block: slice(end - len(blocks[block]), end) for block, end in zip(blocks, ends, strict=True)}
    return Features(np.stack(rows), columns, np.array(windows_s))


def _stream_features(
    sample: Sample, stream: StreamLayout, layout: Layout, window_s: tuple[float, float]
) -> dict[str, list[NDArray[Any]]]:
    frames = _pool(stream.frames(sample[stream.name], window_s), MAX_CHANNELS)
    steps = min(stream.usual_frames, LEVEL_STEPS)
    fast = stream.usual_frames >= FAST_FRAMES
    level = _decimate(frames if fast else despike(frames), stream.usual_frames // steps)
    if stream.width > 1:
        level = np.column_stack([level, level.mean(axis=1), level.std(axis=1), level.max(axis=1)])
    change = np.diff(level, axis=0, prepend=level[:1])
    kernels = 48 if stream.width > 1 else 24
    sizes, shapes = zip(
        *(kernel_features(series, steps, kernels=kernels) for series in (level, change)), strict=True
    )
    others = [sample[other.name] for other in layout.streams if other is not stream]
    span = min(stream.usual_frames // 2, 256)
    power = band_power(frames, span=span, hop=span // 2, bands=max(8, 64 // frames.shape[1]))
    features: dict[str, list[NDArray[Any]]] = {
        "kernel_sizes": list(sizes),
        "kernel_shapes": list(shapes),
        "intervals": [interval_features(level, depth=4), interval_features(change, depth=3)],
        "spectrum": [log_power(power.mean(axis=0)), log_power(power).mean(axis=0)],
        "physics": [squeeze_features(sample[stream.name], others, window_s)],
    }
    if fast:
        power = band_power(frames, span=64, hop=max(16, stream.usual_frames // LEVEL_STEPS), bands=12)
        envelopes = log_power(_pool(power, MAX_FAST_CHANNELS)).reshape(len(power), -1)
        features["envelopes"] = [interval_features(envelopes, depth=4)]
    if stream.usual_frames > steps:
        features["fine_kernels"] = list(kernel_features(frames, FINE_STEPS, kernels=24))
    return features


def _pool(values: Floats, channels: int) -> Floats:
    """Sums neighbours along the second axis until no more than `channels` are left."""
    width = values.shape[1]
    return np.add.reduceat(values, np.arange(channels) * width // channels, 1) if width > channels else values


def _decimate(frames: Floats, factor: int) -> Floats:
    starts = np.arange(max(len(frames) // factor, 1)) * factor
    return np.asarray(np.add.reduceat(frames, starts) / np.diff(starts, append=len(frames))[:, None])
