"""Finds the block of numbers in a sheet, under whatever an instrument or a person wrote above it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice, takewhile
from typing import Any, cast

import numpy as np

from app.captures.readers.shapes import FileOptions, Floats
from app.core.errors import Refusal
from app.sheets import limits
from app.sheets.grid import Cell, Grid, column_letters, read_grid, text_of
from app.sheets.numbers import Mark, is_missing, marks_shown, read_column
from app.sheets.table import Column, Table
from devices.instruments.files import SIMULATOR

Rows = dict[int, list[Cell]]

AVASOFT = "Data measured with spectrometer"
ROWS_SEARCHED = 200
SPLIT_DECIMALS = (
    "Commas seem to mark both this file's columns and its decimals. Export it with semicolons or tabs "
    "between the columns."
)
# As in Excel. A spectrometer has up to 4,096 pixels.
_MOST_COLUMNS = 16_384
# Some instruments write 9.9e37 for an overload.
_LARGEST = 1e30
# Dates and times pass too, for they head the rows of a series.
_NUMERAL = re.compile(r"[-+−]?[.,]?\d[\d\s.,\uff0e:/'’eETZ+−-]*|(?i:nan|-?inf)")
_SPACED_NUMBERS = re.compile(r"(?:[-+−]?(?:\d+(?:[.,]\d+)?|\.\d+)(?:[eE][-+]?\d+)?(?:\s+|$)){2,}")
_BETWEEN_WORDS = re.compile(r"\s+(?![\s(\[])")
_UNIT = re.compile(r"[(\[].*[)\]]|[nuµμ]m|%|counts?|a\.?u\.?|[muµμ]?s|sec|m?V|N|k?Pa|mm|cm-1|-")
_NOT_PLAIN = {mark: re.compile(rf"[^0-9eE+\n{mark}-]") for mark in ".,"}


def grid_of(data: bytes, options: FileOptions) -> Grid:
    if AVASOFT.encode() in data[:1000]:
        # AvaSoft 7 pads the spectrometer's name with NULs.
        data = data.replace(b"\0", b"")
    grid = read_grid(data, encoding=options.encoding, sheet=options.sheet, most_columns=_MOST_COLUMNS)
    if not _is_spaced(grid, list(filled_rows(grid, options).values())):
        return grid
    # Scripts, and some spectrometers' programs, put only spaces between their columns.
    rows = [_BETWEEN_WORDS.split(_line(grid, row).removeprefix("# ")) for row in grid.rows]
    width = max(map(len, rows))
    limits.check_shape(len(rows), width, _MOST_COLUMNS)
    return replace(grid, rows=[[*row, *[""] * (width - len(row))] for row in rows], delimiter=" ")


def filled_rows(grid: Grid, options: FileOptions) -> Rows:
    """By their numbers in the file."""
    return {number: row for number, row in enumerate(grid.rows[: options.last_row], 1) if fill(row)}


def fill(cells: Sequence[Cell]) -> int:
    return len(cells) - cells.count("")


def is_numeral(cell: Cell) -> bool:
    return bool(_NUMERAL.fullmatch(cell)) if isinstance(cell, str) else not isinstance(cell, bool)


def is_data(row: Sequence[Cell]) -> bool:
    cells = list(islice(filter(lambda cell: cell != "", row), 40))
    numerals = sum(map(is_numeral, cells))
    return numerals * 2 > len(cells) or numerals * 2 == len(cells) > 2


def counts_up(cells: Sequence[Cell]) -> bool:
    """0, 1, 2, … or 1, 2, 3, …, as programs number their rows."""
    first = text_of(cells[0])
    return first in ("0", "1") and all(text_of(cell) == str(at) for at, cell in enumerate(cells, int(first)))


def are_units(cells: Sequence[Cell]) -> bool:
    return sum(bool(_UNIT.fullmatch(text_of(cell))) for cell in cells) * 2 > fill(cells)


def simulated_mark(grid: Grid) -> dict[str, Any]:
    is_simulated = any(SIMULATOR in " ".join(map(text_of, row[:4])) for row in grid.rows[:ROWS_SEARCHED])
    return {"simulated": True} if is_simulated else {}


def lines_above(table: Table) -> list[str]:
    return [_line(table.grid, row) for row in table.grid.rows[: table.row_numbers[0] - 1]]


def find_block(grid: Grid, options: FileOptions) -> Table:
    """Its columns hold numbers, and a heading is "" where there is none. Columns of words are left out."""
    rows = filled_rows(grid, options)
    body = _body({number: row for number, row in rows.items() if number > (options.header_row or 0)})
    cells = dict(enumerate(zip(*body.values(), strict=True)))
    used = [index for index, column in cells.items() if fill(column) and any(map(is_numeral, column))]
    above = [row for number, row in rows.items() if number < next(iter(body))]
    if grid.delimiter == "," and above and 1 < fill(above[-1]) < len(used) - 1:
        _refuse_split_decimals(body.values())
    headings = _headings([[text_of(row[index]) for index in used] for row in above[-2:]], len(used))
    columns = [
        Column(column_letters(index), heading.lstrip("# "), cells[index])
        for index, heading in zip(used, headings, strict=True)
    ]
    if len(columns) > 1 and any(headings) and not headings[0] and counts_up(columns[0].cells):
        del columns[0]
    return Table(grid, options.header_row or 0, list(body), columns)


def mark_of(table: Table, columns: Sequence[Column]) -> Mark | None:
    """The decimal mark, if a sample of the cells shows it."""
    step = max(len(table.row_numbers) // 12, 1)
    some = [cell for column in columns[:: max(len(columns) // 4, 1)] for cell in column.cells[::step]]
    if len(shown := marks_shown(some)) == 1:
        return shown.pop()
    return "." if table.grid.delimiter == "," and not any("," in text_of(cell) for cell in some) else None


def sole_mark(cells: Sequence[Cell]) -> Mark | None:
    """For a quantity that never runs into the hundred thousands, so that 23,125 has a decimal comma."""
    text = "".join(cell for cell in cells if isinstance(cell, str))
    return "," if "," in text else "." if "." in text else None


def numbers_of(
    table: Table, columns: Sequence[Column], options: FileOptions, *, hint: Mark | None = None
) -> Floats:
    """(columns, rows). A gap is refused, as a signal with one would mislead every model."""
    cells = [cell for column in columns for cell in column.cells]
    mark = options.decimal or mark_of(table, columns) or hint
    if (plain := _plain_numbers(cells, mark)) is not None and np.abs(plain).max() < _LARGEST:
        return plain.reshape(len(columns), -1)
    numbers = [
        ValueError("is too large to be a measurement")
        if isinstance(one, float) and abs(one) >= _LARGEST
        else one
        for one in read_column(cells, options.decimal, hint=mark)
    ]
    height = len(table.row_numbers)
    faults = (divmod(at, height)[::-1] for at, number in enumerate(numbers) if not isinstance(number, float))
    if fault := min(faults, default=None):
        row, column = fault
        cause = numbers[column * height + row] or "has no number"
        maybe = " The file may be cut short." if row == height - 1 else ""
        raise Refusal(
            f"Row {table.row_numbers[row]}, column {columns[column].letter} {cause}.{maybe}", field="file"
        )
    return np.array(numbers, np.float64).reshape(len(columns), -1)


def _plain_numbers(cells: list[Cell], mark: Mark | None) -> Floats | None:
    """An instrument writes bare digits, which convert at once, and many times faster."""
    kinds = set(map(type, cells))
    if kinds == {float}:
        return np.array(cells, np.float64)
    with suppress(ValueError):
        text = "\n".join(cast("list[str]", cells)) if kinds == {str} else ""
        is_whole = "." not in text and "," not in text
        if (mark or is_whole) and not _NOT_PLAIN[mark or "."].search(text):
            numbers = np.array(text.replace(",", ".").split("\n"), np.float64)
            if len(numbers) == len(cells):
                return numbers
    return None


def _is_spaced(grid: Grid, rows: list[list[Cell]]) -> bool:
    """Such a file was left in one column, or cut at its decimal commas."""
    usual = rows[len(rows) * 2 // 3] if rows else []
    is_uncut = grid.delimiter == "," or (grid.delimiter is not None and fill(usual) == 1)
    return is_uncut and bool(_SPACED_NUMBERS.fullmatch(_line(grid, usual)))


def _line(grid: Grid, row: Sequence[Cell]) -> str:
    delimiter = grid.delimiter or " "
    return delimiter.join(map(text_of, row)).strip(delimiter)


def _body(rows: Rows) -> Rows:
    """The rows from the first of numbers to the last, without comments and repeated headings."""
    top = {number: row for number, row in islice(rows.items(), ROWS_SEARCHED) if is_data(row)}
    if not top:
        raise Refusal("This file holds no table of numbers.", field="file")
    width = Counter(map(fill, top.values())).most_common(1)[0][0]
    top = {number: row for number, row in top.items() if fill(row) * 2 > width}
    usual = list(top.values())[len(top) // 2]
    lead = next(index for index, cell in enumerate(usual) if is_numeral(cell))
    # Headings may be numbers too, but not the one above the first column.
    start = next(number for number, row in top.items() if is_numeral(row[lead]))
    before = list(takewhile(lambda number: number < start, rows))[-1:]
    start = next((number for number in before if _is_spoilt(rows[number], lead, width)), start)
    above = [row for _, row in takewhile(lambda item: item[0] < start, rows.items())]
    body = {
        number: row
        for number, row in rows.items()
        if number == start or (number > start and row not in above and not text_of(row[0]).startswith("# "))
    }
    for row in list(reversed(body.values())):
        if is_numeral(row[lead]) or _is_spoilt(row, lead, width):
            break
        body.popitem()
    return body


def _is_spoilt(row: Sequence[Cell], lead: int, width: int) -> bool:
    """A row of numbers with a bad cell, which must not pass for headings or for a remark below."""
    first = text_of(row[lead])
    if is_numeral(first):
        return fill(row) == width > 1
    has_fractions = any(is_numeral(cell) and re.search("[.,]", text_of(cell)) for cell in row[lead:])
    return (
        has_fractions and fill(row) >= width - 1 and (is_missing(first) or bool(re.search(r"^#\w|\d", first)))
    )


def _headings(rows: list[list[str]], width: int) -> list[str]:
    """From the last rows above the numbers: names, or names and then units."""
    rows = [row for row in rows[::-1] if fill(row)]
    is_wide = [fill(row) >= max(min(width, 2), width - 1) for row in rows]
    if is_wide[1:] == [True] and are_units(rows[0]):
        units = [unit.strip("()[]") for unit in rows[0]]
        return [f"{name} [{unit}]" if unit else name for name, unit in zip(rows[1], units, strict=True)]
    return rows[0] if is_wide[:1] == [True] else [""] * width


def _refuse_split_decimals(rows: Iterable[list[Cell]]) -> None:
    if not any("." in text_of(cell) or "," in text_of(cell) for row in rows for cell in row):
        raise Refusal(SPLIT_DECIMALS, field="file")
