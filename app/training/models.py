from datetime import datetime

from sqlalchemy import ForeignKey, Index, UniqueConstraint, select
from sqlalchemy.orm import Mapped, mapped_column

from app.core.database import Base, JsonObject
from app.jobs.attempts import JobState
from app.studies.models import InStudy


class Run(InStudy):
    __tablename__ = "run"
    __table_args__ = (Index(None, "study_id", "id"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    dataset_id: Mapped[int] = mapped_column(ForeignKey("dataset.id"), index=True)
    recipe: Mapped[JsonObject]
    created_at: Mapped[datetime]
    cancelled: Mapped[bool] = mapped_column(default=False)


class Fit(JobState, Base):
    """One model on one split: the unit of work for a worker."""

    __tablename__ = "fit"
    __table_args__ = (UniqueConstraint("run_id", "model", "split"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    run_id: Mapped[int] = mapped_column(ForeignKey("run.id"))
    model: Mapped[str]
    split: Mapped[int]
    epochs: Mapped[int] = mapped_column(default=0)
    # What it is busy with before its first epoch, in a few words.
    preparing: Mapped[str | None]
    history: Mapped[list[JsonObject]] = mapped_column(default=list, deferred=True)
    # See `app.training.scoring`.
    scores: Mapped[JsonObject | None]
    outputs_sha256: Mapped[str | None]
    model_sha256: Mapped[str | None]


# Read afresh: a fit that was loaded a moment ago, while it ran, would come back without its results.
FINISHED_FITS = select(Fit).where(Fit.status == "done").execution_options(populate_existing=True)
