from datetime import datetime

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from app.core.database import Base, JsonObject
from app.studies.models import InStudy


class Dataset(InStudy):
    """Its bundle is written once, when it is frozen, so no later correction can change a byte."""

    __tablename__ = "dataset"
    __table_args__ = (UniqueConstraint("study_id", "number"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    number: Mapped[int]
    created_at: Mapped[datetime]
    target: Mapped[str]
    rows: Mapped[int]
    # Rows per label; null when the target is a number.
    classes: Mapped[JsonObject | None]
    streams: Mapped[list[JsonObject]]
    # Fruit per cause.
    left_out: Mapped[JsonObject]
    # These three are null for a dataset that was frozen before they were kept.
    selection: Mapped[JsonObject | None]
    left_out_codes: Mapped[JsonObject | None]
    changes: Mapped[JsonObject | None]
    other_study_ids: Mapped[list[int]] = mapped_column(server_default="{}")
    content_hash: Mapped[str]
    bundle_sha256: Mapped[str]
    bundle_bytes: Mapped[int]


class DatasetRow(Base):
    __tablename__ = "dataset_row"

    dataset_id: Mapped[int] = mapped_column(ForeignKey("dataset.id"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    fruit_id: Mapped[int] = mapped_column(ForeignKey("fruit.id"), index=True)
    code: Mapped[str]
    label: Mapped[str]
    split: Mapped[str | None]
    group: Mapped[str | None]
    batch: Mapped[str | None]
    position: Mapped[str | None]
    # Of the capture, on the study's clock.
    day: Mapped[str | None]
    trial_ids: Mapped[list[int]]
