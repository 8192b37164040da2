"""A station's grasps of the reference object, over time."""

from datetime import datetime

from sqlalchemy import select

from app.core.call import Call
from app.core.schema import Output, Page
from app.grasps.models import Grasp
from app.grasps.schemas import GraspPaging
from app.signals.profiles import landmarks
from app.studies.access import open_study
from app.trials import storage
from app.trials.models import Trial


class ReferenceGrasp(Output):
    trial: int
    station: str
    captured_at: datetime
    flags: dict[str, str]
    landmarks: dict[str, float]


def reference_grasps(call: Call, slug: str, wanted: GraspPaging) -> Page[ReferenceGrasp]:
    study = open_study(call, slug)
    query = select(Trial).join(Grasp).where(Grasp.study_id == study.row.id, Grasp.fruit_id.is_(None))
    query = query.where(*wanted.matching(station=Grasp.station_id))
    rows, following = wanted.fetch(call.db, query, Grasp.requested_at, Grasp.id)
    trials = [row.Trial for row in rows]
    grasps = [
        ReferenceGrasp(
            trial=trial.id,
            station=trial.details["station"],
            captured_at=trial.captured_at,
            flags=trial.details["flags"],
            landmarks=landmarks(signals, trial.details),
        )
        for trial, signals in zip(trials, storage.signals_of(call.db, trials), strict=True)
    ]
    return Page(items=grasps, next=following)
