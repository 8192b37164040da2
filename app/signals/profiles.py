"""Boils a trial down to a line for each stream, and to a few numbers."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from devices.gripper.units import Calibration
from ml.recipe import PRESSURE, VIBRATION
from ml.signals import Sample, Signal

Floats = NDArray[np.float64]
UNITS = {PRESSURE: "mean counts above the baseline", VIBRATION: "RMS counts", "position": "mm apart"}
_RMS_WINDOW_S = 0.05


def profile(name: str, signal: Signal, details: Mapping[str, Any]) -> tuple[Floats, Floats]:
    """Times and values. Fingers reach a large fruit sooner, so time counts from the start of the hold."""
    times, values = signal.times(), signal.values.mean(axis=1, dtype=float)
    if name == PRESSURE:
        values = values - baseline(signal, details)
    elif name == VIBRATION:
        # The film swings both ways, so the mean of many trials would be a flat line.
        steps = max(1, int(np.searchsorted(times, times[0] + _RMS_WINDOW_S)))
        values = np.sqrt(np.convolve((values - np.median(values)) ** 2, np.ones(steps) / steps, "same"))
    elif name == "position" and "calibration" in details:
        fingers = Calibration(**details["calibration"])
        values = (fingers.closed_count - values) * fingers.mm_per_count
    return times - details.get("phases", {}).get("holding", 0), values


def baseline(signal: Signal, details: Mapping[str, Any]) -> float:
    """The mean count before the fingers began to close; 0 if the trial does not say when that was."""
    unloaded = signal.values[signal.times() < details.get("phases", {}).get("closing", -np.inf)]
    return float(unloaded.mean()) if unloaded.size else 0.0


def landmarks(signals: Sample, details: Mapping[str, Any]) -> dict[str, float]:
    """What stays the same from one grasp of a reference object to the next, on a sound rig."""
    found = {}
    if PRESSURE in signals:
        found["Unloaded pressure (counts)"] = baseline(signals[PRESSURE], details)
        found["Peak pressure (counts)"] = profile(PRESSURE, signals[PRESSURE], details)[1].max()
    if VIBRATION in signals:
        found["Peak vibration (RMS counts)"] = profile(VIBRATION, signals[VIBRATION], details)[1].max()
    if "position" in signals:
        found["Least opening (mm)"] = profile("position", signals["position"], details)[1].min()
    return {name: float(value) for name, value in found.items()}
