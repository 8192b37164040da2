from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import BinaryIO

import numpy as np

from ml.bundle import limits
from ml.bundle.archive import open_members
from ml.bundle.columns import check_column_headers, read_table
from ml.bundle.errors import BundleError
from ml.bundle.layouts import Layout, find_layouts
from ml.bundle.streams import check_values, no_signal
from ml.bundle.table import FIELD_PREFIX, TABLE_KEYS, Table
from ml.signals import Sample, Signal


class Bundle:
    def __init__(self, table: Table, layouts: list[Layout]) -> None:
        self.table = table
        self.streams = [layout.shape() for layout in layouts]
        self._layouts = layouts

    def signals(self, stream: str) -> Iterator[Signal | None]:
        """Of one stream, for each row."""
        layout = self._named(stream)
        return (one if there else None for one, there in zip(layout.signals(), layout.present, strict=True))

    def shapes_of(self, stream: str) -> list[tuple[int, ...] | None]:
        layout = self._named(stream)
        return [
            one if there else None for one, there in zip(layout.row_shapes(), layout.present, strict=True)
        ]

    def axis_of(self, stream: str) -> str | None:
        """`rate_hz`, `time_s` or `wavelength_nm`; None for an image."""
        return self._named(stream).axis

    def _named(self, stream: str) -> Layout:
        return next(layout for layout in self._layouts if layout.name == stream)

    def samples(self) -> Iterator[Sample]:
        """One per row, read as they are asked for.

        A fault in the signals raises BundleError as late as at the last row, where the checksums
        are compared. So commit nothing until every row has been read.
        """
        with ExitStack() as stack:
            sources = [stack.enter_context(closing(layout.signals())) for layout in self._layouts]
            for row, signals in enumerate(zip(*sources, strict=True)):
                sample = {
                    layout.name: signal
                    for layout, signal in zip(self._layouts, signals, strict=True)
                    if layout.present[row]
                }
                for name, signal in sample.items():
                    check_values(name, row, signal.values)
                yield sample


@contextmanager
def open_bundle(file: BinaryIO, *, is_ours: bool = False, needs_label: bool = True) -> Iterator[Bundle]:
    """Check all of a bundle but its signals' values. `file` must be seekable, and is left open.

    One that `is_ours` was checked when it was written, and opens sooner.
    Unless it `needs_label`, the table's `label` may be empty.
    """
    with open_members(file) as members:
        columns = {key: members[key] for key in members if key in TABLE_KEYS or key.startswith(FIELD_PREFIX)}
        rows = check_column_headers(columns, needs_label=needs_label)
        layouts = find_layouts({key: members[key] for key in members if key not in columns}, rows)
        _load_sizes(layouts, rows)
        table = read_table(columns, is_ours=is_ours)
        layouts = [layout for layout in layouts if layout.present.any()]
        for layout in layouts:
            layout.load_axis(is_ours=is_ours)
        yield Bundle(table, layouts)


def _load_sizes(layouts: list[Layout], rows: int) -> None:
    row_bytes = np.zeros(rows, dtype=np.int64)
    has_signal = np.zeros(rows, dtype=bool)
    for layout in layouts:
        row_bytes += layout.load_sizes()
        has_signal |= layout.present
        if row_bytes.max() > limits.MAX_ROW_BYTES:
            raise BundleError(
                layout.name,
                f"takes row {row_bytes.argmax() + 1} past {limits.MAX_ROW_BYTES // limits.MIB} MiB.",
            )
    if not has_signal.all():
        raise no_signal(int(has_signal.argmin()))
