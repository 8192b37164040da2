import numpy as np
from sqlalchemy import Engine, delete, select
from sqlalchemy.orm import Session

from app.core.call import Call, Role
from app.core.database import JsonObject
from app.core.errors import Refusal
from app.datasets.models import Dataset
from app.grasps.models import Grasp
from app.jobs import queue
from app.jobs.queue import Task
from app.studies.access import OpenStudy, open_study
from app.training.models import Fit
from app.training.service import finished_fit, open_run, streams_read
from app.trials.models import Trial
from app.verdicts.matching import require_readable
from app.verdicts.models import ModelInService, Prediction
from app.verdicts.schemas import NewPrediction, RawStream, Service, ServiceView, Verdict


def put_in_service(call: Call, slug: str, wanted: Service) -> ServiceView:
    study = open_study(call, slug, Role.RESEARCHER)
    source, run = open_run(call, wanted.run)
    fit = finished_fit(source, run, wanted.model)
    if source.row.simulated and not study.row.simulated:
        raise Refusal("This model learned from simulated fruit, and can't judge real ones.", field="run")
    learnt_from = call.db.get_one(Dataset, run.dataset_id)
    needed = list(streams_read(fit.model, learnt_from, field="model"))
    if not any(set(needed) <= set(step.streams) for step in study.protocol.grasps):
        raise Refusal(f"This study has no grasp that gives {', '.join(needed)}.", field="model")
    # A protocol names its streams, but only a trial shows how wide this study's sensors are.
    grasped = (
        select(Trial.layout).join(Grasp, Grasp.trial_id == Trial.id).where(Grasp.study_id == study.row.id)
    )
    layout = call.db.scalar(grasped.order_by(Trial.id.desc()).limit(1)) or []
    if set(needed) <= {stream["name"] for stream in layout}:
        series = [one | {"kind": "series", "width": one["shape"][-1], "everywhere": True} for one in layout]
        require_readable(fit.model, learnt_from, series, "model")
    call.db.execute(delete(ModelInService).filter_by(study_id=study.row.id))
    call.db.add(
        ModelInService(study_id=study.row.id, fit_id=fit.id, sure_from=wanted.sure_from, since=call.now())
    )
    queue.defer(call.db, Task.WARM_UP, [fit.id])
    study.log(f"Put {fit.model} of run {run.id} in service, sure from a probability of {wanted.sure_from:g}")
    return ServiceView(run=run.id, model=fit.model, sure_from=wanted.sure_from)


def take_out_of_service(call: Call, slug: str) -> None:
    study = open_study(call, slug, Role.RESEARCHER)
    if call.db.scalar(delete(ModelInService).filter_by(study_id=study.row.id).returning(ModelInService.id)):
        study.log("Took the model out of service")


def in_service(study: OpenStudy) -> ServiceView | None:
    query = select(Fit.run_id.label("run"), Fit.model, ModelInService.sure_from).join(ModelInService)
    found = study.call.db.execute(query.where(ModelInService.study_id == study.row.id)).first()
    return ServiceView.model_validate(found) if found else None


def warm_up_all(engine: Engine) -> None:
    with Session(engine) as db, db.begin():
        if fit_ids := db.scalars(select(ModelInService.fit_id)).all():
            queue.defer(db, Task.WARM_UP, fit_ids)


def judge_trial(study: OpenStudy, trial_id: int) -> None:
    db = study.call.db
    if serving := db.scalar(select(ModelInService).filter_by(study_id=study.row.id)):
        _queue(
            study.call,
            Prediction(
                study_id=study.row.id, fit_id=serving.fit_id, sure_from=serving.sure_from, trial_id=trial_id
            ),
        )


def verdict_of(study: OpenStudy, trial_id: int) -> Verdict | None:
    given = study.call.db.scalar(
        select(Prediction.verdict).filter_by(study_id=study.row.id, trial_id=trial_id)
    )
    return Verdict.model_validate(given) if given else None


def ask(call: Call, run_id: int, new: NewPrediction) -> int:
    study, run = open_run(call, run_id)
    fit = finished_fit(study, run, new.model)
    own = call.db.get_one(Dataset, run.dataset_id)
    learnt = {stream["name"]: np.dtype(stream["dtype"]) for stream in own.streams}
    offered = [_settled(name, stream, learnt.get(name)) for name, stream in new.streams.items()]
    require_readable(fit.model, own, offered, "streams")
    for name, stream in new.streams.items():
        _require_whole_pixels(name, stream)
    streams = new.model_dump()["streams"]
    return _queue(
        call, Prediction(study_id=study.row.id, fit_id=fit.id, sure_from=new.sure_from, streams=streams)
    )


def collect(call: Call, prediction_id: int) -> Verdict | None:
    """Ends a prediction that `ask` began, whether or not it has been answered."""
    verdict = call.db.scalar(delete(Prediction).filter_by(id=prediction_id).returning(Prediction.verdict))
    return Verdict.model_validate(verdict) if verdict else None


def _settled(name: str, stream: RawStream, learnt: np.dtype | None) -> JsonObject:
    """Gives an image its type, and describes the stream as a dataset would."""
    signal = stream.model_copy(update={"dtype": None}).signal()
    if signal.is_image and not stream.dtype and learnt is not None:
        stream.dtype = "float32" if learnt.kind == "f" else "uint16" if learnt == np.uint16 else "uint8"
    width = signal.values.shape[-1]
    return {"name": name, "kind": signal.kind, "dtype": stream.dtype, "width": width, "everywhere": True}


def _require_whole_pixels(name: str, stream: RawStream) -> None:
    """Casting would turn a photo scaled to 0..1 black."""
    if stream.dtype in ("uint8", "uint16"):
        values, most = np.array(stream.values), np.iinfo(stream.dtype).max
        if (values != values.clip(0, most).round()).any():
            raise Refusal(f"The pixels of {name} must be whole numbers from 0 to {most}.", field="streams")


def _queue(call: Call, prediction: Prediction) -> int:
    db, prediction.asked_at = call.db, call.now()
    db.add(prediction)
    db.flush()
    queue.defer(db, Task.PREDICT, [prediction.id])
    return prediction.id
