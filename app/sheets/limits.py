"""How large a sheet may be.

The workbook reader lays a sheet out as a full rectangle, so one far-off cell in a tiny file would
take gigabytes. Sizes are therefore read from the file's markup before it is opened.
"""

import re
import struct
from io import BytesIO
from zipfile import ZipFile

from app.core.errors import TooLarge

MAX_BYTES = 16 * 2**20
# The form around a file takes a little more.
MAX_UPLOAD_BYTES = MAX_BYTES + 2**16
# A camera's TIFF is larger than any sheet.
MAX_INSTRUMENT_BYTES = 64 * 2**20
MAX_UNPACKED_BYTES = 48 * 2**20
MAX_ROWS = 200_000
MAX_COLUMNS = 500
MAX_CELLS = 2_000_000
_MOST_PARTS = 2000

# A cell that is only formatted closes itself, and takes no room.
_XLSX_COLUMN = re.compile(rb"""r=["']([A-Za-z]{1,9})\d+["'][^<>/]{0,200}>""")
_XLSX_ROW = re.compile(rb"""r=["'][A-Za-z]{1,9}(\d{1,12})["'][^<>/]{0,200}>""")
_XLSX_SHARED_TEXT = re.compile(rb't="s"[^<>]{0,200}><(?:\w+:)?v>(\d{1,9})<')
_ODS_TAG = re.compile(rb"<(?:table:(table|table-row|(?:covered-)?table-cell)|text:s)([\s/][^<>]*)?>")
_ODS_REPEATS = re.compile(rb"""(?:-repeated|text:c)=["'](\d{1,18})""")
# The DIMENSIONS record of BIFF8: the row and the column after the last that is used.
_XLS_DIMENSIONS = re.compile(rb"\x00\x02\x0e\x00.{4}(.{4}).{2}(.{2})\x00\x00", re.DOTALL)


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise TooLarge(f"A sheet may take at most {MAX_BYTES // 2**20} MiB.", field="file")


def check_shape(rows: int, columns: int, most_columns: int) -> None:
    if rows > MAX_ROWS or columns > most_columns or rows * columns > MAX_CELLS:
        raise TooLarge(
            f"This sheet reaches row {rows:,} and column {columns:,}. The limits are {MAX_ROWS:,} rows, "
            f"{most_columns:,} columns and {MAX_CELLS:,} cells. Split it, or delete any stray cells.",
            field="file",
        )


def check_xls(data: bytes, most_columns: int) -> None:
    for rows, columns in _XLS_DIMENSIONS.findall(data):
        last_row, last_column = struct.unpack("<IH", rows + columns)
        check_shape(last_row, last_column, most_columns)


def repacked(data: bytes, most_columns: int) -> BytesIO:
    """An xlsx or ods file without compression, so that no part can outgrow its declared size."""
    plain = BytesIO()
    with ZipFile(BytesIO(data)) as packed, ZipFile(plain, "w") as copy:
        entries = packed.infolist()
        if len(entries) > _MOST_PARTS:
            raise TooLarge(f"A workbook may have at most {_MOST_PARTS:,} parts.", field="file")
        _check_unpacked(sum(entry.file_size for entry in entries))
        parts = {entry.filename: packed.open(entry).read(entry.file_size) for entry in entries}
        if "content.xml" in parts:
            _check_ods(parts["content.xml"], most_columns)
        else:
            _check_xlsx(parts, most_columns)
        for name, part in parts.items():
            copy.writestr(name, part)
    plain.seek(0)
    return plain


def _check_unpacked(size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise TooLarge(
            f"This workbook unpacks to more than {MAX_UNPACKED_BYTES // 2**20} MiB. Save the sheet as CSV.",
            field="file",
        )


def _check_xlsx(parts: dict[str, bytes], most_columns: int) -> None:
    shared = parts.get("xl/sharedStrings.xml", b"")
    text_sizes = dict(enumerate(map(len, re.split(rb"</(?:\w+:)?si>", shared, maxsplit=MAX_CELLS))))
    for part in (part for part in parts.values() if b"sheetData" in part):
        rows = max(map(int, set(_XLSX_ROW.findall(part))), default=0)
        check_shape(rows, max(map(_column_number, set(_XLSX_COLUMN.findall(part))), default=0), most_columns)
        # Each cell gets its own copy of a shared text.
        _check_unpacked(sum(text_sizes.get(int(index), 0) for index in _XLSX_SHARED_TEXT.findall(part)))


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters.upper()[::-1]))


def _check_ods(content: bytes, most_columns: int) -> None:
    row = column = widest = row_repeats = copies = size = last_end = 0
    for tag in _ODS_TAG.finditer(content):
        name, attributes = tag[1], tag[2] or b""
        repeats = int(found[1]) if (found := _ODS_REPEATS.search(attributes)) else 1
        size += copies * (tag.start() - last_end + (0 if name else repeats))
        _check_unpacked(size)
        last_end = tag.end()
        if name == b"table":
            row = widest = copies = 0
        elif name == b"table-row":
            row, column, row_repeats, copies = row + repeats, 0, repeats, 0
        elif name:
            column, copies = column + repeats, 0
            if b"value" in attributes:
                widest, copies = max(widest, column), repeats * row_repeats
                check_shape(row, widest, most_columns)
