from datetime import datetime
from typing import Literal

from pydantic import Field

from app.captures.readers.streams import ColumnUse, StreamOptions
from app.core.schema import Input, Output
from app.core.text import Code, Line, Note
from app.studies.schemas import Slug, TimeZone
from app.verdicts.schemas import RawStream

_SOURCES = "`name`, `path`, `folder`, `part:N` of the name, or `sheet:COLUMN`"


class Sending(Input):
    step: Code | None = Field(default=None, description="By default, the step that takes each stream.")
    reason: Note | None = Field(default=None, description="For any deviation that the trials bring about.")
    quantity: Literal["ratio", "counts", "unknown"] = Field(
        default="unknown", description="Of spectra: a share of the white reference, or raw counts."
    )


class RecordedTrial(Input):
    fruit: Code
    streams: dict[Code, RawStream] = Field(min_length=1, max_length=64)
    position: int | None = Field(default=None, ge=1, le=24, description="Needed if its step has several.")
    captured_at: datetime | None = Field(default=None, description="Without an offset, in the study's zone.")
    fields: dict[Code, float | Line] = Field(default={}, max_length=256, description="Of this trial alone.")
    simulated: bool = False


class Sent(Output):
    stored: int = 0
    known: int = Field(default=0, description="How many were stored before, and are left as they were.")
    trials: list[int] = Field(default=[], description="In the order sent; one for each row and step.")
    remarks: list[str] = Field(default=[], description="What deserves a look, for the first 100 such rows.")


class FolderOptions(StreamOptions):
    fruit: Line | None = Field(default=None, description=f"Where a fruit's code comes from: {_SOURCES}.")
    label: Line | None = Field(default=None, description=f"Where a label comes from: {_SOURCES}.")
    simulated: bool = False


class FolderDraft(FolderOptions):
    """What the page remembers from one preview to the next."""

    slug: Line | None = None
    time_zone: TimeZone | None = None


class FolderImport(FolderOptions):
    slug: Slug
    name: Line | None = None
    time_zone: TimeZone = "UTC"


class FileOutcome(Output):
    name: str
    status: Literal["ready", "stored", "labels", "refused"] = Field(
        description="A preview says `ready` for `stored`, and `labels` is a sheet of them."
    )
    message: str = Field(default="", description="Why it was refused, or what else deserves a look.")
    asks: str | None = Field(default=None, description="The option that would let a refused file in.")
    fruit: str | None = None
    label: str | float | None = None
    streams: dict[str, list[int]] = Field(default={}, description="The shape of each.")


class FolderReport(Output):
    trials: int
    fruit: int
    labels: str = Field(description="In words.")
    fruit_from: str
    label_from: str
    sources: dict[str, str] = Field(description="What `fruit` and `label` may be, each with an example.")
    columns: list[ColumnUse]
    files: list[FileOutcome]
