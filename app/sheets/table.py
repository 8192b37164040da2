"""Finds the table in a grid: under the titles, between blank rows, and above the totals."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby

from app.core.errors import Refusal
from app.sheets.grid import Cell, Grid, column_letters, text_of
from app.sheets.guard import unguarded
from app.sheets.headings import FRUIT_EXPORT, RECORD_EXPORT
from app.sheets.options import SheetOptions
from app.sheets.units import unit_named

_ROWS_SEARCHED = 60
_DIGITS = re.compile(r"[+-]?[\d.,]+")
_REMARK = re.compile(r"# .*|\W+|\S+ \S+ .*", re.DOTALL)
_SUMMARY = re.compile(r"((grand )?totals?|sum|mean|average|median|sd|st\.? ?dev|min|max):?", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Column:
    letter: str
    heading: str
    cells: Sequence[Cell]


@dataclass(frozen=True)
class Table:
    grid: Grid
    header_row: int
    row_numbers: list[int]
    columns: list[Column]

    def text(self, cell: Cell) -> str:
        return _text(self.grid, cell)

    def column_or_raise(self, name: str, option: str) -> Column:
        found = (
            [column for column in self.columns if column.heading == name]
            or [column for column in self.columns if column.letter == name]
            or [column for column in self.columns if column.heading.casefold() == name.casefold()]
        )
        if not found:
            known = ", ".join(column.heading for column in self.columns)
            raise Refusal(f"There is no column “{name}”. The columns are: {known}.", field=option)
        return found[0]


def find_table(grid: Grid, options: SheetOptions, is_known: Callable[[str], bool]) -> Table:
    """`is_known` says whether a text is a heading that the import understands."""
    filled = {number: row for number, row in enumerate(grid.rows[: options.last_row], 1) if _fill(row)}
    header_row = _find_header(filled, is_known) if options.header_row is None else options.header_row
    if header_row and header_row not in filled:
        raise Refusal(f"Row {header_row} is blank, so it can't hold the headings.", field="header_row")
    header = filled.get(header_row, [""] * len(grid.rows[0]))
    headings = [_text(grid, cell) for cell in header]
    # A sheet made for print repeats its headings on each page.
    body = {number: row for number, row in filled.items() if number > header_row and row != header}
    if (under := body.get(header_row + 1)) and _states_units(under):
        units = [text_of(cell).strip("()[]") for cell in body.pop(header_row + 1)]
        headings = [f"{name} ({unit})" if unit else name for name, unit in zip(headings, units, strict=True)]
    if not body:
        raise Refusal(f"There are no rows under the headings in row {header_row}.", field="header_row")
    is_export = any(tuple(headings[: len(start)]) == start for start in (FRUIT_EXPORT, RECORD_EXPORT))
    if options.last_row is None and not is_export:
        _ask_about_footer(body)
    columns, uses = [], Counter(headings)
    for index, (heading, cells) in enumerate(zip(headings, zip(*body.values(), strict=True), strict=True)):
        if heading or _fill(cells):
            letter = column_letters(index)
            name = f"{heading} [{letter}]" if uses[heading] > 1 else heading
            columns.append(Column(letter, name if heading else f"Column {letter}", cells))
    return Table(grid, header_row, list(body), columns)


def _text(grid: Grid, cell: Cell) -> str:
    return unguarded(cell) if grid.delimiter and isinstance(cell, str) else text_of(cell)


def _fill(cells: Sequence[Cell]) -> int:
    return len(cells) - cells.count("")


def _words(row: Sequence[Cell]) -> list[str]:
    return [cell for cell in row if isinstance(cell, str) and cell and not _DIGITS.fullmatch(cell)]


def _states_units(row: Sequence[Cell]) -> bool:
    texts = [text_of(cell).strip("()[]") for cell in row if cell != ""]
    # A lone letter or a full row may as well be a fruit's code.
    return all(map(unit_named, texts)) and len(texts) < len(row) and row[0] == ""


def _find_header(filled: dict[int, list[Cell]], is_known: Callable[[str], bool]) -> int:
    top = dict(list(filled.items())[:_ROWS_SEARCHED])
    widest = max(map(_fill, top.values()), default=0)

    def merit(number: int) -> tuple[int, bool, bool, int]:
        row = top[number]
        words, wide = _words(row), _fill(row) * 2 > widest
        known = sum(map(is_known, words)) if _fill(row) * 2 >= widest or len(words) > 1 else 0
        return known, wide, wide and len(words) == _fill(row), -number

    number = max(top, key=merit, default=1)
    header = top.get(number, [])
    _refuse_side_by_side([row for at, row in top.items() if at >= number])
    if not merit(number)[0] and len(_words(header)) * 2 <= _fill(header):
        raise Refusal(
            "No row looks like headings. Give their row, or 0 if there are none.", field="header_row"
        )
    return number


def _refuse_side_by_side(rows: list[list[Cell]]) -> None:
    columns = zip(*rows, strict=True)
    runs = [list(run) for used, run in groupby(columns, key=lambda cells: _fill(cells) > 0) if used]
    blocks = [tuple(_words([cells[0] for cells in run])) for run in runs if len(run) > 1]
    if len(set(blocks)) < len(blocks):
        raise Refusal(
            f"This sheet has {len(blocks)} tables side by side. Put them under one another, with one row "
            "of headings and a row for each fruit.",
            field="file",
        )


def _ask_about_footer(body: dict[int, list[Cell]]) -> None:
    """A total or a remark under the table would otherwise be taken for a fruit."""
    numbers = list(body)
    last = len(numbers) - 1
    is_wide = _fill(body[numbers[0]]) > 1
    while last > 0:
        row = body[numbers[last]]
        first = next(text_of(cell) for cell in row if cell != "")
        is_remark = is_wide and _fill(row) == 1 and _REMARK.fullmatch(first)
        if not (is_remark or _SUMMARY.fullmatch(first)):
            break
        last -= 1
    if last < len(numbers) - 1:
        raise Refusal(
            f"Row {numbers[last + 1]} looks like a total or a remark. Give the last row: "
            f"{numbers[last]} to leave it out, or {numbers[-1]} to read it as a fruit.",
            field="last_row",
        )
