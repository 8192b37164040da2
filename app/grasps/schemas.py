from datetime import datetime
from typing import Annotated
from uuid import UUID

from pydantic import BaseModel, Field

from app.core.schema import Input, Output, Paging
from app.core.text import Code, Id, Note
from app.stations.schemas import IssuedAt


class GraspRequest(Input):
    id: UUID = Field(description="Made by the client. The same id again is the same grasp.")
    issued_at: IssuedAt
    station: Id
    fruit: Code | None = None
    reference: bool = Field(default=False, description="Grasps the lab's reference object, and no fruit.")
    step: Code | None = Field(default=None, description="By default, the grasp that the fruit waits for.")
    position: int | None = Field(default=None, ge=1, description="By default, the first one missing.")
    reason: Note | None = None


class GraspPaging(Paging):
    cursor: UUID | None = Field(default=None, description="The `next` of the page before.")  # type: ignore[assignment]
    station: Id | None = None


class GraspFilter(GraspPaging):
    fruit: Code | None = None
    status: Code | None = None


class Repeat(Input):
    reason: Annotated[Note, Field(min_length=1)]


class GraspAgain(Output):
    """Send it as a grasp, with an `id` and an `issued_at` of your own."""

    station: int
    fruit: str | None
    reference: bool
    step: str
    position: int
    reason: str


class GraspView(Output):
    id: UUID
    station_id: int
    fruit_id: int | None
    fruit: str | None
    step: str
    position: int
    status: str
    detail: str | None
    requested_at: datetime
    trial_id: int | None
    sorting: bool
    bin: str | None


class ConsoleView(BaseModel):
    """What the console's address holds."""

    station: Id | None = None
    fruit: Code | None = None
    position: Id | None = None
    reason: Note | None = None
    grasp: UUID | None = None
