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
_BATCHES_A_GROUP = 3
# The footer's small parts land between the large buffers, whose freed room would stay with the process.
_GROUPS_BETWEEN_RELEASES = 6


def write(bundle: Bundle) -> Iterator[bytes]:
    writer, pipe = None, Pipe()
    for number, group in enumerate(_row_groups(bundle), 1):
        writer = writer or _writer(pipe, group.schema, bundle)
        writer.write_table(group)
        del group
        yield pipe.drain()
        if number % _GROUPS_BETWEEN_RELEASES == 0:
            pa.default_memory_pool().release_unused()
    assert writer
    pa.default_memory_pool().release_unused()
    writer.close()
    yield pipe.drain()


def _writer(pipe: Pipe, schema: Any, bundle: Bundle) -> Any:
    wavelengths = (f"{one.name}_wavelength_nm.list.element" for one in bundle.streams)
    return pq.ParquetWriter(
        pipe,
        # pandas reads this key into `DataFrame.attrs`.
        schema.with_metadata({"PANDAS_ATTRS": json.dumps(bundle.table.meta)}),
        # For a signal, these two would double the time and tell nothing.
        use_dictionary=[*bundle.table.columns(), *wavelengths],
        write_statistics=False,
        write_page_checksum=True,
    )


def _row_groups(bundle: Bundle) -> Iterator[Any]:
    start = 0
    for samples in batches(bundle.samples(), _weight):
        yield _row_group(bundle, slice(start, start := start + len(samples)), samples)


def _row_group(bundle: Bundle, rows: slice, samples: list[Sample]) -> Any:
    """It empties `samples`, so that they are not in memory twice while the group is written."""
    group = {
        name: (arrow.texts if isinstance(values[0], str) else arrow.numbers)(values[rows])  # type: ignore[arg-type]
        for name, values in bundle.table.columns().items()
    }
    named = Namer(stream.name for stream in bundle.streams)
    group[named("simulated")] = arrow.flags([bool(bundle.table.meta.get("simulated"))] * len(samples))
    for stream in bundle.streams:
        group |= _stream_columns(stream, bundle.axis_of(stream.name), samples, named)
    samples.clear()
    return pa.table(group)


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
