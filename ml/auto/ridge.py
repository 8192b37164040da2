"""Ridge regression, with each fruit left out in closed form."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ml.series import Floats
from ml.splits import Rows

PENALTIES = np.logspace(-3, 2, 11)  # in mean eigenvalues


@dataclass(frozen=True, eq=False)
class Ridge:
    """A row's scores are its similarities to the known rows @ `duals` + `offset`."""

    duals: Floats
    offset: Floats
    held_out: Floats
    """Each known row's scores from a fit without its fruit, about the mean target of all the rows."""


def fit_ridge(gram: Floats, targets: Floats, groups: Sequence[Rows]) -> Ridge:
    """Takes the penalty with the least held-out error. The offset is not penalised."""
    means = gram.mean(axis=0)
    values, vectors = np.linalg.eigh(gram - means - means[:, None] + means.mean())
    values = values.clip(0)
    scale = values.mean() if values.mean() > 1e-9 else 1.0
    projected = vectors.T @ (targets - targets.mean(axis=0))
    by_size: dict[int, list[Rows]] = defaultdict(list)
    for rows in groups:
        by_size[len(rows)].append(rows)
    stacks = [np.array(same_size) for same_size in by_size.values()]

    def held_out_errors(penalty: float) -> Floats:
        unexplained = penalty / (values + penalty)
        errors = vectors @ (unexplained[:, None] * projected)
        for rows in stacks:
            own = vectors[rows]
            errors[rows] = np.linalg.solve(own * unexplained @ own.mT - 1 / len(gram), errors[rows])
        return np.asarray(errors)

    errors = {penalty: held_out_errors(penalty) for penalty in PENALTIES * scale}
    penalty = min(errors, key=lambda penalty: np.square(errors[penalty]).sum())
    duals = vectors @ (projected / (values + penalty)[:, None])
    held_out, mean = targets - errors[penalty], targets.mean(axis=0)
    # Leaving a fruit out moves the mean target away from its own, which would give its label away.
    for rows in groups:
        held_out[rows] += (targets[rows] - mean).sum(axis=0) / (len(gram) - len(rows))
    return Ridge(duals, mean - means @ duals, held_out)
