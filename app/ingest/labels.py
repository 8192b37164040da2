"""A sheet with a row for each file of a folder."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from app.captures.readers.shapes import FileOptions
from app.core.errors import Refusal
from app.core.text import printable
from app.sheets.grid import read_grid
from app.sheets.headings import words_of
from app.sheets.numbers import Mark, is_missing, marks_shown, read_column
from app.sheets.options import SheetOptions
from app.sheets.table import Column, Table, find_table
from ml.bundle.limits import MAX_FIELDS, MAX_LABEL_CHARS, MAX_NAME_CHARS

_EXTENSION = re.compile(r"\.(csv|tsv|txt|dat|xlsx?|ods)$", re.IGNORECASE)
_FILE_HEADINGS = {"file", "filename", "file name", "path", "file path", "csv"}
_SHEET_WORDS = {"label", "labels", "meta", "metadata", "index", "annotations", "manifest"}


def stem_of(name: str) -> str:
    """With its folders."""
    return _EXTENSION.sub("", name.replace("\\", "/").removeprefix("./"))


def is_called_labels(name: str) -> bool:
    return stem_of(name).rpartition("/")[2].lower() in ("label", "labels")


def seems_a_sheet(name: str, data: bytes) -> bool:
    words = words_of(stem_of(name).rpartition("/")[2]).split()
    return not _SHEET_WORDS.isdisjoint(words) or data[:4000].lower().count(b".csv") > 1


class FileFinder:
    """A sheet may name a file with fewer of its folders or more, and without its extension."""

    def __init__(self, names: Sequence[str]) -> None:
        self._by_ending: dict[str, list[str]] = defaultdict(list)
        for name in names:
            for ending in _endings(name):
                self._by_ending[ending].append(name)

    def find(self, cell: str) -> list[str]:
        endings = _endings(printable(cell, 400))
        for shorter, ending in enumerate(endings):
            found = self._by_ending.get(ending, [])
            # `mango/1` is not `kiwi/1`, though both end alike.
            if fitting := [name for name in found if not shorter or _endings(name)[0] == ending]:
                return fitting
        # The sheet and the browser may start at different folders, as long as the nearest one agrees.
        return next(filter(None, map(self._by_ending.get, endings[:-1])), [])


class LabelSheet:
    def __init__(self, table: Table, files: Column, finder: FileFinder, options: FileOptions) -> None:
        others = [column for column in table.columns if column is not files][:MAX_FIELDS]
        self.texts = {printable(one.heading, MAX_NAME_CHARS): _texts(table, one) for one in others}
        marks = marks_shown(cell for column in others for cell in column.cells)
        hint = marks.pop() if len(marks) == 1 else "." if table.grid.delimiter == "," and not marks else None
        self.values = {
            heading: _values(column, texts, options.decimal, hint)
            for (heading, texts), column in zip(self.texts.items(), others, strict=False)
        }
        self.row_of: dict[str, int] = {}
        self.doubts: dict[str, str] = {}
        self.strays = 0
        for row, cell in enumerate(files.cells):
            names, number = finder.find(table.text(cell)), table.row_numbers[row]
            self.strays += not names
            for name in names:
                first = self.row_of.setdefault(name, row)
                if len(names) > 1:
                    self.doubts[name] = (
                        f"Row {number} of the labels could mean {len(names):,} files. Add the subfolder."
                    )
                elif any(texts[first] != texts[row] for texts in self.texts.values()):
                    self.doubts[name] = (
                        f"Rows {table.row_numbers[first]} and {number} of the labels differ about it."
                    )


def read_sheet(data: bytes, finder: FileFinder, options: FileOptions) -> LabelSheet | None:
    """None if no column of the file names files of the folder."""
    try:
        grid = read_grid(data, encoding=options.encoding)
        # A total or a remark names no file, and so does no harm.
        whole = SheetOptions(last_row=len(grid.rows))
        table = find_table(grid, whole, lambda heading: words_of(heading) in _FILE_HEADINGS)
    except Refusal:
        return None
    hits = Counter({column: _files_named(table, column, finder) for column in table.columns})
    return next(
        (LabelSheet(table, one, finder, options) for one, count in hits.most_common(1) if count), None
    )


def _files_named(table: Table, column: Column, finder: FileFinder) -> int:
    """A trial's own counts could pass for the names of files that are numbered."""
    texts = set(map(table.text, column.cells))
    is_headed = words_of(column.heading) in _FILE_HEADINGS
    return sum(bool(finder.find(text)) for text in texts if is_headed or re.search(r"[^\d.,eE+-]", text))


def _endings(name: str) -> list[str]:
    """The longest first."""
    parts = stem_of(name).casefold().split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _texts(table: Table, column: Column) -> list[str]:
    texts = ("" if is_missing(cell) else " ".join(table.text(cell).split()) for cell in column.cells)
    return [printable(text[:MAX_LABEL_CHARS], MAX_LABEL_CHARS).strip() for text in texts]


def _values(
    column: Column, texts: list[str], decimal: Mark | None, hint: Mark | None
) -> Sequence[str | float]:
    """A blank is "". A column of numbers keeps a stray word as text, and `007` is a code."""
    numbers = read_column(column.cells, decimal, hint=hint)
    is_numbers = sum(isinstance(one, float) for one in numbers) * 2 > sum(map(bool, texts))
    if not is_numbers or any(re.match(r"0\d", text) for text in texts):
        return texts
    return [one if isinstance(one, float) else text for one, text in zip(numbers, texts, strict=True)]
