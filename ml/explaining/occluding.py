"""Attribution by hiding one stretch of time, or one channel, at a time."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ml.explaining.hiding import frames_by_bin, hidden, output_changes
from ml.explaining.usual import usual_values
from ml.fit import Model
from ml.series import Floats
from ml.signals import Sample

BINS = 25


@dataclass(frozen=True, eq=False)
class Occlusion:
    """By stream, the size of the change in the verdict's log-odds, or in the estimated number."""

    over_time: dict[str, Floats]
    """(rows, BINS) over each row's window."""
    over_cells: dict[str, Floats]
    """(rows, channels), for the streams that have several."""


def occlusion(
    model: Model, samples: Sequence[Sample], windows_s: Floats, *, background: Sequence[Sample]
) -> Occlusion:
    """`background` is rows of every class, such as the training rows."""
    changes: dict[str, list[Floats]] = defaultdict(list)
    for sample, window_s, usual in zip(samples, windows_s, usual_values(samples, background), strict=True):
        for stream, values in usual.items():
            frames = frames_by_bin(sample[stream], window_s, BINS)[:, :, None]
            width = values.shape[1]
            cells = [frames.any(axis=0) & cell for cell in np.eye(width, dtype=bool)] if width > 1 else []
            variants = [
                {**sample, stream: hidden(sample[stream], values, part)} for part in [*frames, *cells]
            ]
            changes[stream].append(output_changes(model, sample, variants))
    stacked = {stream: np.stack(rows) for stream, rows in changes.items()}
    return Occlusion(
        {stream: rows[:, :BINS] for stream, rows in stacked.items()},
        {stream: rows[:, BINS:] for stream, rows in stacked.items() if rows.shape[1] > BINS},
    )
