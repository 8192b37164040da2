from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta

from fastapi import Request, Response

from app.core.text import Code
from app.grasps.schemas import GraspPaging
from app.signals.drift import ReferenceGrasp, reference_grasps
from app.signals.overview import MOST_FRUIT, By, StreamOverview, overview
from app.studies.access import open_study
from app.trials import storage
from app.trials.figures import region_plot
from app.trials.looks import NAMES
from app.web import plots
from app.web.plots import Plot
from app.web.rendering import render
from app.web.routing import Caller, page_router

router = page_router()
_MOST_REFERENCES = 500


@router.get("/studies/{slug}/signals")
def signals_page(request: Request, call: Caller, slug: Code, by: By | None = None) -> Response:
    study = open_study(call, slug)
    by = by or ("group" if study.protocol.groups and not study.protocol.file_captures else "label")
    seen = overview(call, slug, by)
    pictured = storage.find(call.db, {one.trial for one in seen.pictures})
    images = dict(zip(pictured, storage.signals_of(call.db, list(pictured.values())), strict=True))
    references = reference_grasps(call, slug, GraspPaging(limit=_MOST_REFERENCES)).items[::-1]
    return render(
        request,
        "signals/signals.html",
        study=study,
        by=by,
        overview=seen,
        most_fruit=MOST_FRUIT,
        plots=[_band_plot(stream) for stream in seen.streams],
        pictures=[(one, *region_plot(one.fruit, images[one.trial][one.stream])) for one in seen.pictures],
        feature_names=NAMES,
        references=references,
        drift=_drift_plots(references),
    )


def _band_plot(stream: StreamOverview) -> Plot:
    names = [f"{band.name} ({band.n})" for band in stream.bands]
    return plots.lines(
        stream.stream.capitalize(),
        {
            name: (stream.time_s or stream.wavelength_nm, band.mean)
            for name, band in zip(names, stream.bands, strict=True)
        },
        x_label="s" if stream.time_s else "nm",
        y_label=stream.unit,
        spreads={name: band.sd for name, band in zip(names, stream.bands, strict=True)},
    )


def _drift_plots(grasps: Sequence[ReferenceGrasp]) -> list[Plot]:
    series: dict[str, dict[str, tuple[list[float], list[float]]]] = defaultdict(dict)
    for grasp in grasps:
        for title, value in grasp.landmarks.items():
            days, values = series[title].setdefault(grasp.station, ([], []))
            days.append((grasp.captured_at - grasps[0].captured_at) / timedelta(days=1))
            values.append(value)
    return [
        plots.lines(title, lines, x_label="days since the first", dots=True)
        for title, lines in series.items()
    ]
