from collections import defaultdict
from collections.abc import Hashable
from functools import lru_cache

from sqlalchemy import select, update

from app.analyses.models import EVIDENCE, Analysis
from app.core.call import Call, Role
from app.core.errors import Conflict, NotFound, Refusal
from app.core.schema import Page
from app.datasets import service as datasets
from app.datasets.models import Dataset
from app.jobs import queue
from app.jobs.attempts import UNFINISHED
from app.jobs.queue import Task
from app.live import news
from app.studies.access import OpenStudy, open_owner, open_study
from app.training import results
from app.training.models import FINISHED_FITS, Fit, Run
from app.training.schemas import PAPERS, NewRun, RunFilter, RunView
from app.training.splitting import Labelled
from ml.errors import Untrainable
from ml.recipe import AUTO, FAMILIES, MOST_AUTO_ROWS, ModelSpec


def start(call: Call, new: NewRun) -> RunView:
    """What can't be trained is refused here, before any job is queued."""
    study, dataset = datasets.open_dataset(call, new.dataset, Role.RESEARCHER)
    models = list(dict.fromkeys(new.models))
    for model in models:
        streams_read(model, dataset, field="models")
        if ModelSpec.parse(model).family == AUTO and dataset.rows > MOST_AUTO_ROWS:
            raise Refusal(f"auto takes at most {MOST_AUTO_ROWS:,} rows. Choose a network.", field="models")
    if new.fine_tune and not any(_has_backbone(model, dataset) for model in models):
        raise Refusal("None of these models has a backbone that can be fine-tuned.", field="fine_tune")
    data = Labelled.of(call.db, dataset.id)
    splits = range(1, 1 + (1 if data.follows_own_split(new) else new.splits))
    try:
        # Whether the rest can teach every class depends on which batch or day is held out.
        for number in splits if new.hold_out != "fruit" else [1]:
            data.split(new, number)
    except Untrainable as error:
        raise Refusal(str(error), field="dataset") from error
    recipe = new.model_dump(exclude={"dataset"}) | {"models": models, "splits": len(splits)}
    run = Run(study_id=study.row.id, dataset_id=dataset.id, recipe=recipe, created_at=call.now())
    call.db.add(run)
    call.db.flush()
    fits = [Fit(run_id=run.id, model=model, split=split) for model in models for split in splits]
    evidence = Analysis(run_id=run.id, kind=EVIDENCE)
    call.db.add_all([*fits, evidence])
    call.db.flush()
    queue.defer(call.db, Task.FIT, [fit.id for fit in fits])
    queue.defer(call.db, Task.ANALYSE, [evidence.id])
    study.log(f"Started run {run.id} on dataset {dataset.number}")
    return results.describe(study, run, fits, evidence)


def repeat(call: Call, run_id: int) -> RunView:
    _, run = open_run(call, run_id)
    return start(call, NewRun(dataset=run.dataset_id, **run.recipe))


def cancel(call: Call, run_id: int) -> RunView:
    study, run = open_run(call, run_id, Role.RESEARCHER)
    if view_of(study, run).status in ("done", "failed"):
        raise Conflict("The run has already ended.")
    run.cancelled = True
    # The confound check goes on, since the splits that did finish are still shown.
    waiting = update(Analysis).where(
        Analysis.run_id == run.id, Analysis.kind != EVIDENCE, Analysis.status.in_(UNFINISHED)
    )
    call.db.execute(waiting.values(status="failed", error="It was cancelled with the run."))
    study.log(f"Cancelled run {run.id}")
    news.announce(call.db, news.study_topic(study.row.id), "run")
    return view_of(study, run)


def open_run(call: Call, run_id: int, role: Role = Role.VIEWER) -> tuple[OpenStudy, Run]:
    study, run = open_owner(call, Run, run_id, role)
    if call.db.get_one(Dataset, run.dataset_id).other_study_ids:
        datasets.open_dataset(call, run.dataset_id)
    return study, run


