from datetime import datetime

from sqlalchemy import ForeignKey, Index, UniqueConstraint, text
from sqlalchemy.orm import Mapped, mapped_column

from app.core.database import Base, JsonObject
from app.protocols.schema import Capture
from app.studies.models import InStudy


class Fruit(InStudy):
    """The result of replaying a fruit's events, kept for lists. Only the ledger writes it."""

    __tablename__ = "fruit"
    __table_args__ = (
        UniqueConstraint("study_id", "code"),
        Index(None, "study_id", "id"),
        Index(None, "study_id", "stage", "inside", "id"),
        Index("fruit_code_any_case", "study_id", text("lower(code)")),
        Index("fruit_with_deviations", "study_id", "id", postgresql_where=text("deviations <> '[]'")),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    code: Mapped[str]
    group: Mapped[str | None]
    batch: Mapped[str | None]
    grasp_order: Mapped[int | None]
    tray: Mapped[str | None]
    slot: Mapped[int | None]
    place: Mapped[str | None]
    stage: Mapped[str]
    inside: Mapped[bool]
    next_step: Mapped[str | None]
    due_at: Mapped[datetime | None]
    overdue_at: Mapped[datetime | None]
    fields: Mapped[JsonObject]
    attributes: Mapped[JsonObject]
    hold_hours: Mapped[JsonObject]
    readings: Mapped[JsonObject]
    trials: Mapped[list[JsonObject]]
    deviations: Mapped[list[JsonObject]]
    # The `seq` of its last event.
    version: Mapped[int]
    # While a grasp is pending or under way, nothing else may happen to the fruit.
    reserved_until: Mapped[datetime | None]

    def missing_positions(self, step: Capture) -> list[int]:
        return step.positions_but(
            one["position"] for one in self.trials if one["step"] == step.key and one["good"]
        )


class EventRow(Base):
    __tablename__ = "event"
    __table_args__ = (
        Index("event_of_trial", text("(data ->> 'trial')"), postgresql_where=text("kind = 'captured'")),
    )

    fruit_id: Mapped[int] = mapped_column(ForeignKey("fruit.id"), primary_key=True)
    seq: Mapped[int] = mapped_column(primary_key=True)
    action_id: Mapped[int] = mapped_column(ForeignKey("action.id"), index=True)
    kind: Mapped[str]
    step: Mapped[str | None]
    at: Mapped[datetime]
    protocol_version: Mapped[int]
    data: Mapped[JsonObject]
    explains: Mapped[list[str]]
