"""The fitted learners. Each turns scaled features into evidence: a number, or a log likelihood per class."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ml.auto.blocks import Table
from ml.auto.trees import Trees, forest_evidence
from ml.series import Floats


@dataclass(frozen=True, eq=False)
class Linear:
    columns: NDArray[np.int32]
    weights: Table
    offset: Floats
    limit: Floats
    """Of the evidence's size. A failed scan would otherwise be extrapolated without end."""

    def evidence(self, scaled: Table) -> Floats:
        evidence = scaled.take(self.columns, axis=1) @ self.weights + self.offset
        return evidence.clip(-self.limit, self.limit)


@dataclass(frozen=True, eq=False)
class Radial:
    """A kernel ridge: it weighs a row's nearness to each known row."""

    columns: NDArray[np.int32]
    known: Table
    reach: Floats
    weights: Floats
    offset: Floats

    def evidence(self, scaled: Table) -> Floats:
        distances = squared_distances(scaled[:, self.columns], self.known)
        return np.exp(-distances / self.reach) @ self.weights + self.offset


@dataclass(frozen=True, eq=False)
class Forest(Trees):
    offset: Floats

    def evidence(self, scaled: Table) -> Floats:
        return forest_evidence(self.votes(scaled, len(self.offset)).mean(axis=1)) + self.offset


Learner = Linear | Radial | Forest


def squared_distances(rows: Table, others: Table) -> Floats:
    first, second = rows.astype(np.float64), others.astype(np.float64)
    return np.asarray((first**2).sum(axis=1)[:, None] + (second**2).sum(axis=1) - 2 * first @ second.T)
