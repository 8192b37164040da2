"""A row for each row of the dataset. A signal is a flat list, with its shape beside it."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from app.exports.batches import batches
from app.exports.pipe import Pipe
from ml.bundle import Bundle, StreamShape
from ml.signals import Sample

# The file's footer is held in memory, and grows with each row group.
_BATCHES_A_GROUP = 4


def write(bundle: Bundle) -> Iterator[bytes]:
    table, pipe = bundle.table, Pipe()
    columns = {name: pa.array(values, from_pandas=True) for name, values in table.columns().items()}
    columns["simulated"] = pa.array(np.full(len(table.fruit), bool(table.meta.get("simulated"))))
    described = {"fruitlab": json.dumps(table.meta)}
    # pandas reads this key into `DataFrame.attrs`.
    described["PANDAS_ATTRS"] = described["fruitlab"]
    start, writer = 0, None
    for samples in batches(
        bundle.samples(), lambda row: sum(one.values.size for one in row.values()) // _BATCHES_A_GROUP
    ):
        group = {name: values.slice(start, len(samples)) for name, values in columns.items()}
        for stream in bundle.streams:
            group |= _stream_columns(bundle, stream, samples)
        rows, start = pa.table(group, metadata=described), start + len(samples)
        # Dictionaries and statistics would double the time, and tell nothing of a signal.
        repeating = [*columns, *(f"{one.name}_wavelength_nm.list.element" for one in bundle.streams)]
        writer = writer or pq.ParquetWriter(
            pipe,
            rows.schema,
            use_dictionary=repeating,
            write_statistics=list(columns),
            write_page_checksum=True,
        )
        writer.write_table(rows)
        yield pipe.drain()
    assert writer
    writer.close()
    yield pipe.drain()


def _stream_columns(bundle: Bundle, stream: StreamShape, samples: Sequence[Sample]) -> dict[str, Any]:
    signals, name = [sample.get(stream.name) for sample in samples], stream.name
    columns = {
        name: _lists(
            [one.values if one else None for one in signals],
            np.promote_types(stream.dtype, "f4") if stream.dtype == "float16" else stream.dtype,
        ),
        f"{name}_shape": pa.array([one and one.values.shape for one in signals], pa.list_(pa.int32())),
    }
    if (axis := bundle.axis_of(name)) == "rate_hz":
        columns[f"{name}_{axis}"] = pa.array([one and one.rate_hz for one in signals], pa.float64())
    elif axis:
        columns[f"{name}_{axis}"] = _lists([getattr(one, axis, None) for one in signals], np.float64)
    return columns


def _lists(arrays: Sequence[NDArray[Any] | None], dtype: Any) -> Any:
    offsets = np.cumsum([0, *(0 if one is None else one.size for one in arrays)], dtype=np.int32)
    values = np.concatenate(
        [np.empty(0, dtype), *(one for one in arrays if one is not None)], axis=None, dtype=dtype
    )
    return pa.ListArray.from_arrays(offsets, values, mask=pa.array([one is None for one in arrays]))
