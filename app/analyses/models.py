from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from app.core.database import Base, JsonObject
from app.jobs.attempts import JobState

EVIDENCE, OCCLUSION, LENGTHS, TRANSFER = "evidence", "occlusion", "lengths", "transfer"


class Analysis(JobState, Base):
    """`app.analyses.jobs` says what each kind's result holds."""

    __tablename__ = "analysis"
    __table_args__ = (
        UniqueConstraint("run_id", "kind", "model", "subject", postgresql_nulls_not_distinct=True),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    run_id: Mapped[int] = mapped_column(ForeignKey("run.id"))
    kind: Mapped[str]
    model: Mapped[str | None]
    # The one row that an occlusion is of, or the dataset that a transfer tests on.
    subject: Mapped[int | None]
    result: Mapped[JsonObject | None]
