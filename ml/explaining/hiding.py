"""Hides parts of a row from a model, and measures how far its output moves."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ml.explaining.usual import nearest_frames
from ml.fit import Model
from ml.series import Floats
from ml.signals import Sample, Signal

Mask = NDArray[np.bool_]

SMALLEST_PROBABILITY = 1e-12


def frames_by_bin(signal: Signal, window_s: Floats, bins: int) -> Mask:
    """(bins, frames). A bin that falls between two frames has the nearer one."""
    times, edges = signal.times(), np.linspace(window_s[0], window_s[1], bins + 1)
    inside = (times >= edges[:-1, None]) & (times < edges[1:, None])
    inside[-1] |= times == edges[-1]
    inside[np.arange(bins), nearest_frames(times, (edges[:-1] + edges[1:]) / 2)] = True
    return inside


def hidden(signal: Signal, usual: Floats, where: Mask) -> Signal:
    """`where` broadcasts to (frames, channels)."""
    return replace(signal, values=np.where(where, usual, signal.values))


def output_changes(model: Model, sample: Sample, variants: Sequence[Sample]) -> Floats:
    """How far each variant moves the number, or the log-odds of the class that the model gives `sample`.

    Log-odds, because a confident model's probability hardly moves until its verdict turns.
    """
    outputs = model.predict([sample, *variants]).astype(np.float64)
    if model.classes is None:
        scores = outputs[:, 0]
    else:
        verdict = outputs[0].argmax()
        outputs = np.maximum(outputs, SMALLEST_PROBABILITY)
        scores = np.log(outputs[:, verdict] / np.delete(outputs, verdict, axis=1).sum(axis=1))
    return np.asarray(np.abs(scores[1:] - scores[0]))
