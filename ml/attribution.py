"""Attention to a score per time step, by equations 2 to 7 of the citrus paper."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from ml.errors import Untrainable

FUSED = "fused"
EPSILON = 1e-8

Scores = NDArray[np.float32]


def step_scores(attention: Scores) -> Scores:
    """(rows, heads, query, key) weights to the (rows, key) attention that each step receives."""
    residual = attention.mean(axis=1) + np.eye(attention.shape[-1], dtype=attention.dtype)  # (2)
    # A branch has one attention layer, so its rollout (4) is this one matrix.
    rollout = residual / residual.sum(axis=-1, keepdims=True)  # (3)
    return np.asarray(rollout.mean(axis=-2))  # (5)


def heatmaps(scores_by_stream: Mapping[str, Scores]) -> dict[str, Scores]:
    """Each stream's scores scaled to 0..1 within each row (6), and their mean (7) as `fused`."""
    if FUSED in scores_by_stream:
        raise Untrainable(f"The name {FUSED!r} is kept for the mean of the heatmaps. Rename that stream.")
    scaled = {
        stream: (scores - scores.min(axis=1, keepdims=True))
        / (np.ptp(scores, axis=1, keepdims=True) + EPSILON)
        for stream, scores in scores_by_stream.items()
    }
    return {**scaled, FUSED: np.mean(list(scaled.values()), axis=0)}
