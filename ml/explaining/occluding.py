"""Attribution by hiding one stretch of time, channel, band of wavelengths or region at a time."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from ml.explaining.hiding import hidden, output_changes, parts_of
from ml.explaining.usual import StandIns
from ml.fit import Model
from ml.series import Floats

STRETCHES = 25
BANDS = 40
GRID_SIDE = 5
# Each hidden region is a new image, which costs the fused backbones a third of a second.
MOST_IMAGES = 6

ByStream = dict[str, Floats]


@dataclass(frozen=True, eq=False)
class Occlusion:
    """The size of the change in the verdict's log-odds, or in the estimated number.

    A row is NaN if it lacks the stream, or comes after the first `MOST_IMAGES` of an image stream.
    """

    over_time: ByStream = field(default_factory=dict)
    """(rows, STRETCHES) over each row's window."""
    over_cells: ByStream = field(default_factory=dict)
    """(rows, channels), for the time series that have several."""
    over_wavelengths: ByStream = field(default_factory=dict)
    """(rows, bands), evenly from the first wavelength to the last."""
    over_regions: ByStream = field(default_factory=dict)
    """(rows, GRID_SIDE²), from the top left, row by row."""


def occlusion(model: Model, stand_ins: StandIns, windows_s: Floats) -> Occlusion:
    found = Occlusion()
    images: Counter[str] = Counter()
    for row, (sample, window_s) in enumerate(zip(stand_ins.samples, windows_s, strict=True)):
        for stream in stand_ins.streams_of(row):
            signal = sample[stream]
            if signal.is_time_series:
                stretches = parts_of(signal, window_s, STRETCHES)
                tries = [(found.over_time, stretches)]
                if (width := signal.values.shape[1]) > 1:
                    tries.append(
                        (found.over_cells, stretches.any(axis=0) & np.eye(width, dtype=bool)[:, None])
                    )
            elif signal.wavelength_nm is not None:
                tries = [(found.over_wavelengths, parts_of(signal, window_s, min(BANDS, len(signal.values))))]
            elif images[stream] < MOST_IMAGES:
                images[stream] += 1
                tries = [(found.over_regions, parts_of(signal, window_s, GRID_SIDE**2))]
            else:
                continue
            for by_stream, parts in tries:
                variants = [hidden(stand_ins, row, {stream: part}) for part in parts]
                changes = by_stream.setdefault(stream, np.full((len(windows_s), len(parts)), np.nan))
                changes[row] = np.abs(output_changes(model, sample, variants))
    return found
