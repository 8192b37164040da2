from typing import Annotated

from fastapi import Query, Response

from app.blobs import store
from app.core.schema import Page
from app.core.text import Code, Id
from app.training import outputs, service
from app.training.schemas import NewRun, RowFilter, RowResult, RunFilter, RunView
from app.web.downloads import FILE, attachment
from app.web.routing import Caller, api_router

router = api_router("training")


@router.post("/runs", status_code=201)
def start_run(call: Caller, new: NewRun) -> RunView:
    return service.start(call, new)


@router.get("/runs/{run_id}")
def get_run(call: Caller, run_id: Id) -> RunView:
    return service.view_of(*service.open_run(call, run_id))


@router.post("/runs/{run_id}/cancel")
def cancel_run(call: Caller, run_id: Id) -> RunView:
    return service.cancel(call, run_id)


@router.post("/runs/{run_id}/repeat", status_code=201)
def repeat_run(call: Caller, run_id: Id) -> RunView:
    return service.repeat(call, run_id)


@router.get("/runs/{run_id}/rows")
def list_row_results(call: Caller, run_id: Id, wanted: Annotated[RowFilter, Query()]) -> Page[RowResult]:
    """Each row's prediction and attribution, by default from the run's first model."""
    study, run = service.open_run(call, run_id)
    return outputs.page_of_results(call.db, run, service.finished_fit(study, run, wanted.model).model, wanted)


@router.get("/runs/{run_id}/model", **FILE)
def download_model(call: Caller, run_id: Id, model: Code | None = None, split: Id | None = None) -> Response:
    """`ml.model.load` opens it."""
    study, run = service.open_run(call, run_id)
    fit = service.finished_fit(study, run, model, split)
    assert fit.model_sha256
    name = f"run-{run.id}-{fit.model}-split-{fit.split}"
    return attachment(study, name, "npz", store.get(call.db, fit.model_sha256))


@router.get("/studies/{slug}/runs")
def list_runs(call: Caller, slug: Code, wanted: Annotated[RunFilter, Query()]) -> Page[RunView]:
    """Newest first."""
    return service.list_runs(call, slug, wanted)
