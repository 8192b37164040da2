from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sqlalchemy import select

from app.studies.access import OpenStudy
from app.training.models import Fit, Run
from app.training.schemas import RowResult
from app.web import plots
from app.web.plots import Plot

_MOST_CLASS_NAMES = 24


def loss_curves(study: OpenStudy, run: Run, model: str) -> Plot | None:
    """Of the split being fitted, or else of the first."""
    begun = select(Fit).where(Fit.run_id == run.id, Fit.model == model, Fit.epochs > 0)
    fit = study.call.db.scalar(begun.order_by(Fit.status != "running", Fit.split).limit(1))
    if fit is None or len(fit.history) < 2:
        return None
    numbers = [epoch["number"] for epoch in fit.history]
    curves = {
        name: (numbers, [epoch[key] for epoch in fit.history])
        for name, key in (("training", "train_loss"), ("validation", "val_loss"))
    }
    plot = plots.lines(f"Loss on split {fit.split}", curves, x_label="epoch")
    return replace(plot, marks=[(fit.scores["best_epoch"], "kept")] if fit.scores else [])


def fruit_by_time(results: Sequence[RowResult]) -> list[Plot]:
    """A heatmap for each stream and for their mean, with the rows sorted by label."""
    ordered = sorted(results, key=lambda result: result.label)
    labels, starts = np.unique([result.label for result in ordered], return_index=True)
    sections = list(zip((100 * starts / len(ordered)).tolist(), labels.tolist(), strict=True))
    figures = []
    for name in sorted(ordered[0].attribution, key=lambda name: name != "fused"):
        scores = np.array([result.attribution[name] for result in ordered])
        plot = plots.heatmap(
            f"{name.capitalize()} attribution", scores, (0, scores.shape[1]), x_label="time step"
        )
        figures.append(replace(plot, sections=sections if len(sections) <= _MOST_CLASS_NAMES else []))
    return figures


def strips(result: RowResult, signals: dict[str, Plot]) -> dict[str, Plot]:
    """Each of a row's heatmaps, on the time axis of its signals."""
    axis = next(plot.x for name, plot in signals.items() if name in result.attribution)
    return {
        name: replace(
            plots.heatmap(f"{name.capitalize()} attribution", scores, result.window_s, x_label="s"), x=axis
        )
        for name, scores in result.attribution.items()
    }
