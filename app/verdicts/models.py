from datetime import datetime

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from app.core.database import JsonObject
from app.studies.models import InStudy


class ModelInService(InStudy):
    __tablename__ = "model_in_service"
    __table_args__ = (UniqueConstraint("study_id"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    fit_id: Mapped[int] = mapped_column(ForeignKey("fit.id"))
    sure_from: Mapped[float]
    since: Mapped[datetime]


class Prediction(InStudy):
    """Of a stored trial, or of signals sent over REST; such a row lasts only until it is answered."""

    __tablename__ = "prediction"

    id: Mapped[int] = mapped_column(primary_key=True)
    fit_id: Mapped[int] = mapped_column(ForeignKey("fit.id"))
    sure_from: Mapped[float]
    trial_id: Mapped[int | None] = mapped_column(ForeignKey("trial.id"), index=True)
    asked_at: Mapped[datetime]
    streams: Mapped[JsonObject | None]
    # A `Verdict`, once the predictor has given it.
    verdict: Mapped[JsonObject | None]
