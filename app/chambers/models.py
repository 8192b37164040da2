from datetime import datetime

from sqlalchemy import UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from app.studies.models import InStudy


class ChamberLog(InStudy):
    __tablename__ = "chamber_log"
    __table_args__ = (
        UniqueConstraint("study_id", "step", "place", "file_sha256", postgresql_nulls_not_distinct=True),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    step: Mapped[str]
    # Without a place, the log stands for every fruit in the hold.
    place: Mapped[str | None]
    tolerance_min: Mapped[int]
    file_name: Mapped[str]
    file_sha256: Mapped[str]
    readings_sha256: Mapped[str]
    readings: Mapped[int]
    first_at: Mapped[datetime]
    last_at: Mapped[datetime]
    clock: Mapped[str | None]
