from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from app.core.database import Base, JsonObject


class Station(Base):
    __tablename__ = "station"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    token_digest: Mapped[str] = mapped_column(unique=True)
    # Its latest report, and when that came.
    status: Mapped[JsonObject | None]
    seen_at: Mapped[datetime | None]
    # When it last reported a fault, or came back after being away.
    troubled_at: Mapped[datetime | None]
    stops: Mapped[int] = mapped_column(default=0)
    stopped_at: Mapped[datetime | None]
    # A release or an activation that waits to be claimed.
    command: Mapped[str | None]
    command_issued_at: Mapped[datetime | None]
    # How often its balance has been asked for, and its latest answer.
    weighings: Mapped[int] = mapped_column(server_default="0")
    weighing: Mapped[JsonObject | None]
