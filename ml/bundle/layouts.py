"""The ways in which a stream can lie in a bundle. Making a layout looks only at headers."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Mapping

import numpy as np
from numpy.typing import NDArray

from ml.bundle import limits, streams
from ml.bundle.archive import Member
from ml.bundle.errors import BundleError
from ml.bundle.streams import COMPANIONS, StreamShape
from ml.signals import Kind, Signal

_NUMBERS = ("iuf", "numbers")


class Layout(ABC):
    """Use in order: `load_sizes`, `load_axis`, and then `shape` and `signals`."""

    def __init__(self, values: Member, marks: Member | None, rows: int, kind: Kind, width: int) -> None:
        values.require(*_NUMBERS)
        if marks:
            marks.require("biu", "true or false", (rows,))
        self.name = values.key
        self.present = np.ones(rows, dtype=bool)
        self._values = values
        self._marks = marks
        self._kind = kind
        self._width = width

    def load_sizes(self) -> NDArray[np.int64]:
        """Read which rows have the stream, and return the bytes that each row takes."""
        if self._marks:
            marks = self._marks.read()
            if not np.isin(marks, (0, 1)).all():
                raise BundleError(self._marks.key, "must hold only true and false, or 1 and 0.")
            self.present = marks != 0
        return self._row_bytes()

    def shape(self) -> StreamShape:
        return StreamShape(
            self.name, self._kind, self._values.dtype.name, self._width, bool(self.present.all())
        )

    @abstractmethod
    def load_axis(self, *, is_ours: bool) -> None: ...

    @property
    @abstractmethod
    def axis(self) -> str | None:
        """The attribute of its signals that holds their times or wavelengths."""

    @abstractmethod
    def row_shapes(self) -> list[tuple[int, ...]]: ...

    @abstractmethod
    def signals(self) -> Generator[Signal]:
        """One for each row. A row that lacks the stream gives whatever fills its place."""

    @abstractmethod
    def _row_bytes(self) -> NDArray[np.int64]: ...


class Stacked(Layout):
    """Rows of one shape along the first axis: a series at one rate, a spectrum or an image."""

    def __init__(
        self, values: Member, marks: Member | None, rows: int, kind: Kind, axis: Member | None = None
    ) -> None:
        self._row_shape = (*values.shape[1:], 1) if len(values.shape) == 2 else values.shape[1:]
        expected = {"series": "T, C", "spectrum": "T, 1", "image": "H, W, C"}[kind]
        if (
            values.shape[:1] != (rows,)
            or len(self._row_shape) != (3 if kind == "image" else 2)
            or (kind == "spectrum" and self._row_shape[1] != 1)
        ):
            raise BundleError(values.key, f"must have the shape ({rows}, {expected}), not {values.shape}.")
        if axis:
            axis.require(*_NUMBERS, *([(), (1,)] if kind == "series" else [self._row_shape[:1]]))
        super().__init__(values, marks, rows, kind, self._row_shape[-1])
        self._axis = axis
        self._rate_hz: float | None = None
        self._wavelength_nm: NDArray[np.float64] | None = None

    @property
    def axis(self) -> str | None:
        return {"series": "rate_hz", "spectrum": "wavelength_nm"}.get(self._kind)

    def row_shapes(self) -> list[tuple[int, ...]]:
        return [self._row_shape] * len(self.present)

    def load_axis(self, *, is_ours: bool) -> None:
        if self._axis and self._kind == "series":
            self._rate_hz = float(self._axis.read()[0])
            streams.check_rate(self.name, self._rate_hz)
        elif self._axis:
            self._wavelength_nm = self._axis.read().astype(np.float64)
            self._wavelength_nm.flags.writeable = False  # All rows share it.
            streams.check_wavelengths(self.name, self._wavelength_nm)

    def signals(self) -> Generator[Signal]:
        with self._values.entries() as take:
            for _ in self.present:
                yield Signal(take(1).reshape(self._row_shape), self._rate_hz, None, self._wavelength_nm)

    def _row_bytes(self) -> NDArray[np.int64]:
        axis_bytes = 8 * self._row_shape[0] if self._kind == "spectrum" else 0
        return np.full(len(self.present), self._values.entry_bytes + axis_bytes)


class Ragged(Layout):
    """Series of any length, one after another, each step with its time."""

    def __init__(
        self, values: Member, marks: Member | None, rows: int, offsets: Member, times: Member
    ) -> None:
        if len(values.shape) not in (1, 2):
            raise BundleError(
                values.key, f"must have the shape (ΣT, C) to go with offsets, not {values.shape}."
            )
        offsets.require("iu", "whole numbers", (rows + 1,))
        times.require(*_NUMBERS, values.shape[:1])
        super().__init__(values, marks, rows, "series", values.size // values.shape[0])
        self._offsets = offsets
        self._times = times
        self._lengths: list[int] = []

    @property
    def axis(self) -> str:
        return "time_s"

    def row_shapes(self) -> list[tuple[int, ...]]:
        return [(length, self._width) for length in self._lengths]

    def load_axis(self, *, is_ours: bool) -> None:
        if is_ours:
            return
        with self._times.entries() as take:
            for row, length in enumerate(self._lengths):
                time_s = take(length).astype(np.float64)
                if self.present[row]:
                    streams.check_times(self.name, row, time_s)

    def signals(self) -> Generator[Signal]:
        with self._values.entries() as take, self._times.entries() as take_times:
            for length in self._lengths:
                values = take(length).reshape(length, self._width)
                yield Signal(values, time_s=take_times(length).astype(np.float64))

    def _row_bytes(self) -> NDArray[np.int64]:
        offsets, steps = self._offsets.read(), self._values.shape[0]
        if offsets[0] != 0 or int(offsets[-1]) != steps or (offsets[1:] < offsets[:-1]).any():
            raise BundleError(self._offsets.key, f"must start at 0, never fall, and end at {steps}.")
        lengths = np.diff(offsets).astype(np.int64)
        if (empty := self.present & (lengths == 0)).any():
            raise BundleError(
                self._offsets.key, f"leaves row {empty.argmax() + 1} empty; mark it in {self.name}_present."
            )
        self._lengths = lengths.tolist()
        return lengths * (self._values.entry_bytes + 8)


def find_layouts(members: Mapping[str, Member], rows: int) -> list[Layout]:
    """`members` are all the arrays that are not part of the table."""
    names = sorted(key for key in members if not key.endswith(COMPANIONS))
    known = {name + suffix for name in names for suffix in ("", *COMPANIONS)}
    if strays := sorted(members.keys() - known):
        raise BundleError(strays[0], "describes a stream that is not in the file.")
    if not 1 <= len(names) <= limits.MAX_STREAMS:
        raise BundleError("file", f"has {len(names)} streams; a bundle has 1 to {limits.MAX_STREAMS}.")
    return [_layout(name, members, rows) for name in names]


def _layout(name: str, members: Mapping[str, Member], rows: int) -> Layout:
    streams.check_name(name)
    values, marks = members[name], members.get(f"{name}_present")
    axes = {
        suffix: members[name + suffix]
        for suffix in COMPANIONS
        if name + suffix in members and suffix != "_present"
    }
    match list(axes):
        case ["_rate_hz"]:
            return Stacked(values, marks, rows, "series", *axes.values())
        case ["_wavelength_nm"]:
            return Stacked(values, marks, rows, "spectrum", *axes.values())
        case ["_offsets", "_time_s"]:
            return Ragged(values, marks, rows, *axes.values())
        case [] if len(values.shape) == 4:
            return Stacked(values, marks, rows, "image")
    raise BundleError(
        name,
        f"is not understood. A stream has exactly one of: {name}_rate_hz; {name}_offsets with {name}_time_s; "
        f"{name}_wavelength_nm; or an image's shape (N, H, W, C). Name a value per row field_{name}.",
    )
