"""Writes rows one at a time, in such a way that no text can become a formula."""

import csv
from codecs import getwriter
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import IO

from app.sheets.grid import text_of
from app.sheets.guard import guarded

Written = str | float


def write_csv(
    file: IO[bytes], headings: Sequence[str], rows: Iterable[Sequence[Written]], *, untyped_from: int
) -> None:
    """From the column `untyped_from` on, no heading says whether “12” is text, so the cell must."""
    # Without the byte-order mark, Excel reads the file in the system's own encoding.
    writer = csv.writer(getwriter("utf-8-sig")(file))
    writer.writerow(map(guarded, headings))
    writer.writerows(
        [
            guarded(cell, among_numbers=index >= untyped_from) if isinstance(cell, str) else text_of(cell)
            for index, cell in enumerate(row)
        ]
        for row in rows
    )


def write_xlsx(file: IO[bytes], headings: Sequence[str], rows: Iterable[Sequence[Written]]) -> None:
    from xlsxwriter import Workbook  # type: ignore[import-untyped]

    with Workbook(file, {"constant_memory": True}) as book:
        sheet = book.add_worksheet("Fruit")
        # Formatted as text, a code stays 007 when someone edits it.
        bold, as_text = book.add_format({"bold": True}), book.add_format({"num_format": "@"})
        sheet.freeze_panes(1, 1)
        for column, heading in enumerate(headings):
            sheet.set_column(column, column, min(max(len(heading) + 2, 12), 40), None if column else as_text)
        for number, row in enumerate(chain([headings], rows)):
            for column, cell in enumerate(row):
                if isinstance(cell, float):
                    sheet.write_number(number, column, cell)
                elif cell.startswith("<r>") and cell.endswith("</r>"):
                    # In one piece, XlsxWriter would take this for its own markup and not escape it.
                    sheet.write_rich_string(number, column, cell[0], cell[1], cell[2:])
                elif cell:
                    sheet.write_string(number, column, cell, None if number else bold)
