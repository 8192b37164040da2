from datetime import datetime

from sqlalchemy import ForeignKey, Index, text
from sqlalchemy.orm import Mapped, mapped_column

from app.core.database import Base, JsonObject
from app.studies.models import InStudy


class WaitingFile(Base):
    """Dropped on the page, and not stored until its sender has seen the preview."""

    __tablename__ = "waiting_file"
    __table_args__ = (
        Index(None, "study_id", "user_id", "name", unique=True, postgresql_nulls_not_distinct=True),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    # Null in a folder that is to become a study.
    study_id: Mapped[int | None] = mapped_column(ForeignKey("study.id"))
    user_id: Mapped[int] = mapped_column(ForeignKey("account.id"))
    name: Mapped[str]
    data: Mapped[bytes] = mapped_column(deferred=True)
    saved_at: Mapped[datetime | None]
    dropped_at: Mapped[datetime]
    # The `Outcome` that storing it would have or, without a study, its `Look`.
    preview: Mapped[JsonObject | None]


class ReceivedFile(InStudy):
    """What came of the latest file of each name."""

    __tablename__ = "received_file"
    __table_args__ = (
        Index(None, "study_id", "name", unique=True),
        Index("received_file_latest", "study_id", text("received_at DESC")),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    received_at: Mapped[datetime]
    outcome: Mapped[JsonObject]


class LampStart(InStudy):
    """When the spectrometer's lamp was switched on."""

    __tablename__ = "lamp_start"
    __table_args__ = (Index(None, "study_id", "at"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    at: Mapped[datetime]
