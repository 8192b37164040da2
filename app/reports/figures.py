"""A run's figures."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from app.core.database import JsonObject
from app.training.models import Fit
from app.training.schemas import RowResult
from app.web import plots
from app.web.plots import Plot

_MOST_CLASS_NAMES = 24
_PEAK_BINS = 10


def loss_curves(fit: Fit) -> Plot:
    numbers = [epoch["number"] for epoch in fit.history]
    curves = {
        name: (numbers, [epoch[key] for epoch in fit.history])
        for name, key in (("training", "train_loss"), ("validation", "val_loss"))
    }
    plot = plots.lines(f"Loss of {fit.model} on split {fit.split}", curves, x_label="epoch")
    return replace(plot, marks=[(fit.scores["best_epoch"], "kept")] if fit.scores else [])


def fruit_by_time(name: str, results: Sequence[RowResult]) -> Plot:
    """A row for each fruit, sorted by label."""
    ordered = sorted(results, key=lambda result: result.label)
    labels, starts = np.unique([result.label for result in ordered], return_index=True)
    sections = list(zip((100 * starts / len(ordered)).tolist(), map(str, labels.tolist()), strict=True))
    scores = [result.attribution[name] for result in ordered]
    plot = plots.heatmap(
        f"{name.capitalize()} attribution", scores, usual_span(results), x_label="s into the window"
    )
    return replace(plot, sections=sections if len(sections) <= _MOST_CLASS_NAMES else [])


def peak_times(results: Sequence[RowResult]) -> Plot:
    """A histogram for each class, drawn as steps so that they can overlap."""
    peaks = defaultdict(list)
    for result in results:
        fused = result.attribution["fused"]
        peaks[result.label if isinstance(result.label, str) else "all"].append(
            (np.argmax(fused) + 0.5) / len(fused)
        )
    edges = np.linspace(*usual_span(results), _PEAK_BINS + 1)
    steps = {
        label: (np.repeat(edges, 2), np.pad(np.repeat(np.histogram(shares, _PEAK_BINS, (0, 1))[0], 2), 1))
        for label, shares in sorted(peaks.items())
    }
    return plots.lines("When the fused attribution peaks", steps, x_label="s into the window", y_label="rows")


def estimates(results: Sequence[RowResult]) -> Plot:
    held_out = sorted(
        (result for result in results if result.part == "test"), key=lambda result: result.label
    )
    labels = [result.label for result in held_out]
    series = {
        "a perfect estimate": (labels, labels),
        "test rows": (labels, [one.predicted for one in held_out]),
    }
    plot = plots.lines("Estimates", series, x_label="measured", y_label="estimated", dots=True)
    return replace(plot, lines=[replace(plot.lines[0], dots=()), replace(plot.lines[1], points="")])


def score_by_length(lengths: JsonObject, score_name: str) -> Plot:
    scores = np.array(lengths["scores"])
    series = {score_name: (lengths["seconds"], scores.mean(axis=1))}
    title = f"{score_name} against the grasp's length"
    return plots.lines(
        title, series, x_label="s after contact", spreads={score_name: scores.std(axis=1)}, dots=True
    )


def usual_span(results: Sequence[RowResult]) -> tuple[float, float]:
    """A row without a time series has an empty window."""
    lengths_s = [end - start for start, end in (result.window_s for result in results) if end > start]
    return 0.0, float(np.median(lengths_s or 0))
