"""Arrow arrays, made from buffers. `pyarrow.array` would import pandas: 50 MB and a second."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, DTypeLike, NDArray


def numbers(values: ArrayLike) -> Any:
    """NaN becomes null. Half floats are widened, since few readers know them."""
    array = np.ascontiguousarray(values)
    array = array.astype(np.float32) if array.dtype == np.float16 else array
    is_nan = np.isnan(array) if array.dtype.kind == "f" else np.zeros(0, bool)
    buffers = [_bits(~is_nan) if is_nan.any() else None, pa.py_buffer(array)]
    return pa.Array.from_buffers(pa.from_numpy_dtype(array.dtype), len(array), buffers)


def texts(values: Sequence[str]) -> Any:
    encoded = [value.encode() for value in values]
    buffers = [None, _offsets([len(one) for one in encoded]), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(values), buffers)


def flags(values: Sequence[bool]) -> Any:
    return pa.Array.from_buffers(pa.bool_(), len(values), [None, _bits(values)])


def lists(arrays: Sequence[NDArray[Any] | None], dtype: DTypeLike) -> Any:
    """Each array is flattened."""
    present = [one for one in arrays if one is not None]
    values = numbers(np.concatenate([np.empty(0, dtype), *present], axis=None, dtype=dtype))
    buffers = [
        _bits([one is not None for one in arrays]),
        _offsets([0 if one is None else one.size for one in arrays]),
    ]
    return pa.Array.from_buffers(pa.list_(values.type), len(arrays), buffers, children=[values])


def _offsets(sizes: list[int]) -> Any:
    return pa.py_buffer(np.cumsum([0, *sizes], dtype=np.int32))


def _bits(values: ArrayLike) -> Any:
    return pa.py_buffer(np.packbits(np.asarray(values, bool), bitorder="little"))
