"""Fits the ensemble to the features of the rows whose labels it may see."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ml.auto import blend
from ml.auto.ensemble import Ensemble
from ml.auto.features import Columns, Table
from ml.auto.forest import grow_forest
from ml.auto.ridge import fit_ridge
from ml.auto.scaling import Scaler
from ml.auto.trees import forest_evidence
from ml.series import Floats
from ml.splits import Rows


@dataclass(frozen=True, eq=False)
class _Linear:
    weights: Floats
    offset: Floats
    held_out: Floats


def learn(
    table: Table, columns: Columns, targets: Floats, groups: Sequence[Rows], seed: int
) -> tuple[Ensemble, Floats]:
    """The ensemble and its scores for held-out fruit. `targets` is one-hot, or one column of numbers."""
    is_number = targets.shape[1] == 1
    base = targets.mean(axis=0) if is_number else blend.log_prior(targets)
    if is_number:
        targets = targets - base
    scaler = Scaler.fit(table)
    scaled = scaler.apply(table)
    ridges = _fit_ridges(scaled, columns, targets, groups)
    trees, votes = grow_forest(scaled, targets, groups, np.random.default_rng(seed))
    # The votes hold the classes' shares, which `base` has counted already.
    usual = forest_evidence(targets.mean(axis=0, keepdims=True))[0]
    evidence = np.array([*(ridge.held_out for ridge in ridges), forest_evidence(votes) - usual])
    shares = (blend.number_weights if is_number else blend.class_weights)(evidence, targets)
    weights = np.tensordot(shares[:-1], [ridge.weights for ridge in ridges], 1)
    offset = base + shares @ [*(ridge.offset for ridge in ridges), -usual]
    ensemble = Ensemble(scaler, trees, shares[-1:], weights.astype(np.float32), offset)
    return ensemble, base + np.tensordot(shares, evidence, 1)


def _fit_ridges(scaled: Table, columns: Columns, targets: Floats, groups: Sequence[Rows]) -> list[_Linear]:
    """One on all the blocks, one on each kind and one on each stream."""
    mean = scaled.mean(axis=0)
    centred = scaled - mean
    gains, grams = np.zeros(scaled.shape[1]), {}
    for block, span in columns.items():
        gram = (centred[:, span] @ centred[:, span].T).astype(np.float64)
        # A block counts by the root of its size, or thousands of kernels would drown the physics.
        gains[span] = gain = np.sqrt(len(gram) / np.trace(gram)) if gram.any() else 0.0
        grams[block] = gain * gram
    choices = [
        tuple(columns),
        *(tuple(other for other in columns if other.kind == block.kind) for block in columns),
        *(tuple(other for other in columns if other.stream == block.stream) for block in columns),
    ]
    ridges = []
    for blocks in dict.fromkeys(choices):
        ridge = fit_ridge(np.sum([grams[block] for block in blocks], axis=0), targets, groups)
        weights = np.zeros((scaled.shape[1], targets.shape[1]))
        for span in map(columns.__getitem__, blocks):
            weights[span] = gains[span, None] * (centred[:, span].T @ ridge.duals)
        linear = _Linear(weights, ridge.offset - mean @ weights, ridge.held_out)
        if targets.shape[1] > 1:
            matrix, shift = blend.discriminant(linear.held_out, targets)
            linear = _Linear(
                weights @ matrix, linear.offset @ matrix + shift, linear.held_out @ matrix + shift
            )
        ridges.append(linear)
    return ridges
