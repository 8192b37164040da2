from datetime import datetime

from sqlalchemy import Index, text
from sqlalchemy.orm import Mapped, mapped_column

from app.core.database import JsonObject
from app.studies.models import InStudy

# Spelt as in the index, which bound parameters would hide from the planner.
IS_REFERENCE = text("details ? 'reference'")


class Trial(InStudy):
    """One capture. Which fruit it is of, and whether it counts, is told by that fruit's events."""

    __tablename__ = "trial"
    __table_args__ = (
        Index(None, "study_id", "id"),
        Index("trial_by_fingerprint", "study_id", text("(details ->> 'fingerprint')")),
        Index("reference_trial", "study_id", "id", postgresql_where=IS_REFERENCE),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    captured_at: Mapped[datetime | None]
    signals_sha256: Mapped[str]
    # The name, type, shape and axis of each stream in the signals' blob.
    layout: Mapped[list[JsonObject]]
    # From a station: station, settings, firmware, calibration, phases, flags. From a bundle: split.
    # From a file: file, fingerprint, flags, its reader's facts, and its references or its role as one.
    # All but a station's have a fingerprint, and the fruit and position that they were `named` for.
    details: Mapped[JsonObject]
    # Values that belong to this capture and not to the whole fruit.
    fields: Mapped[JsonObject]
