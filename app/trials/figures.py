"""A trial's signals as plots, for any streams."""

import math
from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.web import plots
from app.web.plots import Plot
from devices.gripper.units import Calibration
from ml.images.regions import Look, look_at
from ml.signals import Sample, Signal

_MOST_LINES = 4
_MOST_MAP_FRAMES = 400
# Some instruments mark a gap with the largest float, and sums and ranges of those overflow.
_LARGEST_DRAWN = 1e200


def signal_plots(signals: Sample, details: Mapping[str, Any]) -> dict[str, Plot]:
    """By stream. All time series get the same axis, so that they line up on the page."""
    series = [signal.times() for signal in signals.values() if signal.is_time_series]
    span = (min(times[0] for times in series), max(times[-1] for times in series)) if series else None
    marks = sorted((time, phase) for phase, time in details.get("phases", {}).items())
    figures = {}
    for name, signal in signals.items():
        title, unit, values = name.replace("_", " ").capitalize(), "counts", _drawable(signal)
        if name == "position" and (fingers := _fingers_of(details)):
            title, unit, values = "Finger position", "mm apart", np.vectorize(fingers.opening_mm)(values)
        if signal.wavelength_nm is not None:
            line = {name: (signal.wavelength_nm, values[:, 0])}
            figures[name] = plots.lines(title, line, x_label="nm", y_label=spectrum_unit(details))
        elif signal.is_time_series:
            if values.shape[1] > _MOST_LINES:
                title, values = (
                    f"{title}, mean of {values.shape[1]} cells",
                    values.mean(axis=1, keepdims=True),
                )
            channels = {f"channel {n}": (signal.times(), column) for n, column in enumerate(values.T, 1)}
            plot = plots.lines(title, channels, x_label="s", y_label=unit, x_span=span)
            figures[name] = replace(plot, marks=marks)
        else:
            figures[name] = plots.picture(title, signal.values)
    return figures


def spectrum_unit(details: Mapping[str, Any]) -> str:
    return {"ratio": "share of the white reference", "counts": "counts"}.get(details.get("quantity", ""), "")


def cell_heatmap(name: str, signal: Signal, like: Plot) -> Plot | None:
    if not signal.is_time_series or signal.values.shape[1] <= _MOST_LINES:
        return None
    values, times = _drawable(signal), signal.times()
    # One spike would otherwise leave the rest of the picture blank.
    low, high = values.min(), np.percentile(values, 99.9)
    plot = plots.heatmap(
        f"{name.capitalize()} by cell", values.T, (times[0], times[-1]), (low, high), x_label="s"
    )
    return replace(plot, x=like.x, marks=like.marks, y_label="cell, first at the top")


def region_plot(title: str, signal: Signal) -> tuple[Plot, Look]:
    look = look_at(signal.values)
    return plots.picture(title, signal.values, outline=look.region), look


def pressure_map(signals: Sample) -> dict[str, Any] | None:
    """The frames of a square pressure array, for the page's player."""
    signal = signals.get("pressure")
    if signal is None or not signal.is_time_series:
        return None
    side = math.isqrt(signal.values.shape[1])
    if not 1 < side <= 16 or side * side != signal.values.shape[1]:
        return None
    every = math.ceil(len(signal.values) / _MOST_MAP_FRAMES)
    frames = _drawable(signal)[::every]
    return {
        "side": side,
        "times": signal.times()[::every].round(3).tolist(),
        "frames": frames.round(3).tolist(),
        "low": float(frames.min()),
        "high": float(frames.max()),
        "peak": int(frames.sum(axis=1).argmax()),
    }


def _drawable(signal: Signal) -> NDArray[np.float64]:
    return signal.values.astype(np.float64).clip(-_LARGEST_DRAWN, _LARGEST_DRAWN)


def _fingers_of(details: Mapping[str, Any]) -> Calibration | None:
    """A trial is stored whatever its calibration, and without a sound one it is shown in counts."""
    try:
        return Calibration(*(details["calibration"][field.name] for field in fields(Calibration)))
    except (KeyError, ValueError):
        return None
