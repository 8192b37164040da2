from pydantic import Field

from app.core.schema import Output
from app.core.text import Code
from app.fruit.schemas import FruitFilter
from app.printing.stocks import STOCKS


class PrintFilter(FruitFilter):
    """The fruit list's filters, for all of its pages at once."""

    limit: int = Field(default=10_000, ge=1, le=10_000)


class LabelOrder(PrintFilter):
    stock: Code = Field(default="l7651", description=f"One of {', '.join(STOCKS)}.")
    start: int = Field(default=1, ge=1, description="The first free label of the sheet, along its rows.")


class TrayMapOrder(PrintFilter):
    columns: int = Field(default=6, ge=1, le=20, description="Slots in a row of the tray.")


class WorksheetOrder(PrintFilter):
    step: Code = Field(description="The key of a hold or a record step.")


class TraySlot(Output):
    number: int
    codes: list[str]


class TrayMap(Output):
    tray: str
    rows: list[list[TraySlot]]
    """Rows without any fruit are left out."""
    without_slot: list[str]


class WorksheetPart(Output):
    tray: str | None
    codes: list[str]


class Worksheet(Output):
    title: str
    instruction: str
    blanks: list[str]
    parts: list[WorksheetPart]
