from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field
from sqlalchemy import Select, select
from sqlalchemy.dialects.postgresql import insert

from app.analyses.models import LENGTHS, OCCLUSION, TRANSFER, Analysis
from app.core.call import Call, Role
from app.core.errors import Conflict, Refusal
from app.core.schema import Input, Output, Page, Paging
from app.core.text import Code, Id, some_of
from app.datasets.models import Dataset
from app.datasets.service import in_sight, open_dataset
from app.jobs import queue
from app.jobs.attempts import UNFINISHED
from app.jobs.queue import Task
from app.studies.access import OpenStudy
from app.training.models import Run
from app.training.service import finished_fit, open_run, streams_read, view_of
from app.verdicts.matching import require_readable


class NewAnalysis(Input):
    kind: Literal["occlusion", "lengths", "transfer"]
    model: Code | None = Field(default=None, description="By default, the run's first.")
    row: Id | None = Field(default=None, description="For an occlusion of one row, and not of the test rows.")
    dataset: Id | None = Field(
        default=None, description="For a transfer: another study's dataset to test on."
    )


class AnalysisFilter(Paging):
    kind: Code | None = None
    model: Code | None = None
    status: Code | None = None


class AnalysisView(Output):
    kind: str
    model: str | None
    subject: int | None
    status: str
    error: str | None
    result: dict[str, Any] | None


def request(call: Call, run_id: int, new: NewAnalysis) -> Analysis:
    """Asking again gives the same analysis, unless it failed."""
    study, run = open_run(call, run_id, Role.RESEARCHER)
    model, own = finished_fit(study, run, new.model).model, call.db.get_one(Dataset, run.dataset_id)
    # The result is kept, so one from the splits so far would pass for that of them all.
    if any(fit.model == model and fit.status in UNFINISHED for fit in view_of(study, run).fits):
        raise Conflict(f"{model} is still being fitted. Ask again when its splits have ended.")
    subject = {OCCLUSION: new.row, TRANSFER: new.dataset}.get(new.kind)
    if new.kind == TRANSFER:
        _require_transferable(call, model, own, new.dataset)
    elif new.kind == LENGTHS and "series" not in kinds_read(model, own):
        raise Refusal(f"{model} reads no time series, so there is nothing to cut short.", field="kind")
    elif subject is not None and subject >= own.rows:
        raise Refusal("This run's dataset has no such row.", field="row")
    row = insert(Analysis).values(run_id=run.id, kind=new.kind, model=model, subject=subject)
    afresh = {"status": "queued", "starts": 0, "error": None}
    key = ["run_id", "kind", "model", "subject"]
    unless_sound = row.on_conflict_do_update(
        index_elements=key, set_=afresh, where=Analysis.status == "failed"
    )
    if queued := call.db.scalar(unless_sound.returning(Analysis.id)):
        queue.defer(call.db, Task.ANALYSE, [queued])
    analysis = find(study, run, new.kind, model, subject)
    assert analysis
    return analysis


def of_run(study: OpenStudy, run: Run) -> Sequence[Analysis]:
    return study.call.db.scalars(_visible(study, run).order_by(Analysis.id)).all()


def list_analyses(call: Call, run_id: int, wanted: AnalysisFilter) -> Page[AnalysisView]:
    filters = wanted.matching(kind=Analysis.kind, model=Analysis.model, status=Analysis.status)
    query = _visible(*open_run(call, run_id)).where(*filters)
    rows, following = wanted.fetch(call.db, query, Analysis.id, descending=False)
    return Page(items=[AnalysisView.model_validate(row.Analysis) for row in rows], next=following)


def _visible(study: OpenStudy, run: Run) -> Select[Analysis]:
    """A transfer tells of another study, so it is shown only to those who may see that one too."""
    may_see = Analysis.subject.in_(select(Dataset.id).where(in_sight(study.call)))
    return select(Analysis).where(Analysis.run_id == run.id, (Analysis.kind != TRANSFER) | may_see)


def find(study: OpenStudy, run: Run, kind: str, model: str, subject: int | None = None) -> Analysis | None:
    return study.call.db.scalar(
        select(Analysis).filter_by(run_id=run.id, kind=kind, model=model, subject=subject)
    )


def kinds_read(model: str, dataset: Dataset) -> set[str]:
    names = streams_read(model, dataset, field="model")
    return {stream["kind"] for stream in dataset.streams if stream["name"] in names}


def _require_transferable(call: Call, model: str, own: Dataset, dataset_id: int | None) -> None:
    if dataset_id is None:
        raise Refusal("Choose a dataset to test on.", field="dataset")
    _, other = open_dataset(call, dataset_id)
    if {other.study_id, *other.other_study_ids} & {own.study_id, *own.other_study_ids}:
        raise Refusal("That dataset is of the same study, whose fruit the model has seen.", field="dataset")
    if other.content_hash == own.content_hash:
        raise Refusal("That dataset is a copy of the one that the model learned from.", field="dataset")
    require_readable(model, own, other.streams, "dataset")
    if (own.classes is None) != (other.classes is None):
        raise Refusal("One dataset has classes as its labels, and the other has numbers.", field="dataset")
    if unknown := sorted((other.classes or {}).keys() - (own.classes or {}).keys()):
        raise Refusal(f"The model has never seen the class {some_of(unknown)}.", field="dataset")
