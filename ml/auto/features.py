"""The features of a row. They depend on that row and the layout alone, so sharing them leaks nothing."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ml.auto.blocks import Columns, Found, Table
from ml.auto.images import ImageLayout
from ml.auto.layout import Layout
from ml.auto.series import Recording
from ml.errors import Untrainable
from ml.series import Floats
from ml.signals import Sample, Signal

VERSION = 2  # raise it with any change to a feature: a saved model's weights are for these alone

Row = tuple[tuple[str, Signal], ...]


def extract(samples: Sequence[Sample], layout: Layout) -> Found:
    """Each distinct signal is read once, since attribution's variants of a row share most of theirs."""
    found: Found = {}
    for reader, names in layout.readers:
        places: dict[Row, int] = {}
        rows = [tuple((name, sample[name]) for name in names if name in sample) for sample in samples]
        place_of = [places.setdefault(row, len(places)) for row in rows]
        for block, values in reader.read([dict(row) for row in places]).items():
            found[block] = {row: values[place] for row, place in enumerate(place_of) if place in values}
    return found


def extract_to_learn(samples: Sequence[Sample], layout: Layout) -> tuple[Found, Floats]:
    """With the spare blocks of every row, and each row's window."""
    rows = tuple(tuple(sample.items()) for sample in samples)
    found, windows_s = _shared(rows, layout.recording, layout.images)
    # A spectrum's reference differs from split to split.
    for spectrum in layout.spectra:
        found = found | spectrum.read(samples)
    return found, windows_s.copy()


def columns_of(found: Found) -> Columns:
    widths = {block: len(next(iter(rows.values()))) for block, rows in found.items()}
    ends = np.cumsum(list(widths.values())).tolist()
    return {block: slice(end - width, end) for (block, width), end in zip(widths.items(), ends, strict=True)}


def tabulate(found: Found, columns: Columns, rows: int) -> Table:
    """(rows, features), with zeros where a row lacks a block."""
    table = np.zeros((rows, max(span.stop for span in columns.values())), np.float32)
    for block, span in columns.items():
        for row, values in found.get(block, {}).items():
            table[row, span] = values
    if not (finite := np.isfinite(table).all(axis=1)).all():
        raise Untrainable(f"Row {finite.argmin() + 1} holds values too large to compute with.")
    return table


@lru_cache(maxsize=2)
def _shared(
    rows: tuple[Row, ...], recording: Recording, images: tuple[ImageLayout, ...]
) -> tuple[Found, Floats]:
    """Signals compare by identity, so their arrays must not be edited between fits."""
    samples = [dict(row) for row in rows]
    found = extract(samples, Layout(recording, (), images)) | recording.read_spare(samples)
    return found, np.array([recording.window_s(sample) for sample in samples])
