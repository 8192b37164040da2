"""Signals as files that any program opens: CSV, and PNG for a photo."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from PIL import Image
from pyarrow import csv

from app.exports import arrow
from ml.signals import Signal


def lines_csv(signals: Sequence[Signal], *, rows: Sequence[int] = (), headed: bool = True) -> bytes:
    """A line for each time or wavelength. With `rows`, each line starts with its signal's."""
    values = np.concatenate([signal.values for signal in signals])
    columns = {"row": np.repeat(rows, [len(signal.values) for signal in signals])} if rows else {}
    if signals[0].is_time_series:
        columns["time_s"] = np.concatenate([signal.times() for signal in signals])
    else:
        columns["wavelength_nm"] = np.concatenate([np.asarray(signal.wavelength_nm) for signal in signals])
    names = ["value"] if values.shape[1] == 1 else [f"channel_{n}" for n in range(1, values.shape[1] + 1)]
    columns |= dict(zip(names, values.T, strict=True))
    return (",".join(columns) + "\n").encode() * headed + _csv(columns)


def image_file(signal: Signal) -> tuple[str, bytes]:
    """Its extension and bytes. A CSV has a line for each row of pixels, channels side by side."""
    values = signal.values
    if values.dtype == np.uint8 and values.shape[2] <= 4:
        image = Image.fromarray(values[..., 0] if values.shape[2] == 1 else values)
        image.save(file := io.BytesIO(), "PNG", compress_level=1)
        return "png", file.getvalue()
    return "csv", _csv({str(n): column for n, column in enumerate(values.reshape(len(values), -1).T)})


def _csv(columns: Mapping[str, NDArray[Any]]) -> bytes:
    table = pa.table({name: arrow.numbers(values) for name, values in columns.items()})
    csv.write_csv(table, file := io.BytesIO(), csv.WriteOptions(include_header=False))
    return file.getvalue()
