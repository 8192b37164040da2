"""Turns a column's cells into values, by what the column means."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from itertools import permutations
from typing import Any

from pydantic import TypeAdapter, ValidationError

from app.core.text import Code, Note
from app.protocols.schema import Protocol
from app.sheets.grid import Cell
from app.sheets.meanings import Measured
from app.sheets.numbers import Mark, is_missing, marks_shown, read_column
from app.sheets.table import Column, Table
from app.sheets.units import convert, stated_unit

# For each row a value, None for a blank, or a ValueError that ends a sentence about the cell.
Values = list[Any]

_CODE, _NOTE = TypeAdapter[str](Code), TypeAdapter[str](Note)
_WITH_UNIT = re.compile(r"([^a-zA-Z]*\d)\s*([^\d\s.,]{1,12})")
_LOST_AS_NUMBER = re.compile(r"0\d+|\d+[eE]\d+|\d{16,}")
_HIGHEST_SLOT = 10_000


class CellReader:
    def __init__(self, table: Table, decimal: Mark | None) -> None:
        self.table, self.decimal = table, decimal

    def codes(self, columns: Sequence[Column]) -> Values:
        """The parts of a code are joined by a hyphen, and all are needed."""
        parts = [list(map(self.table.text, column.cells)) for column in columns]
        return _each(["-".join(row) if all(row) else "" for row in zip(*parts, strict=True)], _code)

    def groups(self, columns: Sequence[Column], protocol: Protocol) -> Values:
        """Crossed factors may have a column each, in any order."""
        known = {
            _folded("/".join(levels)): group
            for group in protocol.groups
            for levels in permutations(group.split("/"))
        }

        def group(text: str) -> str | None:
            if _folded(text) not in known and not is_missing(text):
                choice = ", ".join(protocol.groups) or "none"
                raise ValueError(f"must be one of this study's groups ({choice}), not “{text:.40}”")
            return known.get(_folded(text))

        rows = zip(*(column.cells for column in columns), strict=True)
        return _each(["/".join(filter(None, map(self.table.text, row))) for row in rows], group)

    def slots(self, column: Column) -> Values:
        def slot(text: str) -> int:
            if not re.fullmatch(r"[0-9]{1,5}", text) or not 1 <= int(text) <= _HIGHEST_SLOT:
                raise ValueError(f"must be a whole number from 1 to {_HIGHEST_SLOT:,}, not “{text:.40}”")
            return int(text)

        return _each(list(map(self.table.text, column.cells)), slot)

    def measured(self, column: Column, meaning: Measured) -> Values:
        measure = meaning.measure
        if measure.type != "number":

            def value(text: str) -> object:
                is_blank = measure.type != "text" and is_missing(text) and text not in measure.options
                return None if is_blank else measure.read(text)

            return _each(list(map(self.table.text, column.cells)), value)

        def split(cell: Cell) -> tuple[Cell, str | None]:
            found = _WITH_UNIT.fullmatch(cell) if isinstance(cell, str) else None
            unit = stated_unit(found[2], measure.unit) if found else None
            return (found[1], unit) if found and unit else (cell, meaning.unit)

        cells, units = zip(*map(split, column.cells), strict=True)
        read = cache(lambda number, unit: _tried(measure.read, convert(number, unit, measure.unit)))
        return [
            read(number, unit) if isinstance(number, float) else number
            for number, unit in zip(self._numbers(cells), units, strict=True)
        ]

    def attributes(self, column: Column) -> Values:
        """A workbook says which cells are numbers. In a text file they are those that look it."""
        cells = column.cells
        numbers: Values = [cell if isinstance(cell, float) else "" for cell in cells]
        if self.table.grid.delimiter and not any(_LOST_AS_NUMBER.fullmatch(str(cell)) for cell in set(cells)):
            read = self._numbers(cells)
            numbers = read if any(isinstance(number, float) for number in read) else numbers
        note = cache(lambda text: _tried(_note, text) if text else None)
        return [
            number if number is None or isinstance(number, float) else note(self.table.text(cell))
            for number, cell in zip(numbers, cells, strict=True)
        ]

    def _numbers(self, cells: Sequence[Cell]) -> Values:
        # Between commas, a point is a decimal point.
        has_commas = any(isinstance(cell, str) and "," in cell and cell[0] != "'" for cell in cells)
        hint = "." if self.table.grid.delimiter == "," and not has_commas else self._mark_of_sheet
        return read_column(cells, self.decimal, hint=hint)

    @cached_property
    def _mark_of_sheet(self) -> Mark | None:
        shown = marks_shown(cell for column in self.table.columns for cell in column.cells)
        return shown.pop() if len(shown) == 1 else None


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _each(texts: Sequence[str], read: Callable[[str], object]) -> Values:
    values = {text: _tried(read, text) if text else None for text in set(texts)}
    return [values[text] for text in texts]


def _tried(read: Callable[[Any], object], given: object) -> object:
    try:
        return read(given)
    except ValueError as error:
        return error.with_traceback(None)


def _code(text: str) -> str:
    try:
        return _CODE.validate_python(text)
    except ValidationError:
        raise ValueError("must be one line of at most 64 characters") from None


def _note(text: str) -> str:
    try:
        return _NOTE.validate_python(text)
    except ValidationError:
        raise ValueError("must be at most 2,000 characters, none of them a control character") from None
