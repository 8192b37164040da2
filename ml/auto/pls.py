"""Partial least squares, with the number of components chosen on held-out fruit."""

import numpy as np

from ml.auto.ridge import Solution
from ml.series import Floats
from ml.splits import Rows

MAX_COMPONENTS = 20
FOLDS = 10


def fit_pls(table: Floats, targets: Floats, fold_of: Rows) -> Solution:
    """One PLS for each output. All the folds, and last the fit to every row, are computed side by side."""
    rows, outputs = targets.shape
    taught = (fold_of != np.arange(FOLDS + 1)[:, None]).repeat(outputs, axis=0)
    shares = taught / taught.sum(axis=1, keepdims=True)
    wanted = np.tile(targets.T, (FOLDS + 1, 1))
    left = (wanted - (wanted * shares).sum(axis=1, keepdims=True)) * shares
    scores = np.zeros((MAX_COMPONENTS, len(taught), rows))
    axes = np.zeros((MAX_COMPONENTS, len(taught), table.shape[1]))
    slopes = np.zeros((MAX_COMPONENTS, len(taught), 1))
    least = 1e-12 * table.var(axis=0).sum()
    for component in range(MAX_COMPONENTS):
        axis = left @ table
        axis /= np.linalg.norm(axis, axis=1, keepdims=True) + 1e-300
        score = axis @ table.T
        score -= (score * shares).sum(axis=1, keepdims=True)
        overlaps = np.einsum("cfr,fr->cf", scores[:component], score * shares)
        score -= np.einsum("cf,cfr->fr", overlaps, scores[:component])
        axis -= np.einsum("cf,cfw->fw", overlaps, axes[:component])
        variance = (score**2 * shares).sum(axis=1, keepdims=True)
        # Past the table's rank there is only rounding left to fit.
        gain = np.where(variance > least + 1e-30, variance, np.inf) ** -0.5
        scores[component], axes[component] = score * gain, axis * gain
        slopes[component] = (scores[component] * left).sum(axis=1, keepdims=True)
        left -= slopes[component] * scores[component] * shares
    paths = (slopes * scores).cumsum(axis=0).reshape(MAX_COMPONENTS, FOLDS + 1, outputs, rows)
    held_out = paths[:, fold_of, :, np.arange(rows)] + targets.mean(axis=0)
    count = np.square(held_out - targets[:, None]).sum(axis=(0, 2)).argmin() + 1
    weights = (slopes * axes)[:count, -outputs:].sum(axis=0).T
    return Solution(weights, targets.mean(axis=0) - table.mean(axis=0) @ weights, held_out[:, count - 1])
