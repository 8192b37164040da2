from datetime import datetime

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from app.core.database import Base


class Study(Base):
    __tablename__ = "study"

    id: Mapped[int] = mapped_column(primary_key=True)
    slug: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    time_zone: Mapped[str]
    simulated: Mapped[bool]
    # Oldest first: version N of the study's protocol is entry N - 1.
    protocol_hashes: Mapped[list[str]]
    created_at: Mapped[datetime]


class InStudy(Base):
    """A row that belongs to a study, and is reached only through it."""

    __abstract__ = True

    study_id: Mapped[int] = mapped_column(ForeignKey("study.id"))


class Member(Base):
    __tablename__ = "member"

    study_id: Mapped[int] = mapped_column(ForeignKey("study.id"), primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("account.id"), primary_key=True)
    blind: Mapped[bool] = mapped_column(default=False)


class Action(InStudy):
    """One thing that someone did in a study. Moving a tray is one action, with an event per fruit."""

    __tablename__ = "action"
    __table_args__ = (Index(None, "study_id", "id"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("account.id"))
    entered_at: Mapped[datetime]
    summary: Mapped[str]
    reason: Mapped[str | None]
