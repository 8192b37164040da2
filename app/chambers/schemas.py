from datetime import datetime

from pydantic import Field

from app.chambers.logger_file import LogOptions
from app.core.schema import Output, Paging
from app.core.text import Code
from app.fruit.keeping import Figures


class NewLog(LogOptions):
    step: Code = Field(description="The key of the hold that the logger was in.")
    place: Code | None = Field(default=None, description="Only the fruit in this place. Blank means all.")
    tolerance_min: int = Field(
        default=0, ge=0, le=10_000, description="An excursion no longer than this is ignored."
    )


class LogFilter(Paging):
    step: Code | None = None
    place: Code | None = None


class LogView(Output):
    id: int
    step: str
    place: str | None
    tolerance_min: int
    file_name: str
    readings: int
    first_at: datetime
    last_at: datetime
    clock: str | None


class ExcursionView(Output):
    quantity: str
    unit: str
    start: datetime
    end: datetime
    worst: float
    fruit: list[str] = Field(description="The codes of the fruit that were inside.")


class Findings(Figures):
    excursions: list[ExcursionView]
    fruit_inside: int = Field(description="Fruit that were in the log's hold and place while it ran.")
    fruit_without_place: list[str] = Field(
        description="Fruit that were in the hold meanwhile with no place recorded, and so are not checked."
    )


class LogReport(LogView, Findings):
    pass


class LogPreview(Findings):
    readings: int
    understood: dict[str, str] = Field(description="How the file was read, in words.")


class OutOfDate(Figures):
    fruit: int


class Checked(Output):
    summary: str
    flagged: int = Field(description="Fruit that got a new or a changed deviation.")
    cleared: int = Field(description="Fruit that only lost one.")


class ImportedLog(Checked):
    log: LogView
