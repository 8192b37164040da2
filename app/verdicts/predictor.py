"""Gives verdicts, from models that stay loaded. Only the predictor's process imports this."""

import time
from functools import lru_cache

from sqlalchemy import Engine, select, update
from sqlalchemy.orm import Session

from app.core.call import Work, system_clock
from app.core.database import DATABASE_OUTAGES
from app.datasets.models import DatasetRow
from app.grasps.models import Grasp
from app.jobs.attempts import cause_of
from app.live import news
from app.sorting.service import follow_verdict
from app.studies.models import Study
from app.training.loading import model_of
from app.training.models import Fit, Run
from app.training.scoring import decide
from app.trials import storage
from app.trials.models import Trial
from app.verdicts.models import Prediction
from app.verdicts.schemas import RawStream, Verdict
from ml.errors import Untrainable
from ml.fit import Model
from ml.signals import Sample


def run_prediction(engine: Engine, prediction_id: int) -> None:
    with Session(engine) as db, db.begin():
        prediction = db.get(Prediction, prediction_id)
        if prediction is None or prediction.verdict:
            return
        try:
            sample = _sample_of(db, prediction)
            verdict = _judge(*warm_up(engine, prediction.fit_id), sample, prediction.sure_from)
        except DATABASE_OUTAGES:
            raise
        except Exception as error:
            verdict = Verdict(error=cause_of(error))
        db.execute(update(Prediction).filter_by(id=prediction_id).values(verdict=verdict.model_dump()))
        if prediction.trial_id:
            follow_verdict(Work(db, system_clock), prediction, verdict)
            grasp = db.scalar(select(Grasp.id).filter_by(trial_id=prediction.trial_id))
            news.announce(db, news.study_topic(prediction.study_id), "grasp", id=grasp, verdict=verdict.words)
        else:
            news.announce(db, news.PREDICTIONS, "verdict", id=prediction_id)


@lru_cache(maxsize=8)
def warm_up(engine: Engine, fit_id: int) -> tuple[Model, bool]:
    """Gives the model, and whether it learned from simulated fruit. A first prediction takes seconds."""
    with Session(engine) as db:
        fit = db.get_one(Fit, fit_id)
        run = db.get_one(Run, fit.run_id)
        model = model_of(engine, fit.model_sha256)
        model.predict([_signals_of(db, db.get_one(DatasetRow, (run.dataset_id, 0)).trial_ids)])
        return model, db.get_one(Study, run.study_id).simulated


def _sample_of(db: Session, prediction: Prediction) -> Sample:
    if prediction.trial_id is None:
        return {name: RawStream(**stream).signal() for name, stream in (prediction.streams or {}).items()}
    # A model is as sure of an empty gripper as of a fruit.
    if flags := db.get_one(Trial, prediction.trial_id).details.get("flags"):
        raise Untrainable(f"The grasp failed a check. {' '.join(flags.values())}")
    return _signals_of(db, [prediction.trial_id])


def _signals_of(db: Session, trial_ids: list[int]) -> Sample:
    return next(storage.samples_of(db, [list(storage.find(db, trial_ids).values())]))


def _judge(model: Model, simulated: bool, sample: Sample, sure_from: float) -> Verdict:
    started = time.perf_counter()
    [outputs] = model.predict([sample])
    [decided] = decide(outputs[None], model.classes)
    verdict = Verdict(simulated=simulated, model_ms=1000 * (time.perf_counter() - started))
    if model.classes is None:
        verdict.value = float(decided)
    else:
        verdict.probabilities = dict(zip(model.classes, outputs.tolist(), strict=True))
        verdict.label = model.classes[decided] if outputs.max() >= sure_from else None
    return verdict
