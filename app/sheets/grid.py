"""A file's cells, whatever program saved it."""

import csv
import re
import zlib
from collections import Counter
from dataclasses import dataclass, field
from datetime import date, datetime, time
from io import BytesIO, StringIO
from itertools import islice
from zipfile import BadZipFile

from app.core.errors import Refusal
from app.sheets import limits
from app.sheets.limits import MAX_BYTES

__all__ = ["ENCODINGS", "MAX_BYTES", "Cell", "Grid", "column_letters", "read_grid", "text_of"]

Cell = str | float | bool | datetime | date | time
ENCODINGS = {
    "utf_8": "UTF-8",
    "utf_16": "UTF-16",
    "cp1252": "Windows-1252 (Western)",
    "cp1250": "Windows-1250 (Central European)",
    "cp1251": "Windows-1251 (Cyrillic)",
    "mac_roman": "Mac Roman",
    "gb18030": "GBK (Simplified Chinese)",
    "cp950": "Big5 (Traditional Chinese)",
    "cp932": "Shift JIS (Japanese)",
    "cp949": "Windows-949 (Korean)",
}
# Digits say nothing about an encoding, and each further candidate makes the detector wrong more often.
# GB2312 is the everyday part of GBK. In the whole of GBK, the Western “°C” is a Chinese character.
_DETECTED = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252", "gb2312"]
_ZIP, _OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
# On a tie the comma loses, as it may be a decimal comma.
_DELIMITERS = "\t;|,"
_EXCEL_DELIMITER_LINE = re.compile(r"sep=([\t;|,])(?=[\r\n])")


@dataclass(frozen=True)
class Grid:
    rows: list[list[Cell]]
    """Row i is the file's row i + 1. All are equally long, text is stripped, and a blank is ""."""
    encoding: str | None = None
    delimiter: str | None = None
    sheet: str | None = None
    sheets: list[str] = field(default_factory=list)


def read_grid(
    data: bytes,
    *,
    encoding: str | None = None,
    sheet: str | None = None,
    most_columns: int = limits.MAX_COLUMNS,
) -> Grid:
    """Of a workbook, it reads the first visible sheet that holds anything, unless one is named."""
    limits.check_bytes(len(data))
    if data.startswith((_ZIP, _OLE)):
        grid = _read_workbook(data, sheet, most_columns)
    else:
        grid = _read_text(data, encoding, most_columns)
    if not any(cell != "" for row in grid.rows for cell in row):
        raise Refusal("This sheet is empty.", field="sheet" if sheet else "file")
    return grid


def text_of(cell: Cell) -> str:
    """As a spreadsheet shows it: the number 7 is “7”, not “7.0”."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    return str(cell).removesuffix(" 00:00:00")


def column_letters(index: int) -> str:
    """Column 0 is A."""
    before, last = divmod(index, 26)
    return (column_letters(before - 1) if before else "") + chr(ord("A") + last)


def _read_workbook(data: bytes, wanted: str | None, most_columns: int) -> Grid:
    from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

    def as_cell(value: object) -> Cell:
        if isinstance(value, float | bool | date | time):
            return value
        if isinstance(value, int):
            return float(value)
        return value.value if isinstance(value, CellError) else str(value).strip()

    try:
        if data.startswith(_OLE):
            limits.check_xls(data, most_columns)
        book = CalamineWorkbook.from_filelike(
            limits.repacked(data, most_columns) if data.startswith(_ZIP) else BytesIO(data)
        )
        names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        if wanted and wanted not in book.sheet_names:
            raise Refusal(f"There is no sheet “{wanted}”. The sheets are: {', '.join(names)}.", field="sheet")
        for name in [wanted] if wanted else names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            if sheet.end:
                limits.check_shape(sheet.end[0] + 1, sheet.end[1] + 1, most_columns)
                values = sheet.to_python(skip_empty_area=False, preserve_errors=True)
                return Grid([list(map(as_cell, row)) for row in values], sheet=name, sheets=names)
    except (CalamineError, BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise Refusal(
            "This workbook is damaged or has a password. Save it again as xlsx or CSV.", field="file"
        ) from error
    return Grid([])


def _read_text(data: bytes, encoding: str | None, most_columns: int) -> Grid:
    text, encoding = _decoded(data, encoding)
    if stated := _EXCEL_DELIMITER_LINE.match(text):
        text = text[stated.end() :]
    rows: list[list[Cell]] = []
    width = 0
    try:
        delimiter = stated[1] if stated else max(_DELIMITERS, key=lambda one: _regularity(text, one))
        limits.check_shape(max(text.count("\n"), text.count("\r")), 1, most_columns)
        for row in csv.reader(StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True):
            width = max(width, len(row))
            limits.check_shape(len(rows) + 1, width, most_columns)
            # An open quote swallows the rows after it, which would be lost without a word.
            if row and "\n" in row[-1] and text.count('"') % 2:
                raise csv.Error("a quotation mark is never closed")
            rows.append([cell.strip() for cell in row])
    except csv.Error as error:
        raise Refusal(f"Row {len(rows) + 1} can't be read: {error}.", field="file") from error
    for cells in rows:
        cells.extend([""] * (width - len(cells)))
    return Grid(rows, encoding, delimiter)


def _decoded(data: bytes, encoding: str | None) -> tuple[str, str]:
    if encoding is None:
        from charset_normalizer import from_bytes

        # Its ranking takes a lone “°” among digits for Chinese, but bytes are not valid UTF-8 by chance.
        matches = from_bytes(data, cp_isolation=_DETECTED)
        match = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
        encoding = match.encoding if match else "utf_8"
    try:
        text = data.decode(encoding)
    except (LookupError, ValueError) as error:
        raise Refusal(
            f"This file is not {encoding:.40} text. Choose its encoding.", field="encoding"
        ) from error
    # DOS programs end a file with Ctrl-Z.
    text = text.removeprefix("\ufeff").rstrip("\x1a\x00")
    if "\x00" in text:
        raise Refusal("This is not a sheet. Use an xlsx, xls, ods, csv or tsv file.", field="file")
    return text, encoding


def _regularity(text: str, delimiter: str) -> int:
    """How many of the first rows the delimiter splits into the same number of cells."""
    rows = islice(csv.reader(StringIO(text[:50_000], newline=""), delimiter=delimiter), 200)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(widths.values(), default=0)
