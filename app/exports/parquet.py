"""A row for each row of the dataset. A signal is a flat list, with its shape beside it."""

import json
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from app.datasets.names import Namer
from app.exports import arrow
from app.exports.batches import batches
from app.exports.pipe import Pipe
from ml.bundle import Bundle, StreamShape
from ml.signals import Sample

# The file's footer is held in memory, and grows with each row group.
_BATCHES_A_GROUP = 2


def write(bundle: Bundle) -> Iterator[bytes]:
    columns, meta = bundle.table.columns(), bundle.table.meta
    start, writer, pipe = 0, None, Pipe()
    for samples in batches(bundle.samples(), _weight):
        rows = slice(start, start := start + len(samples))
        group = {
            name: (arrow.texts if isinstance(values[0], str) else arrow.numbers)(values[rows])  # type: ignore[arg-type]
            for name, values in columns.items()
        }
        named = Namer(stream.name for stream in bundle.streams)
        group[named("simulated")] = arrow.flags([bool(meta.get("simulated"))] * len(samples))
        for stream in bundle.streams:
            group |= _stream_columns(stream, bundle.axis_of(stream.name), samples, named)
        table = pa.table(group)
        writer = writer or pq.ParquetWriter(
            pipe,
            # pandas reads this key into `DataFrame.attrs`.
            table.schema.with_metadata({"PANDAS_ATTRS": json.dumps(meta)}),
            # For a signal, these two would double the time and tell nothing.
            use_dictionary=[*columns, *(f"{one.name}_wavelength_nm.list.element" for one in bundle.streams)],
            write_statistics=list(columns),
            write_page_checksum=True,
        )
        writer.write_table(table)
        yield pipe.drain()
    assert writer
    writer.close()
    yield pipe.drain()


def _weight(sample: Sample) -> int:
    return sum(signal.values.size for signal in sample.values()) // _BATCHES_A_GROUP


def _stream_columns(
    stream: StreamShape, axis: str | None, samples: Sequence[Sample], named: Namer
) -> dict[str, Any]:
    signals, name = [sample.get(stream.name) for sample in samples], stream.name
    columns = {
        name: arrow.lists([one.values if one else None for one in signals], stream.dtype),
        named(f"{name}_shape"): arrow.lists(
            [np.array(one.values.shape) if one else None for one in signals], np.int32
        ),
    }
    if axis == "rate_hz":
        columns[f"{name}_{axis}"] = arrow.numbers([getattr(one, axis, math.nan) for one in signals])
    elif axis:
        columns[f"{name}_{axis}"] = arrow.lists([getattr(one, axis, None) for one in signals], np.float64)
    return columns
