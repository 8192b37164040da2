"""A level 5 MAT-file. Each stream is a cell array with a matrix for each row, as MATLAB takes sequences.

SciPy's `savemat` needs the whole dataset in memory, and stamps the time into the file.
"""

import json
import math
import re
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.core.errors import TooLarge
from app.datasets.names import Namer
from app.exports.batches import batches
from ml.bundle import Bundle

_HEADER = b"MATLAB 5.0 MAT-file, written by fruitlab".ljust(116) + bytes(8) + b"\0\1IM"
_INT8, _INT32, _UINT32, _MATRIX, _UTF8 = 1, 5, 6, 14, 16
_CELL, _CHAR = 1, 4
# The array's class, and the type of its data.
_NUMBERS = {
    "f8": (6, 9), "f4": (7, 7), "i1": (8, 1), "u1": (9, 2), "i2": (10, 3),
    "u2": (11, 4), "i4": (12, 5), "u4": (13, 6), "i8": (14, 12), "u8": (15, 13),
}  # fmt: skip
_LARGEST_VARIABLE_BYTES = 2**31 - 1
_LONGEST_NAME = 60
_Shape = tuple[int, ...]


def write(bundle: Bundle) -> Iterator[bytes]:
    table, unique, renamed = bundle.table, Namer(), dict[str, str]()

    def named(name: str) -> str:
        if (own := unique(re.sub(r"\W", "_", name, flags=re.ASCII)[:_LONGEST_NAME])) != name:
            renamed[own] = name
        return own

    # Made first, so that a stream which is too large is refused before anything is sent.
    streams = [
        one for stream in bundle.streams for one in _variables(bundle, stream.name, stream.dtype, named)
    ]
    columns = {named(name): values for name, values in table.columns().items()}
    yield _HEADER + _text(json.dumps(table.meta | {"renamed": renamed}), "meta")
    for name, values in columns.items():
        if isinstance(values[0], str):
            texts = b"".join(_text(str(value)) for value in values)
            yield _head(name, _CELL, (len(values), 1), len(texts)) + texts
        else:
            yield _numbers(np.array(values, np.float64)[:, None], name)
    for pieces in streams:
        yield from pieces


def _variables(
    bundle: Bundle, stream: str, dtype: str, named: Callable[[str], str]
) -> Iterator[Iterator[bytes]]:
    shapes, axis = bundle.shapes_of(stream), bundle.axis_of(stream)
    stored = np.dtype("f4" if dtype == "float16" else dtype)
    yield _cells(
        named(stream), shapes, stored, (one.values if one else None for one in bundle.signals(stream))
    )
    if axis == "time_s":
        times = (one.times()[:, None] if one else None for one in bundle.signals(stream))
        yield _cells(
            named(f"{stream}_{axis}"), [one and (one[0], 1) for one in shapes], np.dtype("f8"), times
        )
    elif axis:
        first = next(filter(None, bundle.signals(stream)))
        yield iter([_numbers(np.reshape(getattr(first, axis), (-1, 1)), named(f"{stream}_{axis}"))])


def _cells(
    name: str, shapes: Sequence[_Shape | None], dtype: np.dtype[Any], arrays: Iterable[NDArray[Any] | None]
) -> Iterator[bytes]:
    empty = np.empty((0, 0), dtype)
    sizes = {
        shape: len(_head("", 0, shape or (0, 0), 0)) + _padded(math.prod(shape or (0,)) * dtype.itemsize)
        for shape in set(shapes)
    }
    if (size := sum(sizes[shape] for shape in shapes)) > _LARGEST_VARIABLE_BYTES:
        raise TooLarge(
            f"{name} takes over 2 GiB, which a MAT-file can't hold. Use Parquet or npz.", field="format"
        )

    def pieces() -> Iterator[bytes]:
        yield _head(name, _CELL, (len(shapes), 1), size)
        cells = (_numbers(empty if one is None else one.astype(dtype, copy=False)) for one in arrays)
        yield from map(b"".join, batches(cells, len))

    return pieces()


def _numbers(values: NDArray[Any], name: str = "") -> bytes:
    kind, data_type = _NUMBERS[values.dtype.str[1:]]
    data = _element(data_type, values.astype(values.dtype.newbyteorder("<"), copy=False).tobytes("F"))
    return _head(name, kind, values.shape, len(data)) + data


def _text(text: str, name: str = "") -> bytes:
    data = _element(_UTF8, text.encode())
    return _head(name, _CHAR, (1 if text else 0, len(text)), len(data)) + data


def _head(name: str, kind: int, shape: _Shape, content_bytes: int) -> bytes:
    flags, dimensions = struct.pack("<II", kind, 0), struct.pack(f"<{len(shape)}i", *shape)
    described = _element(_UINT32, flags) + _element(_INT32, dimensions) + _element(_INT8, name.encode())
    return struct.pack("<II", _MATRIX, len(described) + content_bytes) + described


def _element(data_type: int, data: bytes) -> bytes:
    return (struct.pack("<II", data_type, len(data)) + data).ljust(_padded(len(data)), b"\0")


def _padded(data_bytes: int) -> int:
    """With its tag, up to the next multiple of eight."""
    return 8 + data_bytes + -data_bytes % 8
