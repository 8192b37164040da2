"""A station's grasps of the reference object, over time."""

from datetime import datetime

from sqlalchemy import select

from app.core.call import Call
from app.core.schema import Output
from app.grasps.models import Grasp
from app.signals.profiles import landmarks
from app.studies.access import open_study
from app.trials import storage
from app.trials.models import Trial

_MOST_GRASPS = 500


class ReferenceGrasp(Output):
    trial: int
    station: str
    captured_at: datetime
    flags: dict[str, str]
    landmarks: dict[str, float]


def reference_grasps(call: Call, slug: str) -> list[ReferenceGrasp]:
    """Oldest first."""
    study = open_study(call, slug)
    query = select(Trial).join(Grasp).where(Grasp.study_id == study.row.id, Grasp.fruit_id.is_(None))
    trials = call.db.scalars(query.order_by(Grasp.requested_at.desc()).limit(_MOST_GRASPS)).all()[::-1]
    return [
        ReferenceGrasp(
            trial=trial.id,
            station=trial.details["station"],
            captured_at=trial.captured_at,
            flags=trial.details["flags"],
            landmarks=landmarks(signals, trial.details),
        )
        for trial, signals in zip(trials, storage.signals_of(call.db, trials), strict=True)
    ]
