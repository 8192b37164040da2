from datetime import datetime

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    Index,
    Table,
    Text,
    UniqueConstraint,
    func,
    text,
)
from sqlalchemy.orm import Mapped, mapped_column

from app.core.database import Base, JsonObject
from app.protocols.schema import Capture
from app.studies.models import InStudy

# Spelt as in its index, which bound parameters would hide from the planner.
IS_ON_A_TRAY_IN_USE = text("tray IS NOT NULL AND stage NOT IN ('done', 'withdrawn')")


class Listed:
    """The columns that lists filter and sort by."""

    code: Mapped[str]
    group: Mapped[str | None]
    batch: Mapped[str | None]
    grasp_order: Mapped[int | None]
    tray: Mapped[str | None]
    place: Mapped[str | None]
    stage: Mapped[str]
    inside: Mapped[bool]
    next_step: Mapped[str | None]
    due_at: Mapped[datetime | None]
    overdue_at: Mapped[datetime | None]
    fields: Mapped[JsonObject]
    trials: Mapped[list[JsonObject]]
    deviations: Mapped[list[JsonObject]]
    lacks_captures: Mapped[bool]


class Fruit(Listed, InStudy):
    """The result of replaying a fruit's events, kept for lists. Only the ledger writes it."""

    __tablename__ = "fruit"
    __table_args__ = (
        UniqueConstraint("study_id", "code"),
        Index(None, "study_id", "id"),
        Index("fruit_by_stage", "study_id", "stage", "id", "inside"),
        Index("fruit_by_group", "study_id", "group", "id"),
        Index("fruit_by_next_step", "study_id", "next_step", "id"),
        Index("fruit_inside", "study_id", "id", postgresql_where=text("inside")),
        Index("fruit_lacking", "study_id", "id", postgresql_where=text("lacks_captures")),
        Index(
            "fruit_in_line",
            "study_id",
            "next_step",
            "grasp_order",
            postgresql_where=text("grasp_order IS NOT NULL"),
        ),
        # These are blank at first, and leaving out the blanks keeps an import quick.
        *(
            Index(f"fruit_by_{name}", "study_id", name, "id", postgresql_where=text(f"{name} IS NOT NULL"))
            for name in ("batch", "grasp_order", "tray", "place", "due_at", "overdue_at")
        ),
        Index(
            "fruit_on_trays", "study_id", text("length(tray)"), "tray", postgresql_where=IS_ON_A_TRAY_IN_USE
        ),
        Index("fruit_code_any_case", "study_id", text("lower(code)")),
        Index(
            "fruit_code_parts",
            text("trigrams(lower(code))"),
            postgresql_using="gin",
            postgresql_with={"gin_pending_list_limit": 256},
        ),
        Index("fruit_with_deviations", "study_id", "id", postgresql_where=text("deviations <> '[]'")),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    slot: Mapped[int | None]
    attributes: Mapped[JsonObject]
    hold_hours: Mapped[JsonObject]
    readings: Mapped[JsonObject]
    # The `seq` of its last event.
    version: Mapped[int]
    # While a grasp is pending or under way, nothing else may happen to the fruit.
    reserved_until: Mapped[datetime | None]

    def missing_positions(self, step: Capture) -> list[int]:
        return step.positions_but(
            one["position"] for one in self.trials if one["step"] == step.key and one["good"]
        )


class FormerFruit(Listed, Base):
    """A fruit's row as it was before a change, which a trigger keeps for those who are paging."""

    __tablename__ = "former_fruit"

    number: Mapped[int] = mapped_column(primary_key=True)
    id: Mapped[int]
    study_id: Mapped[int]
    # PostgreSQL's number for the transaction.
    replaced_by: Mapped[int] = mapped_column(index=True)
    replaced_at: Mapped[datetime] = mapped_column(server_default=func.now())


class FruitValue(Base):
    """An index, kept by triggers, of each entry in `Fruit.fields`."""

    __tablename__ = "fruit_value"

    study_id: Mapped[int] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[JsonObject] = mapped_column(primary_key=True)
    fruit_id: Mapped[int] = mapped_column(primary_key=True)


# Triggers add a row for each gain or loss, so that no writer waits for another at a counter.
TALLY = Table(
    "fruit_tally",
    Base.metadata,
    Column("study_id", BigInteger, nullable=False, index=True),
    Column("stage", Text, nullable=False),
    *(Column(name, Boolean, nullable=False) for name in ("inside", "ungrouped", "deviating")),
    *(Column(name, BigInteger, nullable=False) for name in ("fruit", "events")),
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
