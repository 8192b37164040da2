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
    expires_at: Mapped[datetime] = mapped_column(index=True)
