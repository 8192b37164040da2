from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, JsonValue

from app.core.schema import Input, Output, Paging
from app.core.text import Code, Id, Line, Note

MOST_FRUIT_PER_ACTION = 50_000


def _written_out(value: object) -> object:
    # pydantic would take "1030" for seconds since 1970, and a bare date for its midnight.
    if isinstance(value, datetime) or (isinstance(value, str) and ":" in value):
        return value
    raise ValueError("must be a date and a time, as in 2027-01-15 08:30")


def _starts_a_series(prefix: str) -> str:
    # A leading letter keeps a spreadsheet from taking a code for a number.
    if not prefix[0].isalpha() or prefix[-1].isdigit():
        raise ValueError("must start with a letter, and not end in a digit")
    return prefix


StatedTime = Annotated[
    datetime,
    BeforeValidator(_written_out),
    Field(description="When it happened. Without an offset, it is in the study's time zone."),
]


class NewFruit(Input):
    """Further keys are the protocol's registration fields, such as `mass_g` and `diameter_mm`."""

    model_config = ConfigDict(extra="allow")

    code: Code
    group: Line | None = None
    batch: Code | None = None
    attributes: dict[Line, float | Note] = Field(default={}, max_length=200)


class Numbering(Input):
    count: int = Field(ge=1, le=MOST_FRUIT_PER_ACTION)
    prefix: Annotated[Code, Field(max_length=20), AfterValidator(_starts_a_series)] = "F"
    batch: Code | None = None


class Selection(Input):
    """Fruit by their codes, or all the fruit on a tray."""

    fruit: list[Code] = Field(default=[], max_length=MOST_FRUIT_PER_ACTION)
    tray: Code | None = None
    reason: Note | None = Field(default=None, description="Needed if the action is irregular.")
    version: Id | None = Field(
        default=None, description="Of a single fruit, as you saw it, to refuse a stale edit."
    )


class Remark(Selection):
    reason: Annotated[Note, Field(min_length=1)]
    at: StatedTime | None = None


class Placement(Selection):
    onto: Code | None = Field(default=None, description="The tray that the fruit are put on.")
    per_tray: int | None = Field(
        default=None, ge=1, description="Fills new trays, each with one group of one batch."
    )
    place: Code | None = None
    at: StatedTime | None = None


class Assignment(Selection):
    group: Line | None = None
    batch: Code | None = None


class Move(Selection):
    step: Code = Field(description="The key of a hold.")
    direction: Literal["in", "out"] = "in"
    place: Code | None = None
    at: StatedTime | None = None


class NewRecord(Input):
    fruit: Code
    step: Code
    fields: dict[Code, JsonValue] = Field(max_length=100)
    at: StatedTime | None = None
    reason: Note | None = None
    second_reading: bool = Field(default=False, description="Of the label, by another person than the first.")


class Done(Output):
    action: int
    summary: str


class FruitPaging(Paging):
    cursor: str | None = Field(  # type: ignore[assignment]
        default=None, max_length=4000, description="The `next` of the page before."
    )


class FruitFilter(FruitPaging):
    stage: Code | None = None
    inside: bool | None = None
    next_step: Code | None = None
    group: Line | None = None
    batch: Code | None = None
    tray: Code | None = None
    due: Literal["due", "ready", "overdue"] | None = None
    deviating: bool | None = None
    action: Id | None = Field(default=None, description="Only the fruit that this action touched.")
    search: Line | None = Field(default=None, description="Part of the code.")
    sort: Code | None = Field(default=None, description="A column or field; with a leading - it descends.")


class DeviationView(Output):
    key: str
    step: str | None
    message: str
    reason: str | None


class FruitView(Output):
    """Each of the protocol's fields is a further key. A blind labeller gets null for all but the code."""

    model_config = ConfigDict(extra="allow")

    id: int
    code: str
    stage: str | None = None
    inside: bool | None = None
    next_step: str | None = None
    group: str | None = None
    batch: str | None = None
    grasp_order: int | None = None
    tray: str | None = None
    slot: int | None = None
    place: str | None = None
    due_at: datetime | None = None
    overdue_at: datetime | None = None
    attributes: dict[str, Any] | None = None
    hold_hours: dict[str, float] | None = None
    trials: list[dict[str, Any]] | None = None
    deviations: list[DeviationView] | None = None
    version: int | None = None


class Found(Output):
    study: str
    id: int
    code: str


class TrayFilter(Paging):
    cursor: Code | None = Field(default=None, description="The `next` of the page before.")  # type: ignore[assignment]


class TrayView(Output):
    name: str
    count: int
    groups: list[str]
    stages: list[str]
    next_steps: list[str]
    places: list[str]


class EventView(Output):
    seq: int
    action: int
    kind: str
    step: str | None
    at: datetime
    entered_at: datetime
    by: str
    reason: str | None
    data: dict[str, Any]
    protocol_version: int
    in_force: bool
    description: str
