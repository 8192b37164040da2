from fastapi import Request, Response

from app.analyses import service as analyses
from app.analyses.models import OCCLUSION
from app.core.text import Code, Id
from app.datasets.models import Dataset, DatasetRow
from app.datasets.service import other_datasets
from app.fruit.models import Fruit
from app.labelling.photos import photos_of
from app.reports import attributions
from app.reports.exhibits import Exhibits
from app.training import api, outputs, service
from app.training.schemas import PAPERS, NewRun
from app.trials.figures import signal_plots
from app.trials.service import open_trial
from app.verdicts.service import in_service
from app.web.forms import Form
from app.web.plots import Plot
from app.web.rendering import redirect, render
from app.web.routing import Caller, page_router

router = page_router()
router.get("/runs/{run_id}/model")(api.download_model)


@router.post("/runs")
def start_run(request: Request, call: Caller, form: Form) -> Response:
    models = PAPERS.get(form.text("paper")) or form.texts("models")
    return redirect(request, f"/runs/{service.start(call, form.parse(NewRun, models=models)).id}")


@router.post("/runs/{run_id}/cancel")
def cancel_run(request: Request, call: Caller, run_id: Id) -> Response:
    service.cancel(call, run_id)
    return redirect(request, f"/runs/{run_id}", "Cancelled the run.")


@router.post("/runs/{run_id}/repeat")
def repeat_run(request: Request, call: Caller, run_id: Id) -> Response:
    return redirect(request, f"/runs/{service.repeat(call, run_id).id}", f"This repeats run {run_id}.")


@router.get("/runs/{run_id}")
def run_page(request: Request, call: Caller, run_id: Id, model: Code | None = None) -> Response:
    study, run = service.open_run(call, run_id)
    exhibits = Exhibits(study, run, model)
    return render(
        request,
        "training/run.html",
        study=study,
        run=exhibits.view,
        dataset=call.db.get_one(Dataset, run.dataset_id),
        model=exhibits.model,
        result=exhibits.result,
        exhibits=exhibits,
        serving=in_service(study),
        other_datasets=other_datasets(call, study),
    )


@router.get("/runs/{run_id}/rows/{number}")
def row_page(request: Request, call: Caller, run_id: Id, number: Id, model: Code | None = None) -> Response:
    study, run = service.open_run(call, run_id)
    model = service.finished_fit(study, run, model).model
    views = outputs.row_results(call.db, run, model, fruit_of=number)
    [result] = (view for view in views if view.row == number)
    row, fruit = (
        call.db.get_one(DatasetRow, (run.dataset_id, number)),
        call.db.get_one(Fruit, result.fruit_id),
    )
    signals: dict[str, Plot] = {}
    trials = [open_trial(call, trial_id) for trial_id in row.trial_ids]
    for trial in trials:
        signals |= signal_plots(trial.signals, trial.row.details)
    sample = {name: signal for trial in trials for name, signal in trial.signals.items()}
    occlusion = analyses.find(study, run, OCCLUSION, model, number)
    found = (occlusion.result if occlusion else None) or {}
    return render(
        request,
        "training/row.html",
        study=study,
        run=service.view_of(study, run),
        model=model,
        result=result,
        fruit=fruit,
        photos=photos_of(study, fruit),
        views=views,
        trials=trials,
        kinds=analyses.kinds_read(model, call.db.get_one(Dataset, run.dataset_id)),
        signals=signals,
        heatmaps=attributions.beside_signals(result, found, sample, signals),
        channels=attributions.over_channels(found),
        shares=attributions.shares(found) if found else None,
        occlusion=occlusion,
    )
