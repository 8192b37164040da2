from datetime import datetime
from uuid import UUID

from sqlalchemy import ForeignKey, Index, text
from sqlalchemy.orm import Mapped, mapped_column

from app.core.database import JsonObject
from app.studies.models import InStudy

UNDER_WAY = ("requested", "claimed", "closing", "holding", "opening")
IS_UNDER_WAY = text(f"status IN {UNDER_WAY}")


class Grasp(InStudy):
    """It ends as stored, failed, cancelled or unknown, and is never started again."""

    __tablename__ = "grasp"
    __table_args__ = (
        Index("grasp_one_at_a_time", "station_id", unique=True, postgresql_where=IS_UNDER_WAY),
        Index(None, "study_id", "requested_at"),
        Index(None, "station_id", "requested_at"),
        Index("reference_grasp", "study_id", "requested_at", postgresql_where=text("fruit_id IS NULL")),
    )

    # Chosen by the client, so that a request sent twice is one grasp.
    id: Mapped[UUID] = mapped_column(primary_key=True)
    station_id: Mapped[int] = mapped_column(ForeignKey("station.id"))
    # A grasp of the reference object has none.
    fruit_id: Mapped[int | None] = mapped_column(ForeignKey("fruit.id"))
    user_id: Mapped[int] = mapped_column(ForeignKey("account.id"))
    step: Mapped[str]
    position: Mapped[int]
    settings: Mapped[JsonObject]
    reason: Mapped[str | None]
    status: Mapped[str]
    detail: Mapped[str | None]
    requested_at: Mapped[datetime]
    # By then it must have been claimed or, once claimed, have ended.
    deadline: Mapped[datetime]
    claimed_at: Mapped[datetime | None]
    # The fruit's event for the squeeze, which is voided if the gripper never moved.
    squeeze_seq: Mapped[int | None]
    trial_id: Mapped[int | None] = mapped_column(ForeignKey("trial.id"), index=True)
    sorting: Mapped[bool] = mapped_column(default=False)
    # Set on the order that carries a sorted fruit to its bin. That one records nothing, and ends as binned.
    bin: Mapped[str | None]
