"""A wide table of spectra: a row for each scan, with its fruit, its spot and its reference values."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, islice
from typing import Any

import numpy as np

from app.captures.readers import tables
from app.captures.readers.axes import Axis, names_an_axis, spectra_on
from app.captures.readers.shapes import FileOptions, Reading
from app.sheets.grid import Cell, Grid, column_letters, text_of
from app.sheets.headings import LIKELY_CODES, NAMES, Use, words_of
from app.sheets.numbers import Mark, is_missing, read_column
from app.sheets.options import SheetOptions
from app.sheets.table import Column, Table, find_table

_CHANNEL = re.compile(r"(\D{0,16}?)(\d[\d.,]*(?:[eE]\+?\d+)?)(\D{0,8}|\W?cm-1\W?)")
_CODES = (*NAMES[Use.CODE], *LIKELY_CODES)
_POSITIONS = (*NAMES[Use.POSITION], "spot", "point", "view")
_FEWEST_CHANNELS = 3


@dataclass(frozen=True)
class Header:
    row: int
    channels: range
    axis: Axis
    label: str
    """What stands around each channel's number, as the “wl” of wl1."""


def find_header(grid: Grid, options: FileOptions) -> Header | None:
    """The row that heads the channels, if the wavelengths run across."""
    rows = tables.filled_rows(grid, options)
    top = dict(islice(rows.items(), tables.ROWS_SEARCHED))
    widest = max(map(tables.fill, top.values()), default=0)
    for number, row in top.items():
        if options.header_row not in (None, number) or tables.fill(row) * 2 <= widest:
            continue
        below = [cells for at, cells in top.items() if at > number]
        if not below or any(
            names_an_axis(text_of(cell)) and tables.is_numeral(below[len(below) // 2][index])
            for index, cell in enumerate(row[:3])
        ):
            return None
        if header := _header(number, row):
            first = header.channels[0]
            # Wavelengths may run down the first column, beside scans that rise or are numbered.
            down = (
                [cells[first] for cells in [row, *below]]
                if all(cell == "" or tables.is_numeral(cell) for cell in row[first:]) and not any(row[:first])
                else []
            )
            beside = [cells[first - 1] for cells in below] if header.axis.is_numbered and first else []
            is_down = _are_wavelengths(down) or (not any(row[:first]) and _are_wavelengths(beside))
            return None if is_down else header
        if tables.is_data(row):
            break
    return None


def read_headed(grid: Grid, header: Header, options: FileOptions) -> list[Reading]:
    label, rows = header.label, grid.rows
    units = [rows[header.row][index] for index in header.channels]
    if tables.are_units(units):
        label += " " + text_of(units[0])
        grid = replace(grid, rows=[*rows[: header.row], [""] * len(rows[0]), *rows[header.row + 1 :]])
    table = find_table(grid, SheetOptions(header_row=header.row, last_row=options.last_row), bool)
    letters = set(map(column_letters, header.channels))
    channels = [column for column in table.columns if column.letter in letters]
    return _scans(table, channels, header.axis, label, options)


def read_bare(grid: Grid, block: Table, options: FileOptions) -> list[Reading]:
    """Without headings, as in the UCR archive. Whole numbers before the fractions are labels."""
    channels = block.columns
    is_whole = [all(text_of(cell).isdecimal() for cell in column.cells) for column in channels[:4]]
    channels = channels[is_whole.index(False) if False in is_whole else 0 :]
    rows = [grid.rows[number - 1] for number in block.row_numbers]
    columns = [
        Column(column_letters(index), f"Column {column_letters(index)}", cells)
        for index, cells in enumerate(zip(*rows, strict=True))
        if tables.fill(cells)
    ]
    axis = Axis(np.arange(1.0, len(channels) + 1), is_numbered=True)
    return _scans(replace(block, columns=columns), channels, axis, "", options)


def _header(number: int, row: Sequence[Cell]) -> Header | None:
    parts = [_CHANNEL.fullmatch(text_of(cell)) for cell in row]
    labels = [f"{part[1]} {part[3]}" if part else "" for part in parts]
    runs = [list(run) for label, run in groupby(range(len(row)), labels.__getitem__) if label]
    run = max(runs, key=len, default=[])
    if len(run) < _FEWEST_CHANNELS:
        return None
    channels, label = range(run[0], run[-1] + 1), labels[run[0]]
    axis = _axis([part[2] for at in channels if (part := parts[at])], label)
    return Header(number, channels, axis, label) if axis else None


def _axis(cells: Sequence[Cell], label: str) -> Axis | None:
    """1,002 is a thousand and two between 998 and 1,006, and 400,125 is not four hundred thousand."""
    marks: tuple[Mark, ...] = (".", ",")
    for mark in marks:
        numbers = read_column(cells, mark)
        if numbers and all(isinstance(number, float) for number in numbers):
            axis = Axis.of(np.array(numbers), label)
            if axis and axis.is_orderly:
                return axis
    return None


def _are_wavelengths(cells: Sequence[Cell]) -> bool:
    return len(cells) >= _FEWEST_CHANNELS and (axis := _axis(cells, "")) is not None and not axis.is_numbered


def _scans(
    table: Table, channels: list[Column], axis: Axis, label: str, options: FileOptions
) -> list[Reading]:
    scans = spectra_on(axis, tables.numbers_of(table, channels, options).T, label)
    letters = {column.letter for column in channels}
    others = [column for column in table.columns if column.letter not in letters]
    if others and table.header_row and _is_unnamed(others[0]) and tables.counts_up(others[0].cells):
        del others[0]
    codes = [table.column_or_raise(name, "code") for name in options.code] or _code_column(others)
    position = _first_named(others, _POSITIONS)
    taken = [position, *(codes if len(codes) == 1 else [])]
    mark = tables.mark_of(table, channels)
    values = {
        column.heading: _values(table, column, options, mark) for column in others if column not in taken
    }
    return [
        replace(
            scan,
            facts=scan.facts | {"row": table.row_numbers[at]},
            code="-".join(table.text(column.cells[at]) for column in codes) if codes else None,
            position=_position(table.text(position.cells[at])) if position else None,
            values={heading: cells[at] for heading, cells in values.items() if cells[at] is not None},
        )
        for at, scan in enumerate(scans)
    ]


def _is_unnamed(column: Column) -> bool:
    return column.heading in (f"Column {column.letter}", "Unnamed: 0")


def _first_named(columns: Sequence[Column], names: Iterable[str]) -> Column | None:
    by_name = {words_of(column.heading): column for column in reversed(columns)}
    return next((by_name[name] for name in names if name in by_name), None)


def _code_column(columns: Sequence[Column]) -> list[Column]:
    """By its heading, or else a first column of names that tells all the rows apart."""
    # Beside a column “fruit”, one called “id” numbers the scans.
    fruit = _first_named(columns, ["fruit"])
    has_numbers = fruit and all(re.search(r"\d", text_of(cell)) for cell in fruit.cells)
    if named := (fruit if has_numbers else _first_named(columns, _CODES)):
        return [named]
    return [
        column
        for column in columns[:1]
        if len(set(column.cells)) == len(column.cells) and not any(map(tables.is_numeral, column.cells))
    ]


def _position(text: str) -> int | str | None:
    return int(whole[1]) if (whole := re.fullmatch(r"([0-9]{1,6})(?:[.,]0+)?", text)) else text or None


def _values(table: Table, column: Column, options: FileOptions, mark: Mark | None) -> list[Any]:
    numbers = read_column(column.cells, options.decimal, hint=mark)
    return [
        (int(number) if number.is_integer() and abs(number) < 2**53 else number)
        if isinstance(number, float)
        else (None if is_missing(cell) else table.text(cell))
        for number, cell in zip(numbers, column.cells, strict=True)
    ]
