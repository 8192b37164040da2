from datetime import datetime

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from app.core.database import Base


class KeptReply(Base):
    """The reply to a write, committed with the write itself."""

    __tablename__ = "kept_reply"

    user_id: Mapped[int] = mapped_column(ForeignKey("account.id"), primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    request_sha256: Mapped[str]
    status: Mapped[int]
    body: Mapped[bytes]
    # The caller's roles, the studies that the write opened, and those of them in which they were not blind.
    roles: Mapped[list[str]] = mapped_column(server_default="{}")
    study_ids: Mapped[list[int]] = mapped_column(server_default="{}")
    sighted_ids: Mapped[list[int]] = mapped_column(server_default="{}")
    expires_at: Mapped[datetime] = mapped_column(index=True)
