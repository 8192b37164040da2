"""Reads a sheet into one entry for each fruit. It needs no database, so `inspect` reads just the same."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time
from statistics import fmean
from typing import Any

from app.core.errors import Problem, Refusal
from app.core.text import plural
from app.protocols.fields import Value, show_value
from app.sheets.cells import CellReader, Values
from app.sheets.dates import read_times
from app.sheets.grid import read_grid, text_of
from app.sheets.headings import ATTRIBUTE_PREFIX, Use
from app.sheets.meanings import Meaning, Measured, Subject, ask_what_is_open, columns_for, understand
from app.sheets.options import RecordOptions, SheetOptions
from app.sheets.table import Column, Table, find_table
from app.sheets.units import tidy
from app.sheets.workbooks import sheet_with_fruit

MOST_FRUIT = 50_000
_MOST_ATTRIBUTES = 200
_LONGEST_NAME = 200
_MOST_PROBLEMS_LISTED = 50_000


@dataclass(slots=True)
class Entry:
    code: str
    row: int
    uses: dict[str, Any] = field(default_factory=dict)
    """Whichever it has of group, batch, tray, slot and time."""
    fields: dict[str, Value] = field(default_factory=dict)
    attributes: dict[str, Value] = field(default_factory=dict)


class Reading:
    def __init__(self, table: Table, subject: Subject, options: SheetOptions) -> None:
        self.table, self.subject, self.options = table, subject, options
        self.meanings = understand(table, subject, options)
        self.entries: list[Entry] = []
        self.attribute_columns: dict[str, Column] = {}
        self._problems: list[Problem] = []
        self._bad_cells: set[tuple[int, str]] = set()
        self._problem_count = 0

    @classmethod
    def of(cls, data: bytes, subject: Subject, options: SheetOptions) -> "Reading":
        grid = read_grid(data, encoding=options.encoding, sheet=options.sheet)
        grid = sheet_with_fruit(data, grid, subject, options)
        return cls(find_table(grid, options, subject.knows), subject, options)

    @property
    def is_simulated(self) -> bool:
        """The mark counts whatever meaning its column is given."""
        marks = (column for column in self.table.columns if column.heading.casefold() == Use.SIMULATED)
        return any(text_of(cell).lower() in ("yes", "true") for column in marks for cell in column.cells)

    def column_of(self, what: Use | str) -> Column:
        """Of a use or a field's key. What the sheet lacks is put down to the code's column."""
        for column, meaning in self.meanings.items():
            if meaning is what or (isinstance(meaning, Measured) and meaning.measure.key == what):
                return column
        return (columns_for(self.meanings, Use.CODE) or self.table.columns)[0]

    def blame(self, row: int, column: Column, cause: str) -> None:
        """`cause` ends a sentence that starts with the cell. One cause for each cell is enough."""
        if (row, column.letter) in self._bad_cells:
            return
        self._problem_count += 1
        if len(self._problems) < _MOST_PROBLEMS_LISTED:
            self._bad_cells.add((row, column.letter))
            self._problems.append(Problem(column.heading, f"Cell {column.letter}{row} {cause}.", row))

    def refuse_bad_cells(self) -> None:
        if problems := sorted(self._problems, key=lambda problem: problem.row or 0):
            more = self._problem_count - 1
            detail = problems[0].message + (f" ({plural(more, 'more problem')}.)" if more else "")
            raise Refusal(detail, problems=problems)

    def read(self) -> None:
        """Raises questions at once. Bad cells are gathered, so that the caller can add to them."""
        ask_what_is_open(self.meanings, self.subject, self.options)
        cells = CellReader(self.table, self.options.decimal)
        rows_of = self._rows_by_code(cells)
        if len(rows_of) > MOST_FRUIT:
            raise Refusal(f"One import takes at most {MOST_FRUIT:,} fruit. Split the sheet.", field="file")
        self.entries = [Entry(code, self.table.row_numbers[rows[0]]) for code, rows in rows_of.items()]
        self._rows = list(rows_of.values())
        self._positions = self._read_positions(cells)
        for column, meaning in self.meanings.items():
            self._read_column(cells, column, meaning)
        self._blame_bare_results(cells)
        if any(len(entry.attributes) > _MOST_ATTRIBUTES for entry in self.entries):
            raise Refusal(f"A fruit takes at most {_MOST_ATTRIBUTES} attributes. Skip some.", field="column")
        if not self.subject.step:
            for entry in self.entries:
                self.require_fields(entry)

    def require_fields(self, entry: Entry) -> None:
        for measure in self.subject.inputs:
            if measure.required and not measure.after_hours and measure.key not in entry.fields:
                self.blame(
                    entry.row, self.column_of(measure.key), f"needs a value for {measure.label.lower()}"
                )

    def _blame_bare_results(self, cells: CellReader) -> None:
        """A derived value is never taken from a sheet, so a row that gives only that would be lost."""
        typed = {measure.key: measure.label for measure in self.subject.inputs}
        for column, meaning in self.meanings.items():
            if isinstance(meaning, Measured) and (keys := meaning.measure.sources & typed.keys()):
                values = cells.measured(column, meaning)
                labels = ", ".join(label.lower() for key, label in typed.items() if key in keys)
                for entry, rows in zip(self.entries, self._rows, strict=True):
                    if isinstance(values[rows[0]], float) and keys.isdisjoint(entry.fields):
                        self.blame(entry.row, column, f"is worked out, and can't be typed. Give {labels}")

    def _rows_by_code(self, cells: CellReader) -> dict[str, list[int]]:
        numbers = self.table.row_numbers
        if prefix := self.options.number_rows:
            digits = max(3, len(str(len(numbers))))
            made = [f"{prefix}{index:0{digits}}" for index in range(1, len(numbers) + 1)]
            columns = [Column(self.table.columns[0].letter, "number_rows", made)]
        else:
            columns = columns_for(self.meanings, Use.CODE)
        rows_of = defaultdict(list)
        for index, code in enumerate(cells.codes(columns)):
            if code is None:
                blank = next(column for column in columns if not self.table.text(column.cells[index]))
                self.blame(numbers[index], blank, "is blank, and each fruit needs a code")
            elif len(columns) == 1 and isinstance(columns[0].cells[index], date):
                self.blame(numbers[index], columns[0], "was turned into a date. Format the codes as text")
            elif isinstance(code, ValueError):
                self.blame(numbers[index], columns[0], str(code))
            else:
                rows_of[code].append(index)
        return rows_of

    def _read_positions(self, cells: CellReader) -> dict[int, str]:
        """By the index of the row. It is empty if no fruit has two rows."""
        numbers, code_column = self.table.row_numbers, self.column_of(Use.CODE)
        if all(len(rows) == 1 for rows in self._rows):
            return {}
        if columns := columns_for(self.meanings, Use.POSITION):
            names = self._checked(columns[0], cells.codes(columns))
            for entry, rows in zip(self.entries, self._rows, strict=True):
                seen = set()
                for index in rows:
                    if names[index] is None or names[index] in seen:
                        self.blame(numbers[index], columns[0], f"must name a new position of {entry.code}")
                    seen.add(names[index])
            return {index: name or "" for index, name in enumerate(names)}
        if not self.options.number_repeats:
            for entry, rows in zip(self.entries, self._rows, strict=True):
                for index in rows[1:]:
                    self.blame(
                        numbers[index],
                        code_column,
                        f"repeats the code {entry.code} of row {entry.row}. Mend it, add a column to the "
                        "code (code), or take such rows as positions of one fruit (number_repeats)",
                    )
            self._rows = [rows[:1] for rows in self._rows]
            return {}
        return {index: str(place) for rows in self._rows for place, index in enumerate(rows, 1)}

    def _read_column(self, cells: CellReader, column: Column, meaning: Meaning) -> None:
        if isinstance(meaning, Measured):
            if meaning.measure.is_derived:
                return
            values = self._checked(column, cells.measured(column, meaning))
            is_number = meaning.measure.type == "number"
            if is_number and self._varies(values):
                self._keep(column, values, meaning.measure.heading)
            for entry, value in self._per_fruit(column, values, averaged=is_number):
                entry.fields[meaning.measure.key] = value
        elif self._is_kept_as_attribute(meaning):
            values = self._checked(column, cells.attributes(column))
            self._keep(column, values, column.heading.removeprefix(ATTRIBUTE_PREFIX))
        elif column is self.column_of(meaning) and (values := self._values_for(cells, meaning)):
            for entry, value in self._per_fruit(column, self._checked(column, values)):
                entry.uses[meaning] = value

    def _is_kept_as_attribute(self, use: Use) -> bool:
        is_part_of_code = use is Use.CODE and len(columns_for(self.meanings, use)) > 1
        return use is Use.ATTRIBUTE or is_part_of_code or (use is Use.POSITION and not self._positions)

    def _values_for(self, cells: CellReader, use: Use) -> Values:
        columns = columns_for(self.meanings, use)
        match use:
            case Use.GROUP:
                return cells.groups(columns, self.subject.protocol)
            case Use.BATCH | Use.TRAY:
                return cells.codes(columns)
            case Use.SLOT:
                return cells.slots(columns[0])
            case Use.TIME:
                return self._times(columns)
        return []

    def _times(self, columns: Sequence[Column]) -> list[datetime | ValueError | None]:
        assert isinstance(self.options, RecordOptions)
        cells = columns[0].cells
        if len(columns) > 1:
            # The date goes before the time of day, whichever column comes first.
            rows = (map(text_of, row) for row in zip(*(column.cells for column in columns), strict=True))
            cells = [" ".join(sorted(row, key=lambda text: ":" in text)).strip() for row in rows]
        # Midnight would put the record before the steps of that same day.
        no_clock = ValueError("needs a time of day beside its date. Add one, or skip the column")
        return [
            no_clock if isinstance(at, datetime) and at.time() == time() and ":" not in text_of(cell) else at
            for cell, at in zip(cells, read_times(cells, order=self.options.date_order), strict=True)
        ]

    def _checked(self, column: Column, values: Values) -> Values:
        for index, value in enumerate(values):
            if isinstance(value, ValueError):
                self.blame(self.table.row_numbers[index], column, str(value))
                values[index] = None
        return values

    def _varies(self, values: Values) -> bool:
        return bool(self._positions) and any(
            values[index] != values[rows[0]] for rows in self._rows for index in rows[1:]
        )

    def _per_fruit(
        self, column: Column, values: Values, *, averaged: bool = False
    ) -> list[tuple[Entry, Any]]:
        found = []
        for entry, rows in zip(self.entries, self._rows, strict=True):
            if not (given := [index for index in rows if values[index] is not None]):
                continue
            first = values[given[0]]
            differing = [index for index in given[1:] if values[index] != first]
            if differing and averaged:
                first = tidy(fmean(values[index] for index in given))
            else:
                for index in differing:
                    cause = f"differs from “{show_value(first)}” in another row of {entry.code}"
                    self.blame(self.table.row_numbers[index], column, cause)
            found.append((entry, first))
        return found

    def _keep(self, column: Column, values: Values, heading: str) -> None:
        """What differs between a fruit's positions is kept for each, as in “brix (high)”."""
        heading = " ".join("".join(one if one.isprintable() else " " for one in heading).split())
        varies = self._varies(values)
        for entry, rows in zip(self.entries, self._rows, strict=True):
            for index in rows if varies else rows[:1]:
                if values[index] is not None:
                    name = f"{heading} ({self._positions[index]})" if varies else heading
                    if (
                        self.attribute_columns.setdefault(name, column) is not column
                        or len(name) > _LONGEST_NAME
                    ):
                        cause = f"must be a heading of its own, of at most {_LONGEST_NAME} characters"
                        self.blame(self.table.header_row, column, cause)
                    entry.attributes[name] = values[index]
