"""Reads a column's numbers. Whether 1,234 is about one or about a thousand is never guessed."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal

from app.core.errors import Refusal
from app.protocols.fields import read_number
from app.sheets.grid import Cell, text_of

Mark = Literal[".", ","]

_MARKS: tuple[Mark, ...] = (".", ",")
_NOTHING = frozenset(["", "na", "n/a", "#n/a", "nan", "null", "-", "–", "—", "."])
_GROUPED = {
    mark: re.compile(rf"[+\-−]?[1-9]\d{{0,2}}(?:[{other} '’\xa0\u202f]\d{{3}})+(?:[{mark}]\d*)?", re.ASCII)
    for mark, other in (".,", ",.")
}
# As Chinese and Japanese keyboards type the signs and digits.
_FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("+"), ord("9") + 1)}
_SEPARATOR = {".": re.compile(r"[, '’\xa0\u202f]"), ",": re.compile(r"[. '’\xa0\u202f]")}


def is_missing(cell: Cell) -> bool:
    """Blank, or one of the ways in which people and statistics programs write “no value”."""
    return isinstance(cell, str) and cell.lower() in _NOTHING


def marks_shown(cells: Iterable[Cell]) -> set[Mark]:
    """The decimal marks of those cells that can be read in only one way."""
    shown: set[Mark] = set()
    for text in {cell for cell in cells if isinstance(cell, str) and ("." in cell or "," in cell)}:
        if len(readings := _readings(text)) == 1:
            shown.update(readings)
    return shown


def read_column(
    cells: Sequence[Cell], decimal: Mark | None = None, *, hint: Mark | None = None
) -> list[float | ValueError | None]:
    """An error ends a sentence that starts with the column's name.

    A number like 1,234 follows `decimal`, else the column's other numbers, else the `hint` that the
    rest of the file gives. Failing these, it raises a Refusal that asks for `decimal`.
    """
    readings = {cell: _readings(cell) for cell in dict.fromkeys(cells) if isinstance(cell, str)}
    shown = {mark for found in readings.values() if len(found) == 1 for mark in found}
    settled = decimal or (hint if not shown else shown.pop() if len(shown) == 1 else None)
    numbers = {text: _chosen(text, found, decimal, settled) for text, found in readings.items()}
    return [
        numbers[cell] if isinstance(cell, str) else cell if isinstance(cell, float) else _no_number(cell)
        for cell in cells
    ]


def _readings(text: str) -> dict[Mark, float]:
    # Most of a large sheet is whole numbers, which need none of the care below.
    if text.isascii() and text.isdecimal() and len(text) < 16:
        return dict.fromkeys(_MARKS, float(text))
    found: dict[Mark, float] = {}
    text = text.translate(_FULL_WIDTH)
    for mark in _MARKS:
        plain = _SEPARATOR[mark].sub("", text) if _GROUPED[mark].fullmatch(text) else text
        if not _SEPARATOR[mark].search(plain):
            try:
                found[mark] = read_number(plain.replace(",", "."))
            except ValueError:
                continue
    return found


def _chosen(
    text: str, readings: dict[Mark, float], decimal: Mark | None, settled: Mark | None
) -> float | ValueError | None:
    if not readings:
        return None if is_missing(text) else _no_number(text)
    if settled is not None and settled in readings:
        return readings[settled]
    if decimal:
        return ValueError(f"must be a number with the decimal mark “{decimal}”, not “{text:.40}”")
    if len(set(readings.values())) > 1:
        either = " or ".join(text_of(number) for number in sorted(readings.values()))
        raise Refusal(
            f"“{text}” could be {either}. Say whether the decimal mark is a point or a comma.",
            field="decimal",
        )
    return next(iter(readings.values()))


def _no_number(cell: Cell) -> ValueError:
    return ValueError(f"must be a number, not “{text_of(cell):.40}”")
