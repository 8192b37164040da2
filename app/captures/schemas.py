from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pydantic import Field

from app.captures.readers.streams import ColumnUse, StreamOptions
from app.core.schema import Input, Output
from app.core.text import Note
from app.fruit.schemas import FruitPaging


@dataclass(frozen=True)
class Arrival:
    name: str
    data: bytes
    saved_at: datetime | None = None


class Handling(StreamOptions):
    reason: Note | None = Field(default=None, description="For any deviation that the files bring about.")


class Outcome(Output):
    name: str
    status: Literal["ready", "stored", "known", "refused"] = Field(
        description="A preview says `ready` for `stored`. A `known` file was stored before."
    )
    message: str = Field(default="", description="Why it was refused, or what else deserves a look.")
    asks: str | None = Field(default=None, description="The option that would let a refused file in.")
    fruit: str | None = None
    step: str | None = None
    position: int | None = None
    reference: str | None = Field(default=None, description="`dark` or `white`, for a file of no fruit.")
    scans: int = Field(default=0, description="How many new captures it holds; a table may have many.")
    trial: int | None = Field(default=None, description="The first trial that came of it.")
    columns: list[ColumnUse] = Field(default=[], description="How they were shared out among streams.")


class GridFilter(FruitPaging):
    everything: bool = Field(default=False, description="Also list the fruit that lack nothing.")


class Slot(Output):
    step: str
    position: int
    trial: int | None
    good: bool


class GridRow(Output):
    id: int
    code: str
    slots: list[Slot]


class LampOn(Input):
    at: datetime | None = Field(default=None, description="By default, now.")