def finished_fit(study: OpenStudy, run: Run, model: str | None, split: int | None = None) -> Fit:
    """By default the first model's first split, since a best one would be picked by its test rows."""
    query = FINISHED_FITS.where(Fit.run_id == run.id).order_by(Fit.id)
    query = query.where(Fit.model == model) if model else query
    fit = study.call.db.scalar((query.where(Fit.split == split) if split is not None else query).limit(1))
    if fit is None:
        raise NotFound(f"This run has no such finished fit{f' of {model}' if model else ''}.", field="model")
    return fit


def list_runs(call: Call, slug: str, wanted: RunFilter) -> Page[RunView]:
    study = open_study(call, slug)
    query = select(Run).join(Dataset).where(Run.study_id == study.row.id, datasets.in_sight(call))
    rows, following = wanted.fetch(call.db, query.where(*wanted.matching(dataset=Run.dataset_id)), Run.id)
    return Page(items=_views(study, [row.Run for row in rows]), next=following)


def view_of(study: OpenStudy, run: Run) -> RunView:
    return _views(study, [run])[0]


def streams_read(model: str, dataset: Dataset, *, field: str) -> dict[str, int]:
    """The widths of the dataset's streams that the model reads."""
    streams = {stream["name"]: stream for stream in dataset.streams}
    try:
        spec = ModelSpec.parse(model)
        names = spec.streams({name: stream["kind"] for name, stream in streams.items()})
    except Untrainable as error:
        raise Refusal(str(error), field=field) from error
    for name in names:
        if (spec.family != AUTO or spec.stream) and not streams[name]["everywhere"]:
            raise Refusal(
                f"{model} needs the stream {name}, which some rows lack. "
                "Freeze a dataset of only the positions that have every capture.",
                field=field,
            )
    return {name: streams[name]["width"] for name in names}


def models_for(dataset: Dataset) -> list[str]:
    """Those that can be trained on it, and single streams where they differ from the whole."""
    families = {family: read for family in FAMILIES if (read := _read_by(family, dataset))}
    singles = [
        model
        for family in (AUTO, "transformer")
        for stream in dataset.streams
        if _read_by(model := f"{family}:{stream['name']}", dataset) not in ({}, families.get(family))
    ]
    return [*families, *singles]


def paper_for(dataset: Dataset) -> str | None:
    """The first whose whole experiment can be run on it."""
    return next(
        (name for name, models in PAPERS.items() if all(_read_by(one, dataset) for one in models)), None
    )


def _read_by(model: str, dataset: Dataset) -> dict[str, int]:
    try:
        return streams_read(model, dataset, field="models")
    except Refusal:
        return {}


def _has_backbone(model: str, dataset: Dataset) -> bool:
    has_images = any(stream["kind"] == "image" for stream in dataset.streams)
    return has_images and bool(ModelSpec.parse(model).backbones)


def _views(study: OpenStudy, runs: list[Run]) -> list[RunView]:
    db = study.call.db
    kept = {run.id: _kept_for(db.get_bind(), run.id, run.created_at) for run in runs}
    views = {run_id: place[0] for run_id, place in kept.items() if place}
    if ids := list(kept.keys() - views.keys()):
        fits = defaultdict(list)
        for fit in db.scalars(select(Fit).where(Fit.run_id.in_(ids)).order_by(Fit.id)):
            fits[fit.run_id].append(fit)
        checks = select(Analysis).where(Analysis.run_id.in_(ids), Analysis.kind == EVIDENCE)
        for evidence in db.scalars(checks):
            run = db.get_one(Run, evidence.run_id)
            views[run.id] = results.describe(study, run, fits[run.id], evidence)
            # A failure is not final: a worker that only seemed dead may yet succeed.
            if views[run.id].status == "done" and not views[run.id].error:
                kept[run.id][:] = [views[run.id]]
    return [views[run.id] for run in runs]


@lru_cache(maxsize=200)
def _kept_for(*_: Hashable) -> list[RunView]:
    """Room for the view of a run that is done, which never changes, and is slow to sum up."""
    return []
