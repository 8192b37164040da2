"""Whether hiding a heatmap's hottest parts moves the model more than hiding others does."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ml.errors import Untrainable
from ml.explaining.hiding import hidden, output_changes, parts_of
from ml.explaining.usual import StandIns
from ml.fit import Model
from ml.series import Floats
from ml.statistics import ALPHA

SHARES = (0.05, 0.1, 0.2, 0.4)
IMAGE_SHARES = (0.2,)  # each try is a new image for the backbones
RANDOM_HEATMAPS = 4
PERMUTATIONS = 1999


@dataclass(frozen=True)
class Deletion:
    shares: list[float]
    """Of the parts that are hidden, from 0."""
    by_heatmap: list[float]
    """At each share, the mean size of the change in the verdict's log-odds, or in the estimated number."""
    at_random: list[float]
    p_value: float
    beats_random: bool


def deletion_test(
    model: Model,
    stand_ins: StandIns,
    windows_s: Floats,
    heat: NDArray[Any],
    streams: Sequence[str],
    *,
    seed: int,
) -> Deletion:
    """`heat` is (rows, parts), and its hottest parts are hidden in `streams`. A row of NaN is left out."""
    rows = np.flatnonzero(np.isfinite(heat).all(axis=-1)).tolist()
    if heat.ndim != 2 or len(heat) != len(stand_ins.samples) or heat.size == 0 or not rows:
        raise Untrainable(
            f"The heatmap must hold finite numbers, in a row for each of {len(windows_s)} rows."
        )
    rng = np.random.default_rng(seed)
    bins = heat.shape[1]
    of_images = any(one[name].is_image for one in stand_ins.samples for name in streams if name in one)
    counts = sorted({max(1, round(share * bins)) for share in (IMAGE_SHARES if of_images else SHARES)})
    curves = []
    for row in rows:
        sample = stand_ins.samples[row]
        parts = {
            name: parts_of(sample[name], windows_s[row], bins)
            for name in stand_ins.streams_of(row)
            if name in streams
        }
        hottest = np.lexsort((rng.random(bins), heat[row]))[::-1]
        # The same heatmap moved round: scattered parts would differ by their many edges alone.
        orders = [(hottest + shift) % bins for shift in [0, *rng.integers(bins, size=RANDOM_HEATMAPS)]]
        variants = [
            # Masks add up as `or`, and the fading edges of bands to 1.
            hidden(
                stand_ins, row, {name: one[order[:count]].sum(0, one.dtype) for name, one in parts.items()}
            )
            for order in orders
            for count in counts
        ]
        curves.append(np.abs(output_changes(model, sample, variants)).reshape(len(orders), len(counts)))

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
