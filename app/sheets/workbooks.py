"""Chooses among a workbook's sheets."""

from contextlib import suppress

from app.core.errors import Refusal
from app.core.text import some_of
from app.sheets.grid import Grid, read_grid
from app.sheets.meanings import Subject
from app.sheets.options import SheetOptions
from app.sheets.table import find_table

_MOST_SHEETS_SEARCHED = 12


def sheet_with_fruit(data: bytes, first: Grid, subject: Subject, options: SheetOptions) -> Grid:
    """Passes over covers and notes. It asks rather than leave a second sheet of fruit behind."""
    if options.sheet or len(first.sheets) < 2:
        return first
    found: dict[str, Grid] = {}
    if len(first.sheets) <= _MOST_SHEETS_SEARCHED:
        for name in first.sheets:
            with suppress(Refusal):
                grid = first if name == first.sheet else read_grid(data, sheet=name)
                table = find_table(grid, options, subject.knows)
                if any(subject.knows(column.heading) for column in table.columns):
                    found[name] = grid
            if len(found) > 1:
                break
        else:
            return next(iter(found.values()), first)
    raise Refusal(f"Choose one of this workbook's sheets: {some_of(first.sheets, 12)}.", field="sheet")
