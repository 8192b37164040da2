from datetime import datetime

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from app.studies.models import InStudy


class Arming(InStudy):
    """When a station was last armed by hand. Whether it still is follows from what has happened since."""

    __tablename__ = "arming"

    station_id: Mapped[int] = mapped_column(ForeignKey("station.id"), primary_key=True)
    at: Mapped[datetime]
    # Why it was ended, by hand or by a fault.
    ended: Mapped[str | None]
