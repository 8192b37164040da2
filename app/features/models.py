from sqlalchemy.orm import Mapped, mapped_column

from app.core.database import Base


class ImageFeatures(Base):
    """Only a cache: a row that is deleted is worked out again when it is needed."""

    __tablename__ = "image_features"

    # A hash of the image, its preparation and the backbone's weights.
    key: Mapped[bytes] = mapped_column(primary_key=True)
    # Little-endian float32.
    vector: Mapped[bytes]
