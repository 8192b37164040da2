"""The figures and tables of an occlusion, for one row or for several together.

One that was stored before spectra and images could be hidden has only `over_time` and `over_cells`.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from app.core.database import JsonObject
from app.reports.figures import usual_span
from app.reports.tables import Cell, Table
from app.training.schemas import RowResult
from app.web import plots
from app.web.plots import Plot
from ml.signals import Sample

Floats = NDArray[np.float64]

_CHANGE = "mean change in the log-odds or the estimate"
_EXAMPLES = 2
_MOST_CHANNELS_LISTED = 4
_MOST_CLASSES_DRAWN = 6


def of_rows(
    occlusion: JsonObject, results: Sequence[RowResult], samples: Sequence[Sample]
) -> dict[str, Table | Plot]:
    """`results` and `samples` are those of the occlusion's rows."""
    found: dict[str, Table | Plot] = {"shares": shares(occlusion)}
    if over_time := _means(occlusion, "over_time"):
        series = {name: (_centres(usual_span(results), mean), mean) for name, mean in over_time.items()}
        found["occlusion"] = plots.lines(
            "Occlusion over time", series, x_label="s into the window", y_label=_CHANGE, dots=True
        )
    found |= over_channels(occlusion)
    for name, mean in _means(occlusion, "over_wavelengths").items():
        span = occlusion["wavelengths_nm"][name]
        found[f"spectra-{name}"] = _spectra(name, results, samples)
        found[f"wavelengths-{name}"] = plots.lines(
            f"Occlusion over the wavelengths of {name}",
            {name: (_centres(span, mean), mean)},
            x_label="nm",
            y_label=_CHANGE,
            x_span=span,
            dots=True,
        )
    for name, mean in _means(occlusion, "over_regions").items():
        rows = zip(results, samples, occlusion["over_regions"][name], strict=True)
        tried = [(result, sample[name].values, scores) for result, sample, scores in rows if scores]
        pictures = [values for _, values, _ in tried]
        found[f"regions-{name}"] = plots.picture(
            f"Occlusion over the regions of {name}, mean of {len(tried)}",
            np.mean(pictures, axis=0).astype(pictures[0].dtype),
            overlay=_grid(mean),
        )
        for number, (result, values, scores) in enumerate(tried[:_EXAMPLES], 1):
            label = result.label if isinstance(result.label, str) else f"{result.label:.4g}"
            title = f"{name.capitalize()} occlusion of {result.view} ({label})"
            found[f"regions-{name}-{number}"] = plots.picture(title, values, overlay=_grid(scores))
    return found | {"deletion": _deletion(occlusion)}


def shares(occlusion: JsonObject) -> Table:
    """A row that lacks a stream has nothing from it."""
    by_stream = {
        name: np.array([value or 0.0 for value in values])
        for name, values in occlusion.get("contributions", {}).items()
    }
    sizes = {name: float(np.abs(values).mean()) for name, values in by_stream.items()}
    whole, is_one = sum(sizes.values()), len(occlusion["rows"]) == 1
    rows: list[list[Cell]] = [
        [name, sizes[name] / whole if whole else None, float(by_stream[name][0]) if is_one else sizes[name]]
        for name in sorted(sizes, key=sizes.__getitem__, reverse=True)
    ]
    note = "What a stream adds to the log-odds or the estimate, against the same stream of other fruit."
    return Table("Each stream's share", ["Stream", "Share", "Adds" if is_one else "Mean size"], rows, note)


def over_channels(occlusion: JsonObject) -> dict[str, Table | Plot]:
    """A square array is drawn as it lies on the finger, and a few channels are listed."""
    found: dict[str, Table | Plot] = {}
    for name, mean in _means(occlusion, "over_cells").items():
        if len(mean) <= _MOST_CHANNELS_LISTED:
            rows: list[list[Cell]] = [
                [number, float(size / mean.sum()) if mean.any() else None, size]
                for number, size in enumerate(mean.tolist(), 1)
            ]
            title = f"Occlusion over the channels of {name}"
            found[f"channels-{name}"] = Table(title, ["Channel", "Share", "Change"], rows)
        else:
            cells, title = _grid(mean), f"Occlusion over the cells of {name}"
            span = (0.5, cells.shape[1] + 0.5)
            found[f"cells-{name}"] = plots.heatmap(title, cells, span, (0, mean.max()), x_label="column")
    return found


def beside_signals(
    result: RowResult, occlusion: JsonObject, sample: Sample, signals: dict[str, Plot]
) -> dict[str, list[Plot]]:
    """By stream, a row's heatmaps: strips on the axis of its signal, or a map over its picture."""
    found: dict[str, list[Plot]] = defaultdict(list)
    timed = [signals[name] for name, signal in sample.items() if signal.is_time_series]
    for method, heatmaps in (
        ("attribution", result.attribution),
        ("occlusion", _means(occlusion, "over_time")),
        ("occlusion", _means(occlusion, "over_wavelengths")),
    ):
        for name, scores in heatmaps.items():
            like = signals.get(name) or timed[0]
            span = occlusion.get("wavelengths_nm", {}).get(name, result.window_s)
            scale = (0, 1 if method == "attribution" else max(map(max, heatmaps.values())))
            strip = plots.heatmap(f"{name.capitalize()} {method}", scores, span, scale, x_label="")
            found[name].append(replace(strip, x=like.x, marks=[(at, "") for at, _ in like.marks]))
    for name, mean in _means(occlusion, "over_regions").items():
        title = f"{name.capitalize()} occlusion"
        found[name].append(plots.picture(title, sample[name].values, overlay=_grid(mean)))
    return found


def _spectra(name: str, results: Sequence[RowResult], samples: Sequence[Sample]) -> Plot:
    by_class = defaultdict(list)
    is_few = len({result.label for result in results}) <= _MOST_CLASSES_DRAWN
    for result, sample in zip(results, samples, strict=True):
        if name in sample:
            by_class[result.label if is_few and isinstance(result.label, str) else "all"].append(sample[name])
    means = {
        label: (np.asarray(signals[0].wavelength_nm), np.mean([one.values[:, 0] for one in signals], axis=0))
        for label, signals in sorted(by_class.items())
    }
    return plots.lines(f"{name.capitalize()}, mean of the rows tried", means, x_label="nm")


def _deletion(occlusion: JsonObject) -> Table:
    rows: list[list[Cell]] = [
        [
            "occlusion over time" if name == "occlusion" else name,
            one["p_value"],
            "yes" if one["beats_random"] else "no",
        ]
        for name, one in occlusion["deletion"].items()
    ]
    note = "Whether hiding a heatmap's hottest parts upsets the model more than hiding as many at random."
    return Table("Deletion test", ["Heatmap", "p", "Beats random"], rows, note)


def _means(occlusion: JsonObject, kind: str) -> dict[str, Floats]:
    return {name: np.mean(list(filter(None, rows)), axis=0) for name, rows in occlusion.get(kind, {}).items()}


def _centres(span: Sequence[float], scores: Floats) -> Floats:
    edges = np.linspace(span[0], span[1], len(scores) + 1)
    return (edges[1:] + edges[:-1]) / 2


def _grid(scores: Floats | list[float]) -> Floats:
    side = math.isqrt(len(scores))
    return np.reshape(scores, (side if side * side == len(scores) else 1, -1))
