from fastapi import Request, Response

from app.core.errors import NotFound
from app.core.text import Code, Id
from app.datasets.models import Dataset, DatasetRow
from app.training import figures, outputs, service
from app.training.schemas import NewRun
from app.trials.figures import signal_plots
from app.trials.service import open_trial
from app.web.forms import Form
from app.web.rendering import redirect, render
from app.web.routing import Caller, page_router

router = page_router()
_ROWS_LISTED = 300


@router.post("/runs")
def start_run(request: Request, call: Caller, form: Form) -> Response:
    return redirect(request, f"/runs/{service.start(call, form.parse(NewRun)).id}")


@router.post("/runs/{run_id}/cancel")
def cancel_run(request: Request, call: Caller, run_id: Id) -> Response:
    service.cancel(call, run_id)
    return redirect(request, f"/runs/{run_id}", "Cancelled the run.")


@router.get("/runs/{run_id}")
def run_page(request: Request, call: Caller, run_id: Id, model: Code | None = None) -> Response:
    study, run = service.open_run(call, run_id)
    view = service.view_of(study, run)
    model = model or view.recipe.models[0]
    result = next((result for result in view.results if result.model == model), None)
    rows = outputs.row_results(study, run, model) if result else []
    # Mistakes on held-out fruit come first: they are what people look for.
    listed = sorted(
        rows, key=lambda row: (row.part == "train", row.predicted == row.label, row.part != "test", row.row)
    )
    return render(
        request,
        "training/run.html",
        study=study,
        run=view,
        dataset=call.db.get_one(Dataset, run.dataset_id),
        model=model,
        result=result,
        loss=figures.loss_curves(study, run, model),
        heatmaps=figures.fruit_by_time(rows) if rows else [],
        rows=listed[:_ROWS_LISTED],
    )


@router.get("/runs/{run_id}/rows/{number}")
def row_page(request: Request, call: Caller, run_id: Id, number: Id, model: Code | None = None) -> Response:
    study, run = service.open_run(call, run_id)
    finished = [result.model for result in service.view_of(study, run).results]
    row = call.db.get(DatasetRow, (run.dataset_id, number))
    if row is None or not finished:
        raise NotFound("This run has no result for such a row.")
    model = model or finished[0]
    [result] = outputs.row_results(study, run, model, only=number)
    trials = [open_trial(call, trial_id) for trial_id in row.trial_ids]
    signals = {
        name: plot
        for trial in trials
        for name, plot in signal_plots(trial.signals, trial.row.details).items()
    }
    return render(
        request,
        "training/row.html",
        study=study,
        run=run,
        model=model,
        models=finished,
        result=result,
        trial_ids=row.trial_ids,
        signals=signals,
        strips=figures.strips(result, signals) if result.attribution else {},
    )
