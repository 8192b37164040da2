"""A time series in a table: a row for each moment, and a column for each channel."""

import re
from datetime import UTC, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.captures.readers import tables
from app.captures.readers.shapes import FileOptions, Floats, Reading
from app.core.errors import Refusal
from app.sheets.dates import read_times
from app.sheets.grid import Grid, text_of
from app.sheets.headings import words_of
from app.sheets.table import Column, Table
from ml.signals import Signal

_UNITS = {
    "s": (1, "s sec secs second seconds"),
    "ms": (1e-3, "ms msec millis millisecond milliseconds"),
    "us": (1e-6, "us μs usec micros microsecond microseconds"),
    "ns": (1e-9, "ns nanoseconds"),
    "min": (60, "min minutes"),
}
_UNIT_NAMED = {word: unit for unit, (_, words) in _UNITS.items() for word in words.split()}
_TIME = re.compile(
    r"((date|unix|relative) ?)?(time|timestamp|elapsed|zeit|temps|tiempo|tempo|时间)( .*)?"
    r"|t [muμ]?s(ec)?|ms|millis|micros|sec|seconds"
)
_COUNTERS = {"index", "sample", "samples", "n", "no", "row", "frame", "unnamed 0"}
_UNIX_S = (1e9, 4e9)


def names_time(heading: str) -> bool:
    """“T” alone may be a temperature, and “integration time” is a setting."""
    return heading == "t" or bool(_TIME.fullmatch(words_of(heading)))


def read_series(grid: Grid, options: FileOptions) -> Reading:
    return read_columns(*find_columns(grid, options), options)


def find_columns(grid: Grid, options: FileOptions) -> tuple[Table, list[Column], list[Column]]:
    """The table, its clocks and its channels."""
    block = tables.find_block(grid, options)
    named = [column.heading for column in block.columns if column.heading]
    is_data = named and all(map(tables.is_numeral, named)) and not tables.counts_up(named)
    if is_data and not block.columns[0].heading and len(list(filter(None, tables.lines_above(block)))) > 1:
        first = f"Row {block.row_numbers[0] - 1}, column {block.columns[0].letter}"
        raise Refusal(f"{first} has no number.", field="file")
    columns = [
        column
        for column in block.columns
        if not (words_of(column.heading) in _COUNTERS and tables.counts_up(column.cells))
    ]
    clocks = [column for column in columns if names_time(column.heading)] or _bare_clock(block, options)
    channels = [column for column in columns if column not in clocks]
    if not channels or len(block.row_numbers) < 2:
        raise Refusal("A series needs a column of values, and at least two rows.", field="file")
    return block, clocks, channels


def name_of(column: Column) -> str:
    return column.heading or f"Column {column.letter}"


def read_columns(block: Table, clocks: list[Column], channels: list[Column], options: FileOptions) -> Reading:
    hint = tables.mark_of(block, block.columns)
    typed = as_counts(np.ascontiguousarray(tables.numbers_of(block, channels, options, hint=hint).T))
    facts: dict[str, Any] = {"channels": list(map(name_of, channels))} | tables.simulated_mark(block.grid)
    if not clocks:
        if options.rate_hz is None:
            raise Refusal("No column is called time. Give the samples per second.", field="rate_hz")
        return Reading(Signal(typed, rate_hz=options.rate_hz), facts=facts)
    time_s, started_at = _times(block, clocks[0], options)
    if len(back := np.flatnonzero(~(np.diff(time_s) > 0))):
        raise Refusal(
            f"The time in row {block.row_numbers[back[0] + 1]} is not after the one before it.", field="file"
        )
    return Reading(Signal(typed, time_s=time_s), started_at, facts)


def as_counts(values: Floats) -> NDArray[Any]:
    """Whole numbers take half the room as integers."""
    is_counts = np.abs(values).max() < 2**31 and (values == values.round()).all()
    return values.astype(np.int32) if is_counts else values


def _bare_clock(block: Table, options: FileOptions) -> list[Column]:
    """A first column without a heading is the time if it rises in even steps, as no sensor does."""
    first = block.columns[0]
    if first.heading or len(block.columns) < 2 or len(first.cells) < 3:
        return []
    if _holds_dates(first):
        return [first]
    steps = np.diff(tables.numbers_of(block, [first], options, hint=tables.mark_of(block, block.columns))[0])
    return [first] if steps.min() > 0 and steps.max() < 10 * np.median(steps) else []


def _holds_dates(column: Column) -> bool:
    return ":" in text_of(column.cells[-1])


def _times(block: Table, clock: Column, options: FileOptions) -> tuple[Floats, datetime | None]:
    """Seconds since the first row, and that row's moment if the clock tells it."""
    if _holds_dates(clock):
        return _dated_times(block, clock, options)
    ticks = tables.numbers_of(block, [clock], options, hint=tables.mark_of(block, block.columns))[0]
    stated = [_UNIT_NAMED[word] for word in words_of(clock.heading).split() if word in _UNIT_NAMED]
    unix = [unit for unit, (size, _) in _UNITS.items() if size <= 1 and _is_unix(ticks[0] * size)]
    is_whole = bool((ticks == ticks.round()).all())
    if not (stated or options.time_unit or unix) and (is_whole or np.median(np.diff(ticks)) >= 1):
        if options.rate_hz and tables.counts_up(clock.cells):
            return (ticks - ticks[0]) / options.rate_hz, None
        raise Refusal(
            f"The times in column {clock.letter} could be in s, ms or us. Say which.", field="time_unit"
        )
    size = _UNITS[next(filter(None, [*stated, options.time_unit, *unix, "s"]))][0]
    start_s = ticks[0] * size
    return (ticks - ticks[0]) * size, datetime.fromtimestamp(start_s, UTC) if _is_unix(start_s) else None


def _is_unix(seconds: float) -> bool:
    return _UNIX_S[0] < seconds < _UNIX_S[1]


def _dated_times(block: Table, clock: Column, options: FileOptions) -> tuple[Floats, datetime | None]:
    is_dated = not re.match(r"\d\d?:", text_of(clock.cells[0]))
    cells = clock.cells if is_dated else [f"2000-01-01 {text_of(cell)}" for cell in clock.cells]
    moments = []
    for row, moment in zip(block.row_numbers, read_times(cells, order=options.date_order), strict=True):
        if not isinstance(moment, datetime):
            raise Refusal(f"Row {row}, column {clock.letter} {moment or 'has no time'}.", field="file")
        moments.append(moment)
    on_one_clock = [moment if moment.tzinfo else moment.replace(tzinfo=UTC) for moment in moments]
    time_s = np.array([(moment - on_one_clock[0]).total_seconds() for moment in on_one_clock])
    return time_s, moments[0] if is_dated else None
