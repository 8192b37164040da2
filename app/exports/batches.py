"""Rows in lots that are large enough to be quick, and small enough to keep memory flat."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Row = TypeVar("Row")
_VALUES_AT_A_TIME = 500_000


def batches(rows: Iterable[Row], values_in: Callable[[Row], int]) -> Iterator[list[Row]]:
    batch, values = [], 0
    for row in rows:
        batch.append(row)
        if (values := values + values_in(row)) >= _VALUES_AT_A_TIME:
            yield batch
            batch, values = [], 0
    if batch:
        yield batch
