from datetime import datetime
from typing import Annotated

from pydantic import AwareDatetime, Field

from app.core.schema import HoldsSecret, Input, Output
from app.core.text import Code

IssuedAt = Annotated[
    AwareDatetime,
    Field(description="When the operator gave the order, by the server's clock. It expires seconds later."),
]


class NewStation(Input):
    name: Code


class EnrolledStation(HoldsSecret):
    id: int
    name: str
    token: str


class StationView(Output):
    id: int
    name: str
    online: bool
    simulated: bool | None
    gripper: str | None
    has_gripper: bool = Field(description="True until it has said otherwise.")
    streams: list[str] = Field(description="What its grasps can record.")
    has_balance: bool
    folders: list[str] = Field(description="The names of those that it watches.")
    seen_at: datetime | None
    problem: str | None = Field(description="Why it can't take a grasp; null when it can.")


class Order(Input):
    issued_at: IssuedAt
