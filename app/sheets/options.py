"""The answers to what a sheet leaves open. A refusal that asks names one of these as its field."""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from app.core.schema import Input
from app.core.text import Code, Line, Note
from app.sheets.limits import MAX_COLUMNS, MAX_ROWS
from app.sheets.numbers import Mark


class SheetOptions(Input):
    """A column is named by its heading or its letter."""

    encoding: Code | None = Field(default=None, description="Of a text file, such as `cp1252` or `gbk`.")
    sheet: Annotated[str, StringConstraints(max_length=200)] | None = None
    header_row: int | None = Field(default=None, ge=0, le=MAX_ROWS, description="0 if there are no headings.")
    last_row: int | None = Field(default=None, ge=1, le=MAX_ROWS)
    decimal: Mark | None = None
    code: list[Line] = Field(default=[], max_length=10, description="The columns that make up the code.")
    number_rows: Code | None = Field(default=None, description="Makes the codes: `F` gives F001, F002, …")
    number_repeats: bool = Field(default=False, description="Rows that repeat a code are positions 1, 2, …")
    column: list[Note] = Field(
        default=[],
        max_length=MAX_COLUMNS,
        description="`COLUMN=MEANING`, as in `Weight=mass_g:kg`, `Side=position` or `F=skip`.",
    )


class RecordOptions(SheetOptions):
    step: Code = Field(description="The key of a record step.")
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    reason: Note | None = Field(default=None, description="One reason for all the deviations.")
