from sqlalchemy.orm import Mapped, mapped_column

from app.core.database import Base, JsonObject


class StoredProtocol(Base):
    __tablename__ = "protocol"

    sha256: Mapped[str] = mapped_column(primary_key=True)
    body: Mapped[JsonObject]
