from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from app.core.database import JsonObject
from app.studies.models import InStudy


class Trial(InStudy):
    """One capture. Which fruit it is of, and whether it counts, is told by that fruit's events."""

    __tablename__ = "trial"

    id: Mapped[int] = mapped_column(primary_key=True)
    captured_at: Mapped[datetime | None]
    signals_sha256: Mapped[str]
    # The name, type, shape and axis of each stream in the signals' blob.
    layout: Mapped[list[JsonObject]]
    # From a station: station, settings, firmware, calibration, phases, flags. From a bundle: split.
    details: Mapped[JsonObject]
    # Values that belong to this capture and not to the whole fruit.
    fields: Mapped[JsonObject]
