"""Hides parts of a row from a model, and measures how far its output moves."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ml.explaining.usual import StandIns, nearest_frames
from ml.fit import Model
from ml.series import Floats
from ml.signals import Sample, Signal

Part = NDArray[Any]
"""How much of each value is hidden, from 0 to 1. It broadcasts to the signal's shape."""

SMALLEST_PROBABILITY = 1e-12


def parts_of(signal: Signal, window_s: Floats, count: int) -> Part:
    """`count` parts along a first axis: stretches of the window, bands, or a square grid row by row."""
    if signal.is_time_series:
        return _stretches(signal.times(), window_s, count)[..., None]
    if signal.wavelength_nm is not None:
        return _bands(signal.wavelength_nm, count)[..., None]
    side = math.isqrt(count)
    down, across = (np.arange(size) * side // size for size in signal.values.shape[:2])
    regions = down[:, None] * side + across
    return np.stack([regions == region for region in range(count)])[..., None]


def hidden(stand_ins: StandIns, row: int, parts: Mapping[str, Part]) -> Sample:
    sample = dict(stand_ins.samples[row])
    for stream, part in parts.items():
        own, usual = sample[stream].values, stand_ins.usual(row, stream)
        values = np.where(part, usual, own) if part.dtype == bool else own + part * (usual - own)
        sample[stream] = replace(sample[stream], values=values)
    return sample


def output_changes(model: Model, sample: Sample, variants: Sequence[Sample]) -> Floats:
    """How each variant moves the number, or the log-odds of the class that the model gives `sample`.

    Log-odds, because a confident model's probability hardly moves until its verdict turns.
    """
    outputs = model.predict([sample, *variants]).astype(np.float64)
    if model.classes is None:
        scores = outputs[:, 0]
    else:
        verdict = outputs[0].argmax()
        outputs = np.maximum(outputs, SMALLEST_PROBABILITY)
        scores = np.log(outputs[:, verdict] / np.delete(outputs, verdict, axis=1).sum(axis=1))
    return np.asarray(scores[1:] - scores[0])


def _stretches(times: Floats, window_s: Floats, count: int) -> Part:
    """A stretch that falls between two frames has the nearer one."""
    edges = np.linspace(window_s[0], window_s[1], count + 1)
    inside = (times >= edges[:-1, None]) & (times < edges[1:, None])
    inside[-1] |= times == edges[-1]
    inside[np.arange(count), nearest_frames(times, (edges[:-1] + edges[1:]) / 2)] = True
    return inside


def _bands(wavelength_nm: Floats, count: int) -> Part:
    """Each fades into its neighbours, since a step would be a spike to a model that reads derivatives."""
    place = np.interp(wavelength_nm, wavelength_nm[[0, -1]], [-0.5, count - 0.5]).clip(0, count - 1)
    distance = np.abs(place - np.arange(count)[:, None])
    return np.where(distance < 1, np.cos(np.pi / 2 * distance) ** 2, 0)
