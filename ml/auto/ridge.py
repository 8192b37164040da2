"""Ridge regression, with each fruit left out in closed form."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from ml.series import Floats
from ml.splits import Rows

PENALTIES = np.logspace(-3, 2, 11)  # in mean eigenvalues
LIGHT_PENALTIES = np.logspace(-7, 2, 19)  # a spectrum's sugar lies in directions of very little variance


@dataclass(frozen=True, eq=False)
class Solution:
    """A row's scores are its features, or its similarities to the known rows, @ `weights` + `offset`."""

    weights: Floats
    offset: Floats
    held_out: Floats
    """Each known row's scores from a fit without its fruit, about the mean target of all the rows."""


def fit_ridge(gram: Floats, targets: Floats, fruit: Rows) -> Solution:
    """From the rows' similarities. Takes the penalty with the least held-out error; the offset has none."""
    means = gram.mean(axis=0)
    values, vectors = np.linalg.eigh(gram - means - means[:, None] + means.mean())
    along, held_out = _solve(values.clip(0), vectors, targets, fruit, PENALTIES)
    duals = vectors @ along
    return Solution(duals, targets.mean(axis=0) - means @ duals, held_out)


def fit_narrow_ridge(table: Floats, targets: Floats, fruit: Rows) -> Solution:
    """The same from a few hundred features, in a time that grows only in step with the rows."""
    means = table.mean(axis=0)
    vectors, sizes, axes = np.linalg.svd(table - means, full_matrices=False)
    along, held_out = _solve(sizes**2, vectors, targets, fruit, LIGHT_PENALTIES)
    weights = axes.T * sizes @ along
    return Solution(weights, targets.mean(axis=0) - means @ weights, held_out)


def _solve(
    values: Floats, vectors: Floats, targets: Floats, fruit: Rows, penalties: Floats
) -> tuple[Floats, Floats]:
    """The duals along each eigenvector, and the held-out scores."""
    count, centred = len(targets), targets - targets.mean(axis=0)
    scale = values.sum() / count if values.sum() > 1e-9 * count else 1.0
    projected = vectors.T @ centred
    by_size: dict[int, list[Rows]] = defaultdict(list)
    for code in np.unique(fruit):
        rows = np.flatnonzero(fruit == code)
        by_size[len(rows)].append(rows)
    stacks = [(rows, vectors[rows]) for rows in map(np.array, by_size.values())]

    def held_out_errors(penalty: float) -> Floats:
        explained = values / (values + penalty)
        errors = centred - vectors @ (explained[:, None] * projected)
        for rows, own in stacks:
            kept = np.eye(rows.shape[1]) - own * explained @ own.mT - 1 / count
            errors[rows] = np.linalg.solve(kept, errors[rows])
        return np.asarray(errors)

    errors = {penalty: held_out_errors(penalty) for penalty in penalties * scale}
    penalty = min(errors, key=lambda penalty: np.square(errors[penalty]).sum())
    held_out = targets - errors[penalty]
    # Leaving a fruit out moves the mean target away from its own, which would give its label away.
    for rows, _ in stacks:
        held_out[rows] += centred[rows].sum(axis=1, keepdims=True) / (count - len(rows.T))
    return projected / (values + penalty)[:, None], held_out
