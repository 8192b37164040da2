from datetime import datetime
from uuid import UUID

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from app.studies.models import InStudy


class FolderConnection(InStudy):
    """While it lasts, the station stores the folder's new files in the study, as the person who made it."""

    __tablename__ = "folder_connection"
    __table_args__ = (UniqueConstraint("station_id", "folder"),)

    # Random, so that a station can't take one of a restored or another lab's database for one that it knows.
    id: Mapped[UUID] = mapped_column(primary_key=True)
    station_id: Mapped[int] = mapped_column(ForeignKey("station.id"))
    folder: Mapped[str]
    user_id: Mapped[int] = mapped_column(ForeignKey("account.id"))
    connected_at: Mapped[datetime]
    # How often the refused files have been asked for, and those from before the connection.
    resends: Mapped[int] = mapped_column(default=0)
    sweeps: Mapped[int] = mapped_column(default=0)
