from fastapi import Request, Response

from app.core.text import Id
from app.trials import api, figures, service
from app.trials.looks import NAMES
from app.verdicts.service import verdict_of
from app.web.plots import Plot
from app.web.rendering import render
from app.web.routing import Caller, page_router

router = page_router()
router.get("/trials/{trial_id}/file")(api.download_original)


@router.get("/trials/{trial_id}")
def trial_page(request: Request, call: Caller, trial_id: Id) -> Response:
    trial = service.open_trial(call, trial_id)
    plots: list[Plot] = []
    for name, plot in figures.signal_plots(trial.signals, trial.row.details).items():
        plots += filter(None, [plot, figures.cell_heatmap(name, trial.signals[name], plot)])
    looks = [
        figures.region_plot("The fruit's region", signal)
        for signal in trial.signals.values()
        if signal.is_image
    ]
    pressure_map = figures.pressure_map(trial.signals)
    return render(
        request,
        "trials/trial.html",
        study=trial.study,
        trial=trial,
        plots=plots,
        pressure_map=pressure_map,
        looks=looks,
        feature_names=NAMES,
        verdict=verdict_of(trial.study, trial_id),
    )
