"""Whether hiding a heatmap's hottest times moves the model more than hiding others does."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ml.errors import Untrainable
from ml.explaining.hiding import frames_by_bin, hidden, output_changes
from ml.explaining.usual import usual_values
from ml.fit import Model
from ml.series import Floats
from ml.signals import Sample
from ml.statistics import ALPHA

SHARES = (0.05, 0.1, 0.2, 0.4)
RANDOM_HEATMAPS = 4
PERMUTATIONS = 1999


@dataclass(frozen=True)
class Deletion:
    shares: list[float]
    """Of the window that is hidden, from 0."""
    by_heatmap: list[float]
    """At each share, the mean size of the change in the verdict's log-odds, or in the estimated number."""
    at_random: list[float]
    p_value: float
    beats_random: bool


def deletion_test(
    model: Model,
    samples: Sequence[Sample],
    windows_s: Floats,
    heat: NDArray[Any],
    *,
    background: Sequence[Sample],
    seed: int,
) -> Deletion:
    """`heat` is (rows, bins) over each row's window. Its hottest bins are hidden in every stream."""
    if heat.ndim != 2 or len(heat) != len(samples) or heat.size == 0 or not np.isfinite(heat).all():
        raise Untrainable(f"The heatmap must hold finite numbers, in a row for each of {len(samples)} rows.")
    rng = np.random.default_rng(seed)
    bins = heat.shape[1]
    counts = sorted({max(1, round(share * bins)) for share in SHARES})
    curves = []
    for sample, window_s, row_heat, usual in zip(
        samples, windows_s, heat, usual_values(samples, background), strict=True
    ):
        frames = {stream: frames_by_bin(sample[stream], window_s, bins) for stream in usual}
        hottest = np.lexsort((rng.random(bins), row_heat))[::-1]
        # The same heatmap moved round in time: scattered bins would differ by their many edges alone.
        orders = [(hottest + shift) % bins for shift in [0, *rng.integers(bins, size=RANDOM_HEATMAPS)]]
        variants = []
        for chosen in (order[:count] for order in orders for count in counts):
            parts = {stream: frames[stream][chosen].any(axis=0)[:, None] for stream in usual}
            variants.append({**sample, **{s: hidden(sample[s], usual[s], parts[s]) for s in usual}})
        curves.append(output_changes(model, sample, variants).reshape(len(orders), len(counts)))

    changes = np.stack(curves)
    p_value = _p_value(changes.mean(axis=2), rng)
    return Deletion(
        shares=[0.0, *(count / bins for count in counts)],
        by_heatmap=[0.0, *changes[:, 0].mean(axis=0).tolist()],
        at_random=[0.0, *changes[:, 1:].mean(axis=(0, 1)).tolist()],
        p_value=p_value,
        beats_random=p_value <= ALPHA,
    )


def _p_value(effects: Floats, rng: np.random.Generator) -> float:
    """Of (rows, heatmaps), the real one first: how often one drawn from each row does as well in all."""
    rows, heatmaps = effects.shape
    drawn = rng.integers(heatmaps, size=(PERMUTATIONS, rows))
    gains = (effects - effects[:, :1])[np.arange(rows), drawn].sum(axis=1)
    return (1 + int(np.sum(gains >= 0))) / (1 + PERMUTATIONS)
