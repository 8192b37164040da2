"""Gathers one stream on disk, since its layout and size are known only after the last row."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ml.bundle import streams
from ml.bundle.errors import BundleError
from ml.bundle.streams import StreamShape
from ml.signals import Signal


@dataclass(frozen=True)
class Pieces:
    """An array as consecutive parts, which may be in any dtype that converts to `dtype`."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    parts: Iterable[NDArray[Any]]

    @classmethod
    def whole(cls, array: NDArray[Any]) -> "Pieces":
        return cls(array.dtype, array.shape, [array])


class _Row(NamedTuple):
    dtype: np.dtype[Any]
    length: int
    rate_hz: float | None


class StreamSpool:
    def __init__(self, name: str, first: Signal, rows: int, values: IO[bytes], times: IO[bytes]) -> None:
        streams.check_name(name)
        self._name = name
        self._kind = first.kind
        self._first_shape = first.values.shape
        self._wavelength_nm = np.array(first.wavelength_nm, np.float64) if self._kind == "spectrum" else None
        self._rows: list[_Row | None] = [None] * rows
        # Most rows are described alike, and then share one object.
        self._distinct: dict[_Row, _Row] = {}
        self._values = values
        self._times = times

    def add(self, row: int, signal: Signal) -> None:
        self._check(row, signal)
        values = signal.values
        described = _Row(values.dtype, len(values), signal.rate_hz if signal.time_s is None else None)
        self._rows[row] = self._distinct.setdefault(described, described)
        self._values.write(values.tobytes())
        if signal.time_s is not None:
            self._times.write(signal.time_s.astype(np.float64).tobytes())

    def shape(self) -> StreamShape:
        return StreamShape(self._name, self._kind, self._dtype().name, self._first_shape[-1], all(self._rows))

    def arrays(self) -> dict[str, Pieces]:
        name, arrays = self._name, {}
        if not all(self._rows):
            arrays[f"{name}_present"] = Pieces.whole(np.array([row is not None for row in self._rows]))
        (_, rate_hz), *others = {(row.length, row.rate_hz) for row in self._distinct}
        if self._kind == "series" and (others or rate_hz is None):
            offsets = np.cumsum([0, *(row.length if row else 0 for row in self._rows)], dtype=np.int64)
            steps = int(offsets[-1])
            return arrays | {
                name: Pieces(self._dtype(), (steps, self._first_shape[1]), self._read_values(padded=False)),
                f"{name}_offsets": Pieces.whole(offsets),
                f"{name}_time_s": Pieces(np.dtype(np.float64), (steps,), self._read_times()),
            }
        if self._kind == "series":
            arrays[f"{name}_rate_hz"] = Pieces.whole(np.array(rate_hz, dtype=np.float64))
        if self._wavelength_nm is not None:
            arrays[f"{name}_wavelength_nm"] = Pieces.whole(self._wavelength_nm)
        shape = (len(self._rows), *self._first_shape)
        return arrays | {name: Pieces(self._dtype(), shape, self._read_values(padded=True))}

    def _dtype(self) -> np.dtype[Any]:
        return np.result_type(*sorted({row.dtype for row in self._distinct}, key=str))

    def _read_values(self, *, padded: bool) -> Iterator[NDArray[Any]]:
        self._values.seek(0)
        step = math.prod(self._first_shape[1:])
        for row in self._rows:
            if row:
                yield np.frombuffer(self._values.read(row.length * step * row.dtype.itemsize), row.dtype)
            elif padded:
                yield np.zeros(self._first_shape, np.uint8)

    def _read_times(self) -> Iterator[NDArray[Any]]:
        self._times.seek(0)
        for row in filter(None, self._rows):
            if row.rate_hz is None:
                yield np.frombuffer(self._times.read(row.length * 8), np.float64)
            else:
                yield Signal(np.empty((row.length, 0)), row.rate_hz).times()

    def _check(self, row: int, signal: Signal) -> None:
        name, values, kind = self._name, signal.values, signal.kind
        if kind != self._kind:
            raise BundleError(
                name, f"row {row + 1} is of the kind {kind}, but earlier rows are {self._kind}."
            )
        axis = signal.wavelength_nm if kind == "spectrum" else signal.time_s
        if (
            values.dtype.kind not in "iuf"
            or values.size == 0
            or values.ndim != (3 if kind == "image" else 2)
            or (kind == "spectrum" and values.shape[1] != 1)
            or (axis is not None and axis.shape != values.shape[:1])
        ):
            raise BundleError(
                name, f"row {row + 1} is no valid {kind}: {values.dtype} of shape {values.shape}."
            )
        fixed = slice(1 if kind == "series" else 0, None)
        if values.shape[fixed] != self._first_shape[fixed]:
            raise BundleError(
                name,
                f"row {row + 1} has the shape {values.shape}, which does not go with {self._first_shape}.",
            )
        streams.check_values(name, row, values)
        if signal.time_s is not None:
            streams.check_times(name, row, signal.time_s)
        elif signal.rate_hz is not None:
            streams.check_rate(name, signal.rate_hz)
        elif signal.wavelength_nm is not None and self._wavelength_nm is not None:
            streams.check_wavelengths(name, signal.wavelength_nm)
            if not np.array_equal(signal.wavelength_nm, self._wavelength_nm):
                raise BundleError(name, f"row {row + 1} has other wavelengths than earlier rows.")
