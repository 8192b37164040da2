from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field, JsonValue

from app.core.schema import Input, Output
from app.core.text import Code, Id, Line, Note
from app.fruit.schemas import StatedTime

Reason = Annotated[Note, Field(min_length=1)]


class Undo(Input):
    reason: Note | None = Field(default=None, description="Needed, unless the action is your own and recent.")


class Change(Input):
    reason: Reason
    version: Id = Field(description="The fruit's version as you saw it, so that a stale edit is refused.")


class Correction(Change):
    """What is left out stays as it was. A field or an attribute given as null is cleared."""

    at: StatedTime | None = None
    code: Code | None = None
    place: Code | Literal[""] | None = Field(default=None, description="Empty text clears it.")
    fields: dict[Code, JsonValue] = Field(default={}, max_length=100)
    attributes: dict[Line, float | Note | None] = Field(default={}, max_length=200)


class Swap(Change):
    other: Code = Field(description="The code of the fruit that this one was mixed up with.")
    steps: list[Code] = Field(
        min_length=1, max_length=50, description="The steps at which they were mixed up."
    )


class TrialChange(Input):
    change: Literal["exclude", "accept", "move"] = Field(description="`accept` lets a flagged trial count.")
    reason: Reason
    fruit: Code | None = Field(default=None, description="The fruit that it is moved to.")


class ActionView(Output):
    id: int
    entered_at: datetime
    by: str
    summary: str
    reason: str | None
    fruit: int
    undoable: bool
