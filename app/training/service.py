from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from sqlalchemy import select

from app.core.call import Call, Role
from app.core.database import JsonObject
from app.core.errors import Conflict, Refusal
from app.datasets import service as datasets
from app.datasets.models import Dataset
from app.live import news
from app.studies.access import OpenStudy, open_owner, open_study
from app.training import queue, splitting
from app.training.models import Fit, Run
from app.training.schemas import FitView, NewRun, Recipe, Result, RunStatus, RunView
from ml import metrics
from ml.errors import Untrainable
from ml.recipe import ModelSpec


def start(call: Call, new: NewRun) -> RunView:
    """What can't be trained is refused here, before any job is queued."""
    study, dataset = datasets.open_dataset(call, new.dataset, Role.RESEARCHER)
    models = list(dict.fromkeys(new.models))
    for model in models:
        _check_model(model, dataset)
    rows = datasets.rows_of(call.db, dataset.id)
    try:
        splitting.split_of(rows, splitting.seed_for(new.seed, 1))
    except Untrainable as error:
        raise Refusal(str(error), field="dataset") from error
    splits = 1 if splitting.has_own_split(rows) else new.splits
    recipe = new.model_dump(exclude={"dataset"}) | {"models": models, "splits": splits}
    run = Run(study_id=study.row.id, dataset_id=dataset.id, recipe=recipe, created_at=call.now())
    call.db.add(run)
    call.db.flush()
    fits = [
        Fit(run_id=run.id, model=model, split=split) for model in models for split in range(1, splits + 1)
    ]
    call.db.add_all(fits)
    call.db.flush()
    queue.queue_fits(call.db, [fit.id for fit in fits])
    study.log(f"Started run {run.id} on dataset {dataset.number}")
    return _view_of(study, run, fits)


def cancel(call: Call, run_id: int) -> RunView:
    study, run = open_owner(call, Run, run_id, Role.RESEARCHER)
    if view_of(study, run).status in ("done", "failed"):
        raise Conflict("The run has already ended.")
    run.cancelled = True
    study.log(f"Cancelled run {run.id}")
    news.announce(call.db, news.study_topic(study.row.id), "run")
    return view_of(study, run)


def open_run(call: Call, run_id: int) -> tuple[OpenStudy, Run]:
    return open_owner(call, Run, run_id)


def list_runs(call: Call, slug: str, *, dataset_id: int | None = None, limit: int = 50) -> list[RunView]:
    study = open_study(call, slug)
    query = select(Run).where(Run.study_id == study.row.id).order_by(Run.id.desc()).limit(limit)
    runs = call.db.scalars(query if dataset_id is None else query.where(Run.dataset_id == dataset_id)).all()
    fits = defaultdict(list)
    for fit in call.db.scalars(select(Fit).where(Fit.run_id.in_([run.id for run in runs])).order_by(Fit.id)):
        fits[fit.run_id].append(fit)
    return [_view_of(study, run, fits[run.id]) for run in runs]


def view_of(study: OpenStudy, run: Run) -> RunView:
    return _view_of(
        study, run, study.call.db.scalars(select(Fit).where(Fit.run_id == run.id).order_by(Fit.id)).all()
    )


def _check_model(model: str, dataset: Dataset) -> None:
    if dataset.classes is None:
        raise Refusal(
            f"The target {dataset.target} is a number, and these models learn classes.", field="dataset"
        )
    streams = {stream["name"]: stream for stream in dataset.streams}
    try:
        names = ModelSpec.parse(model).streams(list(streams))
    except Untrainable as error:
        raise Refusal(str(error), field="models") from error
    for name in names:
        if streams[name]["kind"] != "series":
            raise Refusal(f"{model} reads time series, and the stream {name} is not one.", field="models")
        if not streams[name]["everywhere"]:
            raise Refusal(f"{model} needs the stream {name}, which some rows lack.", field="models")


def _view_of(study: OpenStudy, run: Run, fits: Sequence[Fit]) -> RunView:
    scored = {
        model: [fit.scores for fit in fits if fit.model == model and fit.scores]
        for model in run.recipe["models"]
    }
    return RunView(
        id=run.id,
        study=study.row.slug,
        simulated=study.row.simulated,
        dataset=run.dataset_id,
        recipe=Recipe.model_validate(run.recipe),
        created_at=run.created_at,
        status=_status_of(run, fits),
        error=next((f"{fit.model}, split {fit.split}: {fit.error}" for fit in fits if fit.error), None),
        results=[_result_of(model, scores) for model, scores in scored.items() if scores],
        fits=[_fit_view(fit, run) for fit in fits],
        versions=next((fit.scores["versions"] for fit in fits if fit.scores), {}),
    )


def _status_of(run: Run, fits: Sequence[Fit]) -> RunStatus:
    statuses = {fit.status for fit in fits}
    if run.cancelled:
        return "cancelled"
    if statuses == {"queued"}:
        return "queued"
    if statuses & {"queued", "running"}:
        return "running"
    return "failed" if "failed" in statuses else "done"


def _fit_view(fit: Fit, run: Run) -> FitView:
    return FitView(
        **{name: getattr(fit, name) for name in ("id", "model", "split", "epochs", "error")},
        status="cancelled" if run.cancelled and fit.status in ("queued", "running") else fit.status,
        accuracy=_test_accuracy(fit.scores) if fit.scores else None,
    )


def _result_of(model: str, scores: Sequence[JsonObject]) -> Result:
    confusion = np.sum([score["confusion"]["test"] for score in scores], axis=0)
    return Result(
        model=model,
        splits_done=len(scores),
        accuracy=metrics.mean_sd([_test_accuracy(score) for score in scores]),
        classes=scores[0]["classes"],
        confusion=confusion.tolist(),
        per_class=metrics.class_scores(confusion),
    )


def _test_accuracy(scores: JsonObject) -> float:
    confusion = np.array(scores["confusion"]["test"])
    return float(confusion.trace() / confusion.sum())
