"""A thermal image as a table of temperatures, as FLIR Tools and its like export one."""

import re
from dataclasses import replace

import numpy as np

from app.captures.readers import tables
from app.captures.readers.shapes import FileOptions, Floats, Reading
from app.core.errors import Refusal
from app.sheets.grid import Grid, text_of
from app.sheets.table import Table
from ml.signals import Signal

# A bare letter may be a drive's, in the line that names the image's file.
_UNIT = re.compile(
    r"(?:[°º]\s?|\bdeg\w* ?|[(\[]|units?\W+)([cfk])\b|\b(?=celsius|fahrenheit|kelvin)(\w)", re.IGNORECASE
)
_NOT_TEMPERATURES = re.compile(r"units?\b.*(counts|radiance|signal)", re.IGNORECASE)
_POSSIBLE_C = (-273.16, 3000)
_LEAST_SCENE_K = 150
_FEWEST_NUMBERED = 8
_MOST_ELONGATED = 10


def read_temperatures(grid: Grid, options: FileOptions) -> Reading:
    if sum(text_of(row[0]).lower().startswith("frame ") and tables.fill(row) > 4 for row in grid.rows) > 1:
        raise Refusal("This file holds several frames. Export each as a file of its own.", field="file")
    block = _without_numbering(tables.find_block(grid, options))
    sides = sorted([len(block.row_numbers), len(block.columns)])
    if sides[0] < 2 or sides[1] > _MOST_ELONGATED * sides[0]:
        raise Refusal(
            f"This table has {len(block.row_numbers):,} by {len(block.columns):,} numbers, which is no "
            "thermal image. It needs a row for each row of pixels.",
            field="file",
        )
    mark = next(filter(None, (tables.sole_mark(column.cells) for column in block.columns)), None)
    values = tables.numbers_of(block, block.columns, options, hint=mark).T
    # Cut at its decimal commas, 23,15 would pass for two pixels.
    if (values == values.round()).all() and np.median(np.abs(np.diff(values))) > 10 and grid.delimiter == ",":
        raise Refusal(tables.SPLIT_DECIMALS, field="file")
    unit = _unit(block, values, options.unit)
    celsius = (values - 32) / 1.8 if unit == "F" else values - 273.15 if unit == "K" else values
    if not _POSSIBLE_C[0] <= celsius.min() <= celsius.max() <= _POSSIBLE_C[1]:
        raise Refusal(
            f"Numbers from {values.min():g} to {values.max():g} are no temperatures. Export the image as "
            "temperatures, not as counts.",
            field="file",
        )
    return Reading(Signal(np.ascontiguousarray(celsius[..., None], np.float32)))


def _without_numbering(block: Table) -> Table:
    """Some programs number the rows and columns of pixels."""
    columns, row_numbers = block.columns, block.row_numbers
    numbers = [re.sub(r"^\D+", "", column.heading) for column in columns[1:]]
    if len(numbers) > 2 and all(column.heading for column in columns[1:]) and not _counts_on(numbers):
        raise Refusal(
            f"Row {row_numbers[0] - 1} is neither a row of temperatures nor the numbers of the pixels.",
            field="file",
        )
    if len(columns) >= _FEWEST_NUMBERED and tables.counts_up([column.cells[0] for column in columns]):
        columns, row_numbers = (
            [replace(column, cells=column.cells[1:]) for column in columns],
            row_numbers[1:],
        )
    if len(row_numbers) >= _FEWEST_NUMBERED and tables.counts_up(columns[0].cells):
        columns = columns[1:]
    return replace(block, columns=columns, row_numbers=row_numbers)


def _counts_on(numbers: list[str]) -> bool:
    return tables.counts_up(numbers) or tables.counts_up(["1", *numbers])


def _unit(block: Table, values: Floats, answer: str | None) -> str:
    """One answer serves a whole batch, so a file that states its own unit keeps it."""
    lines = tables.lines_above(block)
    about_units = [line for line in lines if re.match(r"\W*(\w+ )?units?\b", line, re.IGNORECASE)]
    if any(map(_NOT_TEMPERATURES.search, about_units)):
        raise Refusal("This export holds the sensor's signal. Export it as temperatures.", field="file")
    units = {"".join(found).upper() for line in about_units or lines for found in _UNIT.findall(line)}
    if answer and len(units) != 1:
        if answer == "K" and np.median(values) < _LEAST_SCENE_K:
            raise Refusal(f"Temperatures of about {np.median(values):.0f} are not in K.", field="unit")
        return answer
    # No scene with a fruit in it is above 200 °C all over.
    if len(units) > 1 or (not units and 200 < values.min() < 400):
        raise Refusal("These temperatures could be in C, F or K. Say which.", field="unit")
    return units.pop() if units else "C"
