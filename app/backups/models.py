from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from app.core.database import Base


class BackupTaken(Base):
    """One try at a backup, so that the admin's page can tell without seeing the disk."""

    __tablename__ = "backup_taken"

    id: Mapped[int] = mapped_column(primary_key=True)
    at: Mapped[datetime]
    path: Mapped[str]
    size_bytes: Mapped[int | None]
    shares_disk: Mapped[bool]
    error: Mapped[str | None]
