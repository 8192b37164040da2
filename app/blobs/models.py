from sqlalchemy.orm import Mapped, mapped_column

from app.core.database import Base


class BlobPart(Base):
    __tablename__ = "blob_part"

    sha256: Mapped[str] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    data: Mapped[bytes]
